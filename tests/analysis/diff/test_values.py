import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.analysis.diff.values import ABSENT, walk
from inspector.trace.equality import serialize_canonical

leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab{}\ud83d", max_size=3)
values = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner),
    max_leaves=8,
)


def changes(left, right):
    return [(change.field, change.left, change.right) for change in walk(left, right)]


@given(values)
def test_a_value_equals_its_own_json_text(value):
    assert changes([value], json.dumps([value])) == []


@given(values, values)
def test_the_canonical_form_agrees_with_the_walk(left, right):
    assert (
        (serialize_canonical(left) == serialize_canonical(right))
        == (not changes(left, right))
        == (not changes(right, left))
    )


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (math.nan, float("nan")),
        (1, 1.0),
        ({"a": 1, "b": 2}, "{'b': 2, 'a': 1}"),
        ({"a": '{"b":"\\u00eb"}'}, {"a": {"b": "ë"}}),
    ],
)
def test_spelling_is_no_change(left, right):
    assert changes(left, right) == []


@pytest.mark.parametrize(
    ("left", "right"),
    [(math.nan, None), (1, True), (1, "1"), (2**70, 2**70 + 1), ([], {}), ({"a": None}, {})],
)
def test_near_values_differ(left, right):
    assert len(changes(left, right)) == 1


def test_an_inserted_item_shifts_nothing():
    rows = [{"sku": number} for number in range(5)]
    assert changes({"rows": rows}, {"rows": [{"sku": 9}, *rows]}) == [("rows[0]", ABSENT, {"sku": 9})]


def test_deep_nesting_is_compared():
    left, right = 1, 2
    for _ in range(900):
        left, right = {"a": left}, {"a": right}
    assert len(changes(left, right)) == 1
