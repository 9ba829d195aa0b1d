"""The clock, as the agent's own code reads it. Libraries keep the real one, for their timeouts and TLS."""

from __future__ import annotations

import datetime
import functools
import time
from typing import Any, Callable

from .builtin_types import UnboundFunction, set_type_attribute
from .calls import Call
from .project import project_caller

_SECOND = 1_000_000_000


def install() -> None:
    localtime, gmtime, strftime = time.localtime, time.gmtime, time.strftime
    now = _hook("time.time", time.time, lambda at: at / _SECOND, depth=2)
    time.time = _hook("time.time", time.time, lambda at: at / _SECOND)
    time.time_ns = _hook("time.time_ns", time.time_ns, lambda at: at)
    time.localtime = lambda seconds=None: localtime(now() if seconds is None else seconds)
    time.gmtime = lambda seconds=None: gmtime(now() if seconds is None else seconds)
    time.strftime = lambda form, moment=None: strftime(form, localtime(now()) if moment is None else moment)
    # A built-in function does not bind as a method, and classes such as logging.Formatter rely on that.
    for name in ("time", "time_ns", "localtime", "gmtime", "strftime"):
        setattr(time, name, UnboundFunction(name, getattr(time, name), "time"))
    _hook_method(datetime.datetime, "now", lambda at, cls, tz=None: cls.fromtimestamp(at / _SECOND, tz))
    _hook_method(
        datetime.datetime,
        "utcnow",
        lambda at, cls: cls.fromtimestamp(at / _SECOND, datetime.timezone.utc).replace(tzinfo=None),
    )
    _hook_method(datetime.date, "today", lambda at, cls: cls.fromtimestamp(at / _SECOND))


def _hook(name: str, real: Callable[..., Any], at: Callable[..., Any], depth: int = 1) -> Any:
    """`at` gives the reading for a moment that the conductor names."""

    @functools.wraps(real)
    def read(*args: Any, **kwargs: Any) -> Any:
        caller = project_caller(depth)
        if caller is None:
            return real(*args, **kwargs)
        call = Call("clock", name, None, caller=caller)
        return call.run(
            lambda: at(call.answer["at"], *args, **kwargs) if "at" in call.answer else real(*args, **kwargs)
        )

    return read


def _hook_method(owner: type, name: str, at: Callable[..., Any]) -> None:
    """Changes the built-in type itself, since a subclass would fail the agent's `type(x) is` checks."""
    descriptor = vars(owner)[name]

    def real(cls: type, *args: Any, **kwargs: Any) -> Any:
        return descriptor.__get__(None, cls)(*args, **kwargs)

    set_type_attribute(owner, name, classmethod(_hook(f"{owner.__name__}.{name}", real, at)))
