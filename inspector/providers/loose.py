"""Messages and whole model calls, in whatever dialect a provider, framework or tracer wrote them.

Every dialect goes through this one reader, so the same conversation always gives the same messages.
Nothing here raises, whatever the value.
"""

from collections.abc import Iterable

from inspector.providers.blocks import (
    read_parts,
    reader_of,
)
from inspector.providers.details import read_choice, read_settings, read_usage
from inspector.providers.fields import Object, as_dict, as_list, as_str, dig, first
from inspector.providers.schemas import offered_tools, read_tools
from inspector.providers.turns import (
    CONTENT_KEYS,
    block_message,
    is_message,
    joined_parts,
    message_fields,
    read_message,
    role_of,
    split_message,
)
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Choice, Message, ModelCall, Other, Part, Text, ToolCall, ToolResult

__all__ = [
    "normalise",
    "read_body",
    "read_message",
    "read_messages",
    "read_reply",
    "read_response",
    "read_setup",
    "read_tools",
    "role_of",
    "set_finish",
]

_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction", "system_prompt")
_CONVERSATIONS = ("messages", "contents", "input", "prompt", "prompts", "chat_history")
_ANSWERS = ("choices", "candidates", "generations")
_FINISH_KEYS = ("finish_reason", "stop_reason", "finishReason", "stopReason")
_DEEPEST_WRAPPING = 8


def read_messages(value: Json, role: str = "user") -> list[Message]:
    """`role` is given to text and blocks that come with none."""
    return normalise(_read(value, role, _DEEPEST_WRAPPING))


def read_reply(value: Json) -> Message | None:
    value = unwrap(value) if _spells_messages(value) else value
    if isinstance(value, dict) and "role" not in value:  # A response may repeat its request.
        value = {key: item for key, item in value.items() if key not in (*_INSTRUCTIONS, "input", "prompt")}
    messages = _read(value, "assistant", _DEEPEST_WRAPPING)
    if not messages:
        return None
    asked = [at for at, message in enumerate(messages[:-1]) if message.role in ("system", "user")]
    answer = messages[asked[-1] + 1 :] if asked else messages
    return Message("assistant", joined_parts(part for message in answer for part in message.parts))


def read_body(request: Json, response: Json = None) -> ModelCall:
    body = as_dict(unwrap(request))
    call = ModelCall(messages=read_messages(body or request))
    if "role" not in body and (call.messages or "model" in body):
        call.model = as_str(first(body, "model", "model_name", "modelId"))
        call.settings = read_settings(body)
        call.tools = offered_tools(body)
        if not isinstance(call.settings.get("prompt"), dict):  # An object names a stored prompt.
            call.settings.pop("prompt", None)
    if response is not None:
        read_response(call, response)
    return call


def read_setup(request: Json) -> ModelCall:
    """For its model, settings and tools. Of a long conversation only the end is read."""
    body = as_dict(unwrap(request))
    if not body.keys() - _CONVERSATIONS:
        return ModelCall()
    return read_body(body | {key: body[key][-1:] for key in _CONVERSATIONS if as_list(body.get(key))})


def read_response(call: ModelCall, response: Json) -> None:
    """Add what a response body says to `call`."""
    call.reply = read_reply(response)
    body = as_dict(unwrap(response))
    answers = as_list(first(body, *_ANSWERS))
    choices = (as_list(answers[0]) or answers) if answers else [body]
    choice = as_dict(choices[0])
    message = message_fields(as_dict(choice.get("message")) or choice)
    places = (
        body,
        choice,
        message,
        as_dict(message.get("response_metadata")),
        as_dict(body.get("llm_output")),
    )

    def find(*keys: str) -> Json:
        return next((value for place in places if (value := first(place, *keys))), None)

    call.answered_by = as_str(find("model", "modelVersion", "model_version", "model_name"))
    call.usage = read_usage(find("usage", "usageMetadata", "usage_metadata", "token_usage"))
    finish_word = (
        find(*_FINISH_KEYS)
        or first(as_dict(choice.get("generation_info")), *_FINISH_KEYS)
        or dig(body, "incomplete_details", "reason")
        or (dig(body, "promptFeedback", "blockReason") and "content_filter")
        or (body.get("status") if "output" in body else None)
    )
    set_finish(call, finish_word)
    call.other_choices = [_read_other_choice(as_dict(other)) for other in choices[1:]]


def set_finish(call: ModelCall, finish_word: Json) -> None:
    choice = read_choice(call.reply or Message("assistant"), finish_word)
    call.finish, call.finish_detail = choice.finish, choice.finish_detail


def _read_other_choice(choice: Object) -> Choice:
    finish_word = first(as_dict(choice.get("generation_info")) | choice, *_FINISH_KEYS)
    return read_choice(read_reply({"choices": [choice]}) or Message("assistant"), finish_word)


