from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from inspector.analysis.review import load_review_settings
from inspector.trace.runs import RunStatus
from inspector.ui.findings.bar import FindingsBar
from inspector.ui.findings.review import Review
from tests.analysis.stories import REFUND, Story
from tests.builders import run_of, tool
from tests.ui.driving import click, settle, show, texts, trigger


def made_up_refund(**header):
    story = Story().calls("get_order", {"order_id": "O-77"}, error="timed out")
    return story.calls("issue_refund", {"order_id": "O-77", "amount": 89.99}).answers("Done.").run(**header)


def test_the_worst_finding_leads_and_the_rest_unfold(window):
    show(window, made_up_refund())
    bar = window.findChild(FindingsBar)
    carried_on = "get_order timed out; the agent carried on regardless and called issue_refund."
    assert "issue_refund was given 89.99, which no input or tool result supplied." in texts(bar)
    assert carried_on not in texts(bar)
    click(bar, "2 more")
    settle(window)
    assert carried_on in texts(bar)


def test_clicks_walk_through_the_events_of_a_finding(window):
    show(window, made_up_refund())
    window.workspace.select(0)
    line, visited = window.findChild(FindingsBar).first, []
    for _ in range(3):
        QTest.mouseClick(line, Qt.MouseButton.LeftButton, pos=QPoint(60, 12))
        visited.append(window.workspace.row)
    assert visited == [3, 2, 3]
    assert "Event 1 of 2" in texts(line)


def test_a_run_opens_on_and_steps_to_a_finding_whose_events_are_marked_fine(window):
    show(window, Story().looks_up().answers("I refunded $89.99.").run())
    assert window.workspace.row == 4
    assert "The answer states $89.99, which no input or tool result supplied." in texts(window.detail)
    window.workspace.select(0)
    trigger(window, "Next problem")
    assert window.workspace.row == 4


def test_findings_follow_the_run_and_its_growth(window):
    show(window, made_up_refund())
    bar = window.findChild(FindingsBar)
    story = Story().looks_up().calls("issue_refund", REFUND)
    window.workspace.put_run(growing := story.run(id="live", outcome=RunStatus.UNFINISHED))
    show(window, growing)
    assert bar.isHidden()
    assert "No findings" in texts(window.header)
    window.workspace.put_run(story.calls("issue_refund", REFUND).run(id="live"))
    settle(window)
    assert "issue_refund was called twice with the same arguments." in texts(bar)


def test_the_user_says_which_tools_need_approval(window):
    story = Story().looks_up().logs("proposal", "issue_refund", "ok", REFUND).calls("issue_refund", REFUND)
    show(window, story.run())
    bar, pane = window.findChild(FindingsBar), window.show_tab("approvals")
    assert bar.isHidden()
    assert "No findings" in texts(window.header)
    pane.tools_menu.aboutToShow.emit()
    trigger(pane.tools_menu, "issue_refund")
    settle(window)
    assert "issue_refund ran with no approval." in texts(bar)
    assert load_review_settings().needs_approval == {"issue_refund"}

    first_stop = pane.list.strip_area(pane.list.visualRect(pane.list.writes.index(0))).topLeft() + QPoint(
        30, 8
    )
    QTest.mouseClick(pane.list.viewport(), Qt.MouseButton.LeftButton, pos=first_stop)
    settle(window)
    assert window.workspace.row == 4
    click(window.detail, "issue_refund needs approval")
    settle(window)
    assert bar.isHidden()
    assert "No findings" in texts(window.header)


def test_a_large_run_keeps_its_findings_until_the_rules_change(window):
    large = run_of(*(tool("issue_refund", {"line": line}, "ok") for line in range(2000)))
    review = window.findChild(Review)
    show(window, large)
    report = review.report
    show(window, made_up_refund())
    window.workspace.show_run(large)
    assert review.report is report
    show(window, made_up_refund())
    review.set_needs_approval("issue_refund", True)
    show(window, large)
    assert [finding.title for finding in review.report.findings] == ["issue_refund ran with no approval"]
