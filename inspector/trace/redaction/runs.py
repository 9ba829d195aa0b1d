"""Runs as they may leave this computer."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, pairwise
from typing import cast

import numpy as np
from msgspec.structs import replace

from inspector.host.errors import ThawpointError
from inspector.host.progress import Progress
from inspector.trace.events import Event, Kind
from inspector.trace.exact_json import as_text
from inspector.trace.messages import Message
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.chunks import gather_pieces
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.runs import Context, RunHeader, summarise
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import ListedSource, Run

_URL_HOST = re.compile(r"\w+://\[?([0-9.]+(?=[:/]|\Z)|[0-9a-f:]+(?=\]))")  # A service's IP address stays.
_MAX_NAME_SOURCE_LENGTH = 2000
_AGENT_NAME = re.compile(r"(?i:(?:\A|[ _-])(?:agent|assistant|bot|service|workflow))\Z|[a-z]Agent\Z")
_NAME_COLUMNS = ("name", "model", "answered_by")
_NAMED_BY_CODE = (Kind.TOOL, Kind.MODEL, Kind.RETRIEVAL, Kind.MEMORY, Kind.APPROVAL)


def survey(runs: Sequence[Run], redactor: Redactor) -> Iterator[float]:
    """Shows the redactor every private value of these runs, an event at a time. Yields the share done."""
    total, done = sum(run.summary.events for run in runs), 0
    for run in runs:
        redactor.spare(map(run.skeleton.name, run.skeleton.rows_of(_NAMED_BY_CODE)))
        # Not every span's name: a span can be named after a customer.
        span_names = set(map(run.skeleton.name, run.skeleton.rows_of([Kind.SPAN])))
        redactor.spare(filter(_AGENT_NAME.search, span_names))
    for run in runs:
        _redact_header(run, redactor)
        redactor.value(run.context)
        dialogue = _DialogueReader(redactor)
        for _, event in run.events():
            with redactor.learn_only():
                dialogue.read_event(event)
                _redact_event(event, redactor)
            done += 1
            yield done / total
        _gathered_output(run, redactor)


class _DialogueReader:
    """Shows the redactor each user message of one run together with the agent's message before it."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._messages: list[Message] = []
        self._last_reply = ""

    def read_event(self, event: Event) -> None:
        if event.kind is Kind.USER:
            # A recorded `input()` holds its prompt in `input` and the answer in `output`.
            question = self._last_reply + (
                as_text(event.input or "") if event.output and event.output != event.input else ""
            )
            self._redactor.learn_answer(question, as_text(event.output or event.input or ""))
        elif event.call:
            messages, index = event.call.messages, len(self._messages) - 1
            is_continuation = 0 <= index < len(messages) and messages[index] == self._messages[index]
            for previous, message in pairwise(messages[index if is_continuation else 0 :]):
                if message.role == "user" and previous.role == "assistant":
                    self._redactor.learn_answer(previous.text, message.text)
            self._messages = messages
            if event.call.reply:
                self._last_reply = event.call.reply.text


def redact_runs(
    runs: Sequence[Run], redactor: Redactor, progress: Progress = lambda _: None, *, raw: bool = True
) -> list[Run]:
    """Views of the runs, whose events are redacted as they are read.

    `progress` may raise Cancelled. Reading the views is the second half of the work, and is reported too.
    Without `raw` the events lack the source's own records, which are much of the work.
    """
    for share in survey(runs, redactor):
        progress(share / 2)
    redactor.settle()
    total, read = sum(run.summary.events for run in runs), count(1)
    source = _RedactedSource(runs, redactor, raw, lambda: progress(min((1 + next(read) / total) / 2, 0.99)))
    return [source.run(run_id) for run_id in source.summaries]


