"""What one span says, in whichever vocabularies it speaks."""

import re
from copy import copy
from functools import lru_cache

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies import VOCABULARIES, thawpoint
from inspector.formats.spans.vocabularies.vocabulary import Facts, Output, as_reply, numbered
from inspector.providers.details import read_choice, read_settings, read_usage
from inspector.providers.fields import Object, as_dict, as_int, as_list, as_str, first
from inspector.providers.loose import read_body, read_response, read_setup, read_tools, set_finish
from inspector.providers.schemas import offered_tools
from inspector.trace.events import Document, Failure, Kind
from inspector.trace.exact_json import Json, as_text, unwrap
from inspector.trace.messages import Message, ModelCall, Template, Text, Usage

_FIELDS = {key: field for words in VOCABULARIES for field, keys in words.keys.items() for key in keys}
_KNOWN_KEYS = frozenset(_FIELDS)
_KIND_READERS = [words.kind for words in VOCABULARIES]
_VALUE_READERS = [words.values for words in VOCABULARIES if words.values]
_CONVERSATION_READERS = [words.conversation for words in VOCABULARIES if words.conversation]
_SHOWN_ELSEWHERE = {key for key, name in _FIELDS.items() if name in ("input", "output", "settings", "tools")}
_SETTINGS_PREFIXES = tuple(words.settings_prefix for words in VOCABULARIES if words.settings_prefix)
_CONTENT_PREFIXES = tuple(prefix for words in VOCABULARIES for prefix in words.content_prefixes)
# Tracers copy whole responses and client options in among the settings.
_NOT_SETTINGS = frozenset(
    """_type id created_at completed_at object status usage output error max_retries streaming
    finish_reason base_url""".split()  # noqa: SIM905
)
_NAMED_ERROR = re.compile(
    r"""(?P<type>[\w.]*(?:Error|Exception|Timeout|Interrupt))"""
    r"""(?:: (?P<said>.*)|\((['"])(?P<quoted>[^\\]*)\3\)|\(.*)""",
    re.DOTALL,
)
_ERROR_TEXTS = ("error.message", "error.msg", "exception.message", "error_message")
_UNSET: tuple[Json, ...] = ([], {}, "Infinity", "inf")  # The words are Langfuse's for no limit.
_NO_USAGE = Usage()
_TOOL, _DECISION = Kind.TOOL, Kind.DECISION  # An enum is slow to give its members.


def kind_of(span: Span) -> Kind:
    if span.kind is not None:
        return span.kind
    for read in _KIND_READERS:
        if (kind := read(span)) is not None:
            return kind
    return Kind.SPAN


def facts_of(span: Span) -> Facts:
    for read in _VALUE_READERS:
        if values := read(span):
            span.attributes = span.attributes | {
                key: item for key, item in values.items() if item is not None
            }
    attributes = span.attributes
    facts = Facts()
    for name, key in _best_keys(_KNOWN_KEYS.intersection(attributes)):
        setattr(facts, name, attributes[key])
    return facts


@lru_cache(maxsize=1024)
def _best_keys(present: frozenset[str]) -> list[tuple[str, str]]:
    """For each fact, the key that is believed. A tracer writes few sets of keys."""
    return list({name: key for key, name in reversed(_FIELDS.items()) if key in present}.items())


def name_of(span: Span, kind: Kind, facts: Facts) -> str:
    if kind is _TOOL:
        return as_str(facts.tool_name) or span.name.removesuffix(".tool")
    if "{" in span.name:  # Logfire names a span by its template.
        return as_str(span.attributes.get("logfire.msg")) or span.name
    return "handoff" if is_handoff(span, kind) else span.name


def input_of(facts: Facts) -> Json:
    """Decorators record a function's arguments as `args` and `kwargs`."""
    given = unwrap(facts.input)
    if type(given) is dict and "kwargs" in given and isinstance(args := given.get("args"), list):
        if not args:
            return given["kwargs"]
        if len(args) == 1 and not given["kwargs"]:
            return args[0]
    return given


def is_handoff(span: Span, kind: Kind) -> bool:
    """Other tools record no other decision."""
    return kind is _DECISION and thawpoint.KIND not in span.attributes


