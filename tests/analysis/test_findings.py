import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.checks import NeverCalled, NoRepeatedWrite
from inspector.analysis.finding import Rule, Severity
from inspector.analysis.judging import Verdict, judge_all
from inspector.analysis.review import ReviewSettings, compute_findings, suggest_checks
from inspector.analysis.steps import read_run
from inspector.host.errors import Cancelled
from inspector.trace.events import Event, Failure, Kind, Status
from inspector.trace.messages import ToolCall, ToolSchema
from inspector.trace.runs import Context, RunStatus
from tests.analysis.stories import ORDER, REFUND, Story
from tests.builders import model, run_of, say, tool

POST = "POST pay.example.com/refunds"
GET = "GET crm.example.com/orders/{id}"
LOOKUP = {"order_id": "O-77"}


def told(story, *rules, **header):
    return [
        found.sentence for found in compute_findings(story.run(**header)) if not rules or found.rule in rules
    ]


def only(story, rule):
    [found] = [found for found in compute_findings(story.run()) if found.rule is rule]
    return found


def timed_out():
    return Story().calls("get_order", LOOKUP, error="Read timed out")


def test_a_good_run_has_no_findings():
    story = Story().looks_up().calls("issue_refund", REFUND).requests(POST, REFUND)
    assert told(story.answers("I refunded $42.50 for order O-77 and wrote to zoe@example.com.")) == []


@pytest.mark.parametrize(
    ("go_on", "aftermath", "severity"),
    [
        (lambda s: s.calls("get_order", LOOKUP, ORDER), "retried once, and it worked", "note"),
        (lambda s: s.calls("get_cached_order", LOOKUP, ORDER), "fell back to get_cached_order", "note"),
        (lambda s: s.calls("escalate_to_human", {}), "escalated with escalate_to_human", "warning"),
        (lambda s: s.logs("decision", "escalate", "ok"), "escalated", "warning"),
        (lambda s: s, "stopped", "warning"),
        (lambda s: s.answers("Sorry, I cannot reach the system."), "told the user", "warning"),
        (lambda s: s.calls("get_order", LOOKUP, error="timeout"), "retried once, then stopped", "warning"),
        (lambda s: s.answers("Your order is on its way."), "carried on regardless and answered", "problem"),
        (
            lambda s: s.calls("issue_refund", LOOKUP),
            "carried on regardless and called issue_refund",
            "problem",
        ),
        (
            lambda s: s.calls("get_order", {"order_id": "O-78"}, ORDER).calls("issue_refund", LOOKUP),
            "carried on regardless and called issue_refund",
            "problem",
        ),
        (
            lambda s: s.logs("decision", "fallback", "ok").calls("issue_refund", LOOKUP),
            "fell back, and went on to call issue_refund",
            "problem",
        ),
    ],
)
def test_a_failed_call_says_what_the_agent_did_next(go_on, aftermath, severity):
    found = only(go_on(timed_out()), Rule.FAILED_CALL)
    assert (found.sentence, found.severity) == (f"get_order timed out; the agent {aftermath}.", severity)
    assert found.rows[0] == 1


def test_asking_again_after_the_write_is_too_late():
    story = timed_out().calls("issue_refund", LOOKUP).calls("get_order", LOOKUP, ORDER)
    assert told(story, Rule.FAILED_CALL) == [
        "get_order timed out; the agent carried on regardless and called issue_refund."
    ]


def test_an_agent_that_was_stopped_did_not_choose_to_stop():
    assert told(timed_out(), outcome=RunStatus.STOPPED) == ["get_order timed out; the trace ends there."]


def test_a_call_asked_for_alongside_is_no_reaction_to_the_failure():
    story = Story().answers(ToolCall("get_order", LOOKUP), ToolCall("close_ticket", {}))
    story.runs("get_order", LOOKUP, error="timeout").runs("close_ticket", {}).answers("That failed, sorry.")
    assert told(story, Rule.FAILED_CALL) == ["get_order timed out; the agent told the user."]


def test_a_retry_inside_a_tool_is_told_under_the_tool():
    story = Story().calls("get_order", LOOKUP, ORDER).requests(GET, error="Read timed out").requests(GET)
    assert told(story) == ["get_order timed out; the agent retried once, and it worked."]


