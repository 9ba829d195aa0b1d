"""Google's Agent Development Kit."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import Vocabulary
from inspector.trace.events import Kind

_PREFIX = "gcp.vertex.agent."
_REQUEST, _ARGUMENTS = f"{_PREFIX}llm_request", f"{_PREFIX}tool_call_args"


def _kind(span: Span) -> Kind | None:
    if span.name.endswith(("(merged)", "(merged tools)")):
        return Kind.SPAN  # Parallel calls each have a span, and this one holds all of their results.
    if _ARGUMENTS in span.attributes:
        return Kind.TOOL
    return Kind.MODEL if _REQUEST in span.attributes and span.name == "call_llm" else None


VOCABULARY = Vocabulary(
    kind=_kind,
    keys={  # A tool's span has an empty request and response too, so its own keys come first.
        "input": (_ARGUMENTS, _REQUEST),
        "output": (f"{_PREFIX}tool_response", f"{_PREFIX}llm_response"),
    },
)
