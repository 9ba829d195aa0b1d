from functools import partial
from operator import ne

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.trace.repetition import CONVERSATIONS_KEPT, Memo


def counting(*differ):
    worked = []
    return partial(Memo(*differ).map, lambda item: worked.append(item) or repr(item)), worked


def talk(name, length):
    return [{"said": f"{name} {number}"} for number in range(length)]


edits = st.tuples(
    st.integers(0, 20), st.integers(0, 2), st.integers(0, 3), st.lists(st.integers(0, 2), max_size=9)
)


@given(st.lists(edits, max_size=40), st.sampled_from([(), (ne,)]))
def test_it_gives_what_the_work_would_however_lists_follow_each_other(edits, differ):
    (memo, _), lists = counting(*differ), [[[0]] * 8]
    for which, from_start, from_end, added in edits:
        base = lists[which % len(lists)]
        lists.append([*base[from_start : len(base) - from_end], *([number] for number in added)])
        assert memo(lists[-1]) == list(map(repr, lists[-1]))


def test_one_is_not_taken_for_true():
    (memo, _), shared = counting(), talk("a", 20)
    memo([*shared, {"paid": 1}])
    assert memo([*shared, {"paid": True}])[-1] == "{'paid': True}"


def test_conversations_that_take_turns_cost_what_they_add():
    (memo, worked), rules = counting(), talk("rule", 2)
    talks = [rules + talk(name, 100) for name in "abc"]
    for length in range(10, 103):
        for messages in talks:
            memo([*messages[:length], {"reminder": length}])
    assert len(worked) < 3 * 2 * 102


def test_a_long_conversation_outlasts_many_short_ones():
    (memo, worked), long = counting(), talk("long", 200)
    memo(long)
    for number in range(3 * CONVERSATIONS_KEPT):
        memo(talk(number, 10))
    worked.clear()
    memo([*long, "more"])
    assert worked == ["more"]


def test_a_window_that_slides_costs_what_it_adds():
    (memo, worked), messages = counting(), talk("a", 50)
    for first in range(41):
        memo(messages[first : first + 10])
    assert worked == messages


def test_work_that_raises_leaves_nothing_wrong_behind():
    memo, numbers = partial(Memo().map, lambda number: 60 // number), list(range(1, 11))
    memo(numbers)
    with pytest.raises(ZeroDivisionError):
        memo([*numbers, 12, 0])
    assert memo([*numbers, 20, 30])[-3:] == [6, 3, 2]
