"""An event from the records that it is made of."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from operator import itemgetter

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from inspector.formats.files import ILL_SHAPED
from inspector.formats.indexed import bare_event
from inspector.formats.limits import MB
from inspector.formats.spans.containers import span_of
from inspector.formats.spans.index import last_exchange
from inspector.formats.spans.meaning import (
    documents_of,
    facts_of,
    failure_of,
    input_of,
    is_handoff,
    other_attributes,
    outline_call,
    template_of,
    whole_call,
)
from inspector.formats.spans.span import Span
from inspector.formats.spans.table import NONE, RECORD_COLUMNS
from inspector.formats.spans.vocabularies.vocabulary import Facts
from inspector.providers.fields import as_dict, as_str
from inspector.providers.loose import read_message
from inspector.trace.events import Event, Failure, Kind, Status
from inspector.trace.exact_json import Json, as_text, loads, unwrap
from inspector.trace.messages import ModelCall, ToolCall, ToolResult, Usage
from inspector.trace.skeleton import Skeleton

_LONGEST_MESSAGE = 2000
_MODEL = Kind.MODEL
_numbers_in = itemgetter(*RECORD_COLUMNS)
_MOST_EVENTS = 32
_MOST_BYTES = MB // 2


class _Record:
    """Each part is worked out when it is first asked for, and raises if the record is ill-shaped."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    @cached_property
    def raw(self) -> Json:
        return loads(self.data)

    @cached_property
    def span(self) -> Span:
        return span_of(self.raw)

    @cached_property
    def facts(self) -> Facts:
        return facts_of(self.span)

    @cached_property
    def outline(self) -> ModelCall:
        return outline_call(self.span, self.facts)

    @cached_property
    def requests(self) -> list[ToolCall]:
        return self.outline.reply.tool_calls if self.outline.reply else []

    @cached_property
    def results(self) -> list[ToolResult]:
        return last_exchange(self.outline.messages)[1]


