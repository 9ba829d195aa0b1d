"""What people say about the library's runs: notes, and how far each has been looked into."""

import getpass
import time
from collections.abc import Iterable
from enum import StrEnum

import sqlalchemy as sa
from msgspec import Struct

from inspector.databases.database import Database
from inspector.databases.library.schema import as_key, notes, runs, storable
from inspector.host.errors import ThawpointError
from inspector.trace.storage_masker import StorageMasker


class Triage(StrEnum):
    NEW = "new"
    INVESTIGATING = "investigating"
    RESOLVED = "resolved"


class Note(Struct, frozen=True):
    key: int
    author: str
    written: int  # Unix nanoseconds.
    text: str


class Review(Struct, frozen=True):
    triage: Triage = Triage.NEW
    notes: int = 0


class Reviews:
    """Notes are only added and removed, so two people who write at once never overwrite each other."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of_runs(self) -> dict[str, Review]:
        """By `as_key` of the run's id. New runs without notes are left out."""
        triaged = sa.select(runs.c.id, runs.c.triage).where(runs.c.triage.in_(list(Triage)[1:]))
        noted = sa.select(runs.c.id, sa.func.count()).join_from(notes, runs).group_by(runs.c.id)
        with self._database.reading() as connection:
            states = {key: Triage(state) for key, state in connection.execute(triaged)}
            counts = dict(connection.execute(noted).all())
        return {key: Review(states.get(key, Triage.NEW), counts.get(key, 0)) for key in {*states, *counts}}

    def set_triage(self, run_ids: Iterable[str], triage: Triage) -> None:
        with self._database.writing() as connection:
            for run_id in run_ids:
                connection.execute(runs.update().where(runs.c.id == as_key(run_id)), {"triage": triage.value})

    def notes(self, run_id: str) -> list[Note]:
        """Oldest first."""
        query = sa.select(notes.c.key, notes.c.author, notes.c.written, notes.c.text).join(runs)
        with self._database.reading() as connection:
            rows = connection.execute(
                query.where(runs.c.id == as_key(run_id)).order_by(notes.c.written, notes.c.key)
            )
            return [Note(*row) for row in rows]

    def add_note(self, run_id: str, text: str) -> None:
        note = {"author": storable(author()), "text": storable(StorageMasker().mask(text.strip()))}
        with self._database.writing() as connection:
            run = connection.scalar(sa.select(runs.c.key).where(runs.c.id == as_key(run_id)))
            if run is None:
                raise ThawpointError(f"This run has been deleted from {self._database.label}.")
            connection.execute(notes.insert(), note | {"run": run, "written": time.time_ns()})

    def delete_note(self, note: Note) -> None:
        with self._database.writing() as connection:
            connection.execute(notes.delete().where(notes.c.key == note.key))

    def copy(self, other: "Reviews", run_ids: dict[str, str]) -> None:
        """From another library, for runs that came from it. `run_ids` has our id for each of its own."""
        reviewed = other.of_runs()
        for theirs, ours in run_ids.items():
            if review := reviewed.get(as_key(theirs)):
                arriving = {(note.author, note.written, note.text) for note in other.notes(theirs)}
                with self._database.writing() as connection:
                    self._merge(connection, ours, review.triage, arriving)

    def _merge(
        self, connection: sa.Connection, run_id: str, triage: Triage, arriving: set[tuple[str, int, str]]
    ) -> None:
        run = connection.scalar(sa.select(runs.c.key).where(runs.c.id == as_key(run_id)))
        connection.execute(
            runs.update().where(runs.c.key == run, runs.c.triage == "new"), {"triage": triage.value}
        )
        known = connection.execute(
            sa.select(notes.c.author, notes.c.written, notes.c.text).where(notes.c.run == run)
        )
        for who, written, text in arriving - set(map(tuple, known)):
            connection.execute(notes.insert(), {"run": run, "author": who, "written": written, "text": text})


def author() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"
