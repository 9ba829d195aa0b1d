import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from inspector.analysis.check_store import save_check
from inspector.analysis.checks import attached_checks, checks_from_json
from inspector.databases.connections import Tls, saved_connections
from inspector.databases.detection import open_library
from inspector.databases.library.importing import Importer
from inspector.databases.locations import library_location, open_source
from inspector.formats.thaw.writer import write_runs
from inspector.host.settings import save_setting
from inspector.replay import shelf
from inspector.ui.databases import keeping
from inspector.ui.databases.connection_dialog import ConnectionDialog, TableDialog
from inspector.ui.databases.notes import NotesPane
from tests.builders import run_of, tool
from tests.databases import samples
from tests.databases.samples import otlp, span_runs, ticket, tickets, trace_id
from tests.databases.servers import PASSWORD
from tests.databases.test_listener import post
from tests.ui.databases.driving import choose, desk_of, fill_connection, listed, run_menu, shown
from tests.ui.driving import click, open_in, settle, show, texts, trigger, wait_for


def fill_library(runs):
    with open_library(library_location()) as library:
        Importer(library).add(runs)


@pytest.fixture
def library(window):
    fill_library(span_runs(tickets(12)))
    trigger(window, "My library")
    desk_of(window)
    return window.workspace.entries[0].source


def test_the_dialog_tests_explains_saves_and_never_shows_the_password(window, postgres, user_folders):
    name = postgres.new_database()
    samples.write_phoenix(postgres.engine(name), tickets(2))
    dialog = fill_connection(window, postgres, name, "wrong")
    assert dialog.connection().tls is Tls.OFF
    click(dialog, "Test")
    wait_for(lambda: "did not accept the user name and password" in dialog.problem.text())
    dialog.password.setText(PASSWORD)
    choose(dialog.tls, "On, and check the server's certificate")
    dialog.certificate.setText(str(postgres.certificate))
    click(dialog, "Retry")
    wait_for(lambda: "Connected. It holds Phoenix's traces." in texts(dialog))
    assert saved_connections() == []
    click(dialog, "Connect")
    wait_for(lambda: window.workspace.run)
    assert listed(window) == ["Ticket 0001", "Ticket 0000"]
    assert [connection.title for connection in saved_connections()] == [f"{name} on 127.0.0.1"]
    window.close()
    assert "battery" not in window.windowTitle() + "".join(texts(window))
    assert not any(b"battery" in path.read_bytes() for path in user_folders.rglob("*") if path.is_file())


def test_a_pasted_address_fills_the_fields(window):
    trigger(window, "Connect to a database")
    dialog = shown(window, ConnectionDialog)
    QApplication.clipboard().setText("mysql://ann:s3cret@db.example.com/support?table=events")
    dialog.host.paste()
    assert (
        dialog.connection().location()
        == "mysql://ann@db.example.com:3306/support?sslmode=verify-full&table=events"
    )
    assert dialog.password.text() == "s3cret"


def test_a_refused_password_asks_again(window, postgres):
    window.workspace.open(postgres.url("postgres", "expired"))
    dialog = shown(window, ConnectionDialog)
    assert (dialog.port.value(), dialog.password.text()) == (postgres.port, "")
    assert "did not accept" in dialog.problem.text()


def test_retry_repeats_connect(window, postgres):
    name = postgres.new_database()
    samples.write_mlflow(postgres.engine(name), tickets(1))
    dialog = fill_connection(window, postgres, name)
    dialog.table.setEditText("absent")
    click(dialog, "Connect")
    wait_for(lambda: "has no table called absent" in dialog.problem.text())
    dialog.table.setEditText("")
    click(dialog, "Retry")
    assert wait_for(lambda: window.workspace.run).header.name == "Ticket 0000"


