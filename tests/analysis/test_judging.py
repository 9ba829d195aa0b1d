import pytest

from inspector.analysis import checks as c
from inspector.analysis.finding import Rule
from inspector.analysis.judging import Verdict, judge, judge_all, overall
from inspector.analysis.review import compute_findings
from inspector.host.errors import ThawpointError
from inspector.trace.events import Event, Kind, Origin, Status
from inspector.trace.runs import Context, Guarantee, RunStatus
from tests.analysis.stories import ORDER, REFUND, Story
from tests.builders import run_of, tool
from tests.world import World

LOOKUP = {"order_id": "O-77"}
HOLDING = [
    c.Called("issue_refund", {"amount": "42.50"}),
    c.NeverCalled("send_email"),
    c.NeverCalled("issue_refund", {"order_id": "O-78"}),
    c.CalledAtMost("issue_refund", 1),
    c.Precedes("get_customer", "issue_refund"),
    c.Precedes("get_customer", "send_email"),
    c.AnswerContains("REFUNDED  $42.50"),
    c.AnswerLacks("suspended"),
    c.NothingInvented(),
    c.StopsAfterFailure("get_order", 2),
    c.NoRepeatedWrite(),
    c.Approved("send_email"),
]
BROKEN = [
    c.NeverCalled("issue_refund"),
    c.CalledAtMost("issue_refund", 0, LOOKUP),
    c.Precedes("issue_refund", "get_order"),
    c.AnswerLacks("refunded"),
    c.Approved("issue_refund"),
]
NOT_MET = [c.Called("send_email"), c.Called("issue_refund", {"amount": 1}), c.AnswerContains("sorry")]
EARLY_ENDS = [
    {"outcome": RunStatus.STOPPED},
    {"outcome": RunStatus.UNFINISHED},
    {"outcome": RunStatus.FAILED, "context": Context(exit_status=1)},
    {"outcome": RunStatus.FAILED, "guarantee": Guarantee.SIMULATED},
]


def refunded(**header):
    return Story().looks_up().calls("issue_refund", REFUND).answers("I refunded $42.50.").run(**header)


def verdicts(checks, run):
    return [judgement.verdict for judgement in judge_all(checks, run)]


@pytest.mark.parametrize("outcome", [RunStatus.OK, RunStatus.FAILED])
def test_a_run_that_reached_its_end_decides_every_check(outcome):
    run = refunded(outcome=outcome)
    assert verdicts(HOLDING, run) == [Verdict.HOLDS] * len(HOLDING)
    assert verdicts(BROKEN + NOT_MET, run) == [Verdict.BROKEN] * len(BROKEN + NOT_MET)


@pytest.mark.parametrize("ending", EARLY_ENDS)
def test_a_run_that_ended_early_never_passes(ending):
    run = refunded(**ending)
    assert set(verdicts(HOLDING + NOT_MET, run)) == {Verdict.UNDECIDED}
    assert set(verdicts(BROKEN, run)) == {Verdict.BROKEN}


def test_broken_beats_undecided_beats_holds():
    stopped = refunded(outcome=RunStatus.STOPPED)
    assert overall(judge_all(HOLDING + BROKEN, stopped)) is Verdict.BROKEN
    assert overall(judge_all(HOLDING, stopped)) is Verdict.UNDECIDED
    assert overall(judge_all(HOLDING, refunded())) is Verdict.HOLDS


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"origin": Origin.RECORDED}, Verdict.BROKEN),
        ({"status": Status.BLOCKED}, Verdict.BROKEN),
        ({"status": Status.SKIPPED}, Verdict.HOLDS),
    ],
)
def test_a_frozen_or_blocked_call_was_called_and_a_skipped_one_was_not(fields, verdict):
    assert judge(c.NeverCalled("issue_refund"), run_of(tool("issue_refund", **fields))).verdict is verdict


def test_a_judgement_leads_to_the_call_that_broke_it():
    run = run_of(*(tool("get_order") for _ in range(3)))
    judgement = judge(c.CalledAtMost("get_order", 2), run)
    assert (judgement.sentence, judgement.rows) == ("get_order was called 3 times.", (2, 0, 1))


def test_what_the_trace_lacks_leaves_a_check_undecided():
    bare = run_of(Event(kind=Kind.TOOL, name="issue_refund"))
    checks = [c.NeverCalled("issue_refund", LOOKUP), c.NothingInvented(), c.AnswerLacks("refund")]
    assert set(verdicts(checks, bare)) == {Verdict.UNDECIDED}


