"""The parts of an event that are compared: first what was asked, then what came of it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import sha256

from inspector.analysis.diff.values import RESULT, TEXT, identity
from inspector.formats.logs.flat.columns import containers_among, flattened, named_columns, plain_name
from inspector.trace.equality import serialize_canonical
from inspector.trace.events import BOUNDARY_KINDS, CALL_KINDS, Event, Exchange, Kind, Status
from inspector.trace.exact_json import Json
from inspector.trace.marks import is_mark
from inspector.trace.messages import Media, Message, Other, Reasoning, ToolCall, ToolResult
from inspector.trace.request_headers import get_multipart_boundary, normalize_headers
from inspector.trace.source import Run

ANSWER_PARTS = frozenset(
    {
        "outcome",
        "error",
        "http_status",
        RESULT,
        "documents",
        "reply",
        "other_choices",
        "finish",
        "answered_by",
    }
)

HEADERS = "headers"

# Fields that a logging library adds to each record, and measurements, as `plain_name` gives them.
_LOGGER_FIELD = re.compile(
    r"mark|pid|process(?:name|id)?|thread(?:name|id)?|host(?:name)?|logger(?:name)?|module|func(?:name)?|line(?:no)?"
    r"|pathname|caller|msecs|relativecreated|taskname|linestart|(?:following|earlier)lines|listedunder|uuid"
    r"|.*(?:tokens|costusd|traceback|stacktrace)"
)
_OUTCOMES = {
    Status.OK: "ok",
    Status.ERROR: "failed",
    Status.UNFINISHED: "unfinished",
    Status.SKIPPED: "skipped",
    Status.BLOCKED: "blocked",
}


def request_of(event: Event, *, with_tool_options: bool = False) -> dict[str, Json]:
    """Without a model call's messages, which `remarks` gives. Headers come from `get_header_payloads`."""
    if call := event.call:
        tools = {
            tool.name: _present(description=tool.description, parameters=tool.parameters)
            | (tool.options if with_tool_options else {})
            for tool in call.tools
        }
        templates = [
            _present(text=template.text, variables=template.variables) for template in call.templates
        ]
        return _present(model=call.model, settings=call.settings, tools=tools, templates=templates)
    if exchange := event.exchange:
        return _present(url=exchange.url, body=get_comparable_body(exchange))
    key = "arguments" if event.kind in CALL_KINDS else TEXT if event.kind is Kind.LOG else "input"
    return {} if event.input is None or event.input == {} else {key: event.input}


def get_comparable_body(exchange: Exchange) -> Json:
    """Return the request body without the random boundary of a multipart encoding."""
    boundary = isinstance(exchange.body, str) and get_multipart_boundary(exchange.headers)
    return exchange.body.replace(boundary, "boundary") if boundary else exchange.body


def get_header_payloads(left: Event, right: Event) -> tuple[dict[str, Json], dict[str, Json]]:
    """Return the comparable request headers of both events, or nothing if either source recorded none."""
    if not (left.exchange and left.exchange.headers and right.exchange and right.exchange.headers):
        return {}, {}
    left_headers, right_headers = map(normalize_headers, (left.exchange.headers, right.exchange.headers))
    return ({HEADERS: left_headers}, {HEADERS: right_headers}) if left_headers or right_headers else ({}, {})


def answer_of(event: Event) -> dict[str, Json]:
    """A traceback is left out: it names lines of code, and a frozen failure has other ones."""
    answer: dict[str, Json] = {"outcome": _OUTCOMES[event.status]}
    if event.error:
        answer["error"] = _present(type=event.error.type, message=event.error.message)
    if call := event.call:
        reply = call.reply and _reply(call.reply)
        choices = [
            _present(reply=_reply(choice.reply), finish=choice.finish) for choice in call.other_choices
        ]
        return answer | _present(
            reply=reply, other_choices=choices, finish=call.finish, answered_by=call.answered_by
        )
    if exchange := event.exchange:
        return answer | _present(http_status=exchange.status or None, result=exchange.response)
    if event.documents:
        answer["documents"] = [
            _present(
                id=document.id, content=document.content, score=document.score, metadata=document.metadata
            )
            for document in event.documents
        ]
    elif event.output is not None:
        answer[TEXT if event.kind is Kind.OUTPUT else RESULT] = event.output
    return answer | _present(attributes=own_attributes(event))


