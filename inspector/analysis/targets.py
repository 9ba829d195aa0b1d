"""What a call is addressed to, where its arguments do not say: calls to different targets are not retries."""

from inspector.formats.logs.flat.columns import list_subject_columns
from inspector.trace.events import Event
from inspector.trace.exact_json import as_text
from inspector.trace.marks import is_mark

Target = tuple[tuple[str, str], ...]  # Field names and values.

# OpenTelemetry's attributes for the address of a request and for the text of a query.
_TARGET_ATTRIBUTES = frozenset(
    """url.full url.path url.query http.url http.target server.address rpc.method db.statement db.query.text
    messaging.destination.name""".split()  # noqa: SIM905
)


def get_target(event: Event) -> Target:
    """Return the URL of a request, the address attributes of a span, or the id fields of a log record."""
    if event.exchange:
        return (("url", event.exchange.url),)
    fields = event.attributes
    names = (
        list_subject_columns(tuple(fields)) if is_mark(event) else sorted(_TARGET_ATTRIBUTES & fields.keys())
    )
    return tuple((name, as_text(fields[name])) for name in names)


def are_targets_compatible(left: Target, right: Target) -> bool:
    """Compare the shared fields only, since the record of a success may add the id that it created."""
    right_values = dict(right)
    return all(right_values.get(name, value) == value for name, value in left)
