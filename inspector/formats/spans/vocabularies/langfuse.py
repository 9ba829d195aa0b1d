"""What Langfuse's SDKs send over OpenTelemetry, and its words for kinds and tokens."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Vocabulary
from inspector.providers.fields import Object, as_dict, as_int, objects
from inspector.trace.events import Kind
from inspector.trace.exact_json import Json, unwrap

KINDS = {
    "GENERATION": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVAL,
    "GUARDRAIL": Kind.POLICY,
    "EVALUATOR": Kind.VERIFICATION,
    "EVENT": Kind.LOG,
    **dict.fromkeys(("AGENT", "CHAIN", "EMBEDDING"), Kind.SPAN),
    "SPAN": None,  # Says nothing, so its attributes may.
}
_PREFIX = "langfuse.observation."
_TYPE = f"{_PREFIX}type"


def _kind(span: Span) -> Kind | None:
    word = span.attributes.get(_TYPE)
    return None if word is None else KINDS.get(str(word).upper())


def _values(span: Span) -> Object | None:
    attributes = span.attributes
    if attributes.get(_TYPE) != "generation":
        return None
    return {
        f"{_PREFIX}input": with_tools_apart(unwrap(attributes.get(f"{_PREFIX}input"))),
        "usage": usage_of(as_dict(unwrap(attributes.get(f"{_PREFIX}usage_details")))) or None,
    }


def with_tools_apart(sent: Json) -> Json:
    """Langfuse's LangChain handler lists tool schemas after the messages, as if they were results."""
    messages = objects(sent)
    schemas = [item for item in messages if item.get("role") == "tool" and _is_schema(item.get("content"))]
    if not schemas:
        return sent
    tools = [item["content"] for item in schemas]
    return {"messages": [item for item in messages if item not in schemas], "tools": tools}


def _is_schema(content: Json) -> bool:
    return "name" in as_dict(as_dict(content).get("function")) or "input_schema" in as_dict(content)


def usage_of(details: Object) -> Json:
    """Langfuse counts each kind of token once, under a name that says which side it belongs to."""
    counts = {key: as_int(count) for key, count in details.items() if "cost" not in key.lower()}

    def total(*words: str) -> int:
        return sum(count for key, count in counts.items() if all(word in key for word in words))

    if "input" not in details:
        return details
    cached = total("cache", "read") + total("cached")
    return {"input": total("input"), "output": total("output"), "cached_tokens": cached}


VOCABULARY = Vocabulary(
    kind=_kind,
    values=_values,
    keys={
        "input": (f"{_PREFIX}input", "langfuse.trace.input"),
        "output": (f"{_PREFIX}output", "langfuse.trace.output"),
        "any_model": (f"{_PREFIX}model.name",),
        "settings": (f"{_PREFIX}model.parameters",),
    },
)
