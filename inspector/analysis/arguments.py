"""Queries on the arguments of a call. Values are compared in COERCED mode, so 42.5 equals "42.50"."""

from collections.abc import Iterator

from inspector.trace.equality import Equality, are_equal
from inspector.trace.exact_json import Json, unwrap

_FILE_FIELDS = frozenset({"path", "file", "file_path", "filePath", "filename", "patch", "command"})


def has_arguments(arguments: Json, wanted: dict[str, Json]) -> bool:
    return not wanted or (
        isinstance(arguments, dict)
        and all(
            name in arguments and are_equal(arguments[name], value, Equality.COERCED)
            for name, value in wanted.items()
        )
    )


def differing_fields(one: Json, other: Json) -> list[str]:
    """Among the fields that both have."""
    if not isinstance(one, dict) or not isinstance(other, dict):
        return []
    return [name for name in one if name in other and not are_equal(one[name], other[name], Equality.COERCED)]


def leaves(value: Json) -> Iterator[tuple[str, Json]]:
    """Each plain value, with the name of the field that holds it."""
    pending: list[tuple[str, Json]] = [("", value)]
    while pending:
        field, item = pending.pop()
        item = unwrap(item)
        if isinstance(item, dict):
            pending.extend(reversed(item.items()))
        elif isinstance(item, list):
            pending.extend((field, inner) for inner in reversed(item))
        else:
            yield field, item


def edits_files(arguments: Json) -> bool:
    """Whether they are a coding agent's: a path, a patch or a command line."""
    if isinstance(arguments, str):
        return "\n" in arguments
    return isinstance(arguments, dict) and not _FILE_FIELDS.isdisjoint(arguments)
