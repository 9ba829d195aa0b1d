"""Numbers that stand for what events say. Only those that a diff needs are worked out, each once."""

import re
import threading
from array import array
from collections.abc import Sequence
from operator import ne
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from inspector.analysis.diff.payloads import get_comparable_body, own_attributes
from inspector.analysis.diff.truncation import is_truncated
from inspector.analysis.idempotency import get_idempotency_key
from inspector.analysis.targets import get_target
from inspector.host.progress import Progress
from inspector.providers.schemas import CONVERSATION_KEYS
from inspector.trace.events import CALL_KINDS, Event, Kind, boundary_of
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Message, ModelCall, ToolCall
from inspector.trace.placeholders import PLACEHOLDER, may_hold_placeholder
from inspector.trace.repetition import Memo
from inspector.trace.request_headers import normalize_headers
from inspector.trace.runs import RunSummary
from inspector.trace.source import Run, Source

_EVENTS_AT_ONCE = 16
_LIKENESSES_AT_ONCE = 1024
_RUNS_KEPT = 3
_NUMBER = re.compile(r"\d+")
_pack = msgspec.msgpack.Encoder(order="deterministic").encode


class Digests:
    """By row. Equal `contents` mean equal events; unequal ones may still differ only in spelling.

    Work that is called off, or that another thread has done, is not done again.
    """

    def __init__(self, count: int) -> None:
        self.is_read = bytearray(count)
        self.contents = array("q", bytes(8 * count))
        self.requests = array("q", self.contents)  # For a model, what it asked for: no prompt comes twice.
        self.targets = array("q", self.contents)  # Identifies a retry. For a model, its last message.
        self.log_patterns: dict[int, str] = {}  # For lines that are named by their text: less its numbers.
        self.parallel_tools: dict[int, set[str]] = {}
        self.placeholders: set[str] = set()
        self.idempotency_keys: dict[int, str] = {}
        self.truncated_rows: set[int] = set()
        self.rows_without_messages: set[int] = set()  # Model calls whose tracer recorded no prompt.
        self._likenesses = array("q")
        self._of_messages: Memo[Message, int] = Memo(ne)
        self._of_body_items: Memo[Json, int] = Memo(ne)
        self._lock = threading.Lock()

    def likenesses(self, run: Run, progress: Progress) -> NDArray[np.int64]:
        count, found = len(self.is_read), self._likenesses
        while len(found) < count:
            progress(len(found) / count)
            with self._lock:
                if rows := range(count)[len(found) :][:_LIKENESSES_AT_ONCE]:
                    found.frombytes(run.source.likenesses(run.id, rows).tobytes())
        return np.array(found, np.int64)

    def read(self, run: Run, rows: Sequence[int], progress: Progress) -> None:
        is_read, is_span = self.is_read, bool(run.header.trace_ids) and not run.header.recorded_here
        wanted = [row for row in rows if not is_read[row]]
        for first in range(0, len(wanted), _EVENTS_AT_ONCE):
            progress(1 - (len(wanted) - first) / len(rows))
            with self._lock:
                batch = [row for row in wanted[first : first + _EVENTS_AT_ONCE] if not is_read[row]]
                for row, event in zip(batch, run.source.events(run.id, batch), strict=True):
                    if is_truncated(event, is_span=is_span):
                        self.truncated_rows.add(row)
                    self._add(row, event)
        self._of_messages, self._of_body_items = Memo(ne), Memo(ne)  # The old ones hold messages.

    def _add(self, row: int, event: Event) -> None:
        error = event.error and (event.error.type, event.error.message)
        content: Json
        if call := event.call:
            request, content = self._of_call(row, call)
            if event.exchange:
                content = (content, self._digest_body(event.exchange.body))
        elif exchange := event.exchange:
            request = self._digest((exchange.url, get_comparable_body(exchange)))
            content = (exchange.status, exchange.response)
        else:
            request = self._digest(lone_value(event.input))
            if event.input is None and event.attributes:
                self.targets[row] = hash(get_target(event)[:1])
            content = (event.input, event.output, event.documents, event.attributes and own_attributes(event))
            if event.kind is Kind.LOG and str(event.input).startswith(event.name.rstrip("…")):
                self.log_patterns[row] = _NUMBER.sub("", event.name)
        if event.exchange:
            content = (content, normalize_headers(event.exchange.headers))
        if (event.exchange or event.kind in CALL_KINDS) and (key := get_idempotency_key(event)):
            self.idempotency_keys[row] = key.value
        self.requests[row] = request = hash((event.kind, boundary_of(event.kind, event.name), request))
        self.contents[row] = hash((request, event.status, self._digest((error, content))))
        self.is_read[row] = True

    def _of_call(self, row: int, call: ModelCall) -> tuple[int, Json]:
        if not call.messages:
            self.rows_without_messages.add(row)
        parts = call.reply.parts if call.reply else []
        asked = [part for part in parts if type(part) is ToolCall]
        if len(asked) > 1:
            self.parallel_tools[row] = {part.name for part in asked}
        request = sum(self._digest((part.name, part.arguments)) for part in asked) or self._digest(parts)
        setting = call.model, call.answered_by, call.settings, call.tools, call.templates, call.finish
        message_digests = self._of_messages.map(self._digest, call.messages)
        history, self.targets[row] = hash(tuple(message_digests)), hash(tuple(message_digests[-1:]))
        return request, (history, parts, call.other_choices, setting)

    def _digest_body(self, body: Json) -> Json:
        """Covers the fields of a model request that its parsed messages lack."""
        if not isinstance(body, dict):
            return body
        key = next((key for key in CONVERSATION_KEYS if isinstance(body.get(key), list)), None)
        if key is None:
            return body
        other_fields = {name: value for name, value in body.items() if name not in (key, "tools")}
        return hash(tuple(self._of_body_items.map(self._digest, body[key]))), other_fields

    def _digest(self, value: Json) -> int:
        try:
            data = _pack(value)
        except (OverflowError, UnicodeEncodeError, TypeError):  # A huge integer, half an emoji, an odd key.
            data = repr(value).encode()
        if may_hold_placeholder(data):
            self.placeholders.update(PLACEHOLDER.findall(data.decode("latin-1")))
        return hash(data)


def lone_value(arguments: Json) -> Json:
    """Some tracers record a lone argument without its name."""
    arguments = unwrap(arguments)
    return (
        next(iter(arguments.values()))
        if type(arguments) is dict and len(arguments) == 1
        else arguments or None
    )


_known: WeakKeyDictionary[Source, list[tuple[RunSummary, Digests]]] = WeakKeyDictionary()


def digests_of(run: Run) -> Digests:
    """A source's latest few are kept, since one original is compared with many replays."""
    recent = _known.get(run.source, [])
    kept = (digests for summary, digests in recent if summary == run.summary)
    digests = next(kept, None) or Digests(len(run.skeleton))
    others = [entry for entry in recent if entry[0].id != run.id]
    _known[run.source] = [(run.summary, digests), *others[: _RUNS_KEPT - 1]]
    return digests


def digest_whole(run: Run, progress: Progress) -> None:
    """Ahead of a diff, which then has none of this left to do."""
    digests = digests_of(run)
    digests.likenesses(run, lambda share: progress(0))
    digests.read(run, range(len(run.skeleton)), progress)