def own_attributes(event: Event) -> dict[str, Json]:
    """Beside a call's payload, attributes are the tracer's bookkeeping. Without one, they are the payload."""
    if event.kind in CALL_KINDS and is_mark(event) and (event.input is not None or event.output is not None):
        return _select_data_fields(event.attributes)
    has_payload = event.input is not None or event.output is not None or event.call or event.exchange
    return (
        {} if has_payload and (event.kind in BOUNDARY_KINDS or event.kind is Kind.SPAN) else event.attributes
    )


def _select_data_fields(record: dict[str, Json]) -> dict[str, Json]:
    """Return the fields of a log record that the agent added, such as `amount`, without ids and times."""
    containers = containers_among(record)
    fields = flattened(record, containers) if containers else record
    return {name: value for name, value in fields.items() if name not in containers and _is_data_field(name)}


@lru_cache(maxsize=4096)
def _is_data_field(name: str) -> bool:
    leaf = name.rpartition(".")[2]
    return not named_columns([leaf], {}) and not _LOGGER_FIELD.fullmatch(plain_name(leaf))


def context_of(run: Run) -> dict[str, Json]:
    context = run.context
    return _present(
        input=context.input,
        revision=context.revision,
        packages=context.packages,
        configuration=context.configuration,
    )


def ending_of(run: Run) -> dict[str, Json]:
    return _present(outcome=run.header.outcome.value, exit_status=run.context.exit_status)


class Remark:
    """One thing in a conversation. Providers and tracers group these into messages in different ways."""

    def __init__(self, message: int, label: str, value: Json, call: ToolCall | None = None) -> None:
        """`label` is a role, "call" or "result". `call` is the call, or the one that a result answers."""
        self.message, self.label, self.value = message, label, value
        self.tool = call.name if call else ""
        self.arguments = call.arguments if call else None
        self.key = (label, self.tool if label == "call" else "", identity(value))


def remarks(messages: Sequence[Message], first: int = 0) -> Iterator[Remark]:
    """From message `first` on. Call ids only tie results to calls, since providers make them up."""
    calls: dict[str, ToolCall] = {}
    unread = first
    for index in range(first, len(messages)):
        message = messages[index]
        if text := message.text:
            yield Remark(index, message.role, text)
        for part in message.parts:
            if isinstance(part, ToolCall):
                calls[part.id] = part
                yield Remark(index, "call", part.arguments or {}, part)
            elif isinstance(part, ToolResult):
                while part.call_id and part.call_id not in calls and unread:
                    unread -= 1
                    calls = {call.id: call for call in messages[unread].tool_calls} | calls
                call = calls.get(part.call_id) or ToolCall(part.name)
                yield Remark(index, RESULT, part.content, call)
            elif isinstance(part, Media | Other):
                yield Remark(index, "attachment", _attachment(part))


def _reply(reply: Message) -> dict[str, Json]:
    """The calls of one reply are parallel, so they get an order of their own."""
    calls = reply.tool_calls
    namesakes = len({call.name for call in calls}) < len(calls)
    calls.sort(key=lambda call: (call.name, namesakes and serialize_canonical(call.arguments)))
    return _present(
        calls=[{"name": call.name, "arguments": call.arguments or {}} for call in calls],
        text=reply.text,
        reasoning="".join(part.text for part in reply.parts if isinstance(part, Reasoning)),
        attachments=[_attachment(part) for part in reply.parts if isinstance(part, Media | Other)],
    )


def _attachment(part: Media | Other) -> Json:
    if isinstance(part, Other):
        return part.value
    digest = sha256(part.data.encode(errors="surrogatepass")).hexdigest()[:12]
    return part.url or f"{part.media_type or 'file'} of {len(part.data) * 3 // 4:,} bytes, digest {digest}"


def _present(**parts: Json) -> dict[str, Json]:
    return {key: value for key, value in parts.items() if value or isinstance(value, int | float)}
