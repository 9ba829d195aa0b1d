"""Recognizes a call whose recorded content is not all that the agent sent or received."""

from inspector.trace.events import CALL_KINDS, Event
from inspector.trace.exact_json import Json, unwrap
from inspector.trace.messages import Text

_MIN_TRUNCATED_LENGTH = 100
_JSON_OPENINGS = ('{"', '[{"', "{'", "[{'")
# What Langfuse and OpenInference record in place of a value.
_OMISSION_MARKERS = ("<truncated due to size exceeding limit>", "__REDACTED__")


def is_truncated(event: Event, *, is_span: bool) -> bool:
    """With `is_span`, also look for the effects of a tracer's limit on the length of an attribute."""
    call, exchange = event.call, event.exchange
    if (call and call.incomplete) or (exchange and exchange.wire and exchange.wire.partial):
        return True
    if not is_span:
        return False
    if call:
        # A message attribute that could not be parsed is read as a single message with its raw text.
        messages = [*(call.messages if len(call.messages) <= 2 else ()), *filter(None, [call.reply])]
        return any(type(part) is Text and _is_cut(part.text) for each in messages for part in each.parts)
    return event.kind in CALL_KINDS and (_is_cut(event.input) or _is_cut(event.output))


def _is_cut(value: Json) -> bool:
    if not isinstance(value, str):
        return False
    if value in _OMISSION_MARKERS:
        return True
    if len(value) < _MIN_TRUNCATED_LENGTH or not value.startswith(_JSON_OPENINGS):
        return False
    is_unbalanced = value.count("{") + value.count("[") > value.count("}") + value.count("]")
    return is_unbalanced and unwrap(value) is value
