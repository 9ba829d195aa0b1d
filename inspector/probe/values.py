"""Python values as JSON plus type names, and back.

A type name only picks among classes that the agent has already imported, and instances are filled in
without calling their constructors, so a recording cannot choose code to import or to run.
"""

from __future__ import annotations

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import re
import sys
import uuid
from collections.abc import Mapping
from typing import Any, Callable

from .project import is_project_file

_DEEPEST = 100
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (
        datetime.timedelta,
        datetime.timedelta.total_seconds,
        lambda s: datetime.timedelta(seconds=s),
    ),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "path": (pathlib.PurePath, str, pathlib.Path),
    "bytes": (bytes, lambda data: base64.b64encode(data).decode(), base64.b64decode),
}
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class Record(dict[str, Any]):
    """Stands for an object whose class the agent has not imported."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Opaque(str):
    """Stands for an object that cannot be recorded, and prints as it did."""

    def __repr__(self) -> str:
        return str(self)


def class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def loaded_class(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) and not hasattr(found, "__del__") else None


def encode(value: Any, ancestors: tuple[int, ...] = ()) -> tuple[Any, Any]:
    """The value as JSON, and its types: None where JSON says it all."""
    cls = type(value)
    if value is None or cls in (str, int, float, bool):
        return value, None
    if id(value) in ancestors or len(ancestors) > _DEEPEST:
        return "…", None
    ancestors += (id(value),)
    if isinstance(value, enum.Enum):
        return encode(value.value, ancestors)[0], {
            "as": "enum",
            "class": class_name(cls),
            "member": value.name,
        }
    for name, (scalar, write, _) in _SCALARS.items():
        if isinstance(value, scalar):
            zone = getattr(getattr(value, "tzinfo", None), "key", None)
            return write(value), {"as": name, "zone": zone} if zone else {"as": name}
    if isinstance(value, tuple) and hasattr(cls, "_fields"):
        return _fields(dict(zip(cls._fields, value)), ancestors, {"as": "object", "class": class_name(cls)})
    for name, sequence in _SEQUENCES.items():
        if isinstance(value, sequence):
            items = sorted(value, key=repr) if name.endswith("set") else value
            pairs = [encode(item, ancestors) for item in items]
            inner = {str(index): types for index, (_, types) in enumerate(pairs) if types}
            return [plain for plain, _ in pairs], {
                "as": name,
                "of": inner,
            } if inner or name != "list" else None
    if isinstance(value, Mapping) or (cls.__name__ == "Row" and cls.__module__ == "sqlite3"):
        return _fields(dict(value), ancestors, {})
    for primitive in (str, int, float):
        if isinstance(value, primitive):
            return primitive(value), None
    if _is_data_class(cls):
        described: dict[str, Any] = {"as": "object", "class": class_name(cls)}
        if hasattr(cls, "__pydantic_fields_set__"):
            described["set"] = sorted(value.__pydantic_fields_set__)
        return _fields(get_fields(value), ancestors, described)
    return _ADDRESS.sub("", repr(value)), {"as": "opaque"}


def decode(plain: Any, types: Any) -> Any:
    if not types:
        return plain
    form, inner = types.get("as"), types.get("of", {})
    if form in _SCALARS:
        value = _SCALARS[form][2](plain)
        zones = sys.modules.get("zoneinfo")
        return value.replace(tzinfo=zones.ZoneInfo(types["zone"])) if zones and "zone" in types else value
    if form in _SEQUENCES:
        return _SEQUENCES[form](decode(item, inner.get(str(index))) for index, item in enumerate(plain))
    if form == "opaque":
        return Opaque(plain)
    cls = loaded_class(types.get("class", ""))
    if form == "enum":
        return cls.__members__.get(types["member"], plain) if cls and issubclass(cls, enum.Enum) else plain
    keys = types.get("keys", {})
    fields = {
        decode(*keys[key]) if key in keys else key: decode(item, inner.get(key))
        for key, item in plain.items()
    }
    return _instance(cls, fields, types) if form == "object" else fields


def decode_edited(plain: Any, types: Any) -> Any:
    """An edited or redacted value may no longer fit the types that were recorded with it."""
    try:
        return decode(plain, types)
    except (ValueError, TypeError, AttributeError, ArithmeticError, KeyError):
        return plain


def _fields(fields: dict[Any, Any], ancestors: tuple[int, ...], types: dict[str, Any]) -> tuple[Any, Any]:
    plain = {}
    for key, item in fields.items():
        if type(key) is not str:
            encoded = encode(key, ancestors)
            key = encoded[0] if isinstance(encoded[0], str) else json.dumps(encoded[0])
            types.setdefault("keys", {})[key] = encoded
        plain[key], inner = encode(item, ancestors)
        if inner:
            types.setdefault("of", {})[key] = inner
    return plain, types or None


def _is_data_class(cls: type) -> bool:
    return (
        dataclasses.is_dataclass(cls)
        or hasattr(cls, "__pydantic_fields_set__")
        or hasattr(cls, "__attrs_attrs__")
        or cls.__name__ == "SimpleNamespace"
        or is_project_file(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    )


def get_fields(value: Any) -> dict[str, Any]:
    state = dict(getattr(value, "__dict__", {}))
    if hasattr(type(value), "__pydantic_fields_set__"):
        return {**state, **(value.__pydantic_extra__ or {})}
    for base in type(value).__mro__:
        slots = vars(base).get("__slots__", ())
        state.update({n: getattr(value, n) for n in slots if not n.startswith("__") and hasattr(value, n)})
    return state


def _instance(cls: Any, fields: dict[str, Any], types: dict[str, Any]) -> Any:
    if cls and issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return tuple.__new__(cls, [fields[name] for name in cls._fields])
    if not cls or not _is_data_class(cls):
        return Record(fields)
    instance = (
        cls() if cls.__name__ == "SimpleNamespace" and cls.__module__ == "types" else object.__new__(cls)
    )
    if hasattr(cls, "__pydantic_fields_set__"):
        extra = {name: fields.pop(name) for name in list(fields) if name not in cls.model_fields}
        private = {name: slot.default for name, slot in cls.__private_attributes__.items()}
        object.__setattr__(instance, "__pydantic_fields_set__", set(types.get("set", fields)))
        object.__setattr__(
            instance, "__pydantic_extra__", extra if cls.model_config.get("extra") == "allow" else None
        )
        object.__setattr__(instance, "__pydantic_private__", private or None)
    fill(instance, fields)
    return instance


def fill(instance: Any, fields: dict[str, Any]) -> None:
    """Sets attributes past any property or `__setattr__`, and never over a method."""
    for name, item in fields.items():
        declared: Any = next(
            (vars(base)[name] for base in type(instance).__mro__ if name in vars(base)), None
        )
        if type(declared).__name__ == "member_descriptor":
            declared.__set__(instance, item)
        elif not name.startswith("__") and not callable(declared):
            vars(instance)[name] = item
