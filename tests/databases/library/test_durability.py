import os
import random
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from inspector.databases import database, sqlite_files
from inspector.databases.detection import open_library
from inspector.databases.failures import DatabaseError
from inspector.databases.library import importing, schema
from inspector.databases.library.importing import Importer
from inspector.databases.locations import library_location, open_source
from inspector.host.errors import ThawpointError
from tests.builders import run_of, tool
from tests.databases.samples import events_of, runs_in, span_runs, tickets, trace_id

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and permission bits")


def row_counts(library):
    with library.database.reading() as connection:
        tables = schema.metadata.tables.values()
        return {
            table.name: connection.scalar(sa.select(sa.func.count()).select_from(table)) for table in tables
        }


def bulky_runs(count):
    chance = random.Random(1)
    return [run_of(tool("fetch", result=chance.randbytes(30_000).hex())) for _ in range(count)]


def test_the_migrations_make_the_tables_that_the_code_expects(library):
    with library.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_library_from_a_newer_release_is_refused_untouched(library, location):
    Importer(library).add(span_runs(tickets(1)))
    library.upkeep.set_retention(1)
    with library.database.writing() as connection:
        connection.execute(schema.runs.update(), {"added": 0})
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    file = library.database.path
    before = file.read_bytes() if file else row_counts(library)
    for opener in (open_source, open_library):
        with pytest.raises(ThawpointError, match="made by a newer Thawpoint"):
            opener(location)
    with pytest.raises(ThawpointError, match="made by a newer Thawpoint"):
        library.reviews.add_note(trace_id(0), "It was upgraded while open here")
    assert (file.read_bytes() if file else row_counts(library)) == before


