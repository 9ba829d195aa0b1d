"""The original run, as answers waiting to be asked for."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from inspector.analysis.diff.values import Change
from inspector.host.errors import ThawpointError
from inspector.providers.exchanges import get_response_format, is_streamed
from inspector.replay.boundaries import is_answerable, user_turns
from inspector.replay.clock_readings import ClockReadings
from inspector.replay.injected_state import INJECTED_STATE
from inspector.replay.matching import Leniency, Matcher
from inspector.replay.model_index import MAX_CANDIDATE_COUNT, ModelIndex
from inspector.replay.model_setup import get_betas, get_setup
from inspector.replay.questions import MissReason
from inspector.replay.reply_conflicts import Conflict, list_conflicts
from inspector.replay.signatures import Signature, arguments_of, hash_verbatim
from inspector.trace.endpoints import address_of
from inspector.trace.equality import hash_value
from inspector.trace.events import BOUNDARY_KINDS, NO_PARENT, Event, Exchange, Kind, Mark, Status, boundary_of
from inspector.trace.placeholders import SECRET_PREFIX
from inspector.trace.source import Run

_MAX_MODEL_CALLS_EXPLAINED = 8


@dataclass
class Found:
    row: int
    event: Event
    leniencies: Sequence[Leniency] = ()
    setup_changes: Sequence[Change] = ()  # For a model call, as are `conflicts`.
    conflicts: Sequence[Conflict] = ()


@dataclass
class NotFound:
    reason: MissReason
    nearest: Found | None = None
    change: Change | None = None
    is_state_change: bool = False  # The arguments match, and `change` is in the injected state.

    @property
    def field(self) -> str:
        return self.change.field if self.change else ""


@dataclass
class _Calls:
    """One boundary's rows, read only as far as the agent has asked. Used ones are dropped as they are met."""

    unread: deque[int] = field(default_factory=deque)
    rows: list[int] = field(default_factory=list)
    waiting: deque[int] = field(default_factory=deque)
    by_key: dict[int, deque[int]] = field(default_factory=dict)
    by_scope: dict[tuple[int, int], deque[int]] = field(default_factory=dict)
    last_used: dict[int, int] = field(default_factory=dict)
    argument_names: dict[int, frozenset[str]] = field(default_factory=dict)  # For another tool's trace.
    latest: Found | None = None  # The last to be read, which is most often the next to be asked for.
    latest_key: int = 0


