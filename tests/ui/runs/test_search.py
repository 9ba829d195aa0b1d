import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from inspector.ui.text_view import TextView
from tests.builders import run_of, tool
from tests.ui.driving import settle, show, texts
from tests.ui.samples import many_runs, refund_run


def search(window, text):
    window.search_box.setText(text)
    press(window, Qt.Key.Key_Return)
    return window.search_results


def press(window, key):
    QTest.keyClick(window.search_box, key)
    settle()


def test_pasted_text_lands_on_its_event_in_another_run(window):
    window.workspace.add_source(many_runs(20))
    show(window, refund_run())
    assert "1 match in 1 run" in texts(search(window, "  ORDER-17.\n"))
    assert (window.workspace.run.id, window.workspace.row) == ("id-17", 0)
    search(window, "id-3")
    assert window.workspace.run.id == "id-3"
    press(window, Qt.Key.Key_Escape)
    assert window.runs.isVisible()


def test_a_search_that_finds_nothing_stops_when_it_is_called_off(window):
    def events(run_id, rows):
        try:
            for event in read(run_id, rows):
                looked_at.append(event)
                begun.set()
                assert called_off.wait(10)
                yield event
        finally:
            ended.set()

    begun, called_off, ended, looked_at = threading.Event(), threading.Event(), threading.Event(), []
    run = run_of(*[tool("get_order")] * 50)
    show(window, run)
    read, run.source.events = run.source.events, events
    window.search_box.wanted.emit("no such order")
    assert begun.wait(10)
    window.search_box.wanted.emit("")
    called_off.set()
    assert ended.wait(10)
    assert len(looked_at) < 50


def test_enter_steps_through_the_matches(window):
    show(window, refund_run())
    search(window, "A-1007")
    rows = []
    for _ in range(5):
        rows.append(window.workspace.row)
        press(window, Qt.Key.Key_Return)
    assert rows == [1, 3, 4, 5, 1]


def test_every_match_can_be_reached_by_scrolling(window):
    window.workspace.add_source(many_runs(300))
    results = search(window, "order-")
    assert "First 100 matches" in texts(results)
    results.view.scrollToBottom()
    settle()
    assert "300 matches in 300 runs" in texts(results)
    assert "Nothing found" in texts(search(window, "no such thing"))


def test_a_match_is_on_show_wherever_it_lies_in_its_event(window):
    def marked():
        views = (view for view in window.detail.findChildren(TextView) if view.isVisible())
        return [mark.cursor.selectedText() for view in views for mark in view.extraSelections()]

    show(window, run_of(tool("dump", result="First words. " + "hay " * 5000 + "the Needle")))
    for text, found, is_hidden in (
        ("first", ["First"], False),
        ("needle", ["Needle"], True),
        ("dump", [], False),
    ):
        search(window, text)
        assert marked() == found
        assert any(words.startswith("Found in") for words in texts(window.detail)) == is_hidden
    press(window, Qt.Key.Key_Escape)
    assert marked() == []
