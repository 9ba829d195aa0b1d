"""OpenInference, which Arize Phoenix and its instrumentations write."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import (
    Conversation,
    Spelling,
    Vocabulary,
    numbered,
    read_numbered_outputs,
    spread_messages,
)
from inspector.providers.fields import as_str
from inspector.providers.loose import read_messages, read_tools
from inspector.trace.events import Kind
from inspector.trace.messages import ToolSchema

_KINDS = {
    "LLM": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVAL,
    "GUARDRAIL": Kind.POLICY,
    "EVALUATOR": Kind.VERIFICATION,
    "PROMPT": Kind.PROMPT,
    **dict.fromkeys(("AGENT", "CHAIN", "EMBEDDING", "RERANKER"), Kind.SPAN),
}
_SENT, _RECEIVED = (
    Spelling(
        f"llm.{side}_messages.{{}}.message.",
        "tool_calls.{}.tool_call.",
        "function.name",
        "function.arguments",
        ("function_call_name", "function_call_arguments_json"),
    )
    for side in ("input", "output")
)


def _kind(span: Span) -> Kind | None:
    attributes = span.attributes
    if (word := attributes.get("openinference.span.kind")) is None:
        return Kind.MODEL if "llm.token_count.prompt" in attributes else None
    word = str(word).upper()
    kind = _KINDS.get(word)
    if word == "TOOL":
        is_handoff = span.name.startswith("handoff") and "tool.name" not in attributes
        return Kind.DECISION if is_handoff else kind
    if "llm.prompt_template.template" in attributes and "llm.model_name" not in attributes:
        return Kind.PROMPT
    return kind


def _conversation(span: Span) -> Conversation:
    attributes = span.attributes
    if "gen_ai.input.messages" in attributes and "gen_ai.output.messages" in attributes:
        return [], None  # Phoenix adds its own spelling of these, less all but one of parallel results.
    reply = read_numbered_outputs(span, _RECEIVED) or None
    if '"is_error"' in as_str(attributes.get("input.value")):  # Which only the raw request keeps.
        return [], reply
    messages = spread_messages(span, _SENT, "user")
    return messages or read_messages(attributes.get("llm.prompts")), reply


def _tools(span: Span) -> list[ToolSchema]:
    return read_tools([tool.get("tool.json_schema") for tool in numbered(span.attributes, "llm.tools")])


VOCABULARY = Vocabulary(
    kind=_kind,
    conversation=_conversation,
    tools=_tools,
    keys={
        "input": ("input.value",),
        "output": ("output.value",),
        "tool_name": ("tool.name",),
        "call_id": ("tool_call.id", "tool.id"),
        "model": ("llm.request.model_name",),
        "answered_by": ("llm.response.model_name",),
        "any_model": ("llm.model_name",),
        "provider": ("llm.provider", "llm.system"),
        "settings": ("llm.invocation_parameters",),
        "tokens_in": ("llm.token_count.prompt",),
        "tokens_out": ("llm.token_count.completion",),
        "tokens_cached": ("llm.token_count.prompt_details.cache_read",),
        "cost": ("llm.cost.total",),
        "finish": ("llm.finish_reason",),
        "template": ("llm.prompt_template.template",),
        "variables": ("llm.prompt_template.variables",),
    },
    content_prefixes=("llm.input_messages.", "llm.output_messages.", "llm.tools.", "retrieval.documents."),
)
