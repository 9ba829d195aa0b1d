import threading

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from inspector.trace.events import Event, Kind
from inspector.trace.memory import MemorySource
from tests.builders import model, run_of, say, tool
from tests.ui.driving import settle, show, texts, wait_for
from tests.ui.samples import refund_run


def chat(window, run):
    show(window, run)
    pane = window.show_tab("conversation")
    settle()
    return pane


def test_the_chat_shares_the_selection(window):
    view = chat(window, refund_run()).view
    assert "timed out" in view.describe(view.current)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=view.row_rect(1).center())
    assert (window.workspace.row, view.current) == (1, 1)
    window.workspace.select(5)
    assert view.describe(view.current) == "assistant: Refunded."


def test_a_far_turn_of_a_long_chat_comes_into_view_at_its_true_height(window):
    turns = (Event(kind=Kind.USER, name="user", input="line\n" * (1 + at % 9)) for at in range(5000))
    view = chat(window, run_of(*turns)).view
    window.workspace.select(4004)
    settle()
    assert 4004 in view.rows_on_screen()
    assert view.rowHeight(4004) > 2 * view.rowHeight(4005)


def test_a_run_with_no_messages_says_so(window):
    assert "No conversation" in texts(chat(window, run_of(Event(kind=Kind.SPAN, name="job"))))


def test_a_long_chat_can_be_read_before_all_of_it_has_come(window):
    class Slow(MemorySource):
        def events(self, run_id, rows):
            for at, event in enumerate(super().events(run_id, rows)):
                if at == 500:
                    go_on.wait(60)
                yield event

    go_on = threading.Event()
    turns = [Event(kind=Kind.USER, name="user", input="line\n" * 9) for _ in range(1000)]
    window.workspace.show_run(Slow("slow").add(run_of().header, turns))
    view = window.show_tab("conversation").view
    wait_for(lambda: view.count == 400)
    view.verticalScrollBar().setValue(3000)
    reading = view.rows_on_screen()
    go_on.set()
    settle()
    assert (view.count, view.rows_on_screen()) == (1000, reading)


def test_a_result_is_told_in_brief_and_markdown_keeps_every_character(window):
    rows = [{"id": at, "tags": ["a", "b"]} for at in range(1000)]
    said = "😀 **Done**, see `x` ![y](file:///etc/passwd)"
    view = chat(window, run_of(tool("find", result={"rows": rows}), model([say("user", "Hi")], said))).view
    assert view.describe(0).startswith("find: →  rows: [{id: 0,  tags: [a, b]}, {id: 1")
    assert len(view.describe(0)) < 300
    assert view.describe(2) == f"assistant: {said}"


def test_the_end_key_shows_the_last_turn_though_heights_were_guessed(window):
    turns = (Event(kind=Kind.USER, name="user", input="line\n" * 6) for _ in range(200))
    view = chat(window, run_of(*turns)).view
    QTest.keyClick(view, Qt.Key.Key_End)
    settle()
    assert view.viewport().rect().contains(view.row_rect(199))
