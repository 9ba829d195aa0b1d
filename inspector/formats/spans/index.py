"""The one pass over spans. It keeps, as numbers, all that arranging them into runs will need."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntFlag
from itertools import count
from math import isfinite, nan

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from inspector.formats.spans.meaning import facts_of, input_of, kind_of, name_of, outline_call
from inspector.formats.spans.span import WHOLE_TRACE, Span, flat_attributes
from inspector.formats.spans.vocabularies.vocabulary import Facts
from inspector.providers.fields import as_str, first
from inspector.trace.events import Kind, Status
from inspector.trace.exact_json import Json
from inspector.trace.messages import Message, ModelCall, Text, ToolResult
from inspector.trace.skeleton import NO_TIME

Table = NDArray[np.void]
Column = NDArray[np.int64]


class Flag(IntFlag):
    WHOLE_TRACE = 1
    TRACE_FAILED = 2
    ERRAND = 4  # An MCP request other than a tool call.
    HAS_MESSAGES = 8
    HAS_REPLY = 16
    FOLLOWS_TEXT = 32  # The last answer in its messages asked for no tool.
    LOGGED = 64  # The messages that were logged inside its parent.


# Columns named in TEXTS index the strings. Ids and contents are fingerprints, and 0 is none.
SPAN = np.dtype(
    [
        *((name, np.int64) for name in ("record", "id", "parent_id", "start", "end", "process")),
        *((name, np.int32) for name in ("trace", "name", "scope", "service")),
        *((name, np.uint8) for name in ("kind", "status", "flags")),
    ]
)
CALL = np.dtype(
    [
        ("span", np.int64),
        ("call_id", np.int64),  # A tool call's id, or a model response's.
        ("input", np.int64),
        ("follows", np.int64),  # The conversation as far as the last answer in its messages.
        ("leaves", np.int64),  # The same with its own reply, which is what the next call follows.
        *((name, np.int32) for name in ("model", "answered_by", "tokens_in", "tokens_out", "tokens_cached")),
        ("cost", np.float64),
    ]
)
# A tool call that a model's reply asks for, or a result that its request brings.
MENTION = np.dtype(
    [
        *((name, np.int64) for name in ("span", "place", "call_id", "input")),
        ("name", np.int32),
        *((name, np.bool_) for name in ("is_result", "failed", "unique")),
    ]
)
TEXTS = ("trace", "name", "scope", "service", "model", "answered_by")

_UNIQUE_ID = 16  # Shorter ones, such as `call_1`, recur in unrelated runs.
_MOST_TOKENS = 2**31 - 1
_LATEST = 2**63 - 1
_SPAN, _MODEL = Kind.SPAN, Kind.MODEL
_OK, _ERROR, _UNFINISHED = Status.OK, Status.ERROR, Status.UNFINISHED
_HAS_MESSAGES, _HAS_REPLY = int(Flag.HAS_MESSAGES), int(Flag.HAS_REPLY)


def _packer(row: np.dtype[np.void]) -> Callable[..., bytes]:
    """Several times as quick as NumPy's own way from a tuple to a row."""
    codes = {"i8": "q", "i4": "i", "u1": "B", "f8": "d", "b1": "?"}
    return struct.Struct("=" + "".join(codes[row[name].str[1:]] for name in row.names or ())).pack


_pack_span, _pack_call, _pack_mention = map(_packer, (SPAN, CALL, MENTION))


@dataclass
class SpanIndex:
    spans: Table
    calls: Table
    mentions: Table
    strings: list[str]


class _Strings(dict[str, int]):
    def __missing__(self, text: str) -> int:
        self[text] = len(self)
        return len(self) - 1


