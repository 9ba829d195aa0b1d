"""Google's generateContent API."""

from collections import defaultdict
from collections.abc import Iterable

from inspector.providers.fields import Object, as_int, dig, objects
from inspector.providers.replies import Reply, arguments_object
from inspector.providers.streams import Pieces, write_events
from inspector.trace.messages import Media, Reasoning, Text, ToolCall

_FINISH_REASONS = {"tool_calls": "STOP", "length": "MAX_TOKENS", "filtered": "SAFETY", "cut": None}


def assemble(events: Iterable[Object]) -> tuple[Object, bool]:
    """The body that a stream spells out, and whether the stream reached its end."""
    candidates: defaultdict[int, Object] = defaultdict(lambda: {"content": {"role": "model", "parts": []}})
    body: Object = {}
    pieces = Pieces()
    for event in events:
        body |= event
        for chunk in objects(event.get("candidates")):
            candidate = candidates[as_int(chunk.get("index"))]
            candidate["finishReason"] = chunk.get("finishReason") or candidate.get("finishReason")
            parts = candidate["content"]["parts"]
            for part in objects(dig(chunk, "content", "parts")):
                if (
                    parts
                    and "text" in part
                    and "text" in parts[-1]
                    and part.get("thought") == parts[-1].get("thought")
                ):
                    pieces.add(parts[-1], "text", part.pop("text"))
                    parts[-1] |= part
                else:
                    parts.append(part)
    pieces.join()
    body["candidates"] = [candidates[index] for index in sorted(candidates) or [0]]
    ended = all(candidate.get("finishReason") for candidate in body["candidates"])
    return body, ended or bool(dig(body, "promptFeedback", "blockReason"))


def write_body(reply: Reply, request: Object) -> Object:
    return {
        "candidates": [
            {"index": index} | _write_candidate(choice)
            for index, choice in enumerate([reply, *reply.other_choices])
        ],
        "usageMetadata": {
            "promptTokenCount": reply.usage.input,
            "cachedContentTokenCount": reply.usage.cached,
            "candidatesTokenCount": reply.usage.output,
            "totalTokenCount": reply.usage.input + reply.usage.output,
        },
        "modelVersion": reply.model,
        "responseId": reply.key,
    }


def _write_candidate(reply: Reply) -> Object:
    parts: list[Object] = []
    signed: Object = {}  # A signature with no text of its own belongs to the part after it.
    for part in reply.parts:
        written: Object
        if isinstance(part, Reasoning):
            signed = {"thoughtSignature": part.signature} if part.signature else {}
            if not part.text:
                continue
            written = {"text": part.text, "thought": True}
        elif isinstance(part, Text):
            written = {"text": part.text}
        elif isinstance(part, ToolCall):
            named = {"id": part.id} if part.id else {}
            written = {"functionCall": {"name": part.name, "args": arguments_object(part), **named}}
        elif isinstance(part, Media) and part.data:
            written = {"inlineData": {"mimeType": part.media_type, "data": part.data}}
        else:
            continue
        parts.append(written | signed)
        signed = {}
    if signed or not parts:
        parts.append({"text": ""} | signed)
    finish = _FINISH_REASONS.get(reply.finish, reply.finish.upper())
    if reply.finish == "filtered" and reply.finish_detail:
        finish = reply.finish_detail.upper()
    return {"content": {"role": "model", "parts": parts}, "finishReason": finish}


def write_stream(body: Object, request: Object) -> str:
    return write_events([body])
