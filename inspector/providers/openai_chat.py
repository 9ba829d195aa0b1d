"""OpenAI's Chat Completions API, which most other hosts also speak."""

from collections import defaultdict
from collections.abc import Iterable

from inspector.providers.fields import Object, as_dict, as_int, as_str, first, objects
from inspector.providers.replies import Reply, arguments_text
from inspector.providers.streams import Pieces, write_events
from inspector.trace.messages import Reasoning, ToolCall

_FINISH_REASONS = {"filtered": "content_filter", "cut": None}


def assemble(events: Iterable[Object]) -> tuple[Object, bool]:
    """The body that a stream spells out, and whether the stream reached its end."""
    body: Object = {}
    choices: defaultdict[int, Object] = defaultdict(
        lambda: {"message": {"role": "assistant", "tool_calls": []}}
    )
    calls: defaultdict[int, dict[int, Object]] = defaultdict(dict)
    pieces = Pieces()
    for event in events:
        body |= {key: event[key] for key in ("model", "usage", "error") if event.get(key)}
        for chunk in objects(event.get("choices")):
            choice = choices[index := as_int(chunk.get("index"))]
            choice["finish_reason"] = chunk.get("finish_reason") or choice.get("finish_reason")
            _add_delta(choice["message"], as_dict(chunk.get("delta")), calls[index], pieces)
    pieces.join()
    body["choices"] = [choices[index] for index in sorted(choices) or [0]]
    return body, all(choice.get("finish_reason") for choice in body["choices"])


def _add_delta(message: Object, delta: Object, calls: dict[int, Object], pieces: Pieces) -> None:
    """Add `delta` to `message`. `calls` holds the message's open tool calls by index."""
    for key in ("content", "refusal", "reasoning_content", "reasoning"):
        pieces.add(message, key, delta.get(key))
    legacy_calls = [{"function": delta["function_call"]}] if delta.get("function_call") else []
    for piece in objects(delta.get("tool_calls")) + legacy_calls:
        index, call_id = as_int(piece.get("index")), as_str(piece.get("id"))
        function = as_dict(piece.get("function") or piece.get("custom"))
        # Some hosts give every call the index 0, and tell them apart by id.
        if index not in calls or (function.get("name") and call_id not in ("", calls[index]["id"])):
            calls[index] = {"id": call_id}
            message["tool_calls"].append(calls[index])
        calls[index]["name"] = function.get("name") or calls[index].get("name")
        pieces.add(calls[index], "arguments", function.get("arguments") or function.get("input"))


def write_call(call: ToolCall, call_id: str) -> Object:
    return {
        "id": call_id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments_text(call)},
    }


def write_body(reply: Reply, request: Object) -> Object:
    return {
        "id": f"chatcmpl-{reply.key}",
        "object": "chat.completion",
        "created": 0,
        "model": reply.model,
        "choices": [
            {"index": index} | _write_choice(choice, request)
            for index, choice in enumerate([reply, *reply.other_choices])
        ],
        "usage": {
            "prompt_tokens": reply.usage.input,
            "completion_tokens": reply.usage.output,
            "total_tokens": reply.usage.input + reply.usage.output,
            "prompt_tokens_details": {"cached_tokens": reply.usage.cached},
        },
    }


def _write_choice(reply: Reply, request: Object) -> Object:
    message: Object = {
        "role": "assistant",
        "content": reply.text or (None if reply.calls or reply.refusal else ""),
    }
    if reply.refusal:
        message["refusal"] = reply.refusal
    if thought := "".join(part.text for part in reply.parts if isinstance(part, Reasoning)):
        message["reasoning_content"] = thought
    calls = [write_call(call, reply.call_id(call)) for call in reply.calls]
    finish = _FINISH_REASONS.get(reply.finish, reply.finish)
    # OpenAI ends a call that the request forced with "stop". Some tracers write that for every reply.
    if reply.finish_detail == "stop" and isinstance(first(request, "tool_choice", "function_call"), dict):
        finish = "stop"
    if calls and request.get("functions"):
        message["function_call"] = calls[0]["function"]
        finish = "function_call" if finish == "tool_calls" else finish
    elif calls:
        message["tool_calls"] = calls
    return {"message": message, "finish_reason": finish}


def write_stream(body: Object, request: Object) -> str:
    head = {key: body[key] for key in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
    events: list[Object] = []
    for choice in body["choices"]:
        message, finish = dict(choice["message"]), choice["finish_reason"]
        calls = [
            {"tool_calls": [{"index": index} | call]}
            for index, call in enumerate(message.pop("tool_calls", []))
        ]
        chunks = [{"delta": delta, "finish_reason": None} for delta in (message, *calls)]
        if finish:
            chunks.append({"delta": {}, "finish_reason": finish})
        events += [head | {"choices": [{"index": choice["index"]} | chunk]} for chunk in chunks]
    if not all(choice["finish_reason"] for choice in body["choices"]):  # The recorded stream broke off.
        return write_events(events)
    # A chunk with no choices breaks an agent that did not ask for one.
    if as_dict(request.get("stream_options")).get("include_usage"):
        events.append(head | {"choices": []})
    events[-1]["usage"] = body["usage"]
    return write_events(events) + "data: [DONE]\n\n"
