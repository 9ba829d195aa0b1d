"""A message's content, in any dialect, as parts."""

from collections.abc import Callable
from contextlib import suppress

from inspector.providers.fields import Object, as_dict, as_list, as_str, dig, first, objects
from inspector.trace.exact_json import Json, as_text, loads
from inspector.trace.messages import Media, Other, Part, Reasoning, Text, ToolCall, ToolResult

_CALL_IDS = ("call_id", "tool_call_id", "toolCallId", "toolUseId", "tool_use_id", "id")
_MEDIA_TYPES = ("media_type", "mime_type", "mimeType", "mediaType")
# The Responses API's built-in tools that the agent runs, not the provider.
LOCAL_TOOLS = ("computer", "local_shell", "shell", "apply_patch")
_ITEM_ENVELOPE = frozenset(
    {"type", "id", "call_id", "status", "name", "output", "result", "results", "outputs"}
)


def read_parts(content: Json) -> list[Part]:
    if isinstance(content, str):
        return [Text(content)] if content else []
    if isinstance(content, list):
        return [part for block in content for part in read_block(block)]
    return [] if content is None else read_block(content)


def read_block(block: Json) -> list[Part]:
    if isinstance(block, dict):
        reader = reader_of(block)
        return reader(block) if reader else [Other(block)]
    return [] if block is None or block == "" else [Text(as_text(block))]


def reader_of(block: Object) -> Callable[[Object], list[Part]] | None:
    """None for what is no content block that we know."""
    kind = block.get("type") or block.get("part_kind") or block.get("block_type")
    if not isinstance(kind, str):
        return _untyped if any(block.get(key) is not None for key in _UNTYPED_KEYS) else None
    if reader := _READERS.get(kind):
        return reader
    if kind.endswith("_call"):
        return _built_in_call
    return _result if kind.endswith(("_call_output", "_tool_result")) else None


def read_arguments(value: Json) -> Json:
    if isinstance(value, str) and value:
        try:
            decoded = loads(value)
        except ValueError:
            return value
        return decoded if isinstance(decoded, dict | list) else value
    return {} if value is None or value == "" else value


def read_tool_call(block: Object, *, hosted: bool = False) -> ToolCall:
    if "tool_call" in block:
        block = as_dict(block["tool_call"]) or block
    function = block.get("function") or block.get("custom")
    body = function if isinstance(function, dict) else block
    name = body.get("name") or first(body, "toolName", "tool_name", "function_name") or function
    arguments = read_arguments(first(body, "arguments", "input", "args", "parameters", "tool_kwargs"))
    hosted = hosted or block.get("providerExecuted") is True
    return ToolCall(as_str(name), arguments, as_str(first(block, *_CALL_IDS)), hosted)


def read_tool_result(content: Json, call_id: str = "", name: str = "", failed: bool = False) -> list[Part]:
    """The result, then any images that came with it."""
    media: list[Part] = []
    if isinstance(content, list) and content and all(map(_is_result_block, content)):
        parts = read_parts([block for block in content if "json" not in block])
        media = [part for part in parts if isinstance(part, Media)]
        texts = [part.text for part in parts if isinstance(part, Text)]
        values = [block["json"] for block in content if "json" in block]
        content = values[0] if len(content) == len(values) == 1 else "".join(map(as_text, texts + values))
    return [ToolResult("" if content is None else content, call_id, name, failed), *media]


def _is_result_block(block: Json) -> bool:
    if not isinstance(block, dict):
        return False
    if "type" not in block:
        return len(block) == 1 and ("json" in block or "image" in block or isinstance(block.get("text"), str))
    reader = reader_of(block)
    return (reader is _text and "text" in block) or (reader is _media and isinstance(_media(block)[0], Media))


def _text(block: Object) -> list[Part]:
    text = first(block, "text", "content", "refusal", "value")
    return [Text(as_text(text), block.get("type") == "refusal")] if text else []


def _reasoning(block: Object) -> list[Part]:
    text = first(block, "thinking", "reasoning", "text") or block.get("content") or block.get("summary")
    if isinstance(text, list):
        text = "\n\n".join(as_str(piece.get("text")) for piece in objects(text))
    signature = as_str(first(block, "signature", "encrypted_content"))
    return [Reasoning(as_str(text), signature)] if text or signature else []


def _media(block: Object) -> list[Part]:
    media_type, inner = "", block
    while True:
        media_type = as_str(first(inner, *_MEDIA_TYPES)) or media_type
        if not media_type and as_str(inner.get("format")):
            media_type = f"{'audio' if block.get('type') == 'input_audio' else 'image'}/{inner['format']}"
        nested = first(inner, "source", "image_url", "image", "input_audio", "file")
        if not isinstance(nested, dict):
            break
        inner = nested
    if inner is not block and inner.get("type") == "text":
        return read_parts(as_str(inner.get("data")))
    address = first(inner, "url", "uri", "fileUri", "file_uri", "file_url")
    held = as_str(address or first(inner, "data", "base64", "bytes", "file_data", "content") or nested)
    if held.startswith("data:") and ";base64," in held[:200]:
        head, _, data = held.partition(";base64,")
        return [Media(head.removeprefix("data:"), data)]
    if not held:
        return [Other(block)]
    return [Media(media_type, url=held) if address or ":" in held[:12] else Media(media_type, held)]


