"""Each request to a model repeats the one before. These let work on a request cost only what it adds."""

import threading
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import is_not, ne
from typing import Any, Generic, NamedTuple, TypeVar

Item = TypeVar("Item")
State = TypeVar("State")
Differ = Callable[[Any, Any], bool]

CONVERSATIONS_KEPT = 16
_LONG = 8  # Items.


def _common_length(one: Sequence[object], other: Sequence[object], differ: Differ) -> int:
    """Of their common beginning."""
    if differ is ne and other[: len(one)] == one:  # Whole lists compare several times as quickly.
        return len(one)
    return next(compress(count(), map(differ, one, other)), min(len(one), len(other)))


class _Kept(NamedTuple):
    items: Sequence[object]
    state: Any
    expiry: int


class Conversations(Generic[State]):
    """The latest list of each of a few conversations that take turns, with what was worked out from it."""

    def __init__(self, differ: Differ = ne) -> None:
        self._differ = differ
        self._kept: list[_Kept] = []
        self._turns = count()
        self._lock = threading.Lock()

    def take(self, items: Sequence[object]) -> tuple[int, State | None]:
        """Gives up the list that `items` carries on: how many items both begin with, and its state."""
        with self._lock:
            kin = [
                (_common_length(kept.items, items, self._differ), place)
                for place, kept in enumerate(self._kept)
                # Others may share its instructions, and its end may have been edited since.
                if (middle := len(kept.items) // 2) < len(items) and kept.items[middle] == items[middle]
            ]
            if not kin:
                return 0, None
            known, place = max(kin)
            return known, self._kept.pop(place).state

    def keep(self, items: Sequence[object], state: State) -> None:
        """A long list outlasts many short ones, since it would cost more to work out again."""
        if items:
            with self._lock:
                self._kept.append(_Kept(list(items), state, next(self._turns) + len(items)))
                if len(self._kept) > CONVERSATIONS_KEPT:
                    del self._kept[min(range(CONVERSATIONS_KEPT), key=lambda at: self._kept[at].expiry)]


class Memo(Generic[Item, State]):
    """Does one kind of work for each item of a list, but not for those that recent lists had.

    Items count as the same if they are one object, unless `differ` says otherwise: equality takes 1 for true.
    """

    def __init__(self, differ: Differ = is_not) -> None:
        self._long: Conversations[list[State]] = Conversations(differ)
        self._latest: dict[int, tuple[Item, State]] = {}  # By id, which holding the item keeps unique.

    def map(self, work: Callable[[Item], State], items: Sequence[Item]) -> list[State]:
        """`work` is not kept: it is mostly its owner's method, and a cycle would delay freeing both."""
        is_long = len(items) >= _LONG
        known, earlier = self._long.take(items) if is_long else (0, None)
        results = earlier[:known] if earlier else []
        # A request may also drop its oldest messages, or change its first.
        before, latest = self._latest, {}
        for item in items[known:]:
            latest[id(item)] = held = before.get(id(item)) or (item, work(item))
            results.append(held[1])
        self._latest = latest
        if is_long:
            self._long.keep(items, results)
        return results
