"""Patching of types and functions that are implemented in C."""

from __future__ import annotations

import ctypes
import functools
import gc
from typing import Any, Callable


def set_type_attribute(owner: type, name: str, value: object) -> None:
    """Set `owner.name` on an immutable type. Slots, such as `__init__`, and calls from C are not affected."""
    gc.get_referents(vars(owner))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


class UnboundFunction(functools.partial[Any]):
    """Replaces the built-in function `module`.`name`, and likewise does not bind as a method."""

    def __new__(cls, name: str, function: Callable[..., Any], module: str) -> UnboundFunction:
        unbound = super().__new__(cls, function)
        vars(unbound).update(__name__=name, __qualname__=name, __module__=module)
        return unbound

    def __get__(self, *_: object) -> UnboundFunction:
        return self
