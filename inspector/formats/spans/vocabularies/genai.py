"""OpenTelemetry's conventions for generative AI and for MCP, with any-agent's additions."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Conversation, Output, Vocabulary
from inspector.providers.blocks import read_arguments
from inspector.providers.details import read_finish
from inspector.providers.fields import Object, as_list, as_str, first, objects
from inspector.providers.loose import read_messages, read_reply
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Message, ToolCall

_KINDS = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "call_llm", "responses"), Kind.MODEL),
    **dict.fromkeys(("chat.completions", "chat.streaming_completions", "completion"), Kind.MODEL),
    **dict.fromkeys(("handoff", "agent_handoff"), Kind.DECISION),
    **dict.fromkeys(("invoke_agent", "create_agent", "invoke_workflow", "embeddings"), Kind.SPAN),
    "execute_tool": Kind.TOOL,
    "retrieval": Kind.RETRIEVAL,
}
_TOOLS_CALL = "tools/call"


def _kind(span: Span) -> Kind | None:
    attributes = span.attributes
    if (operation := attributes.get("gen_ai.operation.name")) is not None:
        return _KINDS.get(str(operation).lower())
    return Kind.TOOL if attributes.get("mcp.method.name") == _TOOLS_CALL else None


def _values(span: Span) -> Object | None:
    if " " in span.name and "gen_ai.tool.name" not in span.attributes:
        for label in (_TOOLS_CALL, "execute_tool"):
            if name := span.name.partition(f"{label} ")[2]:
                return {"gen_ai.tool.name": name}
    return None


def _conversation(span: Span) -> Conversation | None:
    attributes = span.attributes
    sent = attributes.get("gen_ai.input.messages")
    received = first(attributes, "gen_ai.output.messages", "gen_ai.output")
    if sent is None and received is None:
        return None
    messages = read_messages(unwrap(sent))
    if messages and messages[0].role != "system":
        messages = read_instructions(attributes) + messages
    return messages, _reply(received)


def read_instructions(attributes: Object) -> list[Message]:
    messages = read_messages(attributes.get("gen_ai.system_instructions"), "system")
    return [Message("system", message.parts) for message in messages]


def _reply(received: Json) -> Message | list[Output] | None:
    items = as_list(unwrap(received))
    if calls := [item for item in objects(items) if "tool.name" in item]:
        return Message(
            "assistant",
            [ToolCall(as_str(call["tool.name"]), read_arguments(call.get("tool.args"))) for call in calls],
        )
    if items and all(isinstance(item, dict) and item.get("role") == "assistant" for item in items):
        outputs = [
            Output(read_reply(item) or Message("assistant"), item.get("finish_reason")) for item in items
        ]
        is_withheld = read_finish(outputs[0].finish_word) in ("filtered", "length")
        return outputs if is_withheld or any(output.message.parts for output in outputs) else None
    reply = read_reply(received)
    return reply if reply and reply.parts else None  # LiteLLM leaves its calls to other attributes.


VOCABULARY = Vocabulary(
    kind=_kind,
    values=_values,
    conversation=_conversation,
    keys={
        "input": (
            "gen_ai.tool.call.arguments",
            "gen_ai.tool.args",
            "tool_arguments",
            "gen_ai.retrieval.query.text",
        ),
        "output": (
            "gen_ai.tool.call.result",
            "gen_ai.output",
            "tool_response",
            "gen_ai.retrieval.documents",
            "final_result",
        ),
        "tool_name": ("gen_ai.tool.name",),
        "call_id": ("gen_ai.tool.call.id",),
        "model": ("gen_ai.request.model",),
        "answered_by": ("gen_ai.response.model",),
        "provider": ("gen_ai.provider.name", "gen_ai.system"),
        "tools": ("gen_ai.tool.definitions",),
        "tokens_in": (
            "gen_ai.usage.input_tokens",
            "gen_ai.usage.prompt_tokens",
            "gen_ai.response.prompt_tokens",
        ),
        "tokens_out": (
            "gen_ai.usage.output_tokens",
            "gen_ai.usage.completion_tokens",
            "gen_ai.response.completion_tokens",
        ),
        "tokens_cached": ("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        "cost": ("gen_ai.usage.cost", "operation.cost"),
        "finish": ("gen_ai.response.finish_reasons", "anthropic.message.stop_reason"),
        "response_id": ("gen_ai.response.id",),
    },
    settings_prefix="gen_ai.request.",
    content_prefixes=("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions"),
)