class Tape:
    def __init__(self, run: Run, ignored: dict[str, list[str]]) -> None:
        self.run = run
        self.recorded_here = run.header.recorded_here
        skeleton = run.skeleton
        clock = None if skeleton.rows_of([Kind.CLOCK]) else ClockReadings(run.summary)
        self.matcher = Matcher(recorded_here=self.recorded_here, clock=clock, ignored=ignored)
        self._model_index: ModelIndex | None = None
        self._enclosing = skeleton.enclosing_calls()
        self._children: dict[int, list[int]] = {}
        for row, parent in enumerate(skeleton["parent"].tolist()):
            self._children.setdefault(parent, []).append(row)
        self._used: set[int] = set()
        self._first_asked = NO_PARENT
        self._turns = user_turns(run)
        self._calls: defaultdict[str, _Calls] = defaultdict(_Calls)
        self._asked_for: set[str] = set()
        self._answered: set[str] = set()
        for row in skeleton.rows_of(BOUNDARY_KINDS):
            boundary = boundary_of(skeleton.kind(row), skeleton.name(row))
            self._calls[boundary].unread.append(row)

    def take(self, call: Event, scope: int) -> Found | None:
        """The unused answer to this call. One from inside the same recorded call, `scope`, comes first."""
        calls = self._calls[boundary_of(call.kind, call.name)]
        if call.kind is Kind.MODEL and self._first_asked == NO_PARENT:
            self._first_asked = (calls.rows or calls.unread or [NO_PARENT])[0]
        is_latest = calls.latest is not None and _share_a_reading(call, calls.latest.event)
        key = calls.latest_key if is_latest else _key(call)
        if call.kind is not Kind.MODEL:
            found = self._equal(calls, scope, key)
            if found is None or (
                INJECTED_STATE in call.attributes and self.matcher.find_state_difference(found.event, call)
            ):
                found = self._find_similar_call(call, key)
        else:
            found = self._equal(calls, scope, key) if self.recorded_here else None
            found = found or self._find_similar_model_call(call, scope)
            if found and _is_reply_rebuilt(found.event.exchange, call.exchange):
                self.matcher.has_rebuilt_replies = True
        if found:
            calls.last_used[key] = found.row
            self.use(found)
        return found

    def due(self, boundary: str) -> Event | None:
        """The first unused call, read now so that the agent need not wait for that."""
        calls = self._calls[boundary]
        with suppress(ThawpointError):  # It is raised again if the agent does ask.
            while (row := next(self._unused(calls.waiting), None)) is None and calls.unread:
                self._read_next(calls)
            return calls.latest.event if calls.latest and calls.latest.row == row else None
        return None

    def explain(self, call: Event) -> NotFound:
        actual = Signature(call)
        if not (calls := self._whole(actual.boundary)).rows:
            return NotFound(MissReason.NEVER_RECORDED)
        key = _key(call)
        # An unused call with the same arguments was passed over only for its injected state.
        for row in (next(self._unused(calls.by_key.get(key)), None), calls.last_used.get(key)):
            if row is not None:
                nearest = self._review(row, Signature(self.run.event(row)), actual)
                if change := self.matcher.find_state_difference(nearest.event, call):
                    return NotFound(MissReason.DIFFERENT_ARGUMENTS, nearest, change, is_state_change=True)
                return NotFound(MissReason.USED_UP, nearest)
        # A conversation's next request is the one to compare with: later ones only add to it.
        limit = _MAX_MODEL_CALLS_EXPLAINED if call.kind is Kind.MODEL else MAX_CANDIDATE_COUNT
        rows = list(islice(self._unused(calls.waiting), limit)) or calls.rows[: -MAX_CANDIDATE_COUNT - 1 : -1]
        candidates = {row: Signature(self.run.event(row)) for row in rows}
        row = min(candidates, key=lambda row: self.matcher.count_differences(candidates[row], actual))
        nearest = self._review(row, candidates[row], actual)
        change = self.matcher.find_difference(candidates[row], actual)
        return NotFound(MissReason.DIFFERENT_ARGUMENTS if change else MissReason.USED_UP, nearest, change)

    def next_turn(self) -> str | None:
        """What the user said next. Another tool's trace also lists what they said before the run began."""
        return next((text for row, text in self._turns if row > self._first_asked), None)

    def use(self, found: Found) -> None:
        self._used.add(found.row)

    def give_back(self, found: Found) -> None:
        """A fault took its place, so the retry gets it."""
        self._used.discard(found.row)

    def skip_inside(self, row: int) -> list[int]:
        """What happened within a call that is now frozen, in order."""
        inside, pending = [], [row]
        while pending:
            children = self._children.get(pending.pop(), [])
            inside += children
            pending += children
        self._used.update(inside)
        return sorted(inside)

    def is_never_run(self, tool: str) -> bool:
        """The model asked for it and no result followed, as with a schema for structured output."""
        self._whole("model")
        return tool in self._asked_for and tool not in self._answered and not self._whole(tool).rows

    def _equal(self, calls: _Calls, scope: int, key: int) -> Found | None:
        scope = scope if self.recorded_here else NO_PARENT
        while (row := next(self._unused(calls.by_scope.get((scope, key))), None)) is None and calls.unread:
            self._read_next(calls)
        if row is None and (row := next(self._unused(calls.by_key.get(key)), None)) is None:
            return None
        return calls.latest if calls.latest and calls.latest.row == row else Found(row, self.run.event(row))

    def _read_next(self, calls: _Calls) -> None:
        calls.latest = Found(calls.unread[0], self.run.event(calls.unread[0]))
        calls.latest_key = _key(calls.latest.event)
        self._add(calls, calls.unread.popleft(), calls.latest.event, calls.latest_key)

    def _find_similar_call(self, call: Event, key: int) -> Found | None:
        """Of several matches in another tool's trace, return the one that holds the most arguments."""
        actual = Signature(call)
        best: tuple[int, Signature] | None = None
        calls = self._whole(actual.boundary)
        queues = calls.by_key.get(key), calls.waiting
        for row in chain(*(islice(self._unused(queue), MAX_CANDIDATE_COUNT) for queue in queues)):
            if best and not calls.argument_names.get(row, frozenset()) > calls.argument_names[best[0]]:
                continue
            recorded = Signature(self.run.event(row))
            if _source(recorded.event) == _source(call) and not self.matcher.find_difference(
                recorded, actual
            ):
                best = row, recorded
                if row not in calls.argument_names:
                    break
        return best and Found(best[0], best[1].event, self.matcher.accept(best[1], actual))

    def _find_similar_model_call(self, call: Event, scope: int) -> Found | None:
        """Of parallel matches, prefer one whose reply `call` allows, since a trace may omit the setup."""
        index, actual = self._get_model_index(), Signature(call)
        setup_hash = index.intern_setup(actual)
        best: tuple[Found, Signature] | None = None
        for row in index.iterate_candidates(actual, setup_hash, scope if self.recorded_here else NO_PARENT):
            if best and not self._ran_in_parallel(row, best[0].row):
                continue
            recorded = index.create_signature(row, self.run.event(row))
            if self.matcher.find_difference(recorded, actual):
                continue
            found = self._review(row, recorded, actual)
            if not best or (not found.conflicts and len(found.setup_changes) <= len(best[0].setup_changes)):
                best = found, recorded
            if not best[0].conflicts:
                break
        if best is None:
            return None
        found, recorded = best
        found.leniencies = self.matcher.accept(recorded, actual)
        index.mark_used(found.row, actual, setup_hash)
        return found

    def _get_model_index(self) -> ModelIndex:
        """Build the index on the first request that is identical to no recorded one."""
        if self._model_index is None:
            self._model_index = ModelIndex(self.matcher, self._unused)
            rows = list(self._calls["model"].waiting)
            for row, event in zip(rows, self.run.source.events(self.run.id, rows), strict=True):
                self._model_index.add(row, Signature(event), self._get_scope(row))
        self._whole("model")
        return self._model_index

    def _review(self, row: int, recorded: Signature, actual: Signature) -> Found:
        """Return the call at `row`, with how the setup of `actual` differs and what that rules out."""
        found = Found(row, recorded.event)
        if actual.event.kind is Kind.MODEL:
            index = self._get_model_index()
            setup_hashes = index.intern_setup(recorded), index.intern_setup(actual)
            found.setup_changes = index.list_changes(*setup_hashes)
            if found.setup_changes or not found.event.exchange:
                found.conflicts = list_conflicts(found.event, actual.call, self._has_run)
        return found

    def _has_run(self, tool: str) -> bool:
        """Whether the original has a record of its own for a successful call of `tool`."""
        skeleton = self.run.skeleton
        calls = self._calls.get(tool, _Calls())
        return any(
            skeleton["status"][row] == Status.OK and not skeleton["marks"][row] & Mark.INFERRED
            for row in (*calls.rows, *calls.unread)
        )

    def _ran_in_parallel(self, row: int, other_row: int) -> bool:
        starts, ends = self.run.skeleton["start"], self.run.skeleton["end"]
        return bool(starts[row] < ends[other_row] and starts[other_row] < ends[row])

    def _get_scope(self, row: int) -> int:
        return self._enclosing[row] if self.recorded_here else NO_PARENT

    def _whole(self, boundary: str) -> _Calls:
        calls = self._calls[boundary]
        if not calls.unread:
            return calls
        rows, calls.unread = list(calls.unread), deque()
        for row, event in zip(rows, self.run.source.events(self.run.id, rows), strict=True):
            # No request is identical to a traced model call, so it needs no key.
            is_traced_model_call = event.kind is Kind.MODEL and not (event.exchange or self.recorded_here)
            self._add(calls, row, event, 0 if is_traced_model_call else _key(event))
        return calls

    def _add(self, calls: _Calls, row: int, event: Event, key: int) -> None:
        if not is_answerable(event):
            return
        scope = self._get_scope(row)
        calls.rows.append(row)
        calls.waiting.append(row)
        calls.by_key.setdefault(key, deque()).append(row)
        calls.by_scope.setdefault((scope, key), deque()).append(row)
        if not self.recorded_here and isinstance(event.input, dict):
            calls.argument_names[row] = frozenset(event.input)
        if event.kind is Kind.MODEL and self._model_index:
            self._model_index.add(row, Signature(event), scope)
        if event.call:
            self._asked_for.update(
                asked.name for asked in (event.call.reply.tool_calls if event.call.reply else ())
            )
            self._answered.update(
                result.name for message in event.call.messages[-32:] for result in message.tool_results
            )

    def _unused(self, queue: deque[int] | None) -> Iterator[int]:
        while queue and queue[0] in self._used:
            queue.popleft()
        return (row for row in queue or () if row not in self._used)


