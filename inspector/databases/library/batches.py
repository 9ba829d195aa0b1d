"""Reads one OTLP export request, and counts the spans that cannot be stored."""

from collections import Counter
from io import BytesIO
from typing import NamedTuple

from inspector.formats.shelves import ShelfWriter
from inspector.formats.spans.intake import index_documents
from inspector.formats.spans.source import SpanSource, source_of
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json

_MAX_REASON_COUNT = 3
# The field names of each level of the request, including those of older exporters.
_ENVELOPE_FIELDS = (
    ("resourceSpans", "resource_spans"),
    ("scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
    ("spans",),
)


class InvalidBatchError(ThawpointError):
    """No span of the request can be stored, and sending it again cannot help."""


class Rejection(NamedTuple):
    """The spans of an accepted request that were not stored."""

    span_count: int
    message: str


def read_batch(document: Json) -> tuple[SpanSource, Rejection | None]:
    """Raises InvalidBatchError if `document` is malformed or holds only invalid spans."""
    _validate_envelope(document)
    documents = [document] if document else []
    source = source_of(documents, "The batch")
    reasons = Counter[str]()
    if source.warnings:  # These are summaries, so the rare invalid request is indexed again for its count.
        index_documents(
            enumerate(documents), ShelfWriter(BytesIO()), lambda _, reason: reasons.update([reason])
        )
    if not (span_count := reasons.total()):
        return source, None
    listed = "; ".join(reason for reason, _ in reasons.most_common(_MAX_REASON_COUNT))
    message = (
        f"{span_count:,} invalid {'span was' if span_count == 1 else 'spans were'} not stored: {listed}."
    )
    if not source.summaries:
        raise InvalidBatchError(message)
    return source, Rejection(span_count, message)


def _validate_envelope(document: Json) -> None:
    """The file reader skips a field of the wrong type, which would acknowledge spans that it never read."""
    if not isinstance(document, dict):
        raise InvalidBatchError("The request must be a JSON object.")
    messages = [document]
    for names in _ENVELOPE_FIELDS:
        if not all(isinstance(message, dict) for message in messages):
            raise InvalidBatchError(f"Each item that holds {names[0]} must be an object.")
        fields = [message[name] for message in messages for name in names if message.get(name) is not None]
        if not all(isinstance(field, list) for field in fields):
            raise InvalidBatchError(f"{names[0]} must be an array.")
        messages = [item for field in fields for item in field]
