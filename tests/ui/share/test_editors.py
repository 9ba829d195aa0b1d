import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QAction, QContextMenuEvent, QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QMenu, QPlainTextEdit

from inspector.trace.redaction.preload import preload_detectors
from inspector.trace.redaction.rules import RedactionRules, save_rules
from inspector.ui import clipboard
from inspector.ui.share import copying
from inspector.ui.share.dialog import ShareDialog
from inspector.ui.text_editors import RedactingLineEdit, RedactingTextEdit
from tests.builders import run_of, tool
from tests.ui.driving import settle, show, wait_for
from tests.ui.share.test_share import copied

TEXT = "Write to grace@navy.example"


@pytest.fixture(autouse=True)
def clear_clipboard():
    yield
    QGuiApplication.clipboard().clear()


def get_text(editor):
    return editor.toPlainText() if isinstance(editor, QPlainTextEdit) else editor.text()


@pytest.mark.parametrize("timeout", [60, 0], ids=["immediate", "deferred"])
@pytest.mark.parametrize("editor_type", [RedactingTextEdit, RedactingLineEdit])
def test_a_cut_is_redacted_for_other_programs_and_pastes_back_unchanged(
    window, monkeypatch, editor_type, timeout
):
    monkeypatch.setattr(copying, "_PATIENCE", timeout)
    preload_detectors()
    show(window, run_of(tool("get_order")))
    editor = editor_type(TEXT)
    editor.selectAll()
    QTest.keySequence(editor, QKeySequence.StandardKey.Cut)
    settle(window)
    assert (get_text(editor), copied()) == ("", "Write to #")
    assert QGuiApplication.clipboard().mimeData().formats() == ["text/plain"]
    QTest.keySequence(editor, QKeySequence.StandardKey.Paste)
    assert get_text(editor) == TEXT


def test_the_context_menu_of_a_line_editor_pastes_the_original(window):
    QGuiApplication.clipboard().setMimeData(clipboard.create_mime_data(TEXT, "redacted"))
    editor = RedactingLineEdit()
    editor.setParent(window)
    editor.show()
    QGuiApplication.sendEvent(editor, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(), QPoint()))
    menu = editor.findChild(QMenu)
    menu.findChild(QAction, "edit-paste").trigger()
    menu.close()
    assert editor.text() == TEXT


def test_a_short_value_copied_without_its_field_is_redacted(window):
    save_rules(RedactionRules(fields=("locker",)))
    show(window, run_of(tool("get_customer", result={"locker": 42, "password": "letmein", "total": 17})))
    for text, expected in {"42": "#", "letmein": "#", "17": "17"}.items():
        clipboard.copy_text(text)
        settle(window)
        assert copied() == expected


class EndOfLineEdit(QLineEdit):
    """Claims every shortcut, as QLineEdit claims Ctrl+E under X11."""

    def event(self, event):
        if event.type() is QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return super().event(event)


def test_the_share_shortcut_works_from_a_text_box(window):
    show(window, run_of(tool("get_order")))
    editor = EndOfLineEdit(window)
    editor.show()
    editor.setFocus()
    wait_for(editor.hasFocus)
    QTest.keyClick(editor, Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
    settle(window)
    assert window.findChild(ShareDialog).isVisible()
