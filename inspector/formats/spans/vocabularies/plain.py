"""Everyday words: what home-made spans use, and what platforms' own fields are turned into."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Vocabulary
from inspector.providers.fields import first
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json

_CONTENT = (
    "gen_ai.input.messages",
    "gen_ai.prompt.0.content",
    "gen_ai.prompt",
    "llm.input_messages.0.message.role",
)
_COUNTS = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens")
_KINDS = {
    word: kind
    for kind, words in {
        Kind.MODEL: "llm llm_call llm_request model model_call chat chat_model generation completion",
        Kind.TOOL: "tool tool_call tool_use tool_exec tool_execution tool_invocation function function_call",
        Kind.RETRIEVAL: "retriever retrieval",
        Kind.MEMORY: "memory",
        Kind.POLICY: "guardrail",
        Kind.SPAN: "agent chain workflow embedding",
    }.items()
    for word in words.split()
}
_KIND_KEYS = ("span_type", "span.type", "span.kind", "langsmith.span.kind")


def kind_word(value: Json) -> str:
    """Empty unless it is an everyday word for a kind of span."""
    word = value.lower().replace("-", "_").replace(".", "_") if type(value) is str else ""
    return word if word in _KINDS else ""


def _kind(span: Span) -> Kind | None:
    """Agents and chains name a model too, so that alone is not enough."""
    attributes = span.attributes
    if word := kind_word(first(attributes, *_KIND_KEYS)):
        return _KINDS[word]
    if "tool.name" in attributes or "gen_ai.tool.name" in attributes:
        return Kind.TOOL
    if "gen_ai.request.model" in attributes or "llm.model_name" in attributes:
        is_call = any(key in attributes for key in _CONTENT + _COUNTS) or span.name.startswith("chat ")
        return Kind.MODEL if is_call and "gen_ai.operation.name" not in attributes else None
    return None


VOCABULARY = Vocabulary(
    kind=_kind,
    keys={
        "input": (
            "input",
            "tool.input",
            "tool.arguments",
            "tool.args",
            "arguments",
            "args",
            "messages",
            "prompt",
        ),
        "output": ("output", "tool.output", "tool.result", "result", "response", "completion"),
        "tool_name": ("tool_name",),
        "call_id": ("tool_call_id",),
        "any_model": ("model", "llm.model", "model_name"),
        "tokens_in": ("input_tokens", "prompt_tokens"),
        "tokens_out": ("output_tokens", "completion_tokens"),
        "provider": ("provider",),
        "settings": ("settings",),
        "usage": ("usage",),
        "cost": ("cost",),
        "response_id": ("response_id",),
    },
)
