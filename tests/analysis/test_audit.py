import pytest

from inspector.analysis.audit import State, audit
from inspector.analysis.finding import Severity
from inspector.analysis.review import ReviewSettings, compute_findings
from inspector.analysis.steps import read_run
from inspector.analysis.trails import Stage
from inspector.trace.events import Event, Kind, Origin, Status
from inspector.trace.runs import Guarantee
from tests.analysis.stories import REFUND, Story

SIGNS = {
    State.DONE: "v",
    State.NOT_RECORDED: ".",
    State.MISSING: "?",
    State.DENIED: "D",
    State.FAILED: "F",
    State.OUT_OF_ORDER: "O",
    State.OTHER_ARGUMENTS: "A",
    State.NOT_RUN: "-",
}
MOVES = {
    "propose": ("proposal", "issue_refund", "ok", REFUND),
    "policy": ("policy_check", "refund_limit", "passed"),
    "forbid": ("policy_check", "issue_refund", "denied"),
    "refer": ("policy_check", "issue_refund", "requires_approval"),
    "request": ("approval", "issue_refund", "requested", REFUND),
    "grant": ("approval", "refund", "granted"),
    "grant_less": ("approval", "issue_refund", "granted", REFUND | {"amount": 4.25}),
    "grant_other": ("approval", "cancel_order", "granted"),
    "deny": ("approval", "issue_refund", "denied"),
    "verify": ("verification", "issue_refund", "passed"),
    "refute": ("verification", "issue_refund", "failed"),
}


def play(moves):
    story = Story().looks_up()
    for move in moves.split():
        if move in ("run", "fail"):
            story.calls("issue_refund", REFUND, error="Error: try later" * (move == "fail"))
        else:
            story.logs(*MOVES[move])
    return story


def strips(story, needs_approval=()):
    return [
        ("".join(SIGNS[result.state] for result in write.stages), write.alarm and write.alarm.sentence)
        for write in audit(read_run(story.run()), needs_approval)
        if write.tool == "issue_refund"
    ]


@pytest.mark.parametrize(
    ("moves", "strip", "alarm"),
    [
        ("propose policy request grant run verify", "vvvvvv", None),
        ("propose policy request deny", "vvvD-.", None),
        ("request grant fail run", "..vvv.", None),
        ("request deny request grant run", None, None),
        ("propose policy run", "vv..v.", None),
        ("run", "....v.", None),
        ("request deny run", "..vDv.", "ran though approval was denied"),
        ("request run", "..v?v.", "ran with no approval: it was requested, but never granted"),
        ("propose refer run", "vv??v.", "ran with no approval"),
        ("propose forbid policy run", "vD..v.", "ran though the policy check refused it"),
        ("request run grant", "..vOv.", "ran before it was approved"),
        ("run request grant", "..OOv.", "ran before it was approved"),
        ("propose run policy", "vO..v.", "ran before its policy check"),
        ("grant run refute", "...vvF", "failed its verification"),
        (
            "grant_less run",
            "...Av.",
            "ran with other arguments than were approved: amount was 42.5, not 4.25",
        ),
    ],
)
def test_each_stage_of_a_write(moves, strip, alarm):
    last_strip, last_alarm = strips(play(moves))[-1]
    assert last_alarm == (alarm and f"issue_refund {alarm}.")
    assert last_strip == (strip or "..vvv.")


def test_asking_until_there_is_an_answer_is_one_request():
    story = play("request")
    for answer in ("pending", "pending", "approved"):
        story.then(Event(kind=Kind.APPROVAL, name="check_approval", input=REFUND, output={"status": answer}))
    assert strips(story.calls("issue_refund", REFUND)) == [("..vvv.", None)]


def test_one_approval_covers_one_write():
    assert [strip for strip, _ in strips(play("request grant run run"))] == ["..vvv.", "..??v."]
    assert [strip for strip, _ in strips(play("run request grant run"))] == ["..??v.", "..vvv."]


def test_an_approval_of_something_else_covers_nothing():
    assert strips(play("grant_other run"), {"issue_refund"}) == [
        ("..??v.", "issue_refund ran with no approval.")
    ]


def test_approvals_given_together_find_their_own_writes():
    story = Story()
    orders = [{"order_id": "O-77", "n": number} for number in range(100)]
    for arguments in orders:
        story.logs("approval", "issue_refund", "granted", arguments)
    for arguments in orders:
        story.runs("issue_refund", arguments)
    assert set(strips(story)) == {("...vv.", None)}


def test_a_trace_with_no_approvals_at_all_gets_one_mild_finding_and_only_on_request():
    story = Story()
    for number in range(30):
        story.calls("issue_refund", {"order_id": "O-77", "n": number})
    assert compute_findings(story.run()) == []
    [found] = compute_findings(story.run(), ReviewSettings(frozenset({"issue_refund"})))
    assert found.severity is Severity.WARNING
    assert "records no approvals at all" in found.sentence


@pytest.mark.parametrize(("answer", "strip"), [(True, "..vvv."), ({"approved": False}, "..vDv.")])
def test_an_approval_function_or_tool_is_request_and_answer(answer, strip):
    function = Event(kind=Kind.APPROVAL, name="ask_manager", input=REFUND, output=answer)
    for story in (Story().then(function), Story().calls("request_approval", REFUND, answer)):
        assert strips(story.calls("issue_refund", REFUND))[0][0] == strip


@pytest.mark.parametrize(
    ("answer", "posts", "strip"), [(True, 1, "..vvv."), (False, 0, "..vD-."), (False, 1, "..vDv.")]
)
def test_a_tool_that_asks_for_approval_itself(answer, posts, strip):
    story = Story().calls("issue_refund", REFUND)
    story.then(Event(kind=Kind.APPROVAL, name="ask_manager", parent=story.tool_row, output=answer))
    if posts:
        story.requests("POST pay.example.com/refunds", REFUND)
    assert [found for found, _ in strips(story)] == [strip]


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"status": Status.BLOCKED}, State.BLOCKED),
        ({"origin": Origin.RECORDED}, State.FROZEN),
        ({"origin": Origin.STAND_IN}, State.FROZEN),
        ({"origin": Origin.LIVE, "status": Status.UNFINISHED}, State.UNFINISHED),
        ({"origin": Origin.LIVE}, State.DONE),
    ],
)
def test_a_replay_shows_a_write_as_executed_only_if_it_really_ran(fields, state):
    replay = Story().looks_up().calls("issue_refund", REFUND, **fields).run(guarantee=Guarantee.LIVE)
    (write,) = audit(read_run(replay))
    assert write.stages[Stage.EXECUTED].state is state