def _call(block: Object) -> list[Part]:
    return [read_tool_call(block)]


def _hosted_call(block: Object) -> list[Part]:
    return [read_tool_call(block, hosted=True)]


def _built_in_call(item: Object) -> list[Part]:
    """A Responses API item such as `web_search_call`, which may hold its own result."""
    tool = as_str(item.get("type")).removesuffix("_call")
    hosted = tool not in LOCAL_TOOLS and item.get("execution") != "client"
    arguments = first(item, "arguments", "action", "operation")
    if arguments is None:
        arguments = {key: value for key, value in item.items() if key not in _ITEM_ENVELOPE}
    name, call_id = as_str(item.get("name")) or tool, as_str(first(item, *_CALL_IDS))
    call = ToolCall(name, read_arguments(arguments), call_id, hosted)
    result = first(item, "error", "output", "result", "results", "outputs")
    if result is None:
        return [call]
    if tool == "image_generation":
        return [call, Media(f"image/{as_str(item.get('output_format')) or 'png'}", as_str(result))]
    return [call, ToolResult(result, call_id, name, bool(item.get("error")))]


def _result(block: Object) -> list[Part]:
    content = first(block, "content", "output", "response", "result", "tools")
    failed = first(block, "is_error", "isError") is True or block.get("status") in ("error", "failed")
    if block.get("type") == "tool-result" and as_dict(content).keys() == {"type", "value"}:
        content, failed = content["value"], failed or as_str(content["type"]).startswith("error")
    name = as_str(first(block, "name", "toolName", "tool_name"))
    return read_tool_result(content, as_str(first(block, *_CALL_IDS)), name, failed)


def _retry_prompt(block: Object) -> list[Part]:
    return _result(block | {"is_error": True}) if block.get("tool_name") else _text(block)


def _untyped(block: Object) -> list[Part]:
    """Gemini and Bedrock name a block by its key."""
    signature = as_str(first(block, "thoughtSignature", "thought_signature"))
    if block.get("thought"):
        return [Reasoning(as_str(block.get("text")), signature)]
    parts: list[Part] = [Reasoning("", signature)] if signature else []
    for key, reader in _BY_KEY.items():
        if isinstance(inner := block.get(key), dict):
            return parts + reader(inner)
    if block.get("text") is None and not signature:
        return [Other(block)]
    return parts + _text(block)


def _open_inference(content: Object) -> list[Part]:
    if "image" in content:
        return _media(content)
    return _reasoning(content) if content.get("type") in ("reasoning", "thinking") else _text(content)


def _readers(
    *groups: tuple[Callable[[Object], list[Part]], str],
) -> dict[str, Callable[[Object], list[Part]]]:
    return {name: reader for reader, names in groups for name in names.split()}


_READERS = _readers(
    (_text, "text input_text output_text refusal user-prompt system-prompt"),
    (_reasoning, "reasoning thinking"),
    (
        _media,
        "image image_url image-url input_image input_audio audio file input_file document blob uri binary",
    ),
    (_call, "tool_use tool_call tool-call function_call custom_tool_call invalid_tool_call function"),
    (_hosted_call, "server_tool_use mcp_tool_use server_tool_call builtin-tool-call"),
    (_result, "tool_result tool-result tool-return tool_call_response tool_call_result"),
    (_result, "server_tool_call_response server_tool_result builtin-tool-return tool_search_output"),
    (_retry_prompt, "retry-prompt"),
)
_BY_KEY = _readers(
    (_call, "functionCall function_call toolUse tool_call"),
    (_result, "functionResponse function_response toolResult"),
    (_media, "inlineData inline_data fileData file_data image"),
    (_open_inference, "message_content"),
    (lambda code: [ToolCall("code_execution", code, hosted=True)], "executableCode executable_code"),
    (lambda ran: [ToolResult(ran, name="code_execution")], "codeExecutionResult code_execution_result"),
    (lambda thought: _reasoning(as_dict(dig(thought, "reasoningText"))), "reasoningContent"),
)
_UNTYPED_KEYS = ("text", "thoughtSignature", "thought_signature", *_BY_KEY)


def spelled_blocks(text: str) -> list[Json] | None:
    """The blocks that a tracer wrote out as JSON text. A model's own JSON answer is not taken for them."""
    with suppress(ValueError):
        blocks = as_list(loads(text))
        if blocks and all(isinstance(block, dict) and _is_surely_block(block) for block in blocks):
            return blocks
    return None


def _is_surely_block(block: Object) -> bool:
    kind = block.get("type")
    if kind in ("text", "input_text", "output_text"):
        return "text" in block and block.keys() <= {
            "type",
            "text",
            "citations",
            "cache_control",
            "annotations",
        }
    return kind in ("tool_use", "tool_result", "thinking", "image_url") or (
        kind == "image" and "source" in block
    )
