"""Traceloop's OpenLLMetry, where it differs from the GenAI conventions."""

from inspector.formats.spans.span import Span
from inspector.formats.spans.vocabularies.vocabulary import (
    Conversation,
    Spelling,
    Vocabulary,
    as_reply,
    numbered,
    read_numbered_outputs,
    spread_messages,
)
from inspector.providers.fields import Object, as_dict, first
from inspector.providers.loose import read_messages, read_reply, read_tools
from inspector.trace.events import Kind
from inspector.trace.exact_json import unwrap

_SENT = Spelling("gen_ai.prompt.{}.", "tool_calls.{}.")
_RECEIVED = Spelling("gen_ai.completion.{}.", "tool_calls.{}.")
_EARLIEST = (
    (Spelling("llm.prompts.{}.", "tool_calls.{}."), "user"),
    (Spelling("llm.completions.{}.", "tool_calls.{}."), "assistant"),
)


def _kind(span: Span) -> Kind | None:
    if (request := span.attributes.get("llm.request.type")) is not None:
        return Kind.MODEL if request in ("chat", "completion") else Kind.SPAN
    if (word := span.attributes.get("traceloop.span.kind")) is not None:
        return Kind.TOOL if word == "tool" else Kind.SPAN
    return None


def _values(span: Span) -> Object | None:
    """The true arguments and result, out of what the callback or the decorator wrapped them in."""
    if "traceloop.entity.input" not in span.attributes:
        return None
    given, returned = (
        unwrap(span.attributes.get(f"traceloop.entity.{side}")) for side in ("input", "output")
    )
    wrapper = as_dict(given)
    if "kwargs" in wrapper and "args" not in wrapper:
        given = first(wrapper, "inputs", "input_str")
    if "kwargs" in as_dict(returned):
        returned = first(returned, "output", "outputs")
    return {"input": given, "output": returned}


def _conversation(span: Span) -> Conversation:
    attributes = span.attributes
    if "llm.prompts.0.content" in attributes:
        sent, received = (spread_messages(span, *side) for side in _EARLIEST)
        return sent, as_reply(received)
    outputs = read_numbered_outputs(span, _RECEIVED)
    for message in (output.message for output in outputs):
        if message.tool_calls and message.text == '""':  # No text, written as JSON.
            message.parts = [*message.tool_calls]
    return (
        spread_messages(span, _SENT, "user") or read_messages(attributes.get("gen_ai.prompt")),
        outputs or read_reply(attributes.get("gen_ai.completion")),
    )


VOCABULARY = Vocabulary(
    kind=_kind,
    values=_values,
    conversation=_conversation,
    tools=lambda span: read_tools(numbered(span.attributes, "llm.request.functions")),
    keys={
        "input": ("gen_ai.prompt",),
        "output": ("gen_ai.completion",),
        "model": ("llm.request.model",),
        "answered_by": ("llm.response.model",),
        "tokens_in": ("llm.usage.prompt_tokens",),
        "tokens_out": ("llm.usage.completion_tokens",),
        "tool_name": ("traceloop.entity.name",),
        "finish": ("gen_ai.completion.0.finish_reason",),
        "template": ("traceloop.prompt.template",),
    },
    content_prefixes=(
        *(
            "gen_ai.prompt.",
            "gen_ai.completion.",
            "llm.request.functions.",
            "llm.prompts.",
            "llm.completions.",
        ),
        *("traceloop.entity.input", "traceloop.entity.output"),
    ),
)