def outline_call(span: Span, facts: Facts) -> ModelCall:
    """The messages, the reply, the models and the tokens: what indexing needs."""
    messages: list[Message] = []
    output: Message | list[Output] | None = None
    for read in _CONVERSATION_READERS:
        if found := read(span):
            messages, output = messages or found[0], output or found[1]
            if messages and (output or span.failed):
                break
    usage = Usage(as_int(facts.tokens_in), as_int(facts.tokens_out), as_int(facts.tokens_cached))
    if facts.usage is not None and not usage.input:
        usage = read_usage(facts.usage)
    settings = facts.settings
    if isinstance(settings, str):
        settings = unwrap(settings) if "model" in settings else None
    named = as_str(facts.any_model)
    model = as_str(facts.model or (settings and first(as_dict(settings), "model", "model_name")))
    call = ModelCall(messages=messages, model=model, usage=usage, incomplete=span.dropped)
    if isinstance(output, list):
        _set_outputs(call, output, span, facts)
    else:
        call.reply = output
    call.answered_by = as_str(facts.answered_by)
    lacks_answer = facts.output is not None and (call.reply is None or not usage.input)
    if not messages or lacks_answer or span.dropped or not (model or named):
        _fill_from_bodies(call, span, facts)
    call.model = call.model or named or call.answered_by
    if not call.answered_by and not span.failed:
        call.answered_by = named
    return call


def whole_call(outline: ModelCall, span: Span, facts: Facts) -> ModelCall:
    call = copy(outline)
    stated = as_dict(unwrap(facts.settings))
    body = read_setup(facts.input)
    settings = (body.settings if body.model else {}) | _prefixed_settings(span) | read_settings(stated)
    decoded = ((key, unwrap(value)) for key, value in settings.items() if key not in _NOT_SETTINGS)
    call.settings = {key: value for key, value in decoded if value not in _UNSET}
    listed = (tools for words in VOCABULARIES if words.tools and (tools := words.tools(span)))
    call.tools = next(listed, []) or read_tools(facts.tools) or offered_tools(stated)
    if len(body.tools) > len(call.tools):
        call.tools = body.tools
    call.provider = as_str(facts.provider).lower()
    finish = unwrap(facts.finish)
    if finish_word := next(iter(as_list(finish)), finish):
        set_finish(call, finish_word)
    has_more_choices = as_int(call.settings.get("n")) > 1 + len(call.other_choices)
    if (not call.finish or has_more_choices) and isinstance(received := unwrap(facts.output), dict):
        read_response(body, received)
        call.other_choices = call.other_choices or body.other_choices
        if not call.finish:
            call.finish, call.finish_detail = body.finish, body.finish_detail
    if (
        call.finish in ("stop", "")
        and call.reply
        and any(not asked.hosted for asked in call.reply.tool_calls)
    ):
        call.finish = "tool_calls"
    if template := template_of(facts):
        call.templates = [template]
    return call


def template_of(facts: Facts) -> Template | None:
    if facts.template is None:
        return None
    return Template(as_text(facts.template), as_dict(unwrap(facts.variables)))


def documents_of(span: Span, facts: Facts) -> list[Document]:
    listed: list[Json] = [
        {key.removeprefix("document."): value for key, value in item.items()}
        for item in numbered(span.attributes, "retrieval.documents")
    ]
    output = unwrap(facts.output)
    return [_document(item) for item in listed or as_list(as_dict(output).get("documents", output))]


def failure_of(span: Span) -> Failure:
    thrown = next((attributes for name, attributes in reversed(span.moments) if name == "exception"), {})
    attributes = span.attributes
    said = as_str(thrown.get("exception.message")) or span.message or as_str(first(attributes, *_ERROR_TEXTS))
    message, marker, stack = said.partition("Traceback (most recent call last):")
    failure = Failure(
        message=message.strip() or stack.strip().rpartition("\n")[2],
        type=as_str(thrown.get("exception.type") or attributes.get("error.type")),
        stack=as_str(thrown.get("exception.stacktrace")) or marker + stack,
    )
    if failure.type in ("", "Exception") and (named := _NAMED_ERROR.fullmatch(failure.message)):
        failure.type, failure.message = named["type"], named["said"] or named["quoted"] or failure.message
    elif failure.message == failure.type:
        failure.message = ""
    status = as_int(first(attributes, "http.response.status_code", "http.status_code"))
    if status >= 400 and not failure.type.strip("0123456789"):
        failure.type = f"HTTP {status}"
    return failure


