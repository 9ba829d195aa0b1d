"""A Langfuse export arrives: find a customer's run by order id, read it, and copy a summary."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from inspector.ui.share.dialog import ShareDialog
from tests.ui.driving import click, settle, texts, wait_for


def press(widget, rect):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=rect.center())
    settle()


def test_from_an_order_id_to_a_redacted_summary(window, shared, monkeypatch):
    export = shared / "traces/public/langfuse/api-returns-support-agent.jsonl"
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(export)], ""))
    click(window.welcome, "Open a file")
    settle()
    assert len(window.runs.listed_runs()) == 10

    QApplication.clipboard().setText("48219\n")
    window.search_box.paste()
    wait_for(lambda: window.search_results and "7 matches in 1 run" in texts(window.search_results))
    settle()
    assert window.header.title.text() == "Returns ticket: ticket-008"

    tabs = window.stage.tab_bar
    press(tabs, tabs.tabRect(1))
    chat = window.show_tab(window.stage.tab).view
    told = [chat.describe(row) for row in range(chat.count)]
    assert any("Please refund order #48219 again" in words for words in told)
    calls = {turn.name: row for row, turn in enumerate(chat.turns) if turn.role == "tool"}
    assert list(calls)[:2] == ["lookup_order", "escalate_to_human"]
    assert "issue_refund" not in calls
    press(chat.viewport(), chat.row_rect(calls["lookup_order"]) & chat.viewport().rect())
    assert window.detail.title.text() == "lookup_order"

    click(window, "Share")
    settle()
    dialog = window.findChild(ShareDialog)
    click(dialog, "Copy summary")
    settle()
    summary = QApplication.clipboard().text().replace("\\", "")
    assert all(fact in summary for fact in ("ticket-008", "48219", "escalate_to_human"))
    assert "alex" not in summary.lower()
