"""Makes a plain function a boundary by swapping its code, so that every reference to it is caught."""

from __future__ import annotations

import dataclasses
import inspect
import weakref
from collections.abc import AsyncIterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, get_type_hints

from .call_state import CallState
from .calls import Call

_hooked: weakref.WeakSet[FunctionType] = weakref.WeakSet()
_HOOK = "the hook"
_BODIES = {
    "plain": ("def", "return hook(args, kwargs)"),
    "coroutine": ("async def", "return await hook(args, kwargs)"),
    "stream": ("async def", "for item in await hook(args, kwargs): yield item"),
}


class FunctionCall(Call):
    function: Any

    def from_text(self, text: str, decoded: Any) -> Any:
        """The function's own annotation says what it would have returned."""
        wanted: Any = None
        with suppress(Exception):  # Annotations may name what exists only for a type checker.
            wanted = get_type_hints(self.function).get("return")
        if wanted is str:
            return decoded if isinstance(decoded, str) else text
        with suppress(TypeError, ValueError):
            if hasattr(wanted, "model_validate"):
                return wanted.model_validate(decoded)
            if isinstance(wanted, type) and dataclasses.is_dataclass(wanted):
                return wanted(**decoded)
        return decoded


def hook_function(function: FunctionType, kind: str, name: str) -> None:
    if function in _hooked:
        return
    _hooked.add(function)
    code, signature = function.__code__, inspect.signature(function)
    real = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    real.__kwdefaults__ = function.__kwdefaults__
    real.__annotations__ = function.__annotations__
    inner = getattr(function, "__wrapped__", real)
    if code.co_flags & inspect.CO_ASYNC_GENERATOR:
        form = "stream"
    else:
        form = "coroutine" if code.co_flags & inspect.CO_COROUTINE else "plain"
    is_method = next(iter(signature.parameters), "") == "self"
    wraps_coroutine = form == "plain" and inspect.iscoroutinefunction(inspect.unwrap(function))

    def hook(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = _arguments(signature, args, kwargs)
        call = FunctionCall(kind, name, arguments)
        call.state = CallState(inner, {"self": args[0], **arguments} if is_method and args else arguments)
        call.function = real
        if form == "stream":
            return call.run_async(lambda: _collect(real(*args, **kwargs)))
        run = call.run_async if form == "coroutine" or wraps_coroutine else call.run
        return run(lambda: real(*args, **kwargs))

    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__code__ = _trampoline(form, len(code.co_freevars), hook)


async def _collect(stream: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in stream]


def _arguments(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    try:
        bound = signature.bind(*args, **kwargs).arguments
    except TypeError:  # The function itself will refuse them, and that is the result to record.
        return dict(kwargs, args=list(args)) if args else kwargs
    named: dict[str, Any] = {}
    for name, value in bound.items():
        if signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
            named.update(value)
        elif name not in ("self", "cls"):
            named[name] = value
    return named


def _trampoline(form: str, free_variables: int, hook: Any) -> CodeType:
    """Code that only calls `hook`. It must have as many free variables as the code that it replaces."""
    names = [f"free{index}" for index in range(free_variables)]
    free = f"if 0: {', '.join(names)}" if names else "pass"
    keyword, body = _BODIES[form]
    lines = (f"{keyword} hooked(*args, **kwargs):", free, f"hook = {_HOOK!r}", body)
    source = f"def outer({', '.join(names)}):\n " + "\n  ".join(lines)
    code = compile(source, __file__, "exec")
    for _ in ("outer", "hooked"):
        code = next(constant for constant in code.co_consts if isinstance(constant, CodeType))
    return code.replace(
        co_consts=tuple(hook if constant == _HOOK else constant for constant in code.co_consts)
    )