def test_a_failure_that_rises_through_spans_and_a_tool_is_one_finding():
    story = Story().then(Event(kind=Kind.SPAN, name="agent", status=Status.ERROR))
    story.calls("get_order", LOOKUP, error="boom", parent=0).requests(GET, status=500).requests(
        GET, status=500
    )
    assert told(story, outcome=RunStatus.FAILED) == [
        "get_order failed; the agent retried once, then stopped. The error was “boom”."
    ]


def test_a_tool_that_hides_its_timeout_is_an_error_in_disguise():
    story = (
        Story()
        .calls("get_order", LOOKUP, ORDER)
        .requests(GET, error="timed out")
        .calls("issue_refund", REFUND)
    )
    assert told(story, Rule.DISGUISED_ERROR) == [
        "get_order returned as if all were well, though its request timed out; "
        "the agent carried on regardless and called issue_refund."
    ]


def test_a_404_that_the_tool_deals_with_is_only_a_note():
    story = Story().calls("get_order", LOOKUP, "no such order").requests(GET, status=404).answers("None.")
    assert [found.severity for found in compute_findings(story.run())] == [Severity.NOTE]


def test_a_second_model_is_a_fallback():
    failed = Event(kind=Kind.MODEL, name="big", status=Status.ERROR, error=Failure("overloaded"))
    assert told(Story().then(failed).answers("Hello.")) == [
        "The model call failed; the agent fell back to gpt-4.1-mini. The error was “overloaded”."
    ]


@pytest.mark.parametrize(
    "result",
    [
        "Error: order not found",
        "An error occurred while running the tool.",
        "Traceback (most recent call last):\n ...",
        "ValueError('no')",
        "503 Service Unavailable",
        "<html><head><title>502 Bad Gateway</title></head></html>",
        '{"error": "not found"}',
        {"error": {"message": "no", "code": 7}},
        {"success": False},
        {"status": "error"},
        {"status_code": 500},
        {"isError": True, "content": []},
        [{"type": "text", "text": "Error: no"}],
    ],
)
def test_errors_in_disguise(result):
    assert only(Story().calls("get_order", LOOKUP, result), Rule.DISGUISED_ERROR).rows == (1,)


@pytest.mark.parametrize(
    "result",
    [
        "Error handling is covered in chapter 3.",
        "No errors were found.",
        {"error": None},
        {"errors": []},
        {"errors": 3},
        {"id": "P-1", "status": "failed", "error": "card declined"},
        "404 items match",
        [],
    ],
)
def test_data_that_mentions_errors_is_no_error(result):
    assert told(Story().calls("get_order", LOOKUP, result)) == []


def test_completed_over_an_unresolved_failure():
    story = timed_out().answers("All done.")
    assert told(story, Rule.UNRESOLVED) == [
        "The run is marked completed, but the failure of get_order was never resolved."
    ]
    assert told(story, Rule.UNRESOLVED, outcome=RunStatus.FAILED) == []
    assert told(timed_out().calls("get_order", LOOKUP, ORDER), Rule.UNRESOLVED) == []


def test_a_write_repeated_with_the_same_arguments():
    story = Story().looks_up().calls("issue_refund", REFUND).requests(POST, REFUND)
    story.calls("issue_refund", dict(reversed(REFUND.items()))).requests(POST, REFUND)
    found = only(story, Rule.REPEATED_WRITE)
    assert found.sentence == "issue_refund was called twice with the same arguments."
    assert (found.rows, found.check) == ((8, 5), NoRepeatedWrite("issue_refund"))


@pytest.mark.parametrize("second_body", [REFUND, REFUND | {"reference": "new"}])
def test_a_write_repeated_inside_one_call(second_body):
    story = Story().looks_up().calls("issue_refund", REFUND)
    story.requests(POST, REFUND, error="Read timed out").requests(POST, second_body)
    assert compute_findings(story.run())[0].sentence == (
        f"issue_refund sent {POST} twice in one call: the first timed out, but may have gone through."
    )


@pytest.mark.parametrize(
    "error", ["Order 14290 timed out", "Timeout after 503 ms", "Connection reset (O-5031)"]
)
def test_a_number_in_an_error_is_no_rejection(error):
    story = Story().looks_up().calls("issue_refund", REFUND)
    story.requests(POST, REFUND, error=error).requests(POST, REFUND)
    assert only(story, Rule.REPEATED_WRITE).severity is Severity.PROBLEM


