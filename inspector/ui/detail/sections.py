"""What there is to say about an event, as titled parts that are built only when unfolded."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from inspector.trace.events import Document, Event, Exchange, Failure, Kind, Mark, event_to_json
from inspector.trace.exact_json import Json
from inspector.trace.messages import (
    Choice,
    Media,
    Message,
    ModelCall,
    Part,
    Reasoning,
    Template,
    Text,
    ToolCall,
    ToolResult,
    ToolSchema,
)
from inspector.trace.source import Run
from inspector.ui import formatting
from inspector.ui.detail.column import Column, Item
from inspector.ui.detail.pictures import MediaView, pictures_in
from inspector.ui.detail.pieces import card, label, notice, some, stack, text_block, tool_title, value_view
from inspector.ui.tasks import Worker
from inspector.ui.theme import XS

_VALUE_TITLES = {
    Kind.TOOL: ("Arguments", "Result"),
    Kind.RETRIEVAL: ("Query", "Result"),
    Kind.PROMPT: ("Template", "Prompt"),
    Kind.LOG: ("Message", "Output"),
    Kind.USER: ("Message", "Answer"),
}
_MARK_NOTES = {
    Mark.INFERRED: "The trace has no record of this call. It was rebuilt from the model's messages.",
    Mark.DOUBLE: "This is a second record of a call that another event stands for.",
    Mark.PLACEHOLDER: "The trace names this parent, but does not hold it.",
}
_FINISH_NOTES = {
    "stop": "",
    "tool_calls": "",
    "length": "cut off at the token limit",
    "cut": "the stream broke off",
}
_REASONING_SHOWN = 200  # Characters. More would push the answer out of view.


class Section(NamedTuple):
    title: str
    build: Callable[[], Item]
    note: str = ""
    folded: bool = False


def notices(event: Event) -> Iterator[Item]:
    """What must be read before anything else: the error, then Thawpoint's own remarks."""
    if failure := event.error:
        title = formatting.one_line(failure.type) or "Error"
        yield notice("error", "danger", title, failure.message)
    remarks = [event.note, *(note for mark, note in _MARK_NOTES.items() if event.marks & mark)]
    if event.call and event.call.incomplete:
        remarks.append("The tracer dropped part of this call, so some of it is missing here.")
    if text := "\n".join(filter(None, remarks)):
        yield notice("info", "info", "Note", text)


def match_notice(words: str) -> Item:
    return notice("search", "info", "Found in a part that is folded or cut short", words)


def sections(event: Event) -> Iterator[Section]:
    failure = event.error or Failure()
    if failure.stack:
        yield Section("Stack trace", partial(text_block, failure.stack, mono=True), folded=True)
    spoken = event.call is not None and bool(event.call.messages or event.call.reply)
    if event.call:
        yield from _call_sections(event.call)
    titles = _VALUE_TITLES.get(event.kind, ("Input", "Output"))
    if event.input is not None and not spoken:
        yield Section(titles[0], partial(_value_with_pictures, event.input))
    if documents := event.documents:
        yield Section("Documents", partial(some, documents, _document, 3), f"{len(documents):,}")
    if event.output is not None and not spoken:
        yield Section(titles[1], partial(_value_with_pictures, event.output), folded=bool(documents))
    if exchange := event.exchange:
        status = str(exchange.status or "no response")
        yield Section("HTTP request", partial(_request, exchange), exchange.method[:20], folded=spoken)
        yield Section("HTTP response", partial(_response, exchange), status, folded=spoken)
    if attributes := {
        key: value for key, value in event.attributes.items() if key != "mark" or not isinstance(value, dict)
    }:
        alone = event.input is None and event.output is None and not (event.call or event.exchange)
        title = "Details" if alone else "Attributes"
        yield Section(title, partial(value_view, attributes), f"{len(attributes):,}", not alone)


def closing_sections(run: Run, event: Event) -> Iterator[Section]:
    yield Section("Run context", partial(_context, run), folded=True)
    if event.raw is not None:
        yield Section("Raw record", partial(value_view, event.raw), folded=True)
    elif run.header.recorded_here:  # Our own files hold the event as it is.
        yield Section("Raw record", lambda: value_view(event_to_json(event)), folded=True)


