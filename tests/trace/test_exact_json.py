import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.trace.events import Event, Kind, Status, event_from_json, event_to_json
from inspector.trace.exact_json import dumps, loads, unwrap
from tests.builders import model, say

values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**130), 2**130) | st.floats() | st.text() | st.just("\ud83d!"),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)


@given(values)
def test_every_value_survives(value):
    assert json.dumps(loads(dumps(value))) == json.dumps(value)


@pytest.mark.parametrize("number", [2**64, -(2**63) - 1, 2**128 + 1])
@pytest.mark.parametrize("layout", ["{}", "[{}]", '{{"id": {}}}', "[1,\n{}]"])
def test_long_integers_are_exact_wherever_they_stand(number, layout):
    text = layout.format(number)
    assert repr(loads(text)) == repr(json.loads(text))


def test_deep_nesting_is_refused_as_a_value_error():
    with pytest.raises(ValueError, match="nested too deeply"):
        loads("[" * 100_000 + "]" * 100_000)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1}', {"a": 1}),
        ("{'a': None, 'b': (1, 2)}", {"a": None, "b": [1, 2]}),
        (json.dumps('{"a": 1}'), {"a": 1}),
        ("[__import__('os')]", "[__import__('os')]"),
        ('"quoted"', '"quoted"'),
        ("42", "42"),
    ],
)
def test_unwrap_decodes_containers_and_evaluates_nothing(text, expected):
    assert unwrap(text) == expected


@given(values)
def test_an_event_survives_as_json(value):
    for event in (
        Event(kind=Kind.TOOL, name="\ud83d", status=Status.ERROR, raw=value),
        model([say("user", "\ud83d")]),
    ):
        data = dumps(event_to_json(event))
        assert dumps(event_to_json(event_from_json(loads(data)))) == data


@given(st.integers(2**62, 2**70), st.sampled_from([1, -1]))
def test_integers_about_the_end_of_64_bits_are_exact(size, sign):
    assert repr(loads(str(sign * size))) == str(sign * size)


@pytest.mark.parametrize("text", ["", "x" * 100_000], ids=["short", "long"])
@pytest.mark.parametrize("number", ["NaN", "Infinity", "-Infinity"])
def test_a_float_that_is_not_finite_is_told_from_the_null_beside_it(number, text):
    assert dumps([None, 0.5, {text: float(number)}]) == f'[null,0.5,{{"{text}":{number}}}]'.encode()
