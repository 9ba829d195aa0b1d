"""What a vocabulary states: how to tell a span's kind, and which attributes hold what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from msgspec import Struct

from inspector.formats.spans.span import Span
from inspector.providers.blocks import read_arguments, read_parts
from inspector.providers.fields import Object, as_str
from inspector.providers.loose import normalise, read_message, role_of
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json
from inspector.trace.messages import Message, Part, Reasoning, Text, ToolCall, ToolSchema


class Facts(Struct, gc=False):
    """What a span states, under whichever keys."""

    input: Json = None  # A tool's arguments, a model's raw request, any other span's input.
    output: Json = None
    tool_name: Json = None
    call_id: Json = None
    model: Json = None
    answered_by: Json = None
    any_model: Json = None  # Where a tracer does not say which of the two it means.
    provider: Json = None
    settings: Json = None
    tools: Json = None
    tokens_in: Json = None
    tokens_out: Json = None
    tokens_cached: Json = None
    usage: Json = None  # All counts, in one object.
    cost: Json = None
    finish: Json = None
    response_id: Json = None
    template: Json = None
    variables: Json = None


_PLAIN_ROLES = ("user", "system", "assistant")


class Output(NamedTuple):
    """One of a span's output messages: a choice, or an item of a Responses API reply."""

    message: Message
    finish_word: Json = None
    is_choice: bool = False  # True where the convention itself says so.


Conversation = tuple[list[Message], Message | list[Output] | None]


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """One span may speak several. Each function gives nothing for a span that does not speak this one."""

    kind: Callable[[Span], Kind | None]
    keys: dict[str, tuple[str, ...]] = field(default_factory=dict)  # By the name of a fact.
    conversation: Callable[[Span], Conversation | None] | None = None
    tools: Callable[[Span], list[ToolSchema]] | None = None
    values: Callable[[Span], Object | None] | None = None  # Attributes to add, from where else they lie.
    settings_prefix: str = ""
    content_prefixes: tuple[str, ...] = ()  # Attributes that the event shows in a better form.


class Spelling(NamedTuple):
    """The keys of a message that is spread over numbered attributes. `{}` stands for a number."""

    message: str
    call: str
    call_name: str = "name"
    call_arguments: str = "arguments"
    lone_call: tuple[str, str] = ("function_call.name", "function_call.arguments")


def numbered(attributes: Object, prefix: str) -> list[Object]:
    """The attributes under `prefix.0.`, `prefix.1.` and so on, in that order."""
    return list(_by_number(attributes, prefix).values())


def _by_number(attributes: Object, prefix: str) -> dict[int, Object]:
    items: dict[int, Object] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 10:
                items.setdefault(int(number), {})[rest] = value
    return dict(sorted(items.items()))


def spread_messages(span: Span, spelling: Spelling, role: str) -> list[Message]:
    messages = _read_numbered_messages(span, spelling, role)
    return normalise(messages) if len(messages) > 2 else messages


def read_numbered_outputs(span: Span, spelling: Spelling) -> list[Output]:
    return [
        Output(message, span.attributes.get(_keys(spelling, index)[0] + "finish_reason"))
        for index, message in enumerate(_read_numbered_messages(span, spelling, "assistant"))
    ]


def _read_numbered_messages(span: Span, spelling: Spelling, role: str) -> list[Message]:
    """Looked up key by key, since this runs for every model call of a file as it opens."""
    attributes = span.attributes
    get, messages = attributes.get, []
    # A tracer drops the oldest attributes, which leaves gaps in the numbers.
    for number in _by_number(attributes, spelling.message.partition(".{")[0]) if span.dropped else count():
        keys = _keys(spelling, number)
        prefix, role_key, content_key, id_key, name_key, block_key, call_key, lone_key = keys
        stated, content = get(role_key), get(content_key)
        if stated is None and content is None and attributes.keys().isdisjoint(keys):
            if span.dropped:
                continue
            break
        known = stated if stated in _PLAIN_ROLES else role_of(stated) if stated else role
        is_plain = content is None or (type(content) is str and content[:3] != '[{"')
        if not is_plain or known not in _PLAIN_ROLES or id_key in attributes:
            fields = {"content": content, "tool_call_id": get(id_key), "name": get(name_key)}
            if block_key in attributes and content is None:
                fields["content"] = Message("", _blocks(attributes, prefix)).text
            found = read_message({"role": stated or role, **fields}) or [Message(known or role)]
        else:
            parts = _blocks(attributes, prefix) if block_key in attributes else []
            found = [Message(known, parts or ([Text(content)] if content else []), as_str(get(name_key)))]
        # Content that is spelled as blocks may hold the calls already.
        if call_key in attributes and (is_plain or not found[-1].tool_calls):
            found[-1].parts += _calls(attributes, spelling, number)
        elif lone_key in attributes and not found[-1].tool_calls:
            arguments = read_arguments(get(prefix + spelling.lone_call[1]))
            found[-1].parts.append(ToolCall(as_str(attributes[lone_key]), arguments))
        messages += found
    return messages


def as_reply(messages: list[Message]) -> Message | None:
    """Responses API items each come as a message."""
    if len(messages) == 1 and messages[0].role == "assistant":
        return messages[0]
    return (
        Message("assistant", [part for message in messages for part in message.parts]) if messages else None
    )


@lru_cache(maxsize=8192)
def _keys(spelling: Spelling, number: int) -> tuple[str, ...]:
    prefix = spelling.message.format(number)
    fields = ("role", "content", "tool_call_id", "name", "contents.0.message_content.type")
    return (
        prefix,
        *(prefix + name for name in fields),
        _call_keys(spelling, number, 0)[0],
        prefix + spelling.lone_call[0],
    )


@lru_cache(maxsize=8192)
def _call_keys(spelling: Spelling, number: int, place: int) -> tuple[str, str, str]:
    prefix = spelling.message.format(number) + spelling.call.format(place)
    return prefix + spelling.call_name, prefix + spelling.call_arguments, prefix + "id"


def _calls(attributes: Object, spelling: Spelling, number: int) -> Iterator[ToolCall]:
    for place in count():
        name, arguments, call_id = map(attributes.get, _call_keys(spelling, number, place))
        if name is None:
            return
        yield ToolCall(as_str(name), read_arguments(arguments), as_str(call_id))


def _blocks(attributes: Object, prefix: str) -> list[Part]:
    parts: list[Part] = []
    for place in count():
        block = f"{prefix}contents.{place}.message_content."
        if (kind := attributes.get(block + "type")) is None:
            break
        text = as_str(attributes.get(block + "text"))
        if url := attributes.get(block + "image.image.url"):
            parts += read_parts([{"type": "image_url", "image_url": {"url": url}}])
        elif kind in ("reasoning", "thinking"):
            parts.append(Reasoning(text, as_str(attributes.get(block + "signature"))))
        elif text and parts and isinstance(parts[-1], Text):
            parts[-1] = Text(parts[-1].text + text)
        elif text:
            parts.append(Text(text))
    return parts
