"""A diff that goes by the likeness of records must say what one that builds every event says."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.diff.digests import digests_of
from inspector.analysis.diff.runs import diff_runs
from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.trace.memory import MemorySource
from tests import builders
from tests.benchmarks.workload import spans
from tests.formats.spans.making import ASK, QUESTION, RESULT, answer, llm, pairs, runs_of, span, tool


def built(run):
    return MemorySource().add(run.header, [event for _, event in run.events()], run.context)


def verdicts(diff):
    found = (diff.pairs[index] for index in diff.differences)
    return sorted((pair.boundary, pair.state, pair.field, pair.values, pair.lasting) for pair in found)


def run_of_calls(calls, trace):
    """Each call is a name, an argument, a result or None for a failure, and a tracer's own attributes."""
    records = [span("agent", 0, 10**4, id=0, trace=trace)]
    for at, (name, page, result, noted) in enumerate(calls):
        attributes = tool(name, {"page": page}, result) | noted
        error = None if result else "timed out"
        records.append(span(name, 10 * at + trace, attributes=attributes, parent=0, trace=trace, error=error))
    return runs_of(*records)[0]


def test_only_events_whose_records_differ_are_built():
    records = spans(1, 400)
    later = [
        record
        | {"traceId": "b" * 32}
        | {key: str(int(record[key]) + 10**12) for key in record if "Time" in key}
        for record in records
    ]
    changed = next(record for record in later[200:] if record["name"] == "run_sql")
    changed["attributes"] = span("", attributes=tool("run_sql", {"order": 1}, "[]"))["attributes"]
    (left,), (right,) = runs_of(*records), runs_of(*later)
    diff = diff_runs(left, right)
    assert (len(diff.differences), diff.first.boundary) == (1, "run_sql")
    assert sum(digests_of(left).is_read) == sum(digests_of(right).is_read) == 1


@pytest.mark.parametrize("counts", [(2, 3, 4), (3, 2, 1)])
def test_a_counter_in_the_records_does_not_pull_equal_calls_apart(counts):
    left, right = (
        run_of_calls([("poll", 1, "waiting", {"count": count}) for count in own], trace)
        for trace, own in enumerate([(1, 2, 3), counts])
    )
    assert diff_runs(left, right).same


def test_a_result_that_only_the_next_request_holds_is_compared():
    def run(returned):
        last = llm([QUESTION, ASK, RESULT | {"content": returned}], answer("Done."))
        return runs_of(span("chat", 0, 5, llm([QUESTION], ASK)), span("chat", 9, 12, last))[0]

    assert diff_runs(run("lost"), run("found")).first.boundary == "get_order"


@pytest.mark.parametrize("value", [float("nan"), "REDACTED_EMAIL_0123456789"])
def test_a_record_that_likeness_cannot_vouch_for_is_built(value):
    left, right = (run_of_calls([("look", 1, "ok", {"note": value})], trace) for trace in (1, 2))
    assert diff_runs(left, right).same
    assert list(digests_of(left).is_read) == [False, True]


@pytest.mark.parametrize(("inside", "same"), [({}, True), ({"output": "no"}, False)])
def test_a_context_is_passed_over_only_when_it_holds_nothing_but_ids(inside, same):
    def run(number, more):
        context = {"trace_id": f"{number:032x}", "span_id": f"{number:016x}"} | more
        record = {"name": "look", "context": context, "start_time": 10**18, "end_time": 2 * 10**18}
        return runs_of(record)[0]

    left, right = run(1, {"output": "yes"} if inside else {}), run(2, inside)
    assert diff_runs(left, right).same is same
    assert any(digests_of(left).is_read) is not same


@pytest.mark.parametrize("message", ["late", "refused"])
def test_an_exception_counts_by_what_it_says_and_not_by_its_time(message):
    def run(time, said):
        thrown = {"name": "exception", "timeUnixNano": time, "attributes": pairs({"exception.message": said})}
        return runs_of(span("look", attributes=tool("look"), error="failed", events=[thrown]))[0]

    left, right = run("1", "late"), run("2", message)
    diff = diff_runs(left, right)
    assert diff.same is (not diff.steps[0].by_content.any()) is (message == "late")


def as_thaw(calls, path):
    events = [
        builders.tool(name, {"page": page}, result, error=None if result else "timed out")
        for name, page, result, _ in calls
    ]
    save_runs(path, [builders.run_of(*events)])
    source = open_path(path)
    return source.run(source.runs()[0].id)


@pytest.mark.parametrize("stored", ["spans", "thaw"])
@pytest.mark.parametrize(("last_page", "lasts"), [(1, False), (2, True)])
def test_a_failure_is_made_good_by_its_retry_however_much_later(tmp_path, stored, last_page, lasts):
    shared = [("look", page, "ok", {}) for page in (*range(10, 50), last_page)]
    sides = [("look", 1, None, {}), *shared], shared
    left, right = (
        run_of_calls(calls, number) if stored == "spans" else as_thaw(calls, tmp_path / f"{number}.thaw")
        for number, calls in enumerate(sides)
    )
    with left.source, right.source:
        diff = diff_runs(left, right)
    assert [diff.pairs[index].lasting for index in diff.differences] == [lasts]


def test_a_failure_is_made_good_by_a_try_that_began_before_it_ended():
    failure = span("look", 0, 50, tool("look", {"page": 1}), parent=0, error="timed out")
    others = [span("look", at, at + 1, tool("look", {"page": at}, "ok"), parent=0) for at in range(10, 30)]
    shared = [
        span("agent", 0, 99, id=0),
        *others,
        span("look", 40, 60, tool("look", {"page": 1}, "ok"), parent=0),
    ]
    diff = diff_runs(runs_of(*shared, failure)[0], runs_of(*shared)[0])
    assert [diff.pairs[index].lasting for index in diff.differences] == [False]


call = st.tuples(
    st.sampled_from(["look", "count", "send_email"]),
    st.integers(1, 3),
    st.sampled_from(["a", "b", None]),
    st.sampled_from([{}, {}, {"count": 1}, {"count": 2}]),
)


@given(st.lists(call, min_size=1, max_size=12), st.data())
def test_runs_are_the_same_by_likeness_only_if_they_are_by_content(calls, data):
    at = data.draw(st.integers(0, len(calls)))
    others = calls[:at] + data.draw(st.lists(call, max_size=2)) + calls[at + data.draw(st.integers(0, 2)) :]
    left, right = run_of_calls(calls, 1), run_of_calls(others, 2)
    assert diff_runs(left, right).same == diff_runs(built(left), built(right)).same


@pytest.mark.parametrize("seed", range(5))
def test_a_long_run_with_calls_dropped_has_the_same_differences_either_way(seed):
    records = spans(1, 300, seed)
    kept = [
        record for at, record in enumerate(records) if at % 23 != seed or record["name"].startswith("agent")
    ]
    (left,), (right,) = runs_of(*records), runs_of(*kept[:-1], records[-1])
    assert verdicts(diff_runs(left, right)) == verdicts(diff_runs(built(left), built(right))) != []