class EventBuilder:
    """`read` gives a record's JSON by its number."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._recent: dict[int, _Record] = {}  # A model call's record also serves the tools on either side.

    def events(self, skeleton: Skeleton, makeup: NDArray[np.int32], rows: Iterable[int]) -> Iterator[Event]:
        """`makeup` has the columns that `table.MAKEUP` names, with records by their numbers.

        As in indexing, it is quicker to take each step for a few events before the next step.
        """
        remaining, most = iter(rows), 1
        while True:
            batch, records = self._next_batch(makeup, islice(remaining, most))
            if not batch:
                return
            events = [bare_event(skeleton, row) for row, _ in batch]
            calls = [own[0] for event, (_, own) in zip(events, batch, strict=True) if event.kind is _MODEL]
            with suppress(*ILL_SHAPED):  # It is raised again for the event that it concerns.
                for part, numbers in (
                    ("raw", records),
                    ("span", records),
                    ("facts", records),
                    ("outline", calls),
                ):
                    for number in numbers:
                        getattr(records[number], part)
            for event, (row, own) in zip(events, batch, strict=True):
                _complete(event, own, records)
                if event.kind is _MODEL:
                    event.call = _as_indexed(event.call or ModelCall(), skeleton, row)
            yield from events
            most = min(2 * most, _MOST_EVENTS)  # The caller may want only the first.

    def _next_batch(
        self, makeup: NDArray[np.int32], rows: Iterable[int]
    ) -> tuple[list[tuple[int, list[int]]], dict[int, _Record]]:
        batch, recent, size = [], self._recent, 0
        records: dict[int, _Record] = {}
        for row in rows:
            batch.append((row, own := makeup[row].tolist()))
            for number in _numbers_in(own):
                if number != NONE and number not in records:
                    records[number] = record = recent.get(number) or _Record(self._read(number))
                    size += len(record.data)
            if size > _MOST_BYTES:
                break
        self._recent = records or recent
        return batch, records


def _complete(event: Event, makeup: list[int], records: dict[int, _Record]) -> None:
    record, twin, asker, asked, answerer, answered = makeup
    try:
        if record != NONE:
            event.raw = records[record].raw
            _fill(event, records[record])
        if twin != NONE:
            _fill_gaps(event, records[twin])
        if asker != NONE:
            _take_request(event, records[asker].requests[asked])
        if answerer != NONE:
            _take_result(event, records[answerer].results[answered])
    except ILL_SHAPED:
        event.note = "A part of this span could not be read. It is in the raw record."
    if event.error and not event.error.message and event.kind is Kind.TOOL:
        said = as_dict(unwrap(event.output)).get("error", event.output)
        event.error.message = as_str(said)[:_LONGEST_MESSAGE]


def _fill(event: Event, record: _Record) -> None:
    span, facts = record.span, record.facts
    event.attributes = other_attributes(span)
    if event.status is Status.ERROR:
        event.error = failure_of(span)
    if event.kind is Kind.MODEL:
        event.call = whole_call(record.outline, span, facts)
        return
    event.input, event.output = input_of(facts), facts.output
    if event.kind is Kind.TOOL:
        event.call_id = as_str(facts.call_id)
        _open_tool_message(event)
    elif event.kind is Kind.RETRIEVAL:
        event.documents = documents_of(span, facts)
    elif event.kind is Kind.PROMPT:
        event.input = _prompt(facts)
    elif is_handoff(span, event.kind):
        event.input = {"from": event.input, "to": event.output}


def _prompt(facts: Facts) -> Json:
    if template := template_of(facts):
        return {"template": template.text, "variables": template.variables}
    given = as_dict(unwrap(facts.input))
    return given if given.keys() == {"template", "variables"} else {"template": "", "variables": given}


def _open_tool_message(event: Event) -> None:
    """LangChain gives, as a tool's output, the whole message that carries it to the model."""
    if isinstance(event.output, dict) or "tool_call_id" in as_str(event.output):
        fields = as_dict(unwrap(event.output))
        fields = as_dict(fields.get("output")) or fields
        if "tool_call_id" in as_dict(fields.get("kwargs") or fields.get("data") or fields):
            for result in (result for message in read_message(fields) for result in message.tool_results):
                event.output, event.call_id = result.content, event.call_id or result.call_id


def _fill_gaps(event: Event, twin: _Record) -> None:
    other = replace(event, call=None)
    _fill(other, twin)
    if event.call and other.call:
        if not event.call.finish:
            event.call.finish_detail = other.call.finish_detail
        if len(other.call.other_choices) > len(event.call.other_choices):
            event.call.reply, event.call.other_choices = other.call.reply, other.call.other_choices
        for name in ("messages", "reply", "provider", "settings", "tools", "templates", "finish"):
            setattr(event.call, name, getattr(event.call, name) or getattr(other.call, name))
    for name in ("input", "output", "call_id"):
        if getattr(event, name) in (None, ""):
            setattr(event, name, getattr(other, name))
    if event.error and other.error and not event.error.message:
        event.error = other.error


def _take_request(event: Event, request: ToolCall) -> None:
    event.call_id = request.id or event.call_id
    by_name = as_dict(event.input).keys() & as_dict(request.arguments).keys()
    if event.kind is not Kind.DECISION and not by_name:  # Otherwise the span has what the tool really got.
        event.input = request.arguments if request.arguments or event.input is None else event.input


def _take_result(event: Event, result: ToolResult) -> None:
    event.output = result.content
    if event.status is Status.ERROR and event.error is None:
        event.error = Failure(as_text(result.content))


def _as_indexed(call: ModelCall, skeleton: Skeleton, row: int) -> ModelCall:
    """The skeleton has what a double lent to this call."""
    cells = skeleton.rows[row]
    call.model, call.answered_by = skeleton.strings[cells["model"]], skeleton.strings[cells["answered_by"]]
    call.usage = Usage(int(cells["tokens_in"]), int(cells["tokens_out"]), int(cells["tokens_cached"]))
    return call