class SpanIndexer:
    def __init__(self) -> None:
        self._strings = _Strings({"": 0})
        self._spans: list[bytes] = []
        self._calls: list[bytes] = []
        self._mentions: list[bytes] = []

    def add(self, spans: Sequence[Span], first_record: int) -> None:
        """An ill-shaped span raises, and nothing of these is kept.

        Each step is taken for all of them before the next: its code then stays in the processor's cache,
        which saves a quarter of the time.
        """
        base = len(self._spans)
        kinds, names, flags = list(map(kind_of, spans)), [span.name for span in spans], [0] * len(spans)
        facts = {at: facts_of(spans[at]) for at, kind in enumerate(kinds) if kind is not _SPAN}
        for at, own in facts.items():
            names[at] = name_of(spans[at], kinds[at], own)
        inputs = {at: input_of(own) for at, own in facts.items() if kinds[at] is not _MODEL}
        calls = [_other_call(base + at, facts[at], given) for at, given in inputs.items()]
        outlines = {at: outline_call(spans[at], own) for at, own in facts.items() if kinds[at] is _MODEL}
        mentions: list[bytes] = []
        for at, outline in outlines.items():
            call, flags[at] = self._model_call(base + at, outline, facts[at], mentions)
            calls.append(call)
        rows = list(map(self._row, count(first_record), spans, kinds, names, flags))
        self._spans += rows
        self._calls += calls
        self._mentions += mentions

    def finish(self) -> SpanIndex:
        packed = zip((self._spans, self._calls, self._mentions), (SPAN, CALL, MENTION), strict=True)
        spans, calls, mentions = (np.frombuffer(b"".join(rows), shape) for rows, shape in packed)
        return SpanIndex(spans, calls, mentions, list(self._strings))

    def _row(self, record: int, span: Span, kind: Kind, name: str, flags: int) -> bytes:
        strings, start, end, process, service = self._strings, span.start, span.end, 0, 0
        status = _ERROR if span.failed else _UNFINISHED if end is None and start is not None else _OK
        if span.logged:
            flags |= Flag.LOGGED
        if not span.parent:
            resource = flat_attributes(span.resource)
            process = fingerprint(as_str(first(resource, "service.instance.id", "service.name")))
            named = as_str(resource.get("service.name"))
            service = 0 if named.startswith("unknown_service") else strings[named]
            if span.id == WHOLE_TRACE:
                flags, status = Flag.WHOLE_TRACE | (Flag.TRACE_FAILED if span.failed else 0), _OK
            elif kind is _SPAN and "mcp.method.name" in span.attributes:
                flags = Flag.ERRAND
        if start is None:
            start = end
        elif end is not None and not start <= end <= _LATEST:
            end = start
        return _pack_span(
            record,
            fingerprint(span.id),
            fingerprint(span.parent),
            start or NO_TIME,
            end or NO_TIME,
            process,
            strings[span.trace],
            strings[name],
            strings[span.scope],
            service,
            kind,
            status,
            flags,
        )

    def _model_call(
        self, row: int, call: ModelCall, facts: Facts, mentions: list[bytes]
    ) -> tuple[bytes, int]:
        """Its row and its span's flags. It adds to `mentions`."""
        strings, messages, usage = self._strings, call.messages, call.usage
        flags = follows = leaves = last = opener = 0
        for message in messages:
            if message.role == "user":
                opener = _of_message(message)
                break
        if messages:
            flags, last = _HAS_MESSAGES, _of_message(messages[-1]) ^ len(messages)
            answer, results = last_exchange(messages)
            if answer is not None:
                calls = [(asked.name, _of_arguments(asked.arguments)) for asked in answer.tool_calls]
                follows = _of_answer(opener, answer, calls)
                flags |= 0 if calls else Flag.FOLLOWS_TEXT
            for place, result in enumerate(results):
                mentions.append(self._mention(row, place, result.call_id, 0, result.name, result.is_error))
        if call.reply is not None:
            flags |= _HAS_REPLY
            calls = []
            for place, asked in enumerate(call.reply.tool_calls):
                calls.append((asked.name, arguments := _of_arguments(asked.arguments)))
                if not asked.hosted:
                    mentions.append(self._mention(row, place, asked.id, arguments, asked.name, None))
            leaves = _of_answer(opener, call.reply, calls)
        numbers = _pack_call(
            row,
            fingerprint(as_str(facts.response_id)),
            last,
            follows,
            leaves,
            strings[call.model],
            strings[call.answered_by],
            _count(usage.input),
            _count(usage.output),
            _count(usage.cached),
            _cost(facts.cost),
        )
        return numbers, flags

    def _mention(self, row: int, place: int, id: str, input: int, name: str, failed: bool | None) -> bytes:
        """Only a result has `failed`."""
        about = failed is not None, failed, len(id) >= _UNIQUE_ID
        return _pack_mention(row, place, fingerprint(id), input, self._strings[name], *about)


def _other_call(row: int, facts: Facts, given: Json) -> bytes:
    return _pack_call(row, fingerprint(as_str(facts.call_id)), _of_arguments(given), 0, 0, 0, 0, 0, 0, 0, nan)


def last_exchange(messages: list[Message]) -> tuple[Message | None, list[ToolResult]]:
    """The last answer among the messages, and the tool results that came after it."""
    results: list[ToolResult] = []
    for message in reversed(messages):
        if message.role == "assistant":
            return message, results[::-1]
        if message.role == "tool":
            results += message.tool_results[::-1]
    return None, results[::-1]


def fingerprint(text: str) -> int:
    """63 bits that are the same in every process, which `hash` is not."""
    return xxh3_64_intdigest(text.encode("utf-8", "surrogatepass")) >> 1 if text else 0


def _of_arguments(arguments: Json) -> int:
    """Of the values alone, since some tracers reduce a single argument to its bare value."""
    if isinstance(arguments, dict):
        return fingerprint("\0".join(sorted(map(str, arguments.values()))))
    return 0 if arguments is None else fingerprint(str(arguments))


def _of_message(message: Message) -> int:
    parts = message.parts
    return fingerprint(parts[0].text if len(parts) == 1 and type(parts[0]) is Text else repr(parts))


def _of_answer(opener: int, answer: Message, calls: list[tuple[str, int]]) -> int:
    """Without the ids of its calls, which not every tracer keeps."""
    return fingerprint(f"{opener} {calls or answer.text.strip()}")


def _count(tokens: int) -> int:
    return tokens if 0 <= tokens <= _MOST_TOKENS else 0 if tokens < 0 else _MOST_TOKENS


def _cost(stated: Json) -> float:
    if stated is None:
        return nan
    try:
        return cost if isfinite(cost := float(stated)) else nan
    except (TypeError, ValueError, OverflowError):
        return nan
