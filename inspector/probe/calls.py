"""One call at a boundary: report it, then do as the conductor says."""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Callable

from . import channel, errors
from .call_state import CallState
from .channel import Message
from .imports import after_import
from .values import decode_edited, encode

_current: ContextVar[Call | None] = ContextVar("thawpoint_call", default=None)

# Tools that a framework's hook will catch, and those that only steer the framework, such as handoffs.
framework_tools: set[str] = set()
steering_tools: set[str] = set()


def parent_id() -> int | None:
    call = _current.get()
    return call.id if call else None


class Call:
    """Subclasses say how a framework's results look."""

    def __init__(self, kind: str, name: str, arguments: Any, **details: Any) -> None:
        self.name = name
        self.id: int | None = None
        self.answer: Message = {}
        self.state: CallState | None = None
        self._question = {"t": "call", "kind": kind, "name": name, "arguments": arguments, **details}

    def run(self, real: Callable[[], Any]) -> Any:
        if self._passes_through():
            return real()
        if self._ask() != "run":
            return self._frozen()
        with self._running():
            result = real()
            lazy = inspect.isgenerator(result)
            result = list(result) if lazy else result
        self._report(result, lazy)
        return iter(result) if lazy else result

    async def run_async(self, real: Callable[[], Awaitable[Any]]) -> Any:
        if self._passes_through():
            return await real()
        if self._ask() != "run":
            if self.answer.get("error", {}).get("type") == "CancelledError":
                import asyncio

                await asyncio.Event().wait()  # Whatever cancelled it then will do so again.
            return self._frozen()
        with self._running():
            result = await real()
        self._report(result, False)
        return result

    def described(self, result: Any) -> Message:
        value, types = encode(result)
        return {"value": value, "types": types}

    def rebuilt(self, value: Any, types: Any) -> Any:
        return decode_edited(value, types)

    def from_text(self, text: str, decoded: Any) -> Any:
        """The result, from a trace that kept only what the model was shown."""
        return text

    def _passes_through(self) -> bool:
        """One call may cross several hooks: a framework's, a decorator's and the function's own."""
        outer = _current.get()
        return not channel.attached() or (
            outer is not None and outer.id is not None and outer.name == self.name
        )

    def _ask(self) -> str:
        self._question.update(arguments=encode(self._question["arguments"])[0], parent=parent_id())
        if self.state:
            self._question.update(self.state.describe_injected())
        self.answer = channel.ask(self._question)
        return str(self.answer["do"])

    def _frozen(self) -> Any:
        answer = self.answer
        if answer["do"] == "raise":
            raise errors.rebuild(answer["error"], answer.get("types"))
        if "text" in answer:
            return self.from_text(answer["text"], answer["value"])
        types = answer.get("types")
        if types and types.get("as") == "iterator":
            return iter(self.rebuilt(answer["value"], types["items"]))
        return self.rebuilt(answer["value"], types)

    @contextmanager
    def _running(self) -> Iterator[None]:
        self.id = self.answer["id"]
        token = _current.set(self)
        if self.state:
            self.state.begin(self._question["arguments"])
        try:
            yield
        except BaseException as error:
            if channel.attached():
                channel.tell({"t": "done", "id": self.id, **errors.describe(error), **self._end_state()})
            raise
        finally:
            self.id = None
            _current.reset(token)

    def _end_state(self) -> Message:
        return self.state.end() if self.state else {}

    def _report(self, result: Any, lazy: bool) -> None:
        described = self.described(result)
        if lazy:
            described["types"] = {"as": "iterator", "items": described["types"]}
        if channel.attached():
            channel.tell({"t": "done", "id": self.answer["id"], **described, **self._end_state()})


def follow_threads() -> None:
    """Work that a tool hands to a thread is still that tool's."""
    start = threading.Thread.start

    @functools.wraps(start)
    def start_inside(thread: Any) -> None:
        if _current.get() is not None:
            thread.run = _inside_current(thread.run)
        start(thread)

    threading.Thread.start = start_inside  # type: ignore[method-assign, assignment]
    after_import("concurrent.futures.thread", _follow_pools)


def _follow_pools(module: Any) -> None:
    submit = module.ThreadPoolExecutor.submit

    @functools.wraps(submit)
    def submit_inside(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, _inside_current(function), *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit_inside


def _inside_current(function: Callable[..., Any]) -> Callable[..., Any]:
    call = _current.get()

    def inside(*args: Any, **kwargs: Any) -> Any:
        token = _current.set(call)
        try:
            return function(*args, **kwargs)
        finally:
            _current.reset(token)

    return inside
