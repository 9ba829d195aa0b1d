"""Adds runs to a library. Each is stored whole or not at all, and adding one again adds nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import chain, groupby, islice

import sqlalchemy as sa
from msgspec.structs import replace

from inspector.databases.library import writing
from inspector.databases.library.batches import Rejection, read_batch
from inspector.databases.library.drafts import Draft, Drafter
from inspector.databases.library.merging import fingerprint, is_beginning, merged_attachments, merged_spans
from inspector.databases.library.schema import as_key, runs, tags
from inspector.databases.library.source import Library
from inspector.databases.library.stored import StoredRun
from inspector.databases.library.words import word_finder
from inspector.databases.source import DatabaseSource, is_fragment
from inspector.formats.spans.source import SpanSource, source_of
from inspector.formats.spans.stitching import LONGEST_PAUSE
from inspector.trace.exact_json import Json
from inspector.trace.masked_values import merge_masked_values
from inspector.trace.runs import Context, RunStatus
from inspector.trace.source import Run

_BATCH_BYTES = 8 * 2**20  # Of JSON. Fewer commits are quicker, but readers and other writers wait for each.
_BATCH_RUNS = 400
_MOST_PARAMETERS = 10_000
_WORTH_A_PROCESS = 20_000  # Events.
_NEIGHBOURS = 100
_LONGEST_RUN = 86_400 * 10**9  # How far back the start of a run that is still going on is looked for.
_IS_FRAGMENT = tags.c.kind == "fragment"


@dataclass
class Tally:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    ids: dict[str, str] = field(default_factory=dict)  # Each run's id in the library, by its own.
    rejection: Rejection | None = None  # Of a batch of spans.

    def sentence(self, library: str) -> str:
        words = f"Added {self.added:,} run{'s' * (self.added != 1)} to {library}"
        if self.updated:
            words += f", and brought {self.updated:,} up to date"
        if self.unchanged:
            words += f". {self.unchanged:,} {'was' if self.unchanged == 1 else 'were'} there already"
        return words + "."


class Importer:
    """For one thread. `attach` gives more attachments to keep with a run."""

    def __init__(self, library: Library, attach: Callable[[Run], dict[str, Json]] = lambda run: {}) -> None:
        self._library, self._attach = library, attach
        self._drafter = Drafter()
        self._tally = Tally()

    def add(self, arriving: Iterable[Run], progress: Callable[[float], object] = lambda share: None) -> Tally:
        """What has been committed stays if `progress` raises."""
        distinct = {(id(run.source), run.id): run for run in arriving}.values()
        ordered = sorted(distinct, key=lambda run: bool(run.header.replay_of))  # A replay names its original.
        self._tally = Tally()
        batches = self._batches(ordered, progress)
        if len(ordered) > 1 and sum(run.summary.events for run in ordered) > _WORTH_A_PROCESS:
            batches = _indexed_meanwhile(batches)
        for batch in batches:
            for draft in batch:
                _ = draft.digest, draft.compressed, draft.words  # Slow, so done before the library is locked.
                if original := self._tally.ids.get(draft.summary.header.replay_of):
                    draft.rename(replay_of=original)
            with self._library.database.writing() as connection:
                self._store(connection, batch, with_neighbours=False)
        for other in {run.source for run in ordered if isinstance(run.source, Library)}:
            ids = {run.id: self._tally.ids[run.id] for run in ordered if run.source is other}
            self._library.reviews.copy(other.reviews, ids)
        return self._tally

    def add_spans(self, document: Json) -> Tally:
        """A batch from a running agent, and any that were set aside. They may carry on stored runs."""
        source, rejection = read_batch({} if document is None else document)
        self._tally = Tally(rejection=rejection)
        drafts = self._draft_runs(source)
        with self._library.database.writing() as connection:
            if waiting := writing.take_arrivals(connection):
                records, _ = merged_spans([], waiting)  # An exporter may have sent a batch twice.
                self._store(connection, self._draft_runs(source_of(records)), with_neighbours=True)
            self._store(connection, drafts, with_neighbours=True)
        return self._tally

    def set_aside(self, document: Json) -> Rejection | None:
        """Stores a batch, masked, for the next `add_spans` to join to its runs."""
        source, rejection = read_batch(document)
        drafts = self._draft_runs(source)
        with self._library.database.writing() as connection:
            writing.set_aside(connection, drafts)
        return rejection

    def _draft_runs(self, source: SpanSource) -> list[Draft]:
        return [self._drafter.draft(source.run(run_id)) for run_id in source.summaries]

    def _batches(self, arriving: Sequence[Run], progress: Callable[[float], object]) -> Iterator[list[Draft]]:
        """No batch has two runs that could be one, or a replay with its original."""
        batch: list[Draft] = []
        names: set[str] = set()
        size = 0
        for number, run in enumerate(_read_in_turn(arriving)):
            progress(number / len(arriving))
            own = {run.id, *run.header.trace_ids}
            if (
                size > _BATCH_BYTES
                or len(batch) == _BATCH_RUNS
                or not names.isdisjoint({*own, run.header.replay_of})
            ):
                yield batch
                batch, names, size = [], set(), 0
            draft = self._drafter.draft(run)
            if more := self._attach(run):
                more = self._drafter.masked_context(Context(attachments=more)).attachments
                draft.context = replace(draft.context, attachments=draft.context.attachments | more)
            batch.append(draft)
            names |= own
            size += sum(map(len, draft.blocks))
        yield batch

    def _store(self, connection: sa.Connection, drafts: list[Draft], with_neighbours: bool) -> None:
        named = sa.select(runs.c.id, runs.c.key, runs.c.digest)
        by_id = {
            row.id: row for row in _where_in(connection, named, runs.c.id, [d.summary.id for d in drafts])
        }
        traces = [trace for draft in drafts if draft.can_grow for trace in draft.summary.header.trace_ids]
        tagged = sa.select(tags.c.value, tags.c.run).where(tags.c.kind == "trace")
        by_trace = dict(_where_in(connection, tagged, tags.c.value, traces))
        with_fragments = with_neighbours and connection.scalar(sa.select(sa.exists().where(_IS_FRAGMENT)))
        fresh, clashing, growing, partners = list[Draft](), list[Draft](), list[Draft](), set[int]()
        for draft in drafts:
            run_id, known = draft.summary.id, by_id.get(as_key(draft.summary.id))
            kin = {
                key
                for trace in draft.summary.header.trace_ids
                if draft.can_grow and (key := by_trace.get(as_key(trace)))
            }
            if with_fragments and draft.can_grow and (kin or not known):
                kin |= self._neighbours(connection, draft)
            self._tally.ids[run_id] = run_id
            if known and known.digest == draft.digest:
                self._keep(connection, known.key, draft)
            elif kin:
                growing.append(draft)
                partners |= kin
            else:
                (clashing if known else fresh).append(draft)
        writing.insert_runs(connection, fresh)
        self._tally.added += len(fresh)
        if growing:
            self._grow(connection, growing, sorted(partners))
        for draft in clashing:
            own_id = draft.summary.id
            self._store_apart(connection, draft)
            self._tally.ids[own_id] = draft.summary.id

    def _neighbours(self, connection: sa.Connection, draft: Draft) -> set[int]:
        """Stored fragments that it may go on from. A whole run can only have had some made during it."""
        start, end = draft.summary.start or 0, draft.summary.end or 0
        before, pause = (_LONGEST_RUN, LONGEST_PAUSE) if is_fragment(draft.layout.skeleton) else (0, 0)
        near = sa.select(runs.c.key).where(
            runs.c.start.between(start - before, min(end + pause, 2**63 - 1)),
            runs.c.start + runs.c.duration >= start - pause,
            sa.exists().where(tags.c.run == runs.c.key, _IS_FRAGMENT),
        )
        nearest = near.order_by(sa.func.abs(runs.c.start + runs.c.duration - start))
        return set(connection.scalars(nearest.limit(_NEIGHBOURS)))

    def _grow(self, connection: sa.Connection, arriving: list[Draft], keys: list[int]) -> None:
        """Stitches the arriving spans together with the stored ones, as if all had come in one file."""
        stored = {key: run for key in keys if (run := self._read(connection, key))}
        records, changed = merged_spans(
            (line for run in stored.values() for line in run.lines()),
            (line for draft in arriving for block in draft.blocks for line in block.split(b"\n")),
        )
        owners = {trace: key for key, run in stored.items() for trace in run.summary(run.id).header.trace_ids}
        homes = {trace: stored[key].id for trace, key in owners.items()}
        if changed:
            source, unclaimed = source_of(records), dict(stored)
            for summary in source.summaries.values():
                draft = self._drafter.draft(Run(source, summary))
                members = sorted({owners[trace] for trace in summary.header.trace_ids if trace in owners})
                for each in arriving:  # Their lines are masked already, so `draft` describes none of that.
                    if not set(each.summary.header.trace_ids).isdisjoint(summary.header.trace_ids):
                        merged = merge_masked_values(draft.context.attachments, each.context.attachments)
                        draft.context = Context(attachments=merged)
                for key in members:
                    kept = merged_attachments(draft.context.attachments, stored[key].kept_context.attachments)
                    draft.context = Context(attachments=kept)
                if key := next((key for key in members if key in unclaimed), 0):
                    draft.rename(id=unclaimed.pop(key).id)  # Replays and people know it by that.
                    if draft.digest != connection.scalar(sa.select(runs.c.digest).where(runs.c.key == key)):
                        writing.replace_run(connection, key, draft)
                        self._tally.updated += 1
                else:
                    self._store_apart(connection, draft)
                homes |= dict.fromkeys(summary.header.trace_ids, draft.summary.id)
            for key, run in unclaimed.items():
                writing.absorb_run(connection, key, homes[run.summary(run.id).header.trace_ids[0]])
        else:
            self._tally.unchanged += len(arriving)
        for draft in arriving:
            self._tally.ids[draft.summary.id] = home = homes[draft.summary.header.trace_ids[0]]
            self._attach_to(connection, runs.c.id == as_key(home), draft)

    def _store_apart(self, connection: sa.Connection, draft: Draft) -> None:
        """Where its id is taken: by an earlier or later state of the same run, or by another run."""
        new = draft.readable().run(draft.summary.id)
        opening = fingerprint(new.event(0)) if new.summary.events else b""
        for suffix in ("", f"~{sha256(opening).hexdigest()[:6]}", f"~{draft.digest[:12]}"):
            draft.rename(id=new.id + suffix)
            key = connection.scalar(sa.select(runs.c.key).where(runs.c.id == as_key(draft.summary.id)))
            if key is None or (stored := self._read(connection, key)) is None:
                writing.insert_runs(connection, [draft])
                self._tally.added += 1
                return
            old = stored.run(stored.id)
            has_ended = (
                old.header.outcome is RunStatus.UNFINISHED and new.header.outcome is not RunStatus.UNFINISHED
            )
            if not has_ended and is_beginning(new, old):
                self._keep(connection, key, draft)
                return
            if is_beginning(old, new):
                kept = merged_attachments(draft.context.attachments, stored.kept_context.attachments)
                draft.context = replace(draft.context, attachments=kept)
                writing.replace_run(connection, key, draft)
                self._tally.updated += 1
                return
        self._keep(connection, key, draft)  # The last id holds the digest, so this is that very run.

    def _keep(self, connection: sa.Connection, key: int, draft: Draft) -> None:
        if self._attach_to(connection, runs.c.key == key, draft):
            self._tally.updated += 1
        else:
            self._tally.unchanged += 1

    def _attach_to(self, connection: sa.Connection, which: sa.ColumnElement[bool], draft: Draft) -> bool:
        """Whether it brought anything new."""
        if draft.context.attachments and (stored := self._library.read_run(connection, which)):
            context = stored.kept_context
            kept = merged_attachments(context.attachments, draft.context.attachments, is_new_content=False)
            if kept != context.attachments:
                writing.set_context(connection, which, replace(context, attachments=kept))
                return True
        return False

    def _read(self, connection: sa.Connection, key: int) -> StoredRun | None:
        return self._library.read_run(connection, runs.c.key == key, whole=True)


def _read_in_turn(arriving: Iterable[Run]) -> Iterator[Run]:
    """New objects, so that those which the caller holds do not cache every skeleton."""
    for source, group in groupby(arriving, lambda run: run.source):
        listed = (run.summary for run in group)
        if isinstance(source, DatabaseSource):
            yield from source.whole_runs(listed)
        else:
            yield from (Run(source, summary) for summary in listed)


def _indexed_meanwhile(batches: Iterator[list[Draft]]) -> Iterator[list[Draft]]:
    """Finding words is half of the work, so another process does one batch while we do the next."""
    with word_finder() as finder:
        waiting: list[Draft] = []
        for batch in chain(batches, [[]]):
            blocks = [block for draft in batch for block in draft.compressed]
            with suppress(EOFError, OSError):  # Should the process be killed, drafts find their own words.
                words = iter(finder.recv() if waiting else [])
                for draft in waiting:
                    draft.words = list(islice(words, len(draft.blocks)))
                if batch:
                    finder.send(blocks)
            if waiting:
                yield waiting
            waiting = batch


def _where_in(
    connection: sa.Connection, query: sa.Select[Json], column: sa.ColumnElement[str], texts: list[str]
) -> Iterator[Json]:
    for first in range(0, len(texts), _MOST_PARAMETERS):
        keys = [as_key(text) for text in texts[first : first + _MOST_PARAMETERS]]
        yield from connection.execute(query.where(column.in_(keys))).all()