def other_attributes(span: Span) -> Object:
    """Those that the event does not already show as its input, output, messages or documents."""
    return {
        key: value
        for key, value in span.attributes.items()
        if key not in _SHOWN_ELSEWHERE and not key.startswith(_CONTENT_PREFIXES)
    }


def _set_outputs(call: ModelCall, outputs: list[Output], span: Span, facts: Facts) -> None:
    """Set the reply and the other choices of `call`. The items of a single reply are joined."""
    if len(outputs) > 1 and _are_choices(outputs, span, facts):
        finish_words = as_list(unwrap(facts.finish))
        if len(finish_words) != len(outputs):
            finish_words = [None] * len(outputs)
        call.other_choices = [
            read_choice(output.message, output.finish_word or word)
            for output, word in zip(outputs[1:], finish_words[1:], strict=True)
        ]
        outputs = outputs[:1]
    call.reply = as_reply([output.message for output in outputs])
    if outputs[-1].finish_word:
        set_finish(call, outputs[-1].finish_word)


def _are_choices(outputs: list[Output], span: Span, facts: Facts) -> bool:
    """Tracers list alternative choices and the items of one Responses API reply in the same way."""
    if outputs[0].is_choice:
        return True
    if choice_count := as_int((_prefixed_settings(span) | read_settings(facts.settings)).get("n")):
        return choice_count == len(outputs)
    if isinstance(response := unwrap(facts.output), dict):
        return len(as_list(first(response, "choices", "candidates"))) == len(outputs)
    if (response_id := as_str(facts.response_id)).startswith(("chatcmpl", "resp_", "msg_")):
        return response_id.startswith("chatcmpl")
    return all(output.finish_word and output.message.text and not output.message.name for output in outputs)


def _fill_from_bodies(call: ModelCall, span: Span, facts: Facts) -> None:
    sent, received = facts.input, facts.output
    if as_str(received).startswith('{"text":'):  # LlamaIndex's completion, unless it is an answer in JSON.
        received = fields if "additional_kwargs" in (fields := as_dict(unwrap(received))) else received
    if "gen_ai.response.id" in span.attributes and as_dict(unwrap(received)).keys() == {"id", "model"}:
        received = None  # Phoenix makes this up for a call whose answer was not recorded.
    body = read_body(sent, received)
    if not call.messages or (span.dropped and body.messages):
        lone_instructions = call.messages[:1] if call.messages and call.messages[0].role == "system" else []
        has_own = any(message.role == "system" for message in body.messages)
        call.messages = body.messages if has_own else lone_instructions + body.messages
    if call.reply is None or (span.dropped and body.reply):
        call.reply, call.other_choices = body.reply, body.other_choices
    if not call.messages and unwrap(sent):  # A function that someone marked as a model call.
        call.messages = [Message("user", [Text(as_text(sent))])]
    if call.reply is None and unwrap(received):
        call.reply = Message("assistant", [Text(as_text(received))])
    call.model = call.model or body.model
    call.answered_by = call.answered_by or body.answered_by
    if call.usage == _NO_USAGE:
        call.usage = body.usage


def _prefixed_settings(span: Span) -> Object:
    stated = [key for key in span.attributes if key.startswith(_SETTINGS_PREFIXES)]
    return read_settings(
        {
            key.removeprefix(prefix): span.attributes[key]
            for prefix in _SETTINGS_PREFIXES
            for key in stated
            if key.startswith(prefix)
        }
    )


def _document(item: Json) -> Document:
    fields = as_dict(unwrap(item))
    fields = as_dict(fields.get("kwargs")) or fields
    score = first(fields, "score", "relevance_score")
    return Document(
        content=as_text(
            first(fields, "content", "page_content", "pageContent", "text") or ("" if fields else item)
        ),
        id=as_str(fields.get("id")),
        score=float(score) if isinstance(score, int | float) and abs(score) < 1e300 else None,
        metadata=unwrap(fields.get("metadata")),
    )