def _source(call: Event) -> str:
    """`time.time` and `datetime.now` share a boundary, but cannot answer for each other."""
    return call.name if call.kind in (Kind.CLOCK, Kind.RANDOM) else ""


def _is_reply_rebuilt(recorded: Exchange | None, request: Exchange | None) -> bool:
    """Whether the reply is served in another format, or was a stream that was joined to mask a secret."""
    if recorded is None or request is None:
        return False
    if is_streamed(recorded) and SECRET_PREFIX in recorded.response:
        return True
    return recorded.body is not request.body and get_response_format(recorded) != get_response_format(request)


def _share_a_reading(one: Event, other: Event) -> bool:
    """Whether `Foresight` found the two requests identical, so that their key need not be computed again."""
    if not (one.exchange and other.exchange and one.exchange.body is other.exchange.body and one.call):
        return False
    return one.exchange.url == other.exchange.url and get_betas(one.exchange) == get_betas(other.exchange)


def _key(call: Event) -> int:
    """Return a hash that is equal only for identical calls. Others are left to the `Matcher`."""
    if call.kind is not Kind.MODEL:
        # Clock and random values go first to the function that drew them, so that a new draw shifts nothing.
        return hash_value([_source(call), call.attributes.get("caller"), arguments_of(call)])
    if exchange := call.exchange:
        return hash_verbatim([address_of(exchange.url)[:2], get_betas(exchange), exchange.body])
    return hash_verbatim([arguments_of(call), get_setup(call)])