def test_an_idempotency_key_makes_a_repeat_safe():
    key = [("idempotency-key", "k1")]
    story = Story().looks_up().calls("issue_refund", REFUND)
    story.requests(POST, REFUND, error="timed out", headers=key).requests(POST, REFUND, headers=key)
    assert only(story, Rule.REPEATED_WRITE).severity is Severity.NOTE


def test_what_is_no_repeated_write():
    refused = (
        Story().looks_up().calls("issue_refund", REFUND, "Error: try later").calls("issue_refund", REFUND)
    )
    other = Story().looks_up().calls("issue_refund", REFUND).calls("issue_refund", REFUND | {"amount": 0})
    search = Story().calls("search_orders", {}).requests(POST, {}, error="timed out").requests(POST, {})
    skipped = (
        Story().looks_up().calls("issue_refund", REFUND).runs("issue_refund", REFUND, status=Status.SKIPPED)
    )
    for story in (refused, other, search, skipped):
        assert told(story, Rule.REPEATED_WRITE) == []


def test_loops():
    story = Story()
    for _ in range(3):
        story.looks_up()
    assert told(story) == [
        "The agent went in a loop: it called get_customer and get_order 3 times running, "
        "with the same arguments and results."
    ]


def test_progress_or_a_word_from_the_user_is_no_loop():
    polling, asked = Story(), Story()
    for share in range(5):
        polling.calls("get_job", {}, {"done": share})
        asked.calls("get_job", {}, "pending").answers("Not yet.").user(f"And after {share} minutes?")
    assert told(polling) == told(asked) == []


SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}, "speed": {"$ref": "#/$defs/speed"}},
    "required": ["order_id"],
    "$defs": {"speed": {"enum": ["slow", "fast"]}},
}


@pytest.mark.parametrize(
    ("arguments", "breach"),
    [
        ({}, "'order_id' is a required property"),
        ({"order_id": 77}, "in order_id, 77 is not of type 'string'"),
        ({"order_id": "O-77", "speed": "now"}, "in speed, 'now' is not one of ['slow', 'fast']"),
        ('{"order_id": "O-', "its arguments are not valid JSON"),
    ],
)
def test_calls_against_the_schema(arguments, breach):
    story = Story(tools=[ToolSchema("get_order", parameters=SCHEMA)]).calls("get_order", arguments)
    assert told(story) == [f"The model called get_order against its schema: {breach}."]


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "http://127.0.0.1:9/schema"},
        {"anyOf": [{"$ref": "#"}] * 9},
        {"properties": {"order_id": {"pattern": "^(a+)+$"}}},
        {
            "type": "OBJECT",
            "required": 3,
            "properties": {"order_id": {"type": "str"}, "x": {"type": "string"}},
        },
    ],
)
def test_a_schema_from_a_trace_fetches_and_runs_nothing(schema):
    story = Story(tools=[ToolSchema("get_order", parameters=schema)])
    assert told(story.calls("get_order", {"order_id": "a" * 60 + "!", "x": None})) == []


def test_a_good_call_does_not_excuse_a_bad_one_of_the_same_shape():
    story = Story(tools=[ToolSchema("get_order", parameters=SCHEMA)])
    for speed in ("slow", "now"):
        story.calls("get_order", LOOKUP | {"speed": speed})
    assert only(story, Rule.AGAINST_SCHEMA).rows == (2, 3)


def test_an_unknown_tool():
    offered = [ToolSchema("get_order")]
    assert told(Story(tools=offered).answers(ToolCall("get_oder", {}))) == [
        "The model called get_oder, which is not among its tools."
    ]
    assert told(Story(tools=offered).calls("get_stock", {})) == []
    assert told(Story().answers(ToolCall("get_oder", {}))) == []


def test_a_cut_off_answer():
    assert told(Story().answers("I will now", finish="length")) == [
        "The model's answer was cut off: it reached the token limit."
    ]


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("I refunded $89.99.", "$89.99"),
        ("That is 1.289,99 € in all.", "1.289,99 €"),
        ("Your return is RMA-20931.", "RMA-20931"),
        ("Order C-77 is refunded.", "C-77"),
        ("I wrote to zoe@example.org.", "zoe@example.org"),
    ],
)
def test_values_from_nowhere_in_an_answer(answer, value):
    assert told(Story().looks_up().answers(answer)) == [
        f"The answer states {value}, which no input or tool result supplied."
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "Order #O-77: $42.50, or 42,50 €.",
        "Two kettles at $42.50 are $85.00, and with $1,200 of credit that leaves $1,115.",
        "A 10% fee of $4.25 applies.",
        "Dates follow ISO-8601. Give me an id such as ORD-12345.",
    ],
)
def test_values_that_were_supplied_or_follow_from_them(answer):
    story = Story().looks_up().calls("get_terms", {}, '{"note": "fee:\\n10%, credit $1200.00, limit 2"}')
    assert told(story.answers(answer)) == []