def _call_sections(call: ModelCall) -> Iterator[Section]:
    choices = [Choice(call.reply, call.finish), *call.other_choices] if call.reply else []
    for number, choice in enumerate(choices, 1):
        title = f"Reply {number} of {len(choices)}" if len(choices) > 1 else "Reply"
        yield Section(title, partial(_message, choice.reply), _FINISH_NOTES.get(choice.finish, choice.finish))
    if call.messages:
        latest_first = call.messages[::-1]
        note = (
            f"{formatting.count(len(call.messages), 'message')}{', latest first' * (len(call.messages) > 1)}"
        )
        yield Section("Request", partial(some, latest_first, _message, 3), note)
    usage = call.usage
    facts = {
        "model asked for": call.model,
        "model that answered": call.answered_by,
        "provider": call.provider,
        "finish reason": call.finish,
        "input tokens": usage.input,
        "cached tokens": usage.cached,
        "output tokens": usage.output,
    }
    if settings := {name: fact for name, fact in facts.items() if fact} | call.settings:
        yield Section("Settings", partial(value_view, settings), folded=True)
    if call.tools:
        yield Section("Tools offered", partial(some, call.tools, _schema, 5), f"{len(call.tools):,}", True)
    if call.templates:
        yield Section("Prompt template", partial(some, call.templates, _template, 3), folded=True)


def _value_with_pictures(value: Json) -> Item:
    return stack(*map(MediaView, pictures_in(value)), value_view(value))


def _message(message: Message) -> Item:
    speaker = message.name or next((result.name for result in message.tool_results), "")
    role = "Tool result" if message.role == "tool" else message.role.capitalize()
    parts = [part for part in message.parts if not isinstance(part, Text) or part.text]
    body = some(parts, _part, 6) if len(parts) > 1 else _part(parts[0]) if parts else label("Empty", "muted")
    return card(formatting.joined(role, speaker), body)


def _part(part: Part) -> Item:
    match part:
        case Text():
            return text_block(part.text)
        case Reasoning():
            thoughts = text_block(part.text or "Not disclosed.", characters=_REASONING_SHOWN)
            return stack(label("Reasoning", "caption"), thoughts, spacing=2)
        case Media():
            return MediaView(part)
        case ToolCall():
            title = tool_title(part.name)
            return stack(title, value_view(part.arguments), spacing=2) if part.arguments else title
        case ToolResult():
            content = _value_with_pictures(part.content)
            return (
                stack(label("Marked as an error", "danger"), content, spacing=2) if part.is_error else content
            )
    return value_view(part.value)


def _schema(schema: ToolSchema) -> Item:
    description = [text_block(schema.description)] if schema.description else []
    parameters = [value_view(schema.parameters)] if schema.parameters else []
    return card(
        formatting.joined(schema.name, "run by the provider" * schema.hosted), *description, *parameters
    )


def _template(template: Template) -> Item:
    variables = [value_view(template.variables)] if template.variables else []
    return card("Template and variables", text_block(template.text, mono=True), *variables)


def _document(document: Document) -> Item:
    score = "" if document.score is None else f"score {document.score:.3g}"
    metadata = [value_view({"metadata": document.metadata})] if document.metadata else []
    return card(formatting.joined(document.id or "Document", score), text_block(document.content), *metadata)


def _headers(pairs: list[tuple[str, str]]) -> list[Item]:
    headers: dict[str, str] = {}
    for name, value in pairs:
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return [value_view({"headers": headers}, open_rows=0)] if headers else []


def _request(exchange: Exchange) -> Item:
    body = [value_view(exchange.body)] if exchange.body else []
    line = text_block(f"{exchange.method} {exchange.url}", mono=True)
    return stack(line, *body, *_headers(exchange.headers), spacing=XS)


def _response(exchange: Exchange) -> Item:
    nothing = "The body is empty." if exchange.status else "No response came."
    body = value_view(exchange.response) if exchange.response else label(nothing, "muted")
    return stack(body, *_headers(exchange.response_headers), spacing=XS)


def _context(run: Run) -> Item:
    def read(_: object) -> Json:
        summary = run.summary
        facts = {"run id": run.id, "trace ids": run.header.trace_ids, "models": summary.models}
        return {name: fact for name, fact in facts.items() if fact} | msgspec.to_builtins(run.context)

    column = Column()  # Its own, so that an answer which comes late cannot land in another event.
    Worker(column).start(
        read,
        lambda context: column.fill([value_view(context)]),
        failed=lambda error: column.fill([label(str(error), "danger", wrap=True)]),
    )
    return column
