"""Random values and UUIDs that the agent's own code draws. Libraries keep their own."""

from __future__ import annotations

import functools
import os
import random
import sys
import uuid
from typing import Any, Callable

from .builtin_types import UnboundFunction
from .calls import Call
from .imports import after_import
from .project import project_caller
from .state_summary import add_unfrozen_id
from .values import encode

_NUMBERS = (
    "random uniform randint randrange getrandbits randbytes gauss normalvariate lognormvariate expovariate "
    "triangular betavariate gammavariate paretovariate weibullvariate vonmisesvariate"
)


def install() -> None:
    _hook(uuid, "uuid1 uuid4 uuid6 uuid7", _value)
    _hook(random, _NUMBERS, _value)
    _hook(random, "choice choices sample", _items)
    _hook(random, "shuffle", _order)
    after_import("secrets", _hook_secrets)
    _track_urandom()


def _track_urandom() -> None:
    """`os.urandom` is not frozen, because it also supplies key material, which a recording must not hold."""
    real = os.urandom

    def read_urandom(size: int, /) -> bytes:
        data = real(size)
        caller = sys._getframe().f_back
        if not caller or caller.f_globals is not vars(uuid):  # The functions of uuid have their own hooks.
            add_unfrozen_id(data[:4].hex())
        return data

    os.urandom = UnboundFunction("urandom", read_urandom, "os")


def _hook_secrets(secrets: Any) -> None:
    _hook(secrets, "token_hex token_urlsafe token_bytes randbelow randbits", _value)
    _hook(secrets, "choice", _items)


def _hook(module: Any, names: str, draw: Callable[..., Any]) -> None:
    def hooked(name: str) -> Any:
        real = getattr(module, name)

        @functools.wraps(real)
        def drawing(*args: Any, **kwargs: Any) -> Any:
            caller = project_caller()
            if caller is None:
                value = real(*args, **kwargs)
                if module is uuid:
                    add_unfrozen_id(value.hex)
                elif name == "token_hex":
                    add_unfrozen_id(value)
                elif name == "getrandbits" and args in ((64,), (128,)):  # OpenTelemetry's span and trace ids.
                    add_unfrozen_id(f"{value:0{args[0] // 4}x}")
                return value

            def recorded(arguments: Any, make: Callable[[], Any]) -> Any:
                return Call("random", f"{module.__name__}.{name}", arguments or None, caller=caller).run(make)

            return draw(recorded, real, *args, **kwargs)

        return drawing

    for name in names.split():
        if hasattr(module, name):
            setattr(module, name, hooked(name))


def _value(recorded: Any, real: Any, /, *args: Any, **kwargs: Any) -> Any:
    return recorded(encode([*args, *kwargs.values()])[0], lambda: real(*args, **kwargs))


def _items(recorded: Any, real: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Positions are recorded, so the agent gets its own objects back."""
    keyword = "seq" if "seq" in kwargs else "population"  # `choice` names it `seq`.
    population, args = (kwargs.pop(keyword), args) if keyword in kwargs else (args[0], args[1:])
    items = list(population) if isinstance(population, (set, frozenset)) else population
    picked = recorded([len(items), *args, *kwargs.values()], lambda: real(range(len(items)), *args, **kwargs))
    return [items[index] for index in picked] if isinstance(picked, list) else items[picked]


def _order(recorded: Any, real: Any, /, x: Any) -> None:
    items = x  # The parameter has the name that `random.shuffle` gives it.

    def shuffled() -> list[int]:
        order = list(range(len(items)))
        real(order)
        return order

    before = list(items)
    for place, index in enumerate(recorded([len(items)], shuffled)):
        items[place] = before[index]
