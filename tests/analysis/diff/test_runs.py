import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.analysis.diff.digests import digest_whole
from inspector.analysis.diff.result import State
from inspector.analysis.diff.runs import diff_runs
from inspector.host.errors import Cancelled
from inspector.trace.events import Event, Kind, Origin, Status
from inspector.trace.messages import Template, ToolSchema
from inspector.trace.runs import Context, RunStatus
from tests.analysis.diff.stories import CUSTOMER, ORDER, REFUND, SUSPENDED, diff_of, http, places, story
from tests.builders import model, run_of, say, tool

calls = st.lists(
    st.builds(
        tool, st.sampled_from("abc"), st.fixed_dictionaries({"n": st.integers(0, 2)}), st.integers(0, 1)
    ),
    max_size=12,
)


def where(difference):
    return difference and (difference.boundary, difference.field)


@given(calls, calls)
def test_every_event_is_shown_once_and_no_change_is_hidden(left, right):
    diff = diff_of(left, right)
    assert [pair.left for pair in diff.pairs if pair.left is not None] == list(range(len(left)))
    assert sorted(pair.right for pair in diff.pairs if pair.right is not None) == list(range(len(right)))
    assert diff.same == (left == right) == diff_of(right, left).same


@given(calls, st.data())
def test_one_inserted_call_is_one_difference(events, data):
    at = data.draw(st.integers(0, len(events)))
    extra = data.draw(st.sampled_from([*events, tool("new")]))
    diff = diff_of(events, [*events[:at], extra, *events[at:]])
    assert [diff.pairs[index].state for index in diff.differences] == [State.RIGHT_ONLY]


@given(calls.filter(len), st.data())
def test_one_changed_result_is_one_difference(events, data):
    at = data.draw(st.integers(0, len(events) - 1))
    diff = diff_of(events, [*events[:at], replace(events[at], output="new"), *events[at + 1 :]])
    assert [(diff.pairs[index].left, diff.pairs[index].right) for index in diff.differences] == [(at, at)]


@given(calls, st.randoms())
def test_calls_that_overlapped_may_come_in_any_order(events, chance):
    shuffled = chance.sample(events, len(events))
    assert diff_of([replace(event, start=1, end=9) for event in events], shuffled).same


def test_calls_of_one_reply_may_swap_but_turns_may_not():
    assert diff_of(story([CUSTOMER, ORDER], REFUND), story([ORDER, CUSTOMER], REFUND)).same
    assert not diff_of(story(CUSTOMER, REFUND), story(REFUND, CUSTOMER)).same


def test_a_write_that_ran_alone_keeps_its_place_after_parallel_work():
    together = [tool(name, start=1, end=9) for name in ("get_a", "get_b")]
    check, refund = tool("check_policy", start=10, end=11), tool("issue_refund", start=12, end=13)
    assert not diff_of([*together, check, refund], [*together, refund, check]).same


def test_a_changed_result_is_reported_at_its_tool_and_not_again():
    diff = diff_of(story(CUSTOMER, ORDER, REFUND), story(SUSPENDED, ORDER, REFUND))
    assert places(diff) == [("get_customer", "status")]
    assert diff.first == diff.first_lasting
    assert diff.first.sentence == "get_customer: status changed from active to suspended"
    assert [change.ignored_by for change in diff.changes(len(diff.pairs) - 2)] == ["Reported above"]


def test_an_inserted_turn_is_not_reported_again_by_later_requests():
    diff = diff_of(story(CUSTOMER, REFUND), story(CUSTOMER, ORDER, REFUND))
    assert places(diff) == [("model", "call"), ("get_order", "call")]


def test_a_changed_prompt_is_reported_once():
    diff = diff_of(story(CUSTOMER, ORDER), story(CUSTOMER, ORDER, system="Be brief."))
    assert places(diff) == [("model", "messages[0].system")]


def test_a_message_dropped_from_the_history_is_reported():
    left, right = story(CUSTOMER, ORDER), story(CUSTOMER, ORDER)
    del right[-1].call.messages[1]
    assert places(diff_of(left, right)) == [("model", "messages[1].user")]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"model": "gpt-5"}, "model"),
        ({"settings": {"temperature": 1}}, "settings.temperature"),
        ({"tools": [ToolSchema("refund", "Refund anything.")]}, "tools.refund.description"),
        ({"templates": [Template("Hi {name}", {"name": "Al"})]}, "templates[0].variables.name"),
    ],
)
def test_what_shapes_every_request_is_reported_once(change, field):
    usual = {
        "settings": {"temperature": 0},
        "tools": [ToolSchema("refund", "Refund an order.")],
        "templates": [Template("Hi {name}", {"name": "Zoë"})],
    }
    left, right = (
        [
            replace(event, call=event.call and replace(event.call, **fields))
            for event in story(CUSTOMER, ORDER)
        ]
        for fields in (usual, usual | change)
    )
    assert places(diff_of(left, right)) == [("model", field)]


def test_the_tool_is_named_and_not_the_request_that_carried_its_change():
    left, right = ([tool(*call), http("GET crm/customers", 0, call[2])] for call in (CUSTOMER, SUSPENDED))
    diff = diff_of(left, right)
    assert places(diff) == [("get_customer", "status")]
    assert diff.pairs[2].state is State.REPEATED


