"""Tells what a database holds from its tables, and opens it as a source."""

from contextlib import closing, suppress
from pathlib import Path

from inspector.databases.connections import System
from inspector.databases.database import SQLITE, Database
from inspector.databases.failures import DatabaseError, EmptyDatabase
from inspector.databases.library.schema import VERSION_TABLE
from inspector.databases.library.source import Library
from inspector.databases.locations import is_own_library
from inspector.databases.source import DatabaseSource
from inspector.databases.sqlite_files import create_private
from inspector.host.errors import ThawpointError
from inspector.host.sqlite_header import APPLICATION_ID, read_application_id
from inspector.trace.query import RunQuery


def open_database(location: str) -> DatabaseSource:
    database = Database(location)
    try:
        if database.path and not (database.path.exists() or is_own_library(location)):
            raise ThawpointError(f"{database.path} does not exist.")
        if is_own_library(location) or _is_library(database):
            database.close()
            return open_library(location)
        if not (tables := database.table_names()):
            raise EmptyDatabase(f"{database.label} has no tables that this user can see.")
        from inspector.databases.foreign.stores import open_store

        return open_store(database, tables)
    except ThawpointError:
        database.close()
        raise


def open_library(location: str) -> Library:
    """Makes one if the file is missing or the database is empty."""
    database = Database(location, writable=True)
    try:
        if database.system not in (SQLITE, System.POSTGRESQL):
            raise ThawpointError(
                f"A library is kept in SQLite or PostgreSQL, and {database.label} is neither."
            )
        if database.path:
            _prepare_file(database.path)
        library = Library(database)
        with suppress(DatabaseError):  # Someone who may only read can still read.
            _tidy(library)
        return library
    except ThawpointError:
        database.close()
        raise


def describe(location: str) -> str:
    """Reads a run too, so that a missing permission shows now."""
    with closing(open_database(location)) as source:
        has_runs = source.runs(RunQuery(limit=1))
        return f"It holds {source.contents}{'' if has_runs else ', with no runs yet'}."


def _tidy(library: Library) -> None:
    if library.has_arrivals():  # Their listener may have been closed before it joined them to their runs.
        from inspector.databases.library.importing import Importer

        Importer(library).add_spans(None)
    library.upkeep.expire()


def _is_library(database: Database) -> bool:
    if database.path:  # Its header tells, even when a crash has left a change to be rolled back.
        return read_application_id(database.path) == APPLICATION_ID
    return not database.table and VERSION_TABLE in database.table_names()


def _prepare_file(path: Path) -> None:
    """Another program's file is not even opened for writing, since that alone can change it."""
    try:
        create_private(path)
        is_empty = not path.stat().st_size
    except OSError as error:
        raise ThawpointError(f"{path} cannot be made: {error.strerror}.") from None
    if not is_empty and read_application_id(path) != APPLICATION_ID:
        raise ThawpointError(f"{path.name} is not a Thawpoint library, so nothing is written to it.")
