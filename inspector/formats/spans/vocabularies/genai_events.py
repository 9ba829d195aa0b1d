"""The GenAI conventions that put content in a span's events, as Strands and others write them."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies import genai
from inspector.formats.spans.vocabularies.vocabulary import Conversation, Output, Vocabulary
from inspector.providers.fields import Object, as_dict, as_int, as_list, as_str, first, objects
from inspector.providers.loose import normalise, read_message, read_reply
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Message

_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_BLOCKS = {"text", "toolUse", "toolResult", "image", "document", "reasoningContent"}
_CHOICE = "gen_ai.choice"
_HOLDERS_OF_ATTRIBUTES = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)


def _values(span: Span) -> Object | None:
    if not span.moments:
        return None
    values: Object = {}
    is_tool = span.attributes.get("gen_ai.operation.name") == "execute_tool"
    for name, attributes in span.moments:
        if name in _HOLDERS_OF_ATTRIBUTES:
            values |= attributes
        elif name == "gen_ai.tool.message" and is_tool:  # Here it holds the arguments.
            values["gen_ai.tool.call.arguments"] = attributes.get("content")
        elif name == _CHOICE and is_tool:
            values["gen_ai.tool.call.result"] = _result(attributes.get("message"))
        elif name == _CHOICE:
            values.setdefault("gen_ai.response.finish_reasons", attributes.get("finish_reason"))
    return values


def _result(blocks: Json) -> Json:
    messages = read_message({"role": "tool", "content": unwrap(blocks)})
    return next((result.content for message in messages for result in message.tool_results), blocks)


def _blocks(content: Json) -> Json:
    """Bedrock's content blocks come as JSON text."""
    items = as_list(unwrap(content))
    return items if items and all(as_dict(item).keys() & _BLOCKS for item in items) else content


def _listed(events: Json) -> list[tuple[str, Object]]:
    """Older Pydantic AI and Logfire keep the events in one attribute."""
    return [(as_str(event.get("event.name")), event) for event in objects(unwrap(events))] if events else []


def _conversation(span: Span) -> Conversation | None:
    messages: list[Message] = []
    outputs: dict[int, Output] = {}
    for name, attributes in span.moments or _listed(span.attributes.get("events")):
        body = as_dict(unwrap(attributes.get("gen_ai.event.content"))) or attributes
        if role := _ROLES.get(name):
            blocks = _blocks(body.get("content"))
            fields = {"role": role, "content": blocks, "tool_call_id": body.get("id")}
            # Google's instrumentations put a whole message where its content belongs.
            messages += read_message(blocks if "parts" in as_dict(blocks) else body | fields)
        elif name == _CHOICE and (index := as_int(body.get("index"))) not in outputs:
            said = _blocks(first(body, "message", "content"))
            if reply := read_reply({"role": "assistant"} | said if isinstance(said, dict) else said):
                outputs[index] = Output(reply, body.get("finish_reason"), is_choice=True)
    if not messages and not outputs:
        return None
    return normalise(genai.read_instructions(span.attributes) + messages), [
        outputs[index] for index in sorted(outputs)
    ] or None


VOCABULARY = Vocabulary(kind=lambda span: None, values=_values, conversation=_conversation)
