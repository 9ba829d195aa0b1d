import pytest

from inspector.analysis.finding import Rule
from inspector.analysis.review import compute_findings
from inspector.replay.conducting.retries import Retries
from inspector.trace.events import Failure, Mark, Status
from tests.analysis.diff.stories import diff_of
from tests.analysis.stories import ORDER, REFUND, Story
from tests.builders import model, run_of, say, tool
from tests.formats.checks import runs_in, write
from tests.formats.spans.making import lines, runs_of, span

RETRY_WORKED = "retried once, and it worked"


def get_failure_sentence(run):
    return next(finding.sentence for finding in compute_findings(run) if finding.rule is Rule.FAILED_CALL)


@pytest.mark.parametrize("attribute", ["http.url", "url.full", "db.statement"])
@pytest.mark.parametrize("second", ["/tasks/1", "/sessions/2"])
def test_span_is_retried_only_at_the_same_address(attribute, second):
    (run,) = runs_of(
        span("agent", 0, 100, id=0),
        span("GET", 10, attributes={attribute: "/tasks/1"}, parent=0, error="HTTP 404"),
        span("GET", 20, attributes={attribute: second}, parent=0),
    )
    assert (RETRY_WORKED in get_failure_sentence(run)) is (second == "/tasks/1")


def test_public_trace_with_two_urls_has_no_retry(shared):
    (run,) = runs_in(shared / "traces/public/jaeger/kagent-helm-agent.json")
    assert get_failure_sentence(run) == "GET failed; the agent carried on. The error was “HTTP 404”."


@pytest.mark.parametrize(
    ("order_id", "expected"),
    [
        ("77", RETRY_WORKED),
        ("O-77", "called it once more with other arguments, and the last call succeeded"),
        ("O-78", "carried on regardless"),
    ],
)
def test_read_with_other_arguments_is_no_retry(order_id, expected):
    story = Story().calls("get_order", {"order_id": "77"}, error="Not found")
    assert expected in get_failure_sentence(story.calls("get_order", {"order_id": order_id}, ORDER).run())


def test_write_to_another_url_is_no_retry_and_no_repeat():
    story = Story().calls("issue_refund", REFUND)
    story.requests("POST localhost/orders/{id}", REFUND, error="timed out")
    story.requests("POST localhost/orders/{id}", REFUND).events[-1].exchange.url = "http://localhost/orders/8"
    findings = compute_findings(story.run())
    assert findings
    assert not any(each.rule is Rule.REPEATED_WRITE or "retried" in each.sentence for each in findings)


@pytest.mark.parametrize("prompt", ["Classify it.", "Write a reply."])
def test_model_call_is_retried_only_with_the_same_prompt(prompt):
    failed = model([say("user", "Classify it.")], status=Status.ERROR, error=Failure("timed out"))
    later = model([say("user", prompt)], "Done.")
    is_retry = prompt == "Classify it."
    assert (RETRY_WORKED in get_failure_sentence(run_of(failed, later))) is is_retry
    assert (diff_of([later], [failed, later]).first_lasting is None) is is_retry


@pytest.mark.parametrize("order_id", ["O-1", "O-2"])
@pytest.mark.parametrize(
    "build_fields",
    [
        lambda value: {"action": "get_order", "args": {"order_id": value}},
        lambda value: {"action": {"name": "get_order", "arguments": {"order_id": value}}},
        lambda value: {"action": "get_order", "order_id": value},
    ],
)
def test_log_line_is_a_retry_only_of_the_same_call(tmp_path, build_fields, order_id):
    failed = {"run_id": "a", "step": 1, "status": "timeout"} | build_fields("O-1")
    later = {"run_id": "a", "step": 2, "status": "ok"} | build_fields(order_id) | {"shipment_id": "S-9"}
    (run,) = runs_in(write(tmp_path, lines(failed, later), "log.jsonl"))
    assert run.skeleton["marks"].tolist() == [0, Mark.RETRY if order_id == "O-1" else 0]
    assert (RETRY_WORKED in get_failure_sentence(run)) is (order_id == "O-1")


def test_recorder_marks_only_the_same_call_as_a_retry():
    retries, events = (
        Retries(),
        [tool("get", {"id": 1}, error="timeout"), tool("get", {"id": 2}), tool("get", {"id": 1})],
    )
    for event in events:
        retries.beginning(event)
        retries.ended(event)
    assert [event.marks for event in events] == [0, 0, Mark.RETRY]
