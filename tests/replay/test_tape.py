"""Matching: by boundary and arguments, with order only to break ties."""

import json

from hypothesis import assume, given
from hypothesis import strategies as st

from inspector.replay.questions import MissReason
from inspector.replay.tape import Tape
from inspector.trace.equality import are_equal
from inspector.trace.events import NO_PARENT, Event, Exchange, Kind
from inspector.trace.messages import Message, ToolCall, ToolResult
from tests.builders import model, run_of, say

scalars = st.none() | st.booleans() | st.integers(-3, 3) | st.sampled_from(["a", "b", "é", "", "O-77"])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
arguments = st.fixed_dictionaries({"id": values, "amount": values})
calls = st.lists(st.tuples(st.sampled_from(["look", "refund"]), arguments), min_size=1, max_size=12)


def call(name, given, result=None, **fields):
    return Event(kind=Kind.TOOL, name=name, input=given, output=result, **fields)


def tape_of(*events, ignored=None):
    return Tape(run_of(*events, recorded_here=True), ignored or {})


def numbered(made):
    return tape_of(*(call(name, given, number) for number, (name, given) in enumerate(made)))


@given(calls, st.randoms())
def test_in_any_order_each_call_gets_its_own_answer_and_twins_get_theirs_in_turn(made, chance):
    tape, due = numbered(made), {}
    for number, (name, spelled) in enumerate(made):
        due.setdefault((name, json.dumps(spelled)), []).append(number)
    for name, spelled in chance.sample(made, len(made)):
        reordered = dict(reversed(spelled.items()))
        found = tape.take(call(name, reordered), NO_PARENT)
        assert found.event.output == due[name, json.dumps(spelled)].pop(0)
    again = call(*made[0])
    assert (tape.take(again, NO_PARENT), tape.explain(again).reason) == (None, MissReason.USED_UP)


@given(calls, values)
def test_a_changed_argument_never_gets_an_answer_and_is_named(made, amount):
    name, spelled = made[0]
    assume(all(not are_equal(amount, other["amount"]) for _, other in made))
    tape, changed = numbered(made), call(name, spelled | {"amount": amount})
    assert tape.take(changed, NO_PARENT) is None
    assert tape.explain(changed).reason is MissReason.DIFFERENT_ARGUMENTS
    assert tape.explain(call("other", spelled)).reason is MissReason.NEVER_RECORDED
    alone = numbered(made[:1])
    assert alone.explain(changed).field.startswith("amount")
    alone.matcher.ignored[name] = ["amount"]
    assert alone.take(changed, NO_PARENT).row == 0


@given(st.permutations(range(4)), st.text("abc", min_size=1, max_size=4), st.sampled_from([None, 2]))
def test_a_model_call_matches_whatever_its_ids_spacing_and_order_of_results(order, prefix, indent):
    def asking(prefix, order, indent=None):
        asked = [ToolCall(name="look", arguments={"n": n}, id=f"{prefix}{n}") for n in range(4)]
        results = [
            Message("tool", [ToolResult(json.dumps([n], indent=indent), f"{prefix}{n}")]) for n in order
        ]
        return [say("user", "Hi"), Message("assistant", asked), *results]

    tape = tape_of(model([say("user", "Hi")], "Wait."), model(asking("call_", range(4)), "Done."))
    assert tape.take(model(asking(prefix, order, indent), ""), NO_PARENT).event.call.reply.text == "Done."


@given(st.permutations(range(3)))
def test_equal_requests_are_answered_from_inside_their_own_tool(order):
    def request(**fields):
        return Event(
            kind=Kind.HTTP, name="GET a/b", exchange=Exchange(method="GET", url="http://a/b"), **fields
        )

    tape = tape_of(*(call("look", {"n": n}) for n in range(3)), *(request(parent=n) for n in range(3)))
    assert [tape.take(request(), scope).event.parent for scope in order] == list(order)


@given(st.emails(), st.emails())
def test_a_placeholder_matches_one_value_throughout(first, second):
    to = {"to": "REDACTED_EMAIL_0123456789"}
    tape = tape_of(call("mail", to), call("mail", to))
    assert tape.take(call("mail", {"to": first}), NO_PARENT).row == 0
    assert (tape.take(call("mail", {"to": second}), NO_PARENT) is not None) == (first == second)


def test_reading_ahead_uses_no_answer_up():
    first, second = (model([say("user", text)], text) for text in "ab")
    tape = tape_of(first, second)
    assert tape.due("model").call == tape.due("model").call == first.call
    assert [tape.take(asked, NO_PARENT).row for asked in (second, first)] == [1, 0]
    assert tape.due("model") is None


@given(st.permutations([None, float("nan"), True, 1, 2**70, 2**70 + 1, "\udc80", "\udc81"]))
def test_conversations_that_differ_in_an_odd_value_are_told_apart(odd):
    def asking(value):
        return model([Message("assistant", [ToolCall(name="look", arguments=[value])])], repr(value))

    tape = tape_of(*map(asking, sorted(odd, key=repr)))
    assert [tape.take(asking(value), NO_PARENT).event.call.reply.text for value in odd] == [*map(repr, odd)]