def test_a_call_comes_before_the_span_and_the_tool_that_hand_on_its_answer():
    def nested(word):
        return [
            Event(kind=Kind.SPAN, name="agent", output=word),
            tool("ask_expert", {"topic": "kettles"}, word, parent=0),
            model([say("user", "Refund?")], word, parent=1),
        ]

    assert where(diff_of(nested("yes"), nested("no")).first) == ("model", "reply.text")


def test_a_retried_read_comes_first_but_does_not_last():
    endpoint = "GET crm/orders"
    left = [tool(*ORDER), http(endpoint, 0), http(endpoint, 0, ORDER[2]), tool(*CUSTOMER)]
    right = [tool(*ORDER), http(endpoint, 0, ORDER[2]), tool(*SUSPENDED)]
    diff = diff_of(left, right)
    assert (where(diff.first), where(diff.first_lasting)) == ((endpoint, "call"), ("get_customer", "status"))


def test_a_retry_by_the_model_does_not_last():
    diff = diff_of(story((*ORDER[:2], TimeoutError("slow")), ORDER, REFUND), story(ORDER, REFUND))
    assert len(diff.differences) == 2
    assert diff.first_lasting is None


def test_a_retried_write_lasts():
    endpoint = "POST pay/refunds"
    left = [tool(*REFUND), http(endpoint, 0), http(endpoint, 0, REFUND[2])]
    assert where(diff_of(left, [left[0], left[2]]).first_lasting) == (endpoint, "call")


def test_a_failure_that_was_not_made_good_lasts():
    diff = diff_of([tool(*ORDER)], [tool(*ORDER[:2], error="timed out")])
    assert diff.first_lasting.sentence == "get_order: outcome changed from ok to failed"


def test_what_a_frozen_call_skipped_is_no_difference():
    def printed(text, **fields):
        return Event(kind=Kind.OUTPUT, name="stdout", output=text, **fields)

    inside = [http("GET crm/orders", 0), printed("looking up\n", parent=0)]
    original = run_of(tool(*ORDER), *inside, printed("Do"), printed("ne\n"), recorded_here=True)
    frozen = [tool(*ORDER, origin=Origin.RECORDED), *(replace(e, status=Status.SKIPPED) for e in inside)]
    assert diff_runs(original, run_of(*frozen, printed("Done\n"), replay_of=original.id)).same
    other = diff_runs(original, run_of(*frozen, printed("Failed\n"), replay_of=original.id))
    assert places(other) == [("stdout", "text")]


def test_context_and_ending_are_compared_after_the_steps():
    left = run_of(tool(*CUSTOMER), context=Context(packages={"openai": "1"}))
    right = run_of(tool(*SUSPENDED), context=Context(packages={"openai": "2"}), outcome=RunStatus.FAILED)
    diff = diff_runs(left, right)
    assert places(diff) == [("context", "packages.openai"), ("get_customer", "status"), ("ending", "outcome")]
    assert where(diff.first) == ("get_customer", "status")


def test_a_replay_on_other_packages_is_told_of_but_the_same():
    original = run_of(tool("a"), context=Context(packages={"openai": "1"}), recorded_here=True)
    diff = diff_runs(
        original, run_of(tool("a"), context=Context(packages={"openai": "2"}), replay_of=original.id)
    )
    assert diff.same
    assert diff.note == "The context is not the same: packages.openai changed from 1 to 2."


@pytest.mark.parametrize("value", [float("nan"), 2**80, "half \ud83d"])
def test_awkward_values_equal_only_themselves(value):
    assert diff_of([tool("a", {"x": value}, [value])], [tool("a", {"x": value}, [value])]).same
    assert places(diff_of([tool("a", {}, [value])], [tool("a", {}, [None])])) == [("a", "result[0]")]


def test_empty_runs():
    assert diff_of([], []).same
    assert places(diff_of([], [tool("a")])) == [("a", "call")]


def test_it_can_be_called_off():
    def progress(share):
        raise Cancelled

    with pytest.raises(Cancelled):
        diff_runs(run_of(tool("a")), run_of(tool("b")), progress=progress)


def test_hashing_goes_on_from_where_it_was_called_off():
    left, right = (
        run_of(*[tool("look", {"page": n}, n == changed) for n in range(900)]) for changed in (-1, 700)
    )
    shares = []

    def stop_halfway(share):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        digest_whole(right, stop_halfway)
    digest_whole(right, shares.append)
    assert shares[0] > 0.5
    assert [pair.right for pair in diff_runs(left, right).pairs if pair.state.differs] == [700]


def test_a_package_that_only_the_replay_lists_is_not_noted():
    original = run_of(context=Context(packages={"openai": "1"}), recorded_here=True)
    notes = [
        diff_runs(original, run_of(context=Context(packages=packages), replay_of=original.id)).note
        for packages in ({"numpy": "2", "openai": "1"}, {"numpy": "2", "openai": "2"})
    ]
    assert notes == ["", "The context is not the same: packages.openai changed from 1 to 2."]