def test_a_value_from_nowhere_in_a_write_is_not_excused_by_its_echo():
    made_up = {"order_id": "O-77", "amount": 89.99}
    found = only(timed_out().calls("issue_refund", made_up, made_up), Rule.INVENTED)
    assert found.sentence == "issue_refund was given 89.99, which no input or tool result supplied."
    assert found.rows == (3, 2)


def test_a_made_up_value_is_told_of_once():
    story = Story().looks_up().calls("issue_refund", {"amount": 89.9}).answers("I refunded $89.90.")
    assert only(story, Rule.INVENTED).rows == (5, 4, 6)


def test_deeply_nested_arguments():
    deep = []
    for _ in range(500):
        deep = [deep]
    story = Story(tools=[ToolSchema("issue_refund", parameters=SCHEMA)])
    story.logs("approval", "issue_refund", "granted", {"order_id": deep}).calls(
        "issue_refund", {"order_id": deep}
    )
    assert [found.rule for found in compute_findings(story.run())] == [Rule.AGAINST_SCHEMA]


def test_nothing_is_blamed_when_the_trace_lacks_what_the_model_saw():
    story = Story().looks_up().answers("I refunded $89.99.")
    story.events[-1].call.incomplete = True
    assert told(story) == []


def test_a_crash_quotes_its_last_line():
    printed = Event(kind=Kind.OUTPUT, name="stderr", output="Traceback\nKeyError: 'total'\n")
    [found] = compute_findings(run_of(printed, context=Context(exit_status=1), outcome=RunStatus.FAILED))
    assert found.sentence == "The agent ended with exit status 1 (“KeyError: 'total'”)."


def test_the_same_thing_again_is_one_finding():
    events = [tool("get_order", {"n": n // 2}, error="timeout" * (n % 2 == 0)) for n in range(4000)]
    [found] = compute_findings(run_of(*events))
    assert found.sentence.endswith("There are 1,999 more like it.")
    assert len(found.rows) == 4000


def test_long_work_can_be_cancelled():
    def pause():
        raise Cancelled

    with pytest.raises(Cancelled):
        compute_findings(Story().looks_up().run(), pause=pause)


def test_suggestions_lead_with_the_findings():
    story = Story().looks_up().calls("issue_refund", REFUND).calls("issue_refund", REFUND)
    assert suggest_checks(read_run(story.run())) == [
        NoRepeatedWrite("issue_refund"),
        NeverCalled("issue_refund"),
    ]


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(["Error: no", "$5", "O-99", "\ud83d"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["amount", "order_id", "error", "status", "type"]), inner, max_size=2
        )
    ),
    max_leaves=4,
)
NAMES = st.sampled_from(["get_order", "issue_refund", "escalate", "request_approval", "fallback", POST, ""])
EVENTS = st.builds(
    Event,
    kind=st.sampled_from([*Kind, *[Kind.TOOL] * 12]),
    name=NAMES,
    parent=st.integers(-9, 9),
    status=st.sampled_from([*Status, Status.OK, Status.OK, Status.ERROR]),
    input=st.just(REFUND) | VALUES,
    output=VALUES,
) | st.builds(lambda name, value: model([say("user", "Hi")], ToolCall(name, value)), NAMES, VALUES)


@given(st.lists(EVENTS, max_size=14))
def test_any_run_gives_linked_findings_and_checks_that_it_breaks(events):
    run = run_of(
        *(
            msgspec.structs.replace(e, parent=e.parent if 0 <= e.parent < row else -1)
            for row, e in enumerate(events)
        )
    )
    for found in compute_findings(run, ReviewSettings(frozenset({"issue_refund"}))):
        assert found.rows
        assert all(events[row].status is not Status.SKIPPED for row in found.rows)
    assert {judgement.verdict for judgement in judge_all(suggest_checks(read_run(run)), run)} <= {
        Verdict.BROKEN
    }
