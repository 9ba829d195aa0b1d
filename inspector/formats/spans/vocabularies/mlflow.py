"""MLflow Tracing."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Conversation, Vocabulary
from inspector.providers.fields import Object, as_str
from inspector.providers.loose import read_messages
from inspector.trace.events import Kind

_KINDS = {
    "CHAT_MODEL": Kind.MODEL,
    "LLM": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVAL,
    "MEMORY": Kind.MEMORY,
    "GUARDRAIL": Kind.POLICY,
    "EVALUATOR": Kind.VERIFICATION,
    **dict.fromkeys(("AGENT", "CHAIN", "EMBEDDING", "PARSER", "RERANKER", "WORKFLOW", "TASK"), Kind.SPAN),
}
_NAMES = ("mlflow.llm.model", "mlflow.llm.provider")


def _kind(span: Span) -> Kind | None:
    word = span.attributes.get("mlflow.spanType")
    return None if word is None else _KINDS.get(str(word).strip('"'))  # Over OTLP it is still JSON text.


def _values(span: Span) -> Object | None:
    if "mlflow.llm.model" not in span.attributes:
        return None
    return {key: as_str(span.attributes.get(key)).strip('"') or None for key in _NAMES}


def _conversation(span: Span) -> Conversation | None:
    """Version 2 lists the request's messages and then the reply."""
    if (listed := span.attributes.get("mlflow.chat.messages")) is None:
        return None
    messages = read_messages(listed)
    return (
        (messages[:-1], messages[-1]) if messages and messages[-1].role == "assistant" else (messages, None)
    )


VOCABULARY = Vocabulary(
    kind=_kind,
    values=_values,
    conversation=_conversation,
    content_prefixes=("mlflow.chat.messages",),
    keys={
        "input": ("mlflow.spanInputs",),
        "output": ("mlflow.spanOutputs",),
        "any_model": ("mlflow.llm.model",),
        "provider": ("mlflow.llm.provider",),
        "settings": ("invocation_params",),
        "tools": ("mlflow.chat.tools",),
        "usage": ("mlflow.chat.tokenUsage",),
    },
)
