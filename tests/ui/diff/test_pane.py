import gc
import weakref

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from inspector.analysis.diff.rules import DEFAULT_RULES, load_rules
from inspector.host.folders import config_folder
from inspector.trace.events import Origin
from inspector.trace.runs import Guarantee
from inspector.ui import clipboard
from inspector.ui.diff.picker import RunPicker
from inspector.ui.diff.rules_dialog import RulesDialog
from inspector.ui.features.diff import show_diff
from tests.analysis.diff.stories import CUSTOMER, ORDER, REFUND, SUSPENDED, story
from tests.builders import run_of, tool
from tests.ui.driving import click, settle, show, texts, trigger, wait_for


def compare(window, left, right):
    original = show(window, run_of(*left, recorded_here=True))
    right = [replace(event, origin=Origin.LIVE) for event in right]
    replay = run_of(*right, replay_of=original.id, guarantee=Guarantee.LIVE, live=["get_customer"])
    window.workspace.put_run(replay)
    show_diff(window, original, replay)
    settle()
    return window.show_tab("diff")


def marked(pane):
    found, block = [], pane.payloads.document().begin()
    while block.isValid():
        spans = (
            span for span in block.textFormats() if span.format.background().style() != Qt.BrushStyle.NoBrush
        )
        found += [block.text()[span.start :][: span.length] for span in spans]
        block = block.next()
    return [text for text in found if text]


def selected(pane):
    return pane.diff.pairs[pane.selected].boundary


def test_it_opens_on_the_first_difference_with_the_words_marked(window):
    pane = compare(window, story(ORDER, CUSTOMER, REFUND), story(ORDER, SUSPENDED, answer="No refund."))
    assert selected(pane) == "get_customer"
    assert {"get_customer: status changed from active to suspended", "Recorded", "Live: get_customer"} <= {
        *texts(pane)
    }
    assert {"active", "suspended"} <= {*marked(pane)}
    assert pane.payloads.toPlainText().split()[:4] == ["status", "active", "status", "suspended"]


def test_next_previous_and_first_lasting(window):
    timeout = tool(*ORDER[:2], error="timed out")
    pane = compare(
        window, [timeout, tool(*ORDER), tool(*CUSTOMER)], [tool(*ORDER), tool(*SUSPENDED), tool("stop")]
    )
    assert (selected(pane), pane.bar.badge.text()) == ("get_order", "1 of 3 differences")
    click(pane, "First lasting")
    assert (selected(pane), window.workspace.row) == ("get_customer", 1)
    click(pane, "Next difference (Alt+Down)")
    assert selected(pane) == "stop"
    QTest.keyClick(window, Qt.Key.Key_Up, Qt.KeyboardModifier.AltModifier)
    assert selected(pane) == "get_customer"


def test_unchanged_stretches_fold_and_open(window):
    steps = [tool("look", {"page": page}) for page in range(5000)]
    pane = compare(window, [*steps, tool(*CUSTOMER)], [*steps, tool(*SUSPENDED)])
    assert pane.rows.count == 4
    QTest.mouseClick(pane.rows.viewport(), Qt.MouseButton.LeftButton, pos=pane.rows.row_rect(0).center())
    assert pane.rows.count == len(pane.diff.pairs)
    QTest.mouseClick(pane.overview, Qt.MouseButton.LeftButton, pos=QPoint(8, pane.overview.height() - 2))
    assert selected(pane) == "get_customer"


def test_a_bar_of_the_timelines_selects_its_pair(window):
    events = [tool(name, start=at * 10**9, end=(at + 1) * 10**9) for at, name in enumerate("abcd")]
    pane = compare(window, events, events)
    assert pane.bar.badge.text() == "No differences"
    QTest.mouseClick(pane.timelines, Qt.MouseButton.LeftButton, pos=QPoint(pane.timelines.width() - 40, 35))
    assert selected(pane) == "d"


def test_a_field_can_be_ignored_from_its_row_and_the_defaults_restored(window):
    pane = compare(window, story(CUSTOMER), story(SUSPENDED))
    pane.rows.menu_wanted.emit(pane.rows.current, QPoint())
    trigger(menu := pane.findChild(QMenu), "Ignore status")
    menu.close()
    click(pane.findChild(RulesDialog), "Save")
    settle()
    assert pane.diff.same
    assert load_rules()[-1].boundary == "get_customer"
    click(pane, "Ignore rules")
    dialog = pane.findChildren(RulesDialog)[-1]
    click(dialog, "Add")
    click(dialog, "Save")
    assert "names no field" in dialog.problem.text()
    click(dialog, "Restore defaults")
    click(dialog, "Save")
    settle()
    assert (load_rules(), pane.diff.same) == (DEFAULT_RULES, False)


