"""OpenAI's Responses API."""

from collections.abc import Iterable, Iterator

from inspector.providers.fields import Object, as_dict, as_int, as_str, objects
from inspector.providers.replies import Reply, arguments_text
from inspector.providers.streams import Pieces, write_events
from inspector.trace.messages import Reasoning, Text, ToolCall

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_DELTA_FIELDS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.reasoning_text.delta": "text",
    "response.reasoning_summary_text.delta": "text",
    "response.function_call_arguments.delta": "arguments",
    "response.mcp_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "input",
}
_INCOMPLETE = {"length": "max_output_tokens", "filtered": "content_filter"}
_STATUSES = {
    "stop": "completed",
    "tool_calls": "completed",
    "error": "failed",
    "cut": "in_progress",
    **{status: status for status in ("failed", "cancelled", "incomplete", "in_progress", "queued")},
}


def assemble(events: Iterable[Object]) -> tuple[Object, bool]:
    """The body that a stream spells out, and whether the stream reached its end."""
    body: Object = {}
    items: dict[int, Object] = {}
    pieces = Pieces()
    ended = False
    for event in events:
        kind, index = as_str(event.get("type")), as_int(event.get("output_index"))
        body = as_dict(event.get("response")) or body
        ended = ended or kind in _ENDINGS
        if kind in ("response.output_item.added", "response.output_item.done"):
            items[index] = as_dict(event.get("item"))
        elif kind in _DELTA_FIELDS:
            pieces.add(
                items.setdefault(index, {"role": "assistant"}), _DELTA_FIELDS[kind], event.get("delta")
            )
        elif kind == "error":
            body["error"] = event.get("error") or event
    pieces.join()
    return body | {"output": (ended and body.get("output")) or list(items.values())}, ended


def write_body(reply: Reply, request: Object) -> Object:
    free_text = {
        as_str(tool.get("name")) for tool in objects(request.get("tools")) if tool.get("type") == "custom"
    }
    namespaces = {tool.name: tool.options["namespace"] for tool in reply.tools if "namespace" in tool.options}
    output: list[Object] = []
    for part in reply.parts:
        key = f"{reply.key}{len(output)}"
        if isinstance(part, Reasoning):
            summary = [{"type": "summary_text", "text": part.text}] if part.text else []
            signed = {"encrypted_content": part.signature} if part.signature else {}
            output.append({"type": "reasoning", "id": f"rs_{key}", "summary": summary, **signed})
        elif isinstance(part, Text):
            content: list[Object] = [{"type": "output_text", "text": part.text, "annotations": []}]
            if part.is_refusal:
                content = [{"type": "refusal", "refusal": part.text}]
            item: Object = {"type": "message", "id": f"msg_{key}", "role": "assistant", "content": content}
            output.append(item | {"status": "completed"})
        elif isinstance(part, ToolCall):
            if part.name in free_text:
                item = {"type": "custom_tool_call", "id": f"ctc_{key}", "input": arguments_text(part)}
            else:
                item = {"type": "function_call", "id": f"fc_{key}", "arguments": arguments_text(part)}
            if part.name in namespaces:
                item["namespace"] = namespaces[part.name]
            output.append(item | {"call_id": reply.call_id(part), "name": part.name, "status": "completed"})
    reason = None if reply.finish in _STATUSES else _INCOMPLETE.get(reply.finish, reply.finish)
    return {
        "id": f"resp_{reply.key}",
        "object": "response",
        "created_at": 0,
        "model": reply.model,
        "status": _STATUSES.get(reply.finish, "incomplete"),
        "incomplete_details": {"reason": reason} if reason else None,
        "output": output,
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "tool_choice": request.get("tool_choice", "auto"),
        "tools": request.get("tools", []),
        "usage": {
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
            "total_tokens": reply.usage.input + reply.usage.output,
            "input_tokens_details": {"cached_tokens": reply.usage.cached, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def write_stream(body: Object, request: Object) -> str:
    opening: Object = body | {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    events: list[Object] = [
        {"type": "created", "response": opening},
        {"type": "in_progress", "response": opening},
    ]
    for index, item in enumerate(body["output"]):
        events += [event | {"output_index": index} for event in _item_events(item)]
    if body["status"] not in ("in_progress", "queued"):  # Otherwise the recorded stream broke off.
        ending = "incomplete" if body["status"] == "cancelled" else body["status"]
        events.append({"type": ending, "response": body})
    return write_events(
        event | {"type": f"response.{event['type']}", "sequence_number": at}
        for at, event in enumerate(events)
    )


def _item_events(item: Object) -> Iterator[Object]:
    at: Object = {"item_id": item["id"]}
    if item["type"] == "message":
        part, at = item["content"][0], at | {"content_index": 0}
        yield {"type": "output_item.added", "item": item | {"content": [], "status": "in_progress"}}
        field = "refusal" if part["type"] == "refusal" else "text"
        yield at | {"type": "content_part.added", "part": part | {field: ""}}
        yield at | {"type": f"{part['type']}.delta", "delta": part[field], "logprobs": []}
        yield at | {"type": f"{part['type']}.done", field: part[field], "logprobs": []}
        yield at | {"type": "content_part.done", "part": part}
    elif item["type"] == "reasoning":
        yield {"type": "output_item.added", "item": item | {"summary": []}}
        for part in item["summary"]:
            at |= {"summary_index": 0}
            yield at | {"type": "reasoning_summary_part.added", "part": part | {"text": ""}}
            yield at | {"type": "reasoning_summary_text.delta", "delta": part["text"]}
            yield at | {"type": "reasoning_summary_text.done", "text": part["text"]}
            yield at | {"type": "reasoning_summary_part.done", "part": part}
    else:
        field = "arguments" if item["type"] == "function_call" else "input"
        yield {"type": "output_item.added", "item": item | {field: "", "status": "in_progress"}}
        yield at | {"type": f"{item['type']}_{field}.delta", "delta": item[field]}
        yield at | {"type": f"{item['type']}_{field}.done", field: item[field], "name": item["name"]}
    yield {"type": "output_item.done", "item": item}
