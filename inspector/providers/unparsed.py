"""The fields of a model request that its normalized messages and settings do not represent.

A field is reported unless it is listed here as parsed, as a provider-issued id, or as bookkeeping.
"""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.providers.fields import Object, as_dict, as_list, as_str, first, objects
from inspector.providers.schemas import CONVERSATION_KEYS
from inspector.trace.exact_json import Json, unwrap

_INSTRUCTION_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_CHAIN_KEYS = ("previous_response_id", "conversation", "thread")
_REFERENCE_KEYS = ("tool_call_id", "tool_use_id", "approval_request_id", "call_id")
_BOOKKEEPING_KEYS = frozenset(
    {"id", "index", "cache_control", "prompt_cache_breakpoint", "logprobs", *_REFERENCE_KEYS}
)
_SIGNATURE_KEYS = ("signature", "thoughtSignature", "thought_signature")
_DEFAULTS: Object = {"status": "completed", "is_error": False, "detail": "auto", "caller": {"type": "direct"}}
_EMPTY_VALUES: tuple[Json, ...] = (None, "", [], {})
_ROLES = ("system", "developer", "user", "assistant", "model", "tool")
_MAX_DEPTH = 8


class _Shape(NamedTuple):
    """The keys that the normalized parts represent, and the keys whose blocks are examined in turn."""

    parsed: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()


_MESSAGE = _Shape(("type", "refusal"), ("content", "parts", "tool_calls", "function_call"))
_TEXT = _Shape(("type", "text", "refusal"))
_CALL = _Shape(("type", "name", "arguments", "input", "args"), ("function", "custom"))
_RESULT = _Shape(("type", "name"), ("content", "output"))
_PAYLOAD = _Shape(("data", "url", "file_data", "file_url", "fileUri", "file_uri"))
_MEDIA = _Shape(("type", *_PAYLOAD.parsed), ("source", "image_url", "input_audio", "file"))
_SHAPES_BY_TYPE = {
    **dict.fromkeys(("text", "input_text", "output_text", "refusal"), _TEXT),
    **dict.fromkeys(("function", "custom", "function_call", "custom_tool_call", "tool_use"), _CALL),
    **dict.fromkeys(("function_call_output", "custom_tool_call_output", "tool_result"), _RESULT),
    **dict.fromkeys(("image", "image_url", "input_image", "input_audio", "file", "input_file"), _MEDIA),
    "document": _MEDIA,
    "message": _MESSAGE,
    "additional_tools": _Shape(("type", "role", "tools")),
}
_GEMINI_SHAPES_BY_KEY = {
    **dict.fromkeys(("functionCall", "function_call"), _CALL),
    **dict.fromkeys(("functionResponse", "function_response"), _Shape(("response",))),
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), _PAYLOAD),
}
_GEMINI_PART = _Shape(("text",), tuple(_GEMINI_SHAPES_BY_KEY))
_SHAPES_BY_KEY = {
    **_GEMINI_SHAPES_BY_KEY,
    **dict.fromkeys(_CALL.nested, _CALL),
    **dict.fromkeys(_MEDIA.nested, _PAYLOAD),
}
_UNKNOWN = _Shape()


def list_unparsed_fields(request: Json, *, include_replies: bool = True) -> Object:
    """Return the unparsed fields of the `request` body by path, such as `input[1].content[0].detail`.

    Parallel tools finish in any order, so a result's path names its call: `result of call 2.is_error`.
    Without `include_replies`, the items that repeat the model's replies are skipped, and take no index.
    """
    return _FieldCollector(as_dict(request), include_replies).collect()


def remove_bookkeeping(block: Object) -> Object:
    """Return `block` without its ids, cache markers and empty or default values."""
    return {key: value for key, value in block.items() if _is_significant(key, value)}


def _is_significant(key: str, value: Json) -> bool:
    return key not in _BOOKKEEPING_KEYS and value not in _EMPTY_VALUES and value != _DEFAULTS.get(key)