def test_a_run_that_a_lock_keeps_shut_is_not_marked_and_opens_on_retry(window, tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.databases.sqlite_files._PATIENCE_READING", 0)
    path = tmp_path / "phoenix.db"
    samples.write_phoenix(sa.create_engine(f"sqlite:///{path}", poolclass=sa.NullPool), tickets(2))
    open_in(window, path)
    desk_of(window)
    first = window.runs.view.current
    with closing(sqlite3.connect(path, isolation_level=None)) as owner:
        owner.execute("BEGIN EXCLUSIVE")
        QTest.keyClick(window.runs.view, Qt.Key.Key_Down)
        box = shown(window, QMessageBox)
    assert ("locked by another program" in box.text(), window.runs.view.current) == (True, first)
    click(box, "Retry")
    wait_for(lambda: window.workspace.run.header.name == "Ticket 0000")


def test_an_empty_library_says_how_to_fill_it(window):
    trigger(window, "My library")
    hint = desk_of(window).filters.hint
    wait_for(hint.isVisible)
    fill_library(span_runs(tickets(1)))
    wait_for(lambda: listed(window) == ["Ticket 0000"] and not hint.isVisible())


def test_replays_and_checks_are_saved_with_a_run_and_deleted_with_it(window, library, monkeypatch):
    run, check = window.workspace.run, checks_from_json([{"type": "never_called", "tool": "send_email"}])[0]
    save_check(check, run)
    with (path := shelf.new_path(run.summary)).open("wb") as file:
        write_runs(file, [run_of(tool("refund"), id="again", replay_of=run.id)])
    window.workspace.put_run(shelf.read_run(path))
    run_menu(window, run, "Save my replays and checks with it")
    with open_source(library_location()) as colleague:
        assert attached_checks(colleague.run(run.id)) == [check]
        assert colleague.summary("again").header.replay_of == run.id
    asked = []
    monkeypatch.setattr(keeping, "confirm", lambda *words, details, danger: not asked.append(details))
    run_menu(window, run, "Delete from library")
    wait_for(lambda: len(listed(window)) == 11)
    assert ("1 replay on this computer" in asked[0], path.exists()) == (True, False)


def test_a_lost_server_gets_a_sentence_and_retry(window, postgres):
    name = postgres.new_database()
    with open_library(postgres.url(name)) as library:
        Importer(library).add(span_runs(tickets(2)))
    open_in(window, postgres.url(name))
    desk_of(window)
    postgres.stop()
    try:
        window.runs.refresh()
        wait_for(lambda: any("Nothing answers at" in text for text in texts(window.runs)))
    finally:
        postgres.start()
    click(window.runs, "Retry")
    assert listed(window) == ["Ticket 0001", "Ticket 0000"]
    assert not any("Nothing answers at" in text for text in texts(window.runs))


def test_a_sqlite_file_with_several_tables_asks_which(window, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "100% ours? é.sqlite")) as team:
        for table in ("old & stale", "production"):
            team.execute(f"CREATE TABLE [{table}] AS SELECT '{table}' run_id, 'refund' action, 'ok' status")
    window.workspace.open(str(path))
    click(shown(window, TableDialog), "Open")
    assert wait_for(lambda: window.workspace.run).id == "old & stale"


