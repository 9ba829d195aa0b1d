"""Parents, order, doubles, stitching and pairing."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.formats.spans.building import EventBuilder
from inspector.trace.events import Kind, Mark
from inspector.trace.exact_json import loads
from tests.formats.checks import check_run, content_of, events_of
from tests.formats.spans.making import (
    ANSWER,
    ASK,
    QUESTION,
    RESULT,
    START,
    answer,
    asks,
    llm,
    pairs,
    result,
    runs_of,
    span,
    story,
    tool,
    user,
)

SILENT = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}


def outline(run):
    return [(event.name, event.parent) for event in events_of(run)]


def tool_calls(run):
    return [(event.call_id, event.input, event.output) for event in events_of(run, Kind.TOOL)]


def loop(question, call_id, first_trace, start=0, returned="lost"):
    """An agent with no root span: each call is a trace."""
    ask = asks((call_id, "get_order", {"order": "O-7"}))
    return [
        span("chat", start, None, llm([user(question)], ask), trace=first_trace),
        span(
            "chat",
            start + 50,
            None,
            llm([user(question), ask, result(call_id, returned)], ANSWER),
            trace=first_trace + 1,
        ),
    ]


def test_orphans_stay_in_their_run_under_a_marked_placeholder():
    (run,) = runs_of(span("b", 10, 30, parent=9), span("a", 5, 8, parent=9))
    assert outline(run) == [("Missing parent", -1), ("a", 0), ("b", 0)]
    holder = run.event(0)
    assert (holder.marks, holder.start, holder.end) == (
        Mark.PLACEHOLDER,
        run.event(1).start,
        run.event(2).end,
    )
    assert run.header.name == "a"


def test_spans_that_share_an_id_are_all_there_with_a_warning():
    (run,) = runs_of(span("a", 0, id=1), span("b", 2, id=1), span("child", 3, parent=1))
    assert outline(run) == [("a", -1), ("b", -1), ("child", 0)]
    assert "1 span has the id of another span" in run.source.warnings[0]


def test_a_span_that_was_exported_twice_is_there_once():
    (run,) = runs_of(*story(), *story())
    assert (run.summary.events, run.source.warnings) == (5, [])


def test_parents_that_go_round_in_a_circle():
    (run,) = runs_of(
        span("a", 0, id=1, parent=2), span("b", 1, id=2, parent=1), span("self", 2, id=3, parent=3)
    )
    assert outline(run) == [("a", -1), ("b", 0), ("self", -1)]
    assert "circle" in run.source.warnings[0]


def test_times_are_exact_and_equal_ones_keep_the_files_order():
    instant = {"startTimeUnixNano": str(START + 1), "endTimeUnixNano": START + 1}
    (run,) = runs_of(*(span(name, parent=1) | instant for name in "zam"), span("root", id=1) | instant)
    assert outline(run) == [("root", -1), ("z", 0), ("a", 0), ("m", 0)]
    assert (run.event(1).start, run.event(1).end) == (START + 1, START + 1)


def test_a_chain_of_twenty_thousand_spans():
    (run,) = runs_of(*(span(f"link {n}", -n, id=n, parent=n - 1 if n else None) for n in range(20_000)))
    assert run.skeleton["parent"].tolist() == list(range(-1, 19_999))


@given(
    st.lists(
        st.tuples(
            st.integers(0, 6),
            st.none() | st.integers(0, 8),
            st.integers(0, 3),
            st.integers(0, 4),
            st.integers(1, 2),
        ),
        min_size=1,
        max_size=12,
        unique=True,
    )
)
def test_any_tangle_becomes_sound_runs_that_lose_no_span(tangle):
    kinds = [{}, llm([QUESTION], ASK), llm([QUESTION, ASK, RESULT], ANSWER), tool("get_order"), SILENT]
    runs = runs_of(
        *(
            span(f"span {n}", 2 * start, None, kinds[kind], id=id, parent=parent, trace=trace)
            for n, (id, parent, start, kind, trace) in enumerate(tangle)
        )
    )
    for run in runs:
        check_run(run)
    assert len({event.raw["name"] for run in runs for event in events_of(run) if event.raw}) == len(tangle)


@pytest.mark.parametrize(
    ("root", "status"),
    [({}, "errors"), ({"status": {"code": 2}}, "failed"), ({"endTimeUnixNano": "0"}, "unfinished")],
)
def test_the_root_says_how_the_run_ended(root, status):
    assert runs_of(*story()[:-1], story()[-1] | root)[0].summary.status == status


def test_calls_with_no_root_are_one_run_with_its_tool_call_rebuilt():
    resource = {"resource": {"attributes": pairs({"service.name": "shop"})}}
    (run,) = runs_of(*(record | resource for record in loop("Where?", "call_1", 1)))
    assert (run.header.name, len(run.header.trace_ids), run.summary.inferred_tool_calls) == ("shop", 2, 1)
    assert tool_calls(run) == [("call_1", {"order": "O-7"}, "lost")]
    assert (run.event(1).start, run.event(1).end) == (run.event(0).end, run.event(2).start)


def test_short_ids_that_repeat_across_runs_join_nothing():
    runs = runs_of(*loop("Where?", "call_1", 1, 0, "a"), *loop("When?", "call_1", 3, 10, "b"))
    assert [(run.context.input, tool_calls(run)[0][2]) for run in runs] == [("Where?", "a"), ("When?", "b")]


def test_the_same_question_asked_twice_is_two_runs():
    runs = runs_of(*loop("Where?", "call_1", 1, 0, "a"), *loop("Where?", "call_1", 3, 100, "b"))
    assert [tool_calls(run)[0][2] for run in runs] == ["a", "b"]


def test_like_runs_at_the_same_time_are_told_apart_by_their_ids():
    records = [record for n in range(6) for record in loop("Where?", f"call_{n:016}", 2 * n + 1, n, f"r{n}")]
    random.Random(1).shuffle(records)
    found = sorted(tool_calls(run) for run in runs_of(*records))
    assert found == [[(f"call_{n:016}", {"order": "O-7"}, f"r{n}")] for n in range(6)]


def test_a_call_whose_own_beginning_is_missing_joins_no_other():
    assert len(runs_of(loop("Where?", f"call_{1:016}", 1)[0], loop("Where?", f"call_{2:016}", 3)[1])) == 2


def test_a_history_that_the_provider_keeps_is_joined_by_the_id():
    (run,) = runs_of(
        span("chat", 0, None, llm([QUESTION], ASK)), span("chat", 9, None, llm([RESULT], ANSWER), trace=2)
    )
    assert run.summary.tool_calls == 1


@pytest.mark.parametrize(("rooted", "count"), [(False, 1), (True, 2)])
def test_a_later_turn_joins_its_conversation_unless_it_has_a_root_of_its_own(rooted, count):
    turns = [llm([QUESTION], ANSWER), llm([QUESTION, ANSWER, user("Refund it.")], answer("Done."))]
    records = [
        span("chat", 50 * n, None, turn, trace=n, parent=1 if rooted else None)
        for n, turn in enumerate(turns)
    ]
    records += [span("turn", 50 * n, id=1, trace=n) for n in range(2) if rooted]
    assert len(runs_of(*records)) == count


def test_a_failed_call_and_its_retry_are_in_the_same_run():
    history = [QUESTION, ASK, RESULT]
    (run,) = runs_of(
        span("chat", 0, None, llm([QUESTION], ASK), trace=1),
        span("chat", 10, None, llm(history, None), trace=2, error="429"),
        span("chat", 20, None, llm(history, ANSWER), trace=3),
    )
    assert [event.marks for event in events_of(run)] == [0, Mark.INFERRED, 0, Mark.RETRY]
    assert run.summary.status == "errors"


def test_an_mcp_clients_own_traces_join_the_run():
    (run,) = runs_of(
        span("MCP send tools/list", -20, None, {"mcp.method.name": "tools/list"}, trace=8),
        span("MCP send tools/call get_order", 10, None, {"mcp.method.name": "tools/call"}, trace=9),
        *loop("Where?", "call_1", 1),
    )
    assert (tool_calls(run), run.summary.inferred_tool_calls) == ([("call_1", {"order": "O-7"}, "lost")], 0)


def test_a_call_inside_its_wrappers_is_counted_once():
    (run,) = runs_of(
        span("call_llm", 0, 9, SILENT | {"gen_ai.request.seed": 7}, id=1),
        span("plumbing", 1, 8, id=2, parent=1),
        span("chat", 2, 7, llm([QUESTION], ANSWER), id=3, parent=2),
        span("sdk", 3, 6, SILENT, parent=3),
    )
    assert [(event.kind, event.marks) for event in events_of(run)] == [
        (Kind.SPAN, Mark.DOUBLE),
        (Kind.SPAN, 0),
        (Kind.MODEL, 0),
        (Kind.SPAN, Mark.DOUBLE),
    ]
    assert (run.summary.tokens, run.event(2).call.reply.text) == (110, "It is lost.")


def test_a_wrapper_of_several_calls_is_no_call():
    (run,) = runs_of(*story()[:-1], span("generate", 0, 40, llm([QUESTION], ANSWER, (200, 20)), id=1))
    assert (run.summary.model_calls, run.summary.tokens) == (2, 220)


def test_a_model_call_inside_a_tool_is_a_call_of_its_own():
    (run,) = runs_of(
        span("generate", 0, 9, llm([QUESTION], ASK), id=1),
        span("tool", 2, 8, tool("get_order"), id=2, parent=1),
        span("chat", 3, 7, llm([user("Summarise")], ANSWER), parent=2),
    )
    assert run.summary.model_calls == 2


def test_stacked_instrumentations_are_one_run_and_the_richer_is_kept():
    uncounted = {key: value for key, value in llm([QUESTION], ANSWER).items() if "token" not in key}
    (run,) = runs_of(
        span("sdk", 0, 9, SILENT | {"gen_ai.response.id": "r1"}, trace=1, scope="sdk"),
        span("chat", 1, 8, uncounted | {"gen_ai.response.id": "r1"}, trace=2, scope="tracer"),
    )
    assert outline(run) == [("sdk", -1), ("chat", 0)]
    assert (run.summary.model_calls, run.event(1).call.usage.input) == (1, 100)


def test_calls_that_merely_overlap_are_not_doubles():
    same = [span("chat", n, 20 - n, llm([QUESTION], ANSWER), trace=n, scope="one") for n in range(2)]
    other = span("other", 3, 9, llm([user("Else?")], answer("No.")), trace=5, scope="two")
    assert [run.summary.model_calls for run in runs_of(*same, other)] == [1, 1, 1]


def test_parallel_calls_of_one_tool_each_get_their_own_answer():
    ask = asks(*((f"c{n}", "get_order", {"order": n}) for n in range(3)))
    (run,) = runs_of(
        span("chat", 0, None, llm([QUESTION], ask)),
        span("tool", 10, None, tool("get_order", "2")),
        span("tool", 11, None, tool("get_order", {"order": 0})),
        span("chat", 20, None, llm([QUESTION, ask, *(result(f"c{n}", f"r{n}") for n in (1, 2, 0))], ANSWER)),
    )
    assert tool_calls(run) == [(f"c{n}", {"order": n}, f"r{n}") for n in (1, 2, 0)]
    assert [event.marks for event in events_of(run, Kind.TOOL)] == [Mark.INFERRED, 0, 0]


def test_an_id_that_repeats_in_a_run_goes_to_the_nearest_call():
    one, two = (asks(("call_0", "get_order", {"order": n})) for n in (1, 2))
    history = [QUESTION, one, result("call_0", "a"), two, result("call_0", "b")]
    (run,) = runs_of(*(span("chat", n, n, llm(history[:n], [*history, ANSWER][n])) for n in (1, 3, 5)))
    assert tool_calls(run) == [("call_0", {"order": 1}, "a"), ("call_0", {"order": 2}, "b")]


def test_a_tool_that_the_framework_tried_again():
    tries = [
        span("tool", 11 + 4 * n, 13 + 4 * n, tool("get_order", {"order": "O-7"}), error=error)
        for n, error in enumerate(["late", None])
    ]
    (run,) = runs_of(story()[0], *tries, story()[2])
    assert [(event.marks, event.output) for event in events_of(run, Kind.TOOL)] == [
        (0, None),
        (Mark.RETRY, RESULT["content"]),
    ]


def test_another_call_of_a_tool_that_failed_is_no_retry():
    (run,) = runs_of(
        span("t", 0, 1, tool("get", {"n": 1}), error="late"), span("t", 2, 3, tool("get", {"n": 2}))
    )
    assert run.event(1).marks == 0


def test_a_tool_keeps_the_arguments_that_it_really_got():
    (run,) = runs_of(story()[0], span("tool", 11, None, tool("get_order", {"order": "O-0007"})), story()[2])
    assert tool_calls(run) == [(RESULT["tool_call_id"], {"order": "O-0007"}, RESULT["content"])]


def test_a_tool_on_a_clock_that_runs_late_is_not_counted_twice():
    (run,) = runs_of(story()[0], story()[2], span("tool", 90, None, tool("get_order", {"order": "O-7"})))
    assert (run.summary.tool_calls, run.summary.inferred_tool_calls) == (1, 0)


def test_a_call_that_was_asked_for_and_never_answered_is_not_invented():
    assert runs_of(story()[0])[0].summary.tool_calls == 0


def test_a_plain_span_with_the_name_of_the_tool_is_the_tool():
    (run,) = runs_of(story()[0], span("get_order", 11), story()[2])
    assert [event.marks for event in events_of(run, Kind.TOOL)] == [0]


def test_langchains_tool_message_is_opened():
    message = {"type": "tool", "data": {"content": "lost", "tool_call_id": "c9", "name": "get_order"}}
    assert tool_calls(runs_of(span("t", attributes=tool("get_order", "O-7", json.dumps(message))))[0]) == [
        ("c9", "O-7", "lost")
    ]


@pytest.mark.parametrize(("handoff", "tools"), [(True, []), (False, ["transfer_to_savings"])])
def test_a_transfer_is_a_handoff_only_where_a_span_says_so(handoff, tools):
    ask = asks(("c1", "transfer_to_savings", {}))
    records = [
        span("chat", 0, None, llm([QUESTION], ask)),
        span("chat", 20, None, llm([QUESTION, ask, result("c1", "ok")], ANSWER)),
    ]
    records += [span("handoff to savings", 10, None, {"openinference.span.kind": "TOOL"})] * handoff
    (run,) = runs_of(*records)
    assert run.summary.tools == tools
    assert [(event.name, event.call_id) for event in events_of(run, Kind.DECISION)] == [
        ("handoff", "c1")
    ] * handoff


def test_a_runs_records_and_makeup_are_enough_to_store_it():
    for run in runs_of(*loop("Where?", "call_1", 5), *story()):
        records, makeup = run.source.records(run.id), run.source.makeup(run.id)
        builder = EventBuilder(records.__getitem__)
        assert list(builder.events(run.skeleton, makeup, range(len(makeup)))) == events_of(run)
        assert content_of(runs_of(*map(loads, records))) == content_of([run])
