"""The Vercel AI SDK's telemetry."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Conversation, Vocabulary
from inspector.providers.fields import first, objects
from inspector.providers.loose import read_messages, read_reply
from inspector.trace.events import Kind
from inspector.trace.exact_json import as_text, unwrap


def _kind(span: Span) -> Kind | None:
    if (operation := span.attributes.get("ai.operationId")) is None:
        return None
    if str(operation).endswith((".doGenerate", ".doStream")):
        return Kind.MODEL
    return Kind.TOOL if operation == "ai.toolCall" else Kind.SPAN


def _conversation(span: Span) -> Conversation | None:
    attributes = span.attributes
    if "ai.operationId" not in attributes:
        return None
    text = first(attributes, "ai.response.text", "ai.response.object", "ai.result.text")
    calls = unwrap(first(attributes, "ai.response.toolCalls", "ai.result.toolCalls"))
    if not calls and any("toolName" in item for item in objects(attributes.get("output"))):
        calls = attributes["output"]  # Where Langfuse moves them.
    reply = {
        "role": "assistant",
        "content": [{"type": "text", "text": as_text(text or "")}],
        "reasoning": attributes.get("ai.response.reasoning"),
        "tool_calls": calls,
    }
    messages = read_messages(unwrap(attributes.get("ai.prompt.messages")))
    return messages, read_reply(reply) if text is not None or calls else None


VOCABULARY = Vocabulary(
    kind=_kind,
    conversation=_conversation,
    keys={
        "input": ("ai.toolCall.args", "ai.toolCall.input", "ai.prompt", "ai.value", "ai.values"),
        "output": ("ai.toolCall.result", "ai.toolCall.output", "ai.response.text", "ai.response.object"),
        "tool_name": ("ai.toolCall.name",),
        "call_id": ("ai.toolCall.id",),
        "model": ("ai.model.id",),
        "answered_by": ("ai.response.model",),
        "provider": ("ai.model.provider",),
        "tools": ("ai.prompt.tools",),
        "tokens_in": ("ai.usage.inputTokens", "ai.usage.promptTokens"),
        "tokens_out": ("ai.usage.outputTokens", "ai.usage.completionTokens"),
        "tokens_cached": ("ai.usage.cachedInputTokens",),
        "finish": ("ai.response.finishReason",),
        "response_id": ("ai.response.id",),
    },
    settings_prefix="ai.settings.",
    content_prefixes=("ai.prompt.messages", "ai.response.toolCalls"),
)
