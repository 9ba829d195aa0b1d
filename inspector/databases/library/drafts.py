"""Turns a run from any source into what the library stores, with its secrets masked."""

import re
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from itertools import pairwise, starmap, zip_longest
from operator import eq

import msgspec
import numpy as np
from msgspec.structs import replace

from inspector.databases.library.layout import Layout, block_starts, compress
from inspector.databases.library.stored import StoredRun
from inspector.databases.library.words import words_in
from inspector.formats.spans.source import SpanSource, source_of
from inspector.formats.thaw.writer import ThawWriter
from inspector.host.pausing import pausing
from inspector.trace.exact_json import dumps, loads
from inspector.trace.masked_values import merge_masked_values
from inspector.trace.placeholders import PLACEHOLDER, may_hold_placeholder
from inspector.trace.runs import Context, RunSummary, summarise
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import Run
from inspector.trace.storage_masker import StorageMasker

_PLACEHOLDER = re.compile(PLACEHOLDER.pattern.encode())
_UNIQUE_TRACE_ID = 16  # Characters.
_MOST_SECRETS_REMEMBERED = 20_000  # Spellings. Each takes memory, and an import may have one in every call.


@dataclass
class Draft:
    summary: RunSummary
    context: Context
    layout: Layout
    blocks: list[bytes]  # Not yet compressed.

    @cached_property
    def can_grow(self) -> bool:
        """Whether spans that arrive later can be told to be its own. Two files may each have a trace 1."""
        traces = self.summary.header.trace_ids
        return self.layout.definitions is None and min(map(len, traces), default=0) >= _UNIQUE_TRACE_ID

    @cached_property
    def digest(self) -> str:
        digest = sha256(self.summary.header.outcome.encode())
        for block in pausing(self.blocks):
            digest.update(without_placeholders(block))
        return digest.hexdigest()

    @cached_property
    def compressed(self) -> list[bytes]:
        return [compress(block) for block in pausing(self.blocks)]

    @cached_property
    def words(self) -> list[str]:
        """A large import sets these from another process."""
        return [words_in(block) for block in pausing(self.blocks)]

    def readable(self) -> StoredRun:
        return StoredRun(self.summary, self.context, self.layout, self.compressed.__getitem__)

    def rename(self, **changes: str) -> None:
        self.summary = replace(self.summary, header=replace(self.summary.header, **changes))


def without_placeholders(data: bytes) -> bytes:
    """Each user has other placeholders for one secret, which must not make its run look new."""
    return _PLACEHOLDER.sub(b"REDACTED", data) if may_hold_placeholder(data) else data


class Drafter:
    """A secret that one run has shown is masked in those that follow, under the same placeholder."""

    def __init__(self) -> None:
        self._masker = StorageMasker()

    def draft(self, run: Run) -> Draft:
        if len(self._masker) > _MOST_SECRETS_REMEMBERED:
            self._masker = StorageMasker()
        if isinstance(run.source, SpanSource):
            return self._of_spans(run.summary, Context(), run.source, run.id)
        if spans := _as_spans(run):
            context = Context(attachments=run.context.attachments)
            return self._of_spans(run.summary, context, spans, next(iter(spans.summaries)))
        return self._of_events(run)

    def masked_context(self, context: Context) -> Context:
        return msgspec.convert(self._masker.mask(msgspec.to_builtins(context)), Context)

    def _of_spans(self, summary: RunSummary, context: Context, source: SpanSource, run_id: str) -> Draft:
        layout = Layout(source.skeleton(run_id), source.makeup(run_id), None, [])
        return self._finish(summary, context, layout, source.records(run_id))

    def _of_events(self, run: Run) -> Draft:
        file = BytesIO()
        writer = ThawWriter(file)
        writer.run(run.header, Context())
        start = file.tell()
        for row, event in pausing(run.events()):
            writer.event(run.id, row, event)
        file.seek(start)
        lines = [line[:-1] for line in file]
        is_event = np.array([line.startswith(b'{"t":"event"') for line in lines], bool)
        makeup = np.flatnonzero(is_event).astype(np.int32).reshape(-1, 1)
        layout = Layout(run.skeleton, makeup, np.flatnonzero(~is_event).tolist(), [])
        return self._finish(run.summary, run.context, layout, lines)

    def _finish(self, summary: RunSummary, context: Context, layout: Layout, lines: list[bytes]) -> Draft:
        masker = self._masker
        masker.start_run()
        layout.firsts = list(block_starts(lines))
        blocks = [b"\n".join(lines[first:last]) for first, last in pairwise(layout.firsts)]
        header = summary.header
        described = dumps([header.name, header.ending, header.notices, msgspec.to_builtins(context)])
        if not any(map(masker.may_hold_secret, pausing([described, *blocks]))):
            return Draft(summary, context, layout, blocks)
        known = -1
        while known != len(masker):  # A secret that shows itself late may stand in earlier lines too.
            known = len(masker)
            context = self.masked_context(context)
            name, ending = masker.mask_text(header.name), masker.mask_text(header.ending)
            notices = masker.mask(header.notices)
            lines = [
                dumps(masker.mask(loads(line))) if masker.may_hold_secret(line) else line
                for line in pausing(lines)
            ]
        strings = list(layout.skeleton.strings)
        for number in {
            number for name in ("name", "model", "answered_by") for number in layout.skeleton[name].tolist()
        }:
            strings[number] = masker.mask_text(strings[number])
        layout.skeleton = Skeleton(layout.skeleton.rows, strings)
        summary = summarise(replace(header, name=name, ending=ending, notices=notices), layout.skeleton)
        blocks = [b"\n".join(lines[first:last]) for first, last in pairwise(layout.firsts)]
        attachments = merge_masked_values(context.attachments, masker.build_attachments())
        return Draft(summary, replace(context, attachments=attachments), layout, blocks)


def _as_spans(run: Run) -> SpanSource | None:
    """The run made again from its raw records, if they are spans that say all that it does."""
    if not run.header.trace_ids or run.header.replay_of:
        return None
    spans = source_of(event.raw for _, event in pausing(run.events()) if event.raw is not None)
    if len(spans.summaries) != 1:
        return None
    again = spans.run(next(iter(spans.summaries)))
    return spans if all(starmap(eq, pausing(zip_longest(run.events(), again.events())))) else None