def test_damaged_rules_do_not_stop_the_diff(window):
    (config_folder() / "ignore-rules.json").write_text("{")
    assert selected(compare(window, story(CUSTOMER), story(SUSPENDED))) == "get_customer"


def test_any_two_runs_can_be_compared_and_swapped(window):
    show(window, run_of(tool("a"), name="Good"))
    show(window, run_of(tool("a"), tool("b"), name="Bad"))
    pane = window.show_tab("diff")
    settle()
    assert "Nothing to compare yet" in texts(pane)
    trigger(window, "Compare with")
    settle()
    click(window.findChild(RunPicker), "Compare")
    settle()
    assert pane.bar.sentence.text() == "b: only in the first run"
    click(pane, "Swap sides")
    settle()
    assert pane.bar.sentence.text() == "b: only in the second run"


def test_it_follows_a_replay_that_grows(window):
    pane = compare(window, [tool("a"), tool("b")], [tool("a")])
    header = pane.diff.right.header
    window.workspace.put_run(run_of(tool("a"), tool("b"), id=header.id, replay_of=header.replay_of))
    settle()
    assert pane.diff.same


@pytest.mark.parametrize(
    "text", ['<img src="file:///etc/hostname"><a href="fields">x</a>', "half \ud83d \x00"]
)
def test_trace_text_stays_text(window, text):
    pane = compare(window, [tool(text, {}, {text: "a"})], [tool(text, {}, {text: text})])
    assert text[:5] in pane.payloads.toPlainText()
    assert "<img" not in pane.payloads.toHtml()
    assert not pane.grab().isNull()


def test_a_change_deep_in_a_long_text_is_shown(window):
    filler = "lorem ipsum " * 200_000
    pane = compare(
        window, *([tool("read", {}, f"{filler}is {word} now{filler}")] for word in ("open", "shut"))
    )
    assert marked(pane)[-1] == "shut"
    assert len(pane.payloads.toPlainText()) < 2000


def test_copying_goes_through_the_redactor(window):
    pane = compare(window, story(CUSTOMER), story(SUSPENDED))
    clipboard.set_filter(lambda text: text.replace("suspended", "HIDDEN"))
    pane.rows.menu_wanted.emit(pane.rows.current, QPoint())
    trigger(menu := pane.findChild(QMenu), "Copy this difference")
    menu.close()
    assert QGuiApplication.clipboard().text() == "get_customer\nstatus\n- active\n+ HIDDEN"


def test_the_tool_calls_view_leaves_out_the_talk(window):
    show(window, run_of(*story(CUSTOMER, ORDER, answer="Done."), name="Good"))
    show(window, run_of(*story(CUSTOMER, ORDER, REFUND, answer="Refunded."), name="Bad"))
    trigger(window, "Compare with")
    settle()
    click(window.findChild(RunPicker), "The nearest good run")
    settle()
    pane = window.show_tab("diff")
    shown = [pane.diff.pairs[line].boundary for line in pane.rows.lines]
    assert shown == ["get_customer", "get_order", "issue_refund", "ending"]
    assert (selected(pane), pane.bar.badge.text()) == ("issue_refund", "1 different call")
    click(pane, "First")
    assert pane.rows.pair_at(pane.rows.current) == pane.diff.first.index
    pane.bar.views.setCurrentText("All steps")
    assert pane.rows.count == len(pane.diff.pairs)


def test_a_hidden_diff_lets_go_of_runs_that_were_closed(window):
    show(window, good := run_of(tool("a")))
    show_diff(window, show(window, run_of(tool("b"))), good)
    settle()
    diff = weakref.ref(window.show_tab("diff").diff)
    window.show_tab("timeline")
    window.workspace.close_all()
    wait_for(lambda: gc.collect() >= 0 and diff() is None)


def test_truncated_call_makes_the_result_inconclusive(window):
    events = story(ORDER)
    events[0].call.incomplete = True
    shown = texts(compare(window, events, events))
    assert "Inconclusive" in shown
    assert "No differences" not in shown
    assert "2 warnings. In the original, part of the content is missing or cut off at step 1." in shown
