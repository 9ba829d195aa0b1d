"""The files that hold spans: JSON, protobuf and tables."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from inspector.formats.files import ILL_SHAPED, TraceFile
from inspector.formats.format import Division, Format, RunWriter
from inspector.formats.limits import LARGEST_VALUE
from inspector.formats.spans.containers import otlp_protobuf, records_in
from inspector.formats.spans.intake import index_documents
from inspector.formats.spans.spreadsheets import record_of
from inspector.formats.stretches import STRETCH, row_cuts, value_cuts
from inspector.trace.exact_json import Json

Numbered = Iterable[tuple[int, Json]]

_RECORDS_TO_JUDGE = 10


def _spans_in(documents: Iterable[Json]) -> Iterator[bool]:
    """For each of their first spans, whether it is whole."""
    for document in documents:
        with suppress(*ILL_SHAPED):
            for record, container in islice(records_in(document), _RECORDS_TO_JUDGE):
                if container:
                    yield container.is_whole(record)


def holds_spans(documents: Iterable[Json]) -> bool:
    return next(_spans_in(documents), None) is not None


def _index(documents: Callable[[TraceFile], Numbered], file: TraceFile, out: RunWriter) -> None:
    out.indexes.append(index_documents(documents(file), out.shelf, file.damaged))


def _format(
    recognise: Callable[[TraceFile], bool],
    documents: Callable[[TraceFile], Numbered],
    cuts: Callable[[TraceFile], list[int]],
) -> Format:
    read = partial(_index, documents)
    return Format("a file of spans", recognise, read, divide=lambda file: Division(cuts(file), read))


def _json_cuts(file: TraceFile) -> list[int]:
    return value_cuts(file) if all(_spans_in(file.sample)) else [0, file.size]


def _rows(file: TraceFile) -> Numbered:
    return ((line, record_of(row)) for line, row in file.table())


def _is_table(file: TraceFile) -> bool:
    if file.is_binary or file.head.lstrip().startswith((b"{", b"[")):
        return False
    rows = _rows(TraceFile(file.path, file.name))
    return holds_spans(row for _, row in islice(rows, _RECORDS_TO_JUDGE))


def _requests(file: TraceFile) -> Numbered:
    for number, (start, stop) in enumerate(otlp_protobuf.requests_in(file.data), 1):
        try:
            yield number, otlp_protobuf.decode(file.data[start:stop])
        except ValueError:
            file.warn(f"{file.name}: a batch of its spans is damaged or cut off.")


def _request_cuts(file: TraceFile) -> list[int]:
    cuts = [0]
    for start, stop in otlp_protobuf.requests_in(file.data):
        if stop - start > LARGEST_VALUE:
            file.require_whole()
        if start > cuts[-1] + STRETCH:
            cuts.append(start)
    return [*cuts, file.size]


PROTOBUF = _format(lambda file: otlp_protobuf.may_be_protobuf(file.head), _requests, _request_cuts)
SPANS = _format(lambda file: holds_spans(file.sample), TraceFile.values, _json_cuts)
SPAN_TABLE = _format(_is_table, _rows, row_cuts)