class _FieldCollector:
    def __init__(self, request: Object, include_replies: bool) -> None:
        self._request, self._include_replies = request, include_replies
        self._fields: Object = {}
        self._is_chained = any(request.get(key) for key in _CHAIN_KEYS)
        self._items: list[Json] = []
        self._call_numbers: dict[str, int] | None = None

    def collect(self) -> Object:
        for keys in _INSTRUCTION_KEYS, (*CONVERSATION_KEYS, "prompt"):
            present = [key for key in keys if self._request.get(key)]
            for key in present[1:]:  # The reader takes only the first.
                if key != "prompt" or not isinstance(self._request[key], dict):
                    self._fields[f"request.{key}"] = self._request[key]
            for key in present[:1]:
                if key in CONVERSATION_KEYS:
                    self._add_conversation(key, self._request[key])
                elif key != "prompt":
                    self._add_nested(key, key, self._request[key], 0)
        return self._fields

    def _add_conversation(self, key: str, items: Json) -> None:
        if not isinstance(items, list):
            if unwrap(items) is not items or isinstance(items, dict):  # The reader may decode it.
                self._fields[f"request.{key}"] = items
            return
        self._items, has_started = items, False
        if not self._include_replies:
            items = [item for item in objects(items) if not _is_reply(item)]
        for index, item in enumerate(items):
            if not isinstance(item, dict):
                continue
            role, content = item.get("role"), item.get("content")
            if role not in ("system", "developer"):
                has_started = True
            elif has_started and item.get("type") != "additional_tools":
                self._fields[f"{key}[{index}].role"] = "system"  # Matching joins all system messages.
            if len(item) != 2 or type(content) is not str or role not in _ROLES or content[:2] == "[{":
                self._add_block(f"{key}[{index}]", item, _get_shape(item), 0)

    def _add_nested(self, path: str, key: str, value: Json, depth: int) -> None:
        if depth > _MAX_DEPTH or (isinstance(value, str) and value[:2] == "[{" and key == "content"):
            self._fields[path] = value
        elif isinstance(value, dict):
            self._add_block(path, value, _SHAPES_BY_KEY.get(key) or _get_shape(value), depth + 1)
        elif isinstance(value, list):
            for index, block in enumerate(value):
                if isinstance(block, dict):
                    self._add_block(f"{path}[{index}]", block, _get_shape(block), depth + 1)

    def _add_block(self, path: str, block: Object, shape: _Shape, depth: int) -> None:
        fields: Object = {}
        nested: list[str] = []
        for key, value in block.items():
            if key in shape.nested:
                # A result that is text or plain data is parsed whole.
                if isinstance(value, list | dict) or (
                    value and shape is _MESSAGE and "tool_call_id" not in block
                ):
                    nested.append(key)
            elif key not in shape.parsed and _is_significant(key, value):
                fields[key] = True if key in _SIGNATURE_KEYS else value
        if fields.get("role") in _ROLES:
            del fields["role"]
        if "id" in block and shape is _UNKNOWN and fields.keys() <= {"type"}:  # A reference to a stored item.
            fields["id"] = block["id"]
        if "tool_call_id" in block or ("id" in block and "response" in block):
            fields.pop("name", None)
        if (fields or nested or self._is_chained) and (reference := _get_reference(block)):
            if number := self._get_call_number(reference):
                path = f"result of call {number}"
            else:
                fields["call_id"] = reference
        for key, value in fields.items():
            name = f"{path}.{key}"
            self._fields[name] = [self._fields[name], value] if name in self._fields else value
        for key in nested:
            self._add_nested(f"{path}.{key}", key, block[key], depth)

    def _get_call_number(self, call_id: str) -> int | None:
        """Return the position, from 1, of the call or approval request `call_id` in this request."""
        if self._call_numbers is None:
            call_ids = (call_id for item in objects(self._items) for call_id in _list_call_ids(item))
            self._call_numbers = {call_id: number for number, call_id in enumerate(call_ids, 1)}
        return self._call_numbers.get(call_id)


def _get_shape(block: Object) -> _Shape:
    kind = block.get("type")
    if kind is not None:
        return _SHAPES_BY_TYPE.get(as_str(kind), _UNKNOWN)
    if "role" in block or "parts" in block:
        return _MESSAGE
    if "function" in block:
        return _CALL
    return _UNKNOWN if block.get("thought") or "id" in block else _GEMINI_PART


def _is_reply(item: Object) -> bool:
    return item.get("role") in ("assistant", "model") or item.get("type") == "reasoning" or _is_call(item)


def _is_call(block: Object) -> bool:
    return as_str(block.get("type")).endswith(("_call", "tool_use", "_request"))


def _get_reference(block: Object) -> str:
    """Return the id of the call that `block` answers, or "" if it is no result."""
    return "" if _is_call(block) else as_str(first(block, *_REFERENCE_KEYS))


def _list_call_ids(item: Object) -> Iterator[str]:
    yield from (as_str(call.get("id")) for call in objects(item.get("tool_calls")))
    for block in objects([item, *as_list(item.get("content"))]):
        if _is_call(block):
            yield as_str(first(block, "call_id", "id"))