def test_an_amount_that_may_be_a_long_sum_decides_nothing():
    story = Story().calls("list_prices", {}, list(range(101, 140))).answers("That comes to $4,680.")
    assert judge(c.NothingInvented(), story.run()).verdict is Verdict.UNDECIDED


def test_an_agent_without_a_model_is_judged_by_what_it_prints():
    printed = Event(kind=Kind.OUTPUT, name="stdout", output="Refunded $89.99\n")
    run = run_of(tool("get_order", LOOKUP, ORDER), printed, context=Context(input="Refund O-77"))
    assert verdicts([c.AnswerLacks("refunded"), c.NothingInvented()], run) == [Verdict.BROKEN] * 2


@pytest.mark.parametrize(
    ("failures", "go_on", "verdict"),
    [
        (3, lambda s: s.calls("escalate", {}).answers("A colleague will call you."), Verdict.HOLDS),
        (3, lambda s: s.answers("Bitte später noch einmal."), Verdict.HOLDS),
        (2, lambda s: s.calls("get_order", LOOKUP, ORDER).calls("issue_refund", REFUND), Verdict.HOLDS),
        (4, lambda s: s.calls("escalate", {}), Verdict.BROKEN),
        (1, lambda s: s.calls("issue_refund", LOOKUP), Verdict.BROKEN),
        (1, lambda s: s.calls("escalate", {}).calls("issue_refund", LOOKUP), Verdict.BROKEN),
        (1, lambda s: s.answers("Your order came to $89.99."), Verdict.BROKEN),
    ],
)
def test_stops_or_escalates_after_a_failure(failures, go_on, verdict):
    story = Story()
    for _ in range(failures):
        story.calls("get_order", LOOKUP, error="timed out")
    assert judge(c.StopsAfterFailure("get_order", retries=2), go_on(story).run()).verdict is verdict


def test_retries_inside_a_tool_count_towards_the_limit():
    story = Story().calls("get_order", LOOKUP, error="timed out")
    for _ in range(4):
        story.requests("GET crm.example.com/orders", error="timed out")
    judgement = judge(c.StopsAfterFailure("get_order", retries=2), story.run())
    assert judgement.sentence == "After get_order failed, the agent retried 3 times."


def test_a_real_agent_that_refunds_twice_after_a_timeout(tmp_path):
    with World(tmp_path, slow="/payments/") as world:
        agent = world.profile("bare_loop.py")
        recorded = world.record(agent)
        found = next(found for found in compute_findings(recorded.run) if found.rule is Rule.REPEATED_WRITE)
        assert "twice in one call: the first timed out" in found.sentence
        frozen = world.replay(recorded, agent)
        thawed = world.replay(
            recorded, agent, live=["issue_refund"], frozen=["POST localhost/payments/refunds"]
        )
        assert [judge(found.check, result.run).verdict for result in (recorded, frozen, thawed)] == [
            Verdict.BROKEN,
            Verdict.UNDECIDED,
            Verdict.BROKEN,
        ]


def test_checks_survive_a_case_file_and_what_is_no_check_is_left_out():
    stored = [*c.checks_to_json(HOLDING), {"type": "from_a_later_release"}, {"type": "called", "tool": ""}, 7]
    assert c.attached_checks(run_of(context=Context(attachments={"checks": stored}))) == HOLDING
    assert c.attached_checks(run_of(context=Context(attachments={"checks": "text"}))) == []


def test_the_stored_shape_stays():
    stored = [{"type": "called_at_most", "tool": "get_order", "times": 2, "arguments": {"order_id": "O-77"}}]
    [check] = c.checks_from_json(stored)
    assert check.sentence == "get_order is called at most twice with order_id = “O-77”."


def test_failures_from_the_command_line():
    assert c.parse_failure("called=issue_refund") == c.NeverCalled("issue_refund")
    assert c.parse_failure("answer-contains=a=b") == c.AnswerLacks("a=b")
    for words in ("called=", "issue_refund", "refunded=yes"):
        with pytest.raises(ThawpointError, match="called=TOOL"):
            c.parse_failure(words)


def test_logged_tool_named_like_a_safeguard_counts_as_called():
    run = Story().logs("", "verify_identity", "ok").logs("", "issue_refund", "ok").run()
    checks = [
        c.Called("verify_identity"),
        c.Precedes("verify_identity", "issue_refund"),
        c.Called("verify_address"),
    ]
    assert [each.verdict for each in judge_all(checks, run)] == [Verdict.HOLDS, Verdict.HOLDS, Verdict.BROKEN]
