"""Anthropic's Messages API."""

from collections.abc import Iterable

from inspector.providers.fields import Object, as_dict, as_int, as_list, as_str
from inspector.providers.replies import Reply, arguments_object
from inspector.providers.streams import Pieces, write_events
from inspector.trace.exact_json import as_text
from inspector.trace.messages import Other, Part, Reasoning, Text, ToolCall

# A delta's type: its own field, and the block's field that it adds to.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "signature_delta": ("signature", "signature"),
    "input_json_delta": ("partial_json", "input"),
}
_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "filtered": "refusal",
    "cut": None,
}
_DETAILED_STOP_REASONS = ("stop_sequence", "model_context_window_exceeded")


def assemble(events: Iterable[Object]) -> tuple[Object, bool]:
    """The body that a stream spells out, and whether the stream reached its end."""
    body: Object = {"role": "assistant"}
    blocks: dict[int, Object] = {}
    pieces = Pieces()
    ended = False
    for event in events:
        kind, index, delta = event.get("type"), as_int(event.get("index")), as_dict(event.get("delta"))
        if kind == "content_block_delta" and (fields := _DELTAS.get(as_str(delta.get("type")))):
            pieces.add(blocks.setdefault(index, {"type": "text"}), fields[1], delta.get(fields[0]))
        elif kind == "content_block_delta" and delta.get("type") == "citations_delta":
            block = blocks.setdefault(index, {"type": "text"})
            block["citations"] = as_list(block.get("citations"))
            block["citations"].append(delta.get("citation"))
        elif kind == "content_block_start":
            blocks[index] = as_dict(event.get("content_block"))
        elif kind == "message_start":
            body |= as_dict(event.get("message"))
        elif kind == "message_delta":
            counts = {key: count for key, count in as_dict(event.get("usage")).items() if count is not None}
            body |= delta | {"usage": as_dict(body.get("usage")) | counts}
        elif kind == "message_stop":
            ended = True
        elif kind == "error":
            body["error"] = event.get("error")
    pieces.join()
    return body | {"content": list(blocks.values())}, ended


def write_block(part: Part, call_id: str = "") -> Object | None:
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": call_id, "name": part.name, "input": arguments_object(part)}
    if isinstance(part, Reasoning):
        return {"type": "thinking", "thinking": part.text, "signature": part.signature}
    if isinstance(part, Other) and as_dict(part.value).get("type") == "redacted_thinking":
        return {"type": "redacted_thinking", "data": as_str(part.value.get("data"))}
    return None


def write_body(reply: Reply, request: Object) -> Object:
    blocks = (
        write_block(part, reply.call_id(part) if isinstance(part, ToolCall) else "") for part in reply.parts
    )
    stop_reason = _STOP_REASONS.get(reply.finish, reply.finish)
    if reply.finish_detail in _DETAILED_STOP_REASONS:
        stop_reason = reply.finish_detail
    elif reply.refusal:
        stop_reason = "refusal"
    # A trace does not say which of several stop sequences ended the reply.
    sequences = as_list(request.get("stop_sequences"))
    return {
        "id": f"msg_{reply.key}",
        "type": "message",
        "role": "assistant",
        "model": reply.model,
        "content": [block for block in blocks if block],
        "stop_reason": stop_reason,
        "stop_sequence": sequences[0] if stop_reason == "stop_sequence" and len(sequences) == 1 else None,
        "usage": {
            "input_tokens": max(reply.usage.input - reply.usage.cached, 0),
            "cache_read_input_tokens": reply.usage.cached,
            "output_tokens": reply.usage.output,
        },
    }


def write_stream(body: Object, request: Object) -> str:
    opening: Object = body | {
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": body["usage"] | {"output_tokens": 0},
    }
    events: list[Object] = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(body["content"]):
        streamed = {kind: fields for kind, fields in _DELTAS.items() if fields[1] in block}
        empty = {field: type(block[field])() for _, field in streamed.values()}
        events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
        events += [
            {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": kind, own: as_text(block[field])},
            }
            for kind, (own, field) in streamed.items()
        ]
        events.append({"type": "content_block_stop", "index": index})
    if body["stop_reason"] is None:  # The recorded stream broke off.
        return write_events(events)
    stop = {"stop_reason": body["stop_reason"], "stop_sequence": body.get("stop_sequence")}
    events.append(
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": body["usage"]["output_tokens"]}}
    )
    return write_events([*events, {"type": "message_stop"}])
