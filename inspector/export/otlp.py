"""Runs as OpenTelemetry spans in OTLP JSON, with GenAI attributes for model and tool calls."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import IO

import msgspec
from msgspec.structs import replace

from inspector.trace.events import NO_PARENT, Event, Failure, Kind, Mark, Status
from inspector.trace.exact_json import Json, as_text, dumps
from inspector.trace.messages import (
    Choice,
    Media,
    Message,
    ModelCall,
    Part,
    Reasoning,
    Text,
    ToolCall,
    ToolResult,
)
from inspector.trace.repetition import Memo
from inspector.trace.runs import RunStatus
from inspector.trace.source import Run

# Phoenix and other readers of OpenInference go by this.
_SPAN_KINDS = {
    Kind.MODEL: "LLM",
    Kind.TOOL: "TOOL",
    Kind.RETRIEVAL: "RETRIEVER",
    Kind.POLICY: "GUARDRAIL",
    Kind.VERIFICATION: "EVALUATOR",
    Kind.PROMPT: "PROMPT",
}
_INTERNAL, _CLIENT = 1, 3
_UNSET, _OK, _ERROR = 0, 1, 2
_STEP = 1_000_000  # Nanoseconds between events that have no time of their own.
_TRACE_ID = re.compile(r"[0-9a-f]{32}")
_INT64 = range(-(2**63), 2**63)


def write_otlp(file: IO[bytes], runs: Iterable[Run]) -> None:
    """One export request, written a span at a time."""
    file.write(b'{"resourceSpans":[')
    for number, run in enumerate(runs):
        resource = {"service.name": "thawpoint", **run.context.configuration}
        resource |= {"vcs.ref.head.revision": run.context.revision or None}
        file.write(b"," * bool(number) + b'{"resource":' + dumps({"attributes": _pairs(resource)}))
        file.write(b',"scopeSpans":[{"scope":{"name":"thawpoint"},"spans":[\n')
        for place, span in enumerate(_spans(run)):
            file.write(b",\n" * bool(place) + dumps(span))
        file.write(b"]}]}")
    file.write(b"]}\n")


def _spans(run: Run) -> Iterator[Json]:
    header, skeleton = run.header, run.skeleton
    trace = run.id if _TRACE_ID.fullmatch(run.id) else _digest(f"{run.id} {run.summary.start}", 16)
    has_root = (skeleton["parent"] == NO_PARENT).sum() == 1 and skeleton.kind(0) is Kind.SPAN
    spelled = Memo[Message, str]()

    def span(row: int, event: Event, start: int, extra: dict[str, Json]) -> Json:
        is_root = row == (0 if has_root else NO_PARENT)
        fields = {
            "traceId": trace,
            "spanId": _digest(f"{trace} {row}", 8),
            "parentSpanId": "" if is_root else _digest(f"{trace} {event.parent}", 8),
            "name": _whole(event.name),
            "kind": _CLIENT if event.kind in (Kind.MODEL, Kind.HTTP) else _INTERNAL,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(max(event.end or start, start)),
            "attributes": _pairs(_attributes(event, spelled) | (extra if is_root else {})),
            "status": {"code": _OK if event.status is Status.OK else _UNSET},
        }
        return fields | _failure(event, start) if event.status is Status.ERROR else fields

    about = {
        "thawpoint.run.id": run.id,
        "thawpoint.run.replay_of": header.replay_of or None,
        "thawpoint.run.guarantee": header.guarantee.value,
        "thawpoint.run.notes": run.context.attachments.get("notes"),
    }
    time = run.summary.start or _STEP
    if not has_root:
        root = Event(kind=Kind.SPAN, name=header.name or run.id, input=run.context.input or None)
        root.end = run.summary.end or (len(skeleton) + 1) * _STEP
        if header.outcome is RunStatus.FAILED:
            root.status, root.error = Status.ERROR, Failure(header.ending)
        yield span(NO_PARENT, root, time, about)
    for row, event in run.events():
        time = time + _STEP if event.start is None else event.start
        if has_root and not row and header.outcome is RunStatus.FAILED:
            event = replace(event, status=Status.ERROR, error=event.error or Failure(header.ending))
        if event.status is not Status.SKIPPED:
            yield span(row, event, time, about)


def _failure(event: Event, time: int) -> dict[str, Json]:
    error = event.error or Failure()
    thrown = {
        "exception.type": error.type,
        "exception.message": error.message,
        "exception.stacktrace": error.stack,
    }
    attributes = _pairs({key: value for key, value in thrown.items() if value})
    moment = {"timeUnixNano": str(event.end or time), "name": "exception", "attributes": attributes}
    return {
        "status": {"code": _ERROR, "message": _whole(error.message)},
        "events": [moment] if attributes else [],
    }


def _attributes(event: Event, spelled: Memo[Message, str]) -> dict[str, Json]:
    attributes = {} if event.marks & Mark.DOUBLE else dict(event.attributes)
    attributes |= {
        "openinference.span.kind": _SPAN_KINDS.get(event.kind, "CHAIN"),
        "thawpoint.kind": event.kind.name.lower(),
        "thawpoint.origin": event.origin.name.lower() if event.origin else None,
        "thawpoint.note": event.note or None,
    }
    given, result = event.input, event.output
    if exchange := event.exchange:
        attributes |= {"http.request.method": exchange.method, "url.full": exchange.url}
        attributes["http.response.status_code"] = exchange.status or None
        given, result = exchange.body, exchange.response
    if event.call:
        return attributes | _model_call(event.call, spelled)
    if event.documents:
        result = msgspec.to_builtins(event.documents)
    if event.kind is Kind.TOOL:
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": event.name}
        attributes |= {"tool.name": event.name, "gen_ai.tool.call.id": event.call_id or None}
    elif event.kind is Kind.PROMPT and isinstance(given, dict):
        attributes |= {f"llm.prompt_template.{key}": given.get(key) for key in ("template", "variables")}
    values = {"input.value": given, "output.value": result}
    return attributes | {key: as_text(value) for key, value in values.items() if value is not None}


def _model_call(call: ModelCall, spelled: Memo[Message, str]) -> dict[str, Json]:
    messages = spelled.map(lambda message: as_text(_message(message)), call.messages)
    tools = [
        {
            "type": "hosted" if tool.hosted else "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.parameters,
        }
        for tool in call.tools
    ]
    choices = [Choice(call.reply, call.finish, call.finish_detail), *call.other_choices] if call.reply else []
    reply = [_message(each.reply) | {"finish_reason": each.finish_detail or each.finish} for each in choices]
    finish_reasons = [message["finish_reason"] for message in reply] or [call.finish_detail or call.finish]
    stated = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": call.provider,
        "gen_ai.request.model": call.model,
        "gen_ai.response.model": call.answered_by,
        "gen_ai.response.finish_reasons": finish_reasons if call.finish else None,
        "gen_ai.usage.input_tokens": call.usage.input,
        "gen_ai.usage.output_tokens": call.usage.output,
        "gen_ai.usage.cache_read.input_tokens": call.usage.cached,
        "gen_ai.tool.definitions": tools,
        "gen_ai.input.messages": messages and f"[{','.join(messages)}]",
        "gen_ai.output.messages": reply,
        "llm.invocation_parameters": call.settings,
    }
    return {key: value for key, value in stated.items() if value}


def _message(message: Message) -> dict[str, Json]:
    fields = {"role": message.role, "parts": [_part(part) for part in message.parts]}
    return fields | {"name": message.name} if message.name else fields


def _part(part: Part) -> Json:
    match part:
        case Text():
            return {"type": "refusal" if part.is_refusal else "text", "content": part.text}
        case Reasoning():
            return {"type": "reasoning", "content": part.text, "signature": part.signature}
        case ToolCall():
            kind = "server_tool_call" if part.hosted else "tool_call"
            return {"type": kind, "id": part.id, "name": part.name, "arguments": part.arguments}
        case ToolResult():
            fields = {"type": "tool_call_response", "id": part.call_id, "response": part.content}
            return fields | {key: value for key in ("name", "is_error") if (value := getattr(part, key))}
        case Media():
            held = {"type": "uri", "uri": part.url} if part.url else {"type": "blob", "content": part.data}
            return held | {
                "mime_type": part.media_type,
                "modality": part.media_type.partition("/")[0] or "image",
            }
    return part.value


def _pairs(attributes: dict[str, Json]) -> list[Json]:
    return [
        {"key": _whole(key), "value": _any_value(value)}
        for key, value in attributes.items()
        if value is not None
    ]


def _any_value(value: Json) -> Json:
    """Structure goes as JSON text, which every backend accepts."""
    if isinstance(value, bool):
        return {"boolValue": value}
    if isinstance(value, int) and value in _INT64:
        return {"intValue": str(value)}
    if isinstance(value, float) and abs(value) < float("inf"):
        return {"doubleValue": value}
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return {"arrayValue": {"values": [_any_value(item) for item in value]}}
    return {"stringValue": _whole(as_text(value))}


def _whole(text: str) -> str:
    """Protobuf refuses half an emoji."""
    return text.encode(errors="backslashreplace").decode()


def _digest(text: str, size: int) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
