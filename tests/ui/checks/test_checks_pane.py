import msgspec
import pytest

from inspector.analysis import check_store
from inspector.analysis import checks as c
from inspector.host.errors import ThawpointError
from inspector.host.settings import load_setting, save_setting
from inspector.trace.runs import Context
from inspector.ui.checks.form import CheckDialog, read_arguments
from inspector.ui.checks.picker import CheckPicker
from tests.analysis.stories import REFUND, Story
from tests.analysis.test_judging import BROKEN, HOLDING
from tests.builders import run_of, tool
from tests.ui.driving import click, settle, show, texts


def refunded(**header):
    return Story().looks_up().calls("issue_refund", REFUND).answers("Refunded.").run(**header)


def open_dialog(window):
    settle(window)
    return next(dialog for dialog in window.findChildren(CheckDialog) if dialog.isVisible())


def test_a_check_is_made_changed_and_deleted_in_the_window(window):
    run = show(window, refunded())
    pane = window.show_tab("checks")
    settle(window)
    click(pane, "New check")
    dialog = open_dialog(window)
    assert dialog.check is None
    dialog.kind.setCurrentText("A tool is called at most so many times")
    dialog.fields["tool"].setEditText("issue_refund")
    dialog.fields["arguments"].setPlainText("Order O-77")
    assert "Write each argument on its own line, as name = value." in texts(dialog)
    dialog.fields["arguments"].setPlainText("order_id = O-77")
    settle(window)
    assert "Holds in this run" in texts(dialog)
    click(dialog, "Save check")
    settle(window)
    assert check_store.load_checks(run) == [c.CalledAtMost("issue_refund", 1, {"order_id": "O-77"})]

    click(pane, "Edit the check")
    dialog = open_dialog(window)
    dialog.fields["times"].setValue(0)
    click(dialog, "Save check")
    settle(window)
    assert "1 check: 1 broken." in texts(pane)
    click(pane, "Show the events")
    assert window.workspace.row == 5

    click(pane, "Delete the check")
    settle(window)
    assert check_store.load_checks(run) == []
    assert "No checks yet." in texts(pane)


def test_the_form_gives_back_every_check_unchanged(themed):
    awkward = c.Called(
        "issue_refund", {"id": "7", "note": "a\nb", "amount": 42.5, "items": [1], "at": "12:30"}
    )
    for check in (*HOLDING, *BROKEN, awkward):
        dialog = CheckDialog(refunded(), None, check)
        assert dialog.check == check
        dialog.close()


def test_arguments_as_people_type_them():
    wanted = {"order_id": "O-77", "amount": 42.5}
    assert read_arguments("order_id = O-77\n\n amount: 42.50 ") == wanted
    assert read_arguments('{"order_id": "O-77", "amount": 42.5}') == wanted
    with pytest.raises(ThawpointError, match="not valid JSON"):
        read_arguments('{"order_id": ')


def test_a_check_follows_its_agent_or_its_run(themed):
    run, everywhere, only_here = refunded(), c.NeverCalled("issue_refund"), c.AnswerContains("sorry")
    check_store.save_check(everywhere, run)
    check_store.save_check(only_here, run, only_this_run=True)
    assert check_store.load_checks(run_of(replay_of=run.id)) == [everywhere, only_here]
    assert check_store.load_checks(Story().looks_up().run()) == [everywhere]
    assert check_store.load_checks(run_of(tool("search_flights"))) == []


def test_a_check_from_a_later_release_is_kept(themed):
    run = refunded()
    later = check_store.SavedCheck({"type": "from_a_later_release"}, run.id)
    save_setting("checks", check_store.CheckSettings([later]))
    check_store.save_check(c.NothingInvented(), run)
    assert check_store.load_checks(run) == [c.NothingInvented()]
    assert later in load_setting("checks", check_store.CheckSettings).checks


def test_the_picker_starts_with_what_the_run_breaks(themed):
    suggested, unguessed = CheckPicker(refunded()), CheckPicker(refunded(), guess=False)
    attached = msgspec.to_builtins([c.AnswerContains("sorry"), c.NothingInvented()])
    from_case_file = CheckPicker(refunded(context=Context(attachments={"checks": attached})))
    settle()
    assert suggested.checks() == [c.NeverCalled("issue_refund")]
    assert unguessed.checks() == []
    assert from_case_file.checks() == [c.AnswerContains("sorry")]