def test_a_damaged_run_is_named_and_the_others_still_open(library):
    Importer(library).add(span_runs(tickets(2)))
    with library.database.writing() as connection:
        first = schema.blocks.c.content == 1
        lines = bytearray(connection.scalar(sa.select(schema.blocks.c.lines).where(first)))
        lines[len(lines) // 2] ^= 1
        connection.execute(schema.blocks.update().where(first), {"lines": bytes(lines)})
    with pytest.raises(ThawpointError, match="damaged in the library"):
        events_of(library.run(trace_id(0)))
    assert len(events_of(library.run(trace_id(1)))) == 3


def test_a_team_library_may_have_a_schema_to_itself(postgres):
    name = postgres.new_database()
    postgres.execute(name, 'CREATE TABLE orders (id INTEGER); CREATE SCHEMA "Agent runs"')
    with open_library(postgres.url(name, schema="Agent runs")) as library:
        Importer(library).add(span_runs(tickets(2)))
    assert postgres.execute(name, 'SELECT count(*) FROM "Agent runs".thawpoint_runs') == [(2,)]


@posix_only
def test_the_users_library_needs_no_set_up_and_is_private():
    with open_source(library_location()) as library:
        assert library.runs() == []
    path = Path(library_location())
    assert [stat.S_IMODE(part.stat().st_mode) for part in (path, path.parent)] == [0o600, 0o700]


def test_deleting_leaves_nothing_of_a_run_its_replays_or_its_notes(library):
    Importer(library).add([kept := run_of(tool("lookup"))])
    before = row_counts(library)
    doomed = run_of(tool("marmalade", result="marmalade"), *events_of(bulky_runs(1)[0]), name="marmalade")
    Importer(library).add([doomed, run_of(tool("marmalade"), replay_of=doomed.id)])
    library.reviews.add_note(doomed.id, "marmalade")
    assert library.upkeep.delete([doomed.id, "absent"]) == 2
    assert (row_counts(library), library.runs(), list(library.search("marmalade"))) == (
        before,
        [kept.summary],
        [],
    )
    if file := library.database.path:
        assert b"marmalade" not in file.read_bytes()
        assert list(file.parent.iterdir()) == [file]
    with pytest.raises(ThawpointError, match="has been deleted"):
        library.reviews.add_note(doomed.id, "Too late")


def test_nothing_expires_until_a_period_is_set_and_it_counts_from_arrival(library, location):
    Importer(library).add(span_runs(tickets(3)))  # They took place long ago.

    def age(number, days):
        with library.database.writing() as connection:
            one = schema.runs.update().where(schema.runs.c.id == trace_id(number))
            connection.execute(one, {"added": time.time_ns() - days * 86_400 * 10**9})

    def reopened():
        with open_source(location) as again:
            return [run.id for run in again.runs()]

    age(0, 9000)
    assert len(reopened()) == 3
    library.upkeep.set_retention(30)
    assert len(library.runs()) == 2
    age(1, 31)
    age(2, 29)
    assert reopened() == [trace_id(2)]


@posix_only
def test_an_import_that_is_killed_loses_nothing_committed_and_leaves_no_half_run(location):
    command = [sys.executable, "-m", "tests.databases.library.killed_imports", location]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    committed, stored = map(int, done.stdout.split())
    assert 0 < committed <= stored == 40


KILLED_AT_A_SIZE = """
import resource, signal, sys
from inspector.databases.detection import open_library
from inspector.databases.library.importing import Importer
from tests.databases.samples import span_runs, tickets
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
Importer(open_library(sys.argv[1])).add(span_runs(tickets(60)))
"""


@posix_only
@pytest.mark.parametrize("opener", [open_source, open_library])
@pytest.mark.parametrize("committed", [0, 2], ids=["making the tables", "adding runs"])
def test_a_library_opens_after_a_kill_in_the_middle_of_a_commit(tmp_path, opener, committed):
    """The header then counts pages that the file does not have yet."""
    file = tmp_path / "runs.db"
    if committed:
        with open_library(str(file)) as library:
            Importer(library).add(span_runs(tickets(committed)))
    size = (file.stat().st_size if committed else 0) + 8 * 4096
    command = [sys.executable, "-c", KILLED_AT_A_SIZE, str(file), str(size)]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], check=False)
    assert done.returncode == -signal.SIGXFSZ
    assert file.stat().st_size == size
    with opener(str(file)) as library:
        assert len(runs_in(library)) == committed
        assert Importer(library).add(span_runs(tickets(3))).added == 3 - committed


def test_a_library_that_was_only_just_begun_still_gives_space_back(tmp_path):
    file = tmp_path / "runs.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute(f"PRAGMA application_id={sqlite_files.APPLICATION_ID}")
    with open_library(str(file)) as library, library.database.reading() as connection:
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 1


def test_a_full_disk_loses_nothing_committed_and_leaves_no_half_run(library, monkeypatch):
    monkeypatch.setattr(importing, "_BATCH_RUNS", 2)
    runs = bulky_runs(12)
    if library.database.path:

        def connect_to_small_disk(path):
            connection = sqlite_files.connect_own(path)
            connection.execute(f"PRAGMA max_page_count={pages + 120}")  # SQLite then fails as on a full disk.
            return connection

        with closing(sqlite3.connect(library.database.path)) as plain:
            (pages,) = plain.execute("PRAGMA page_count").fetchone()
        monkeypatch.setattr(database, "connect_own", connect_to_small_disk)
    else:
        with library.database.writing() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
                "RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;"
                "CREATE TRIGGER full_disk AFTER INSERT ON thawpoint_words FOR EACH ROW "
                "WHEN (NEW.content = 6) EXECUTE FUNCTION full_disk()"
            )
    with pytest.raises(DatabaseError, match="is full"):
        Importer(library).add(runs)
    stored = runs_in(library)[::-1]
    assert 0 < len(stored) < len(runs)
    assert [events_of(run) for run in stored] == [events_of(run) for run in runs[: len(stored)]]
    monkeypatch.undo()
    assert Importer(library).add(runs).added == len(runs) - len(stored)
