import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QListWidget

from inspector.trace.events import Event, Kind
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.preload import preload_detectors
from inspector.trace.redaction.rules import RedactionRules, load_rules, save_rules
from inspector.ui import clipboard
from inspector.ui.diff.pane import DiffPane
from inspector.ui.share import copying
from inspector.ui.share.dialog import ShareDialog
from inspector.ui.share.preferences import RedactionPage
from tests.builders import model, run_of, say, tool
from tests.ui.driving import click, open_in, settle, show, texts, trigger, wait_for

GREETING = "Grace Hopper here, at grace@navy.example"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """Whether a copy is made at once must not hang on a pause for garbage collection."""
    monkeypatch.setattr(copying, "_PATIENCE", 60)
    preload_detectors()


def refund(status="active", **header):
    customer = {"name": "Grace Hopper", "status": status}
    return run_of(
        model([say("user", GREETING)], "Looking."),
        tool("get_customer", result=customer),
        tool("issue_refund", {"amount": 5}, "ok"),
        **{"name": "Refund for grace@navy.example"} | header,
    )


def open_share(window):
    trigger(window, "Share…")
    settle(window)
    return next(dialog for dialog in window.findChildren(ShareDialog) if dialog.isVisible())


def save(dialog, path):
    """Gives the name that was proposed."""
    click(dialog, "Save…")
    picker = dialog.findChild(QFileDialog)
    proposed = picker.selectedFiles()[0]
    picker.fileSelected.emit(str(path))
    picker.close()
    settle()
    return proposed


def get_listed_values(dialog):
    return [row.value for row in dialog.preview.values.model.rows]


def copied():
    return PLACEHOLDER.sub("#", QGuiApplication.clipboard().text())


def test_a_case_is_previewed_saved_and_opens_on_its_diff(window, tmp_path):
    original = show(window, refund())
    window.workspace.put_run(refund("suspended", replay_of=original.id))
    dialog = open_share(window)
    assert "grace@navy.example" in get_listed_values(dialog)
    dialog.notes.setPlainText("Grace Hopper was suspended.")
    dialog.preview.kind.setCurrentIndex(1)
    dialog.preview.addition.setFocus()
    dialog.activateWindow()
    wait_for(dialog.preview.addition.hasFocus)
    QTest.keyClicks(dialog.preview.addition, "name")
    QTest.keyClick(dialog.preview.addition, Qt.Key.Key_Return)
    settle(window)
    assert "Grace Hopper" in get_listed_values(dialog)
    assert "Grace" not in dialog.preview.summary.toPlainText()
    assert save(dialog, tmp_path / "case").endswith("/refund-for.thaw")
    assert "grace" not in (tmp_path / "case.thaw").read_text().lower()

    window.workspace.close_all()
    window.workspace.remove_run(window.workspace.replays_of(original.id)[0].id)
    open_in(window, tmp_path / "case.thaw")
    assert window.findChild(DiffPane).isVisible()
    shown = [PLACEHOLDER.sub("#", text) for text in texts(window)]
    assert "Notes: # was suspended." in shown
    assert any("status changed from active to suspended" in text for text in shown)
    assert "Include 1 replay" in texts(open_share(window))


def test_notes_outlast_cancel(window):
    show(window, refund())
    dialog = open_share(window)
    dialog.notes.setPlainText("Half a thought")
    click(dialog, "Cancel")
    assert open_share(window).notes.toPlainText() == "Half a thought"


def test_a_regression_test_takes_the_users_answers(window, tmp_path):
    show(window, refund())
    dialog = open_share(window)
    dialog.form.setCurrentText("Regression test")
    settle(window)
    click(dialog, "Save…")
    assert "Tick at least one check. It is what the test demands." in texts(dialog)
    dialog.checks.list.item(0).setCheckState(Qt.CheckState.Checked)
    click(dialog, "Add an answer")
    dialog.answers.rows[0][0].setEditText("escalate")
    save(dialog, tmp_path / "test_refund.py")
    source = (tmp_path / "test_refund.py").read_text()
    assert "NothingInvented()," in source
    assert "Answer(boundary='escalate', value={'status': 'ok'})" in source


def test_a_failed_save_is_explained_and_the_dialog_stays(window, tmp_path):
    show(window, refund())
    dialog = open_share(window)
    save(dialog, tmp_path / "missing" / "case.thaw")
    assert any("cannot be written" in text for text in texts(dialog))


def test_a_redacted_summary(window):
    show(window, refund())
    trigger(window, "Copy a redacted summary")
    settle(window)
    assert "\n# here, at #" in copied()
    assert "`issue_refund`" in copied()


def test_the_clipboard_knows_the_runs_private_fields(window):
    show(window, refund())
    page = RedactionPage()
    page.fields.setPlainText(" address, Name\n\n")
    page.save()
    assert load_rules() == RedactionRules(fields=("address", "Name"))
    clipboard.copy_text(GREETING)
    assert copied() == "# here, at #"
    trigger(window, "Redact what I copy")
    clipboard.copy_text(GREETING)
    assert copied() == GREETING


def test_a_long_run_neither_blocks_nor_leaks(window, monkeypatch):
    monkeypatch.setattr(copying, "_PATIENCE", 0)
    ticks = [Event(kind=Kind.LOG, name="tick")] * 5
    show(window, run_of(*ticks, tool("find", result={"phone": "4155550123"})))
    clipboard.copy_text("First 4155550123")
    assert "still redacting" in copied()
    clipboard.copy_text("Then 4155550123")
    settle(window)
    assert copied() == "Then #"


def test_a_late_copy_does_not_replace_a_newer_one(window):
    show(window, refund())
    clipboard.copy_text(GREETING * 2000)
    QGuiApplication.clipboard().setText("From another program")
    settle(window)
    assert copied() == "From another program"


def test_a_cell_of_any_list_is_redacted_too(window):
    cells = QListWidget(window)
    cells.addItem(GREETING)
    cells.setCurrentRow(0)
    cells.show()
    cells.setFocus()
    wait_for(cells.hasFocus)
    QTest.keyClick(cells, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert copied() == "Grace Hopper here, at #"


def test_a_renamed_tool_is_warned_of(window):
    save_rules(RedactionRules(terms=("refund",)))
    show(window, refund())
    dialog = open_share(window)
    assert "Redaction renames the tool issue_refund, so this can be read but not replayed." in texts(dialog)
