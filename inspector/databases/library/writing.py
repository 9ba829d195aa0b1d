"""The rows that hold a run. Each function is one part of its caller's transaction."""

import time
from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from inspector.databases.library.drafts import Draft
from inspector.databases.library.layout import compress, lines_of
from inspector.databases.library.schema import (
    arrivals,
    as_key,
    blocks,
    contents,
    notes,
    runs,
    storable,
    tags,
    words,
)
from inspector.databases.source import is_fragment
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.runs import Context
from inspector.trace.skeleton import NO_TIME


def insert_runs(connection: sa.Connection, drafts: Sequence[Draft]) -> None:
    if drafts:
        rows = [_run_row(draft) | {"added": time.time_ns()} for draft in drafts]
        keys: dict[str, int] = dict(
            connection.execute(runs.insert().returning(runs.c.id, runs.c.key), rows).all()
        )
        _insert_contents(connection, {keys[as_key(draft.summary.id)]: draft for draft in drafts})


def replace_run(connection: sa.Connection, key: int, draft: Draft) -> None:
    """Its notes, its triage state and the time that it was added stay."""
    connection.execute(runs.update().where(runs.c.key == key), _run_row(draft))
    for table in (contents, tags):
        connection.execute(table.delete().where(table.c.run == key))
    _insert_contents(connection, {key: draft})


def absorb_run(connection: sa.Connection, key: int, into: str) -> None:
    """A run that has become part of another hands over its notes, triage state and replays."""
    triage = connection.scalar(sa.select(runs.c.triage).where(runs.c.key == key))
    heir = connection.scalar(sa.select(runs.c.key).where(runs.c.id == as_key(into)))
    connection.execute(notes.update().where(notes.c.run == key), {"run": heir})
    connection.execute(runs.update().where(runs.c.key == heir, runs.c.triage == "new"), {"triage": triage})
    absorbed_id = connection.scalar(sa.select(runs.c.id).where(runs.c.key == key))
    replays = connection.execute(sa.select(runs.c.key, runs.c.summary).where(runs.c.replay_of == absorbed_id))
    for replay_key, encoded_summary in replays.all():
        summary = loads(encoded_summary)
        summary["header"]["replay_of"] = into
        values = {"replay_of": as_key(into), "summary": dumps(summary)}
        connection.execute(runs.update().where(runs.c.key == replay_key), values)
    connection.execute(runs.delete().where(runs.c.key == key))


def set_context(connection: sa.Connection, which: sa.ColumnElement[bool], context: Context) -> None:
    its = contents.c.run.in_(sa.select(runs.c.key).where(which))
    connection.execute(contents.update().where(its), {"context": _encoded(context)})


def set_aside(connection: sa.Connection, drafts: Sequence[Draft]) -> None:
    if lines := b"\n".join(block for draft in drafts for block in draft.blocks):
        connection.execute(arrivals.insert(), {"lines": compress(lines)})


def take_arrivals(connection: sa.Connection) -> list[bytes]:
    batches = connection.execute(arrivals.delete().returning(arrivals.c.key, arrivals.c.lines)).all()
    return [line for _, lines in sorted(batches) for line in lines_of(lines)]


def _encoded(value: msgspec.Struct) -> bytes:
    return dumps(msgspec.to_builtins(value))


def _run_row(draft: Draft) -> dict[str, Json]:
    summary, header = draft.summary, draft.summary.header
    return {
        "id": as_key(header.id),
        "replay_of": as_key(header.replay_of),
        "name": as_key(header.name.casefold()),
        "labels": storable("\n".join((header.id, header.name, *header.trace_ids)).casefold()),
        "status": summary.status.value,
        "start": NO_TIME if summary.start is None else summary.start,
        "duration": summary.duration or 0,
        "errors": summary.errors,
        "tokens": summary.tokens,
        "digest": draft.digest,
        "summary": _encoded(summary),
    }


def _insert_contents(connection: sa.Connection, drafts: dict[int, Draft]) -> None:
    rows = [
        {"run": run, "context": _encoded(draft.context), "layout": draft.layout.encode()}
        for run, draft in drafts.items()
    ]
    keys: dict[int, int] = dict(
        connection.execute(contents.insert().returning(contents.c.run, contents.c.key), rows).all()
    )
    parts: dict[sa.Table, list[dict[str, Json]]] = {blocks: [], words: [], tags: []}
    for run, draft in drafts.items():
        for number, (lines, text) in enumerate(zip(draft.compressed, draft.words, strict=True)):
            parts[blocks].append({"content": keys[run], "number": number, "lines": lines})
            parts[words].append({"content": keys[run], "number": number, "words": text})
        summary = draft.summary
        traces = summary.header.trace_ids if draft.can_grow else []
        fragment = [""] if traces and is_fragment(draft.layout.skeleton) else []
        tagged = {"tool": summary.tools, "model": summary.models, "trace": traces, "fragment": fragment}
        for kind, names in tagged.items():
            parts[tags] += ({"kind": kind, "value": name, "run": run} for name in set(map(as_key, names)))
    for table, table_rows in parts.items():
        if table_rows:
            connection.execute(table.insert(), table_rows)