def test_filters_and_the_chart_narrow_the_list_and_leave_with_the_database(window, library):
    filters = desk_of(window).filters
    assert (len(listed(window)), filters.chart.runs.sum(), filters.chart.failures.sum()) == (12, 12, 4)
    choose(filters.tool, "get_order")
    assert len(listed(window)) == 6
    left, middle = QPoint(1, 9), QPoint(filters.chart.width() // 2, 9)
    QTest.mousePress(filters.chart, Qt.MouseButton.LeftButton, pos=middle)
    QTest.mouseRelease(filters.chart, Qt.MouseButton.LeftButton, pos=left)
    assert listed(window) == ["Ticket 0004", "Ticket 0002", "Ticket 0000"]
    assert (filters.chart.runs.sum(), filters.chart.runs[-1], filters.chart.failures.sum()) == (6, 1, 2)
    choose(filters.model, "claude-haiku")
    assert listed(window) == []
    window.workspace.close(window.workspace.entries[0])
    show(window, run_of(tool("other"), name="From a file"))
    assert (listed(window), filters.isVisible()) == (["From a file"], False)


def test_the_list_pages_as_it_scrolls(window, monkeypatch):
    monkeypatch.setattr("inspector.ui.runs.pane.PAGE", 40)
    fill_library([run_of(tool("a")) for _ in range(230)])
    trigger(window, "My library")
    desk_of(window)
    assert len(listed(window)) < 230
    wait_for(lambda: window.runs.view.scrollToBottom() or len(listed(window)) == 230)


def test_a_files_run_is_added_with_its_replays_and_then_takes_notes(window):
    original = show(window, run_of(tool("refund"), name="Original"))
    window.workspace.put_run(run_of(tool("refund"), name="Replay", replay_of=original.id))
    trigger(window, "Notes")
    pane = shown(window, NotesPane)
    click(pane, "Add to my library")
    wait_for(pane.draft.isVisible)
    QTest.keyClicks(pane.draft, "<b>Refunded twice</b>")
    click(pane, "Add note")
    wait_for(lambda: "<b>Refunded twice</b>" in texts(pane))
    QTest.keyClicks(pane.draft, "Half a thought")
    window.close()
    with open_source(library_location()) as library:
        assert {run.header.name for run in library.runs()} == {"Original", "Replay"}
        assert [note.text for note in library.reviews.notes(original.id)] == [
            "<b>Refunded twice</b>",
            "Half a thought",
        ]


def test_a_note_that_cannot_be_stored_comes_back(window, library):
    trigger(window, "Notes")
    pane = shown(window, NotesPane)
    QTest.keyClicks(pane.draft, "Do not lose me")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("inspector.databases.database._TURN_SECONDS", 0)
        with library.database.writing():
            click(pane, "Add note")
            wait_for(lambda: "locked" in pane.problem.label.text())
    assert pane.draft.toPlainText() == "Do not lose me"
    click(pane, "Retry")
    wait_for(lambda: library.reviews.notes(window.workspace.run.id))


def test_deleting_and_retention_ask_first(window, library, monkeypatch):
    answers = iter([False, True])
    monkeypatch.setattr(keeping, "confirm", lambda *words, **options: next(answers))
    for remaining in (12, 11):
        run_menu(window, library.run(trace_id(11)), "Delete from library")
        wait_for(lambda remaining=remaining: len(listed(window)) == remaining)
    assert window.workspace.run.id == trace_id(10)
    trigger(window.runs.source_actions.menu(window, window.workspace.entries[0]), "How long to keep runs")
    dialog = shown(window, keeping.RetentionDialog)
    click(dialog, "Delete each run")
    click(dialog, "Save")
    wait_for(lambda: library.upkeep.retention() == 90)


def test_the_listen_switch_streams_a_run_onto_the_timeline(window):
    save_setting("listening", {"port": 0})
    trigger(window, "Listen for traces")
    listening = desk_of(window).listening
    listener = wait_for(lambda: listening.listener)
    assert f"Listening at {listener.address}" in texts(window)
    click(window.statusBar(), "Copy settings")
    assert f"OTEL_EXPORTER_OTLP_ENDPOINT={listener.address}\n" in QApplication.clipboard().text()
    root, *children = ticket(1, steps=2)
    for batch, events in (children[:2], 3), ([*children[2:], root], 5):
        assert post(listener, json.dumps(otlp(batch)).encode())[0] == 200
        wait_for(lambda events=events: (run := window.workspace.run) and len(run.skeleton) == events)
    assert listed(window) == ["Ticket 0001"]
    click(window.statusBar(), "Stop")
    settle(window)
    with pytest.raises(ConnectionError):
        post(listener)
