"""One message, in any dialect."""

from collections.abc import Iterable

from inspector.providers.blocks import (
    read_block,
    read_parts,
    read_tool_call,
    read_tool_result,
    reader_of,
    spelled_blocks,
)
from inspector.providers.fields import Object, as_dict, as_list, as_str, dig, first, objects
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Message, Part, Reasoning, Text, ToolCall, ToolResult

_ROLES = {
    word: role
    for role, words in {
        "system": "system developer",
        "user": "user human request tool-response",
        "assistant": "assistant ai model agent bot chatbot gpt response tool-call",
        "tool": "tool function ipython",
    }.items()
    for word in words.split()
}
CONTENT_KEYS = ("content", "parts", "contents", "blocks", "text")
_CHAT_FIELDS = frozenset({"role", "content", "tool_calls", "refusal", "annotations"})
_SPEAKERS = ("user", "assistant", "system")


def role_of(word: Json) -> str:
    """Empty for a word that is no role. Class names such as `AIMessageChunk` count."""
    if not isinstance(word, str):
        return ""
    return _ROLES.get(word) or _ROLES.get(
        word.lower()
        .strip(" .")
        .rpartition(".")[2]
        .removesuffix("chunk")
        .removesuffix("message")
        .replace("_", "-"),
        "",
    )


def is_message(item: Object) -> bool:
    if item.get("role") is not None:
        return bool(role_of(item["role"])) or first(item, *CONTENT_KEYS) is not None
    if item.get("lc") == 1:
        return "role" in message_fields(item)
    if role_of(item.get("type")):
        return "content" in item or "content" in as_dict(item.get("data"))
    if role_of(item.get("from")):
        return "value" in item
    return isinstance(item.get("parts"), list) or isinstance(first(item, "tool_calls", "toolCalls"), list)


def read_message(item: Object, role: str = "user") -> list[Message]:
    """One message or Responses API item. Tool results that it holds become messages of their own."""
    if plain := _plain_chat_message(item):
        return [plain]
    item = message_fields(item)
    stated = first(item, "role", "from")
    known = role_of(stated) or role_of(item.get("type")) or role_of(item.get("kind"))
    if stated is None and reader_of(item) and not (known and "content" in item):
        return block_message(item, role)
    if item.get("kind") == "request":
        return _from_pydantic_request(item)
    content = first(item, *CONTENT_KEYS, "value")
    call_id = as_str(
        first(item, "tool_call_id", "toolCallId") or (as_list(item.get("tool_call_ids")) or [""])[0]
    )
    name = as_str(item.get("name"))
    if known == "tool" or (call_id and known != "assistant"):
        tool = name or as_str(item.get("function")) or ("" if known else as_str(stated))
        return _from_tool_message(item, content, call_id, tool)
    if isinstance(content, str) and content.startswith('[{"'):
        content = spelled_blocks(content) or content
    if not known:
        known, name = ("assistant", name or as_str(stated).replace("unknown", "")) if stated else (role, name)
    parts = read_parts(content)
    return split_message(known, _with_assistant_fields(item, parts) if known == "assistant" else parts, name)


def _plain_chat_message(item: Object) -> Message | None:
    """A short cut for the shapes that make up most requests, which a replay reads at every call."""
    role, content = item.get("role"), item.get("content") or ""
    if type(content) is not str:
        return None
    if role == "tool":
        call_id = item.get("tool_call_id")
        is_plain = len(item) == 3 and content and type(call_id) is str
        return Message(role, [ToolResult(content, as_str(call_id))]) if is_plain else None
    if (
        role not in _SPEAKERS
        or content.startswith("[")
        or item.get("refusal")
        or not item.keys() <= _CHAT_FIELDS
    ):
        return None
    parts: list[Part] = [Text(content)] if content else []
    calls = item.get("tool_calls")
    if calls is None:
        return Message(role, parts)
    return Message(role, parts + list(map(read_tool_call, objects(calls)))) if type(calls) is list else None


def _from_tool_message(item: Object, content: Json, call_id: str, tool: str) -> list[Message]:
    parts = read_parts(content)
    if not any(isinstance(part, ToolResult) for part in parts):
        failed = item.get("status") == "error" or item.get("is_error") is True or bool(item.get("error"))
        if isinstance(content, list) and "content" not in item and all(type(part) is Text for part in parts):
            content = Message("tool", parts).text
        parts = read_tool_result(content or dig(item, "error", "message") or content, call_id, tool, failed)
    return split_message("tool", parts, "")


def message_fields(item: Object) -> Object:
    """LangChain's two ways to serialise a message."""
    if "role" in item:
        return item
    if isinstance(fields := item.get("kwargs"), dict):
        role = role_of(fields.get("type")) or role_of((as_list(item.get("id")) or [""])[-1])
        return {"role": role} | fields if role else fields
    if isinstance(fields := item.get("data"), dict) and (role := role_of(item.get("type"))):
        return fields | {"role": role}
    return item


def block_message(block: Object, role: str) -> list[Message]:
    parts = read_block(block)
    if not parts:
        return []
    lead = parts[0]
    owner = (
        "tool"
        if isinstance(lead, ToolResult)
        else "assistant"
        if isinstance(lead, ToolCall | Reasoning)
        else role
    )
    return [Message(owner, parts)]


def _from_pydantic_request(request: Object) -> list[Message]:
    messages = [Message("system", read_parts(request.get("instructions")))]
    for block in objects(request.get("parts")):
        if block.get("part_kind") == "user-prompt":
            messages += split_message("user", read_parts(block.get("content")), "")
        else:
            messages += block_message(
                block, "system" if block.get("part_kind") == "system-prompt" else "user"
            )
    return messages


def _with_assistant_fields(item: Object, parts: list[Part]) -> list[Part]:
    extra = as_dict(item.get("additional_kwargs"))
    if thought := as_str(first(item, "reasoning_content", "reasoning") or extra.get("reasoning_content")):
        parts.insert(0, Reasoning(thought))
    if refusal := as_str(item.get("refusal") or extra.get("refusal")):
        parts.append(Text(refusal, is_refusal=True))
    listed = objects(unwrap(first(item, "tool_calls", "toolCalls"))) + objects(item.get("invalid_tool_calls"))
    listed = listed or objects(extra.get("tool_calls")) or objects([item.get("function_call")])
    # LangChain lists the calls that the content already holds.
    held = {(part.id, part.name) for part in parts if isinstance(part, ToolCall)}
    return parts + [call for call in map(read_tool_call, listed) if (call.id, call.name) not in held]


def split_message(role: str, parts: list[Part], name: str) -> list[Message]:
    if len(parts) == 1:
        return [Message("tool", parts) if isinstance(parts[0], ToolResult) else Message(role, parts, name)]
    if role == "assistant" or not any(isinstance(part, ToolResult) for part in parts):
        return [Message(role, joined_parts(parts), name)]
    messages: list[Message] = []
    for part in joined_parts(parts):
        if isinstance(part, ToolResult):
            messages.append(Message("tool", [part]))
        elif messages and (messages[-1].role == role or not isinstance(part, Text)):
            messages[-1].parts.append(part)
        else:
            messages.append(Message(role, [part], name))
    return messages


def joined_parts(parts: Iterable[Part]) -> list[Part]:
    """Dialects differ in where they cut a text into blocks."""
    joined: list[Part] = []
    texts: list[str] = []
    for part in (*parts, None):
        if isinstance(part, Text) and not part.is_refusal:
            texts.append(part.text)
            continue
        if texts:
            joined.append(Text("".join(texts)))
            texts = []
        if part is not None:
            joined.append(part)
    return joined