class _RedactedSource(ListedSource):
    def __init__(
        self, runs: Sequence[Run], redactor: Redactor, raw: bool, on_event: Callable[[], None]
    ) -> None:
        self.summaries = {}
        self._redactor, self._raw, self._on_event = redactor, raw, on_event
        self._runs: dict[str, tuple[Run, Skeleton, dict[int, str]]] = {}
        for run in runs:
            header = replace(
                _redact_header(run, redactor), outcome=run.header.outcome, guarantee=run.header.guarantee
            )
            skeleton = _redact_skeleton(run.skeleton, redactor)
            self._runs[header.id] = (run, skeleton, _gathered_output(run, redactor))
            self.summaries[header.id] = summarise(header, skeleton)

    def skeleton(self, run_id: str) -> Skeleton:
        return self._runs[run_id][1]

    def context(self, run_id: str) -> Context:
        context: Context = self._redactor.value(self._runs[run_id][0].context)
        return context

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        (run, _, output), rows = self._runs[run_id], list(rows)
        for row, event in zip(rows, run.source.events(run.id, rows), strict=True):
            self._on_event()
            kept = replace(event, output=output.get(row, event.output), raw=event.raw if self._raw else None)
            yield _redact_event(kept, self._redactor)


def _redact_header(run: Run, redactor: Redactor) -> RunHeader:
    """A name that abbreviates the run's input is derived again, since its end can cut a private value."""
    name, prefix = run.header.name, run.header.name.removesuffix("…")
    source = " ".join(run.context.input[:_MAX_NAME_SOURCE_LENGTH].split())
    if not prefix or not (source == name or (prefix != name and source.startswith(prefix))):
        return cast(RunHeader, redactor.value(run.header))
    if (redacted := redactor.text(run.context.input)) != run.context.input:
        words = " ".join(redacted[:_MAX_NAME_SOURCE_LENGTH].split())
        cut = (
            match.end() for match in PLACEHOLDER.finditer(words) if match.start() < len(prefix) < match.end()
        )
        length = next(cut, len(prefix)) if name != prefix else len(words)
        name = words if length >= len(words) else f"{words[:length].rstrip()}…"
    header: RunHeader = redactor.value(replace(run.header, name=""))
    return replace(header, name=name)


def _redact_event(event: Event, redactor: Redactor) -> Event:
    call, exchange = event.call, event.exchange
    if call:
        asked_for = call.reply.tool_calls if call.reply else []
        redactor.spare([*(tool.name for tool in call.tools), *(each.name for each in asked_for)])
    if exchange and (host := _URL_HOST.match(exchange.url)):
        redactor.spare([host[1]])
    try:
        if event.kind is Kind.TOOL:
            redactor.learn_tool_call(event.name, event.input, event.output)
        redacted: Event = redactor.value(replace(event, exchange=None))
        if exchange:
            redacted.exchange = replace(
                redactor.value(
                    replace(exchange, body=None, headers=[], response_headers=[], encoded_response="")
                ),
                body=redactor.value(exchange.body, envelope=call is not None),
                headers=_redact_headers(exchange.headers, redactor),
                response_headers=_redact_headers(exchange.response_headers, redactor),
            )
    except RecursionError:
        raise ThawpointError(f"An event named {event.name} is nested too deeply to be redacted.") from None
    return redacted


def _redact_headers(headers: list[tuple[str, str]], redactor: Redactor) -> list[tuple[str, str]]:
    return [(name, redactor.value(value, name)) for name, value in headers]


def _redact_skeleton(skeleton: Skeleton, redactor: Redactor) -> Skeleton:
    """With only the names that it uses, since other runs may share the list."""
    used = np.unique(np.concatenate([[0], *(skeleton[column] for column in _NAME_COLUMNS)]))
    rows = skeleton.rows.copy()
    for column in _NAME_COLUMNS:
        rows[column] = np.searchsorted(used, rows[column])
    return Skeleton(rows, [redactor.text(skeleton.strings[index]) for index in used.tolist()])


def _gathered_output(run: Run, redactor: Redactor) -> dict[int, str]:
    """By row. An agent that prints a stream as it arrives spreads one line over many events."""
    gathered: dict[int, str] = {}
    open_lines: dict[str, dict[int, str]] = {}

    def close(line: dict[int, str]) -> None:
        pieces = list(line.values())
        if (joined := gather_pieces(pieces, redactor.is_private)) is not pieces:
            gathered.update(zip(line, joined, strict=True))

    for row, event in run.events([Kind.OUTPUT]):
        text = open_lines.setdefault(event.name, {})[row] = as_text(event.output)
        if text.endswith("\n"):
            close(open_lines.pop(event.name))
    for line in open_lines.values():
        close(line)
    return gathered
