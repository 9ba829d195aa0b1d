from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.conversation import conversation, final_answer, first_request
from inspector.trace.events import Event, Failure, Kind, Status
from inspector.trace.messages import ToolCall, ToolResult
from inspector.trace.runs import Context
from tests.builders import model, run_of, say, tool

ASKED = [say("system", "Be kind."), say("user", "Refund order 7")]
LOOK_UP = ToolCall("get_order", {"id": 7}, "c1")
LOOKED_UP = [*ASKED, say("assistant", LOOK_UP), say("tool", ToolResult('{"total": 5}', "c1"))]


def said(run):
    return [(turn.role, turn.text or turn.name) for turn in conversation(run)]


def test_history_that_each_request_repeats_is_told_once():
    run = run_of(
        model(ASKED, LOOK_UP),
        tool("get_order", {"id": 7}, {"total": 5}, call_id="c1"),
        model(LOOKED_UP, "Done"),
    )
    assert said(run) == [
        ("system", "Be kind."),
        ("user", "Refund order 7"),
        ("tool", "get_order"),
        ("assistant", "Done"),
    ]
    call = conversation(run)[2]
    assert (call.row, call.arguments, call.result) == (1, {"id": 7}, {"total": 5})
    assert (first_request(run), final_answer(run)) == ("Refund order 7", "Done")


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("ab"), st.booleans()), max_size=25))
def test_conversations_that_take_turns_tell_each_thing_once(turns):
    histories, calls, expected = [[say("system", "Be kind.")] for _ in range(3)], [], []
    for which, word, reminds in turns:
        asked, answered = f"{word} {which}?", f"{word} {which}."
        histories[which].append(say("user", asked))
        calls.append(model(histories[which] + [say("system", "Be brief.")] * reminds, answered))
        histories[which].append(calls[-1].call.reply)
        expected += [("user", asked), ("assistant", answered)]
    told = said(run_of(*calls))
    assert [turn for turn in told if turn[0] != "system"] == expected
    assert len(told) - len(expected) == bool(turns) + any(reminds for *_, reminds in turns)


def test_instructions_go_before_the_users_first_words_but_not_before_an_answer():
    opening = [say("system", "Be kind."), say("system", "Be brief."), say("user", "Hello")]
    later = [*opening, say("assistant", "Yes?"), say("system", "Hurry.")]
    run = run_of(
        Event(kind=Kind.USER, name="user", input="Hello"), model(opening, "Yes?"), model(later, "Bye")
    )
    assert [text for _, text in said(run)] == ["Be kind.", "Be brief.", "Hello", "Yes?", "Hurry.", "Bye"]


def test_a_tool_with_no_event_gets_its_result_from_the_next_request():
    assert conversation(run_of(model(ASKED, LOOK_UP), model(LOOKED_UP, "Done")))[2].result == '{"total": 5}'


def test_parallel_calls_get_their_own_results_in_any_order():
    calls = [ToolCall("get_order", {"id": number}) for number in (1, 2)]
    run = run_of(
        model(ASKED, *calls), tool("get_order", {"id": 2}, "two"), tool("get_order", {"id": 1}, "one")
    )
    assert [(turn.arguments["id"], turn.result) for turn in conversation(run)[2:]] == [(1, "one"), (2, "two")]


def test_a_retry_is_a_turn_of_its_own():
    run = run_of(model(ASKED, LOOK_UP), tool("get_order", error="timed out"), tool("get_order", result="ok"))
    assert [(turn.failed, turn.text, turn.result) for turn in conversation(run)[2:]] == [
        (True, "timed out", None),
        (False, "", "ok"),
    ]


def test_a_failed_model_call_shows_its_error():
    failed = Event(kind=Kind.MODEL, name="m", status=Status.ERROR, error=Failure("overloaded"))
    assert said(run_of(failed)) == [("assistant", "overloaded")]


def test_a_user_event_is_not_told_again_by_the_request():
    run = run_of(
        Event(kind=Kind.USER, name="user", input="hi"), model([ASKED[0], say("user", "hi")], "hello")
    )
    assert said(run) == [("system", "Be kind."), ("user", "hi"), ("assistant", "hello")]


@given(st.lists(st.tuples(*[st.sampled_from(["yes", "no", "ok"])] * 2), max_size=8))
def test_words_that_are_really_repeated_are_all_kept(exchanges):
    history, events = [], []
    for asked, answered in exchanges:
        history.append(say("user", asked))
        events.append(model(history, answered))
        history.append(say("assistant", answered))
    assert said(run_of(*events)) == [(message.role, message.text) for message in history]


def test_a_trimmed_history_adds_only_what_is_new():
    run = run_of(
        model([say("user", "a")], "b"),
        model([say("assistant", "b"), say("user", "c")], "d"),
        model([say("assistant", "d"), say("user", "e")], "f"),
    )
    assert "".join(text for _, text in said(run)) == "abcdef"


def test_the_final_answer_is_not_that_of_a_model_inside_a_tool():
    run = run_of(model(ASKED, "Mine"), tool("summarise"), model(ASKED, "The tool's", parent=1))
    assert final_answer(run) == "Mine"


def test_an_agent_with_no_model_answers_by_printing():
    printed = [Event(kind=Kind.OUTPUT, name=name, output=f"{name}\n") for name in ("stderr", "stdout")]
    run = run_of(*printed, context=Context(input="ticket 7"))
    assert (first_request(run), final_answer(run)) == ("ticket 7", "stdout")
    assert (first_request(run_of()), final_answer(run_of())) == ("", "")


def test_a_result_handed_back_as_a_user_message_is_told_once():
    history = [say("user", "Fix it"), say("assistant", "ls"), say("user", "a.py")]
    run = run_of(model(history[:1], "ls"), tool("shell", result="a.py\n"), model(history, "Done"))
    assert [role for role, _ in said(run)] == ["user", "assistant", "tool", "assistant"]
