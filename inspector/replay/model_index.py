"""Ranks the recorded model calls that may answer a request which is identical to none of them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from inspector.analysis.diff.values import Change
from inspector.providers.fields import Object
from inspector.replay.matching import Matcher
from inspector.replay.model_setup import get_setup, list_setup_changes
from inspector.replay.signatures import Signature, hash_verbatim
from inspector.trace.events import Event

MAX_CANDIDATE_COUNT = 200
_MAX_SETUPS_COMPARED = 8


class _Entry(NamedTuple):
    turns_hash: int
    setup_hash: int
    scope: int


class ModelIndex:
    """Holds hashes, and each distinct setup once. Messages are read again only for a candidate."""

    def __init__(self, matcher: Matcher, iterate_unused: Callable[[deque[int]], Iterator[int]]) -> None:
        self._matcher, self._iterate_unused = matcher, iterate_unused
        self._entries: dict[int, _Entry] = {}
        self._setups: dict[int, Object] = {}
        self._recorded_setup_hashes: set[int] = set()
        self._changes: dict[tuple[int, int], list[Change]] = {}
        self._rows_by_prompt: defaultdict[tuple[int, int], deque[int]] = defaultdict(deque)
        self._rows_by_turn_count: defaultdict[int, deque[int]] = defaultdict(deque)
        self._all_rows: deque[int] = deque()
        # Used by a request with another setup. The request with their own setup may still arrive.
        self._borrowed_rows: defaultdict[tuple[int, int], deque[int]] = defaultdict(deque)

    def add(self, row: int, recorded: Signature, scope: int) -> None:
        self._entries[row] = _Entry(recorded.turns_hash, setup_hash := self.intern_setup(recorded), scope)
        self._recorded_setup_hashes.add(setup_hash)
        self._rows_by_prompt[hash(recorded.system), recorded.turns_hash].append(row)
        self._rows_by_turn_count[len(recorded.turns)].append(row)
        self._all_rows.append(row)

    def create_signature(self, row: int, event: Event) -> Signature:
        """Return the signature of the recorded `event`, with the hashes that the index already has."""
        signature, entry = Signature(event), self._entries[row]
        signature.turns_hash, signature.setup_hash = entry.turns_hash, entry.setup_hash
        return signature

    def intern_setup(self, signature: Signature) -> int:
        """Return the hash by which the other methods know the setup of `signature`."""
        if signature.setup_hash is None:
            setup = get_setup(signature.event)
            signature.setup_hash = hash_verbatim(setup)
            self._setups.setdefault(signature.setup_hash, setup)
        return signature.setup_hash

    def list_changes(self, recorded_hash: int, actual_hash: int) -> list[Change]:
        if (key := (recorded_hash, actual_hash)) not in self._changes:
            setups = self._setups[recorded_hash], self._setups[actual_hash]
            self._changes[key] = list_setup_changes(*setups, self._matcher.bindings.fork())
        return self._changes[key]

    def iterate_candidates(self, actual: Signature, setup_hash: int, scope: int) -> Iterator[int]:
        """Yield rows, the nearest setup first. The caller must still compare their inputs with `actual`."""
        setting_names = self._setups[setup_hash]["settings"].keys()
        tool_names = self._setups[setup_hash]["tools"].keys()
        distances: dict[int, tuple[int, int]] = {}

        def get_distance(row: int) -> tuple[int, int]:
            """The number of changes, then the number of settings and tools that only one side states."""
            if (recorded_hash := self._entries[row].setup_hash) not in distances:
                setup = self._setups[recorded_hash]
                unshared_count = len(setting_names ^ setup["settings"].keys()) + len(
                    tool_names ^ setup["tools"].keys()
                )
                distances[recorded_hash] = len(self.list_changes(recorded_hash, setup_hash)), unshared_count
            return distances[recorded_hash]

        # Some tracers omit the system prompt.
        exact_rows, systemless_rows = (
            self._list_unused(self._rows_by_prompt.get((hash(system), actual.turns_hash)))
            for system in (actual.system, "")
        )
        match_levels = dict.fromkeys(systemless_rows, 1) | dict.fromkeys(exact_rows, 0)

        def rank(row: int) -> tuple[object, ...]:
            change_count, unshared_count = get_distance(row)
            return (
                change_count,
                match_levels.get(row, 2),
                unshared_count,
                self._entries[row].scope != scope,
                row,
            )

        min_count = self._count_min_changes(setup_hash)
        nearest_rows = sorted((row for row in match_levels if get_distance(row)[0] == min_count), key=rank)
        yield from nearest_rows
        if borrowed_rows := self._borrowed_rows.get((actual.turns_hash, setup_hash)):
            yield from list(borrowed_rows)[:MAX_CANDIDATE_COUNT]
        has_ignored_fields = self._matcher.ignored.get("model")
        queue = self._all_rows if has_ignored_fields else self._rows_by_turn_count.get(len(actual.turns))
        yield from sorted({*match_levels, *self._list_unused(queue)}.difference(nearest_rows), key=rank)

    def mark_used(self, row: int, actual: Signature, setup_hash: int) -> None:
        recorded_hash = self._entries[row].setup_hash
        key = actual.turns_hash, recorded_hash
        if row in self._borrowed_rows.get(key, ()):
            self._borrowed_rows[key].remove(row)
        elif self.list_changes(recorded_hash, setup_hash):
            self._borrowed_rows[key].append(row)

    def _count_min_changes(self, setup_hash: int) -> int:
        """Return a lower bound on the number of changes from any recorded setup."""
        if len(self._recorded_setup_hashes) > _MAX_SETUPS_COMPARED:
            return 0
        return min(
            (len(self.list_changes(recorded, setup_hash)) for recorded in self._recorded_setup_hashes),
            default=0,
        )

    def _list_unused(self, queue: deque[int] | None) -> list[int]:
        return list(islice(self._iterate_unused(queue), MAX_CANDIDATE_COUNT)) if queue else []
