"""Takes documents apart into records, and has those shelved and indexed a batch at a time."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from inspector.formats.files import ILL_SHAPED, cause_of
from inspector.formats.limits import MB
from inspector.formats.shelves import ShelfWriter
from inspector.formats.spans.containers import NOT_A_SPAN, NotASpan, records_in
from inspector.formats.spans.index import SpanIndex, SpanIndexer
from inspector.formats.spans.span import Container, Span
from inspector.providers.fields import Object
from inspector.trace.exact_json import Json, dumps

Damaged = Callable[[int, str], None]

_MOST_RECORDS = 512
_MOST_BYTES = 2 * MB


class _Record(Struct, gc=False):
    line: int
    fields: Object
    container: Container
    span: Span | None = None  # Where it has been read already.
    spelled: bytes = b""


def index_documents(documents: Iterable[tuple[int, Json]], shelf: ShelfWriter, damaged: Damaged) -> SpanIndex:
    """Each document comes with its line."""
    intake = _Intake(shelf, damaged)
    for line, document in documents:
        try:
            for fields, container in records_in(document):
                if container is None:
                    damaged(line, NOT_A_SPAN)
                elif container.join:
                    intake.add_piece(_Record(line, fields, container), container.join)
                else:
                    intake.add(_Record(line, fields, container))
        except ILL_SHAPED as error:
            damaged(line, cause_of(error))
    return intake.finish()


class _Intake:
    def __init__(self, shelf: ShelfWriter, damaged: Damaged) -> None:
        self._shelf, self._damaged = shelf, damaged
        self._indexer = SpanIndexer()
        self._batch: list[_Record] = []
        self._size = 0
        self._pieces: dict[str, _Record] = {}

    def add(self, record: _Record) -> None:
        try:
            record.spelled = dumps(record.fields, limit_depth=True)
        except ILL_SHAPED as error:
            self._lose(record, error)
            return
        self._batch.append(record)
        self._size += len(record.spelled)
        if len(self._batch) == _MOST_RECORDS or self._size > _MOST_BYTES:
            self._flush()

    def add_piece(self, record: _Record, join: Callable[[Object, Object], Object]) -> None:
        """It waits for the end, since any later record may add to it."""
        try:
            record.span = span = _read(record)
            if (earlier := self._pieces.setdefault(span.id, record)) is not record:
                earlier.fields, earlier.span = join(earlier.fields, record.fields), None
        except ILL_SHAPED as error:
            self._lose(record, error)

    def finish(self) -> SpanIndex:
        for record in self._pieces.values():
            self.add(record)
        self._flush()
        return self._indexer.finish()

    def _flush(self) -> None:
        batch, self._batch, self._size = self._batch, [], 0
        self._keep(batch)

    def _keep(self, batch: list[_Record]) -> None:
        try:
            self._indexer.add([record.span or _read(record) for record in batch], self._shelf.count)
        except ILL_SHAPED as error:
            if len(batch) == 1:
                self._lose(batch[0], error)
            else:
                for record in batch:  # So that a bad one costs only itself.
                    self._keep([record])
        else:
            self._shelf.put_all([record.spelled for record in batch])

    def _lose(self, record: _Record, error: Exception) -> None:
        self._damaged(record.line, str(error) if isinstance(error, NotASpan) else cause_of(error))


def _read(record: _Record) -> Span:
    span = record.container.read(record.fields)
    if not span.id:
        raise NotASpan("its span has no id")
    return span