def normalise(messages: Iterable[Message]) -> list[Message]:
    """Join the items of one assistant turn, and name each tool result after its call. Changes its input."""
    joined: list[Message] = []
    calls: dict[str, ToolCall] = {}
    unanswered: list[ToolCall] = []
    for message in messages:
        # Langfuse gives a result its tool's name for a role, and no id.
        if message.name and message.role == "assistant" and not message.tool_calls:
            if asked := next((call for call in unanswered if call.name == message.name), None):
                unanswered.remove(asked)
                message = Message("tool", [ToolResult(message.text, asked.id, asked.name)])
        elif unanswered:
            unanswered = []
        for part in message.parts:
            if isinstance(part, ToolCall):
                unanswered.append(part)
                calls[part.id] = part
            elif isinstance(part, ToolResult) and part.call_id and part.call_id in calls:
                part.name = calls[part.call_id].name
        if joined and joined[-1].role == "assistant" and _continues(joined[-1], message, calls):
            joined[-1].parts += message.parts
        elif message.parts or message.role != "system":
            joined.append(message)
    return joined


def _continues(turn: Message, message: Message, calls: dict[str, ToolCall]) -> bool:
    if message.role == "tool":
        result = message.parts[0] if message.parts else None
        return isinstance(result, ToolResult) and result.call_id in calls and calls[result.call_id].hosted
    seam = turn.parts[-1:] + message.parts[:1]
    two_answers = len(seam) == 2 and all(isinstance(part, Text) for part in seam)
    return message.role == "assistant" and message.name == turn.name and not two_answers


def _read(value: Json, role: str, depth: int) -> list[Message]:
    if not depth:
        return []
    if isinstance(value, str):
        if _spells_messages(value):
            return _read(unwrap(value), role, depth - 1)
        return [Message(role, [Text(value)])] if value else []
    if isinstance(value, list):
        return _read_list(value, role, depth)
    if not isinstance(value, dict):
        return []
    if is_message(value) or ("type" in value and reader_of(value)):
        return read_message(value, role)
    return _read_envelope(value, role, depth - 1)


def _read_list(items: list[Json], role: str, depth: int) -> list[Message]:
    if _is_pair(items):
        return split_message(role_of(items[0]), read_parts(items[1]), "")
    messages: list[Message] = []
    blocks: list[Part] = []
    for item in items:
        if isinstance(item, dict) and "role" in item:
            found = read_message(item, role)
        elif isinstance(item, dict) and not is_message(item) and "message" not in item and reader_of(item):
            found = block_message(item, role)
            if found and found[0].role == role != "assistant":
                blocks += found[0].parts
                continue
        else:
            found = _read(item, role, depth - 1)
            if not found and isinstance(item, dict) and "type" in item and ("id" in item or messages):
                found = [Message("assistant", [Other(item)])]
        if blocks:
            messages += split_message(role, blocks, "")
            blocks = []
        messages += found
    return messages + split_message(role, blocks, "") if blocks else messages


def _read_envelope(body: Object, role: str, depth: int) -> list[Message]:
    """A request, a response, or a framework's wrapping of one."""
    if answers := as_list(first(body, *_ANSWERS)):
        return _read((as_list(answers[0]) or answers)[0], "assistant", depth)
    instructions = first(body, *_INSTRUCTIONS) or first(as_dict(body.get("config")), *_INSTRUCTIONS)
    if isinstance(instructions, dict):
        instructions = first(instructions, *CONTENT_KEYS)
    system = [Message("system", joined_parts(read_parts(instructions)))] if instructions else []
    for key in (*_CONVERSATIONS, "message", "output", "content", "kwargs", "completion", "text"):
        if found := _read(body.get(key), role, depth):
            return system + found
    return system


def _spells_messages(value: Json) -> bool:
    """Whether text is JSON that holds messages, and not a JSON answer or question."""
    inner = unwrap(value)
    if inner is value:
        return False
    for _ in range(2):
        if _is_pair(inner):
            return True
        inner = unwrap(inner[0]) if isinstance(inner, list) and inner else inner
    if not isinstance(inner, dict):
        return False
    wrapped = first(inner, "messages", "contents", "input", "output", "message", "prompts", *_ANSWERS)
    return (
        is_message(inner)
        or (
            reader_of(inner) is not None and ("type" in inner or len(inner) == 1) and value.lstrip()[0] != "{"
        )
        or any(map(_holds_message, wrapped if isinstance(wrapped, list) else [wrapped]))
        or _holds_message(inner.get("content"))
        or ("model" in inner and first(inner, *_CONVERSATIONS) is not None)
        or isinstance(first(inner, "prompts", "generations", "messages"), list)
        or inner.keys() in ({"prompt"}, {"system", "prompt"})
    )


def _is_pair(value: Json) -> bool:
    """LangChain's short form: a role, then its content."""
    return (
        isinstance(value, list)
        and len(value) == 2
        and bool(role_of(value[0]))
        and isinstance(value[1], str | list)
    )


def _holds_message(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    typed = "type" in value and reader_of(value) is not None
    return typed or any(
        is_message(as_dict(item)) for item in (value, value.get("message"), value.get("content"))
    )
