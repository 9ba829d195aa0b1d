"""Asking for permission, once for each thing that the agent means to do."""

from __future__ import annotations

import errno
import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ..builtin_types import set_type_attribute
from ..imports import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

    Function = Callable[..., Any]
    Describer = Callable[..., str | None]
    Listeners = dict[str, Callable[..., None]]  # By audit event.

CONNECTION = "connection"
OPEN_CONNECTION = "open connection"
SUBPROCESS = "subprocess"
NATIVE_CALL = "native call"
FILE_WRITE = "file write"
DATABASE_WRITE = "database write"
MAIL_WRITE = "mail write"

_ANY_EFFECT = ""
_LONGEST_DETAIL = 20_000
_CO_COROUTINE = 0x80


class _Action:
    """Several steps that make up one effect, such as a look-up and a connection."""

    def __init__(self, effect: str, granted: bool) -> None:
        self.effect = effect
        self.granted = granted
        self.over = False  # Tasks and callbacks inherit the context, and may outlive the action.


_actions: ContextVar[tuple[_Action, ...]] = ContextVar("actions", default=())


@contextmanager
def one_action(effect: str, *, granted: bool = False) -> Iterator[None]:
    """Inside, only the first attempt at `effect` is asked about."""
    action = _Action(effect, granted)
    token = _actions.set((*_actions.get(), action))
    try:
        yield
    finally:
        action.over = True
        _actions.reset(token)


def unguarded() -> AbstractContextManager[None]:
    return one_action(_ANY_EFFECT, granted=True)


def is_unguarded() -> bool:
    return any(action.effect == _ANY_EFFECT and not action.over for action in _actions.get())


def is_granted(effect: str) -> bool:
    """Return whether the running action has permission for `effect`."""
    return any(
        action.granted and action.effect in (effect, _ANY_EFFECT) and not action.over
        for action in _actions.get()
    )


class Gate:
    def __init__(self, permit: Callable[[str, str], bool]) -> None:
        self._permit = permit

    def ask(self, effect: str, detail: str) -> None:
        """Raises PermissionError on a refusal."""
        if is_granted(effect):
            return
        with unguarded():
            permitted = self._permit(effect, detail[:_LONGEST_DETAIL])
        if not permitted:
            raise PermissionError(errno.EACCES, f"Thawpoint blocked this {effect}")
        for action in _actions.get():
            if action.effect == effect:
                action.granted = True

    def guard(self, target: str, effect: str, describe: Describer) -> None:
        """Ask before each call of `target`, unless `describe`, given the same arguments, returns None."""
        surround(target, functools.partial(self._asking, effect, describe))

    def subclass(self, base: type, *, methods: tuple[str, ...], effect: str, describe: Describer) -> type:
        """`guard`, for a native class whose methods cannot be replaced."""
        asking = functools.partial(self._asking, effect, describe)
        guarded = {name: surrounded(getattr(base, name), asking) for name in methods if hasattr(base, name)}
        return type(base.__name__, (base,), guarded)

    @contextmanager
    def _asking(self, effect: str, describe: Describer, /, *arguments: Any, **options: Any) -> Iterator[None]:
        with one_action(effect):
            detail = describe(*arguments, **options)
            if detail is not None:
                self.ask(effect, detail)
            yield


def replace(target: str, make: Callable[[Any], Any]) -> None:
    """Put `make(original)` for `module:qualified.name` once it is imported, if this version has it."""
    module_name, _, qualified = target.partition(":")
    *parents, name = qualified.split(".")

    def patch(owner: Any) -> None:
        for parent in parents:
            owner = getattr(owner, parent, None)
        if not hasattr(owner, name):
            return
        stored = vars(owner).get(name)
        if isinstance(stored, (classmethod, staticmethod)):
            replacement = type(stored)(make(stored.__func__))
        else:
            replacement = make(getattr(owner, name))
        try:
            setattr(owner, name, replacement)
        except TypeError:
            set_type_attribute(owner, name, replacement)

    after_import(module_name, patch)


def surround(target: str, context: Callable[..., AbstractContextManager[None]]) -> None:
    """Run each call of `target` inside `context`, which is given the same arguments."""
    replace(target, lambda original: surrounded(original, context))


def surrounded(original: Function, context: Callable[..., AbstractContextManager[None]]) -> Function:
    def call(*arguments: Any, **options: Any) -> Any:
        with context(*arguments, **options):
            return original(*arguments, **options)

    async def call_async(*arguments: Any, **options: Any) -> Any:
        with context(*arguments, **options):
            return await original(*arguments, **options)

    is_async = getattr(getattr(original, "__code__", None), "co_flags", 0) & _CO_COROUTINE
    return functools.wraps(original)(call_async if is_async else call)


def calling_frame(*skipped_modules: str) -> FrameType:
    """Return the nearest frame that belongs neither to the guard nor to one of `skipped_modules`."""
    frame = sys._getframe()
    while frame.f_back is not None and (
        frame.f_globals.get("__package__") == __package__
        or frame.f_globals.get("__name__") in skipped_modules
    ):
        frame = frame.f_back
    return frame


def calling_module(*skipped_modules: str) -> str:
    return str(calling_frame(*skipped_modules).f_globals.get("__name__", ""))
