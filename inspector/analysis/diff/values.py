"""JSON, compared by structure."""

from collections.abc import Iterator
from enum import Enum

from msgspec import Struct

from inspector.analysis import wording
from inspector.analysis.diff.sequences import Link, gaps, links, matches
from inspector.trace.equality import (
    Equality,
    are_equal,
    are_scalars_equal,
    serialize_canonical,
    unwrap_at_depth,
)
from inspector.trace.exact_json import Json, as_text, unwrap

Path = tuple[str | int, ...]

RESULT = "result"
TEXT = "text"  # Of a log line, or of what was printed.
_BRIEF = 60


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT


class Change(Struct):
    """One field of two payloads. A side that lacks it is ABSENT."""

    path: Path
    left: Json
    right: Json
    equal: bool = False
    ignored_by: str = ""  # Why it is no difference, though the values are not equal.

    @property
    def counts(self) -> bool:
        return not self.equal and not self.ignored_by

    @property
    def field(self) -> str:
        """A result's fields go by their own names: `status`, not `result.status`."""
        named_inside = self.path[:1] == (RESULT,) and len(self.path) > 1 and isinstance(self.path[1], str)
        return spell(self.path[named_inside:])


def spell(path: Path) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


def brief(value: Json) -> str:
    return wording.brief(as_text(value), _BRIEF) or "empty"


def walk(
    left: Json, right: Json, path: Path = (), *, unchanged: bool = False, mode: Equality = Equality.STRICT
) -> Iterator[Change]:
    """The fields that differ, and with `unchanged` the others too. Lazy, so the first costs little."""
    if not unchanged and (left is right or (type(left) is str and left == right)):
        return
    left, right = unwrap_at_depth(left, len(path)), unwrap_at_depth(right, len(path))
    if _both(left, right, dict, unchanged):
        first, second = (side if isinstance(side, dict) else {} for side in (left, right))
        for key in first | second:
            yield from walk(
                first.get(key, ABSENT), second.get(key, ABSENT), (*path, key), unchanged=unchanged, mode=mode
            )
    elif _both(left, right, (list, tuple), unchanged):
        before: list[Json] = [] if left is ABSENT else left
        after: list[Json] = [] if right is ABSENT else right
        # Alignment is by STRICT equality, and could pair the items of two COERCED-equal lists out of order.
        if mode is not Equality.STRICT and not unchanged and are_equal(before, after, mode):
            return
        for i, j in align_items(before, after):
            place = (*path, i if i is not None else j or 0)
            items = ABSENT if i is None else before[i], ABSENT if j is None else after[j]
            yield from walk(*items, place, unchanged=unchanged, mode=mode)
    elif not (equal := _are_leaves_equal(left, right, mode)) or unchanged:
        yield Change(path, left, right, equal)


def _are_leaves_equal(left: Json, right: Json, mode: Equality) -> bool:
    """The leaves of `walk` are scalars and empty containers."""
    if isinstance(left, dict | list | tuple):
        return are_equal(left, right, mode)
    return are_scalars_equal(left, right, mode)


def _both(left: Json, right: Json, shape: type | tuple[type, ...], opening: bool) -> bool:
    """`opening` also goes into what only one side has, to lay it out field by field."""
    if isinstance(left, shape) and isinstance(right, shape):
        return bool(left or right)
    present = right if left is ABSENT else left if right is ABSENT else None
    return opening and isinstance(present, shape) and bool(present)


def align_items(left: list[Json], right: list[Json]) -> Iterator[Link]:
    """Equal items pair first, so that an inserted one shifts nothing; the rest pair by position."""
    found = []
    if left and right and len(left) + len(right) > 2:
        found = matches([*map(identity, left)], [*map(identity, right)], in_place=True)
    for before, after in list(gaps(found, range(len(left)), range(len(right)))):
        found += zip(before, after, strict=False)
    return links(sorted(found), len(left), len(right))


def identity(value: Json) -> str | bytes:
    """Return `serialize_canonical(value)`, or a plain string as it is, which saves copying it."""
    value = unwrap(value)
    return value if type(value) is str else serialize_canonical(value)
