import datetime
import enum
import unicodedata
import uuid
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.analysis.diff.values import walk
from inspector.probe.values import encode
from inspector.trace.contrast import describe_values
from inspector.trace.equality import Equality, are_equal, hash_value, serialize_canonical

UUID_TEXT = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
SCALARS = st.sampled_from(
    [
        *(None, True, False, 0, -0.0, 1, 1.0, 1.1, 7, 3600, 2**53, 2**53 + 1, float(2**53), 10**30),
        *(float("nan"), float("inf"), "", "1", "1.0", "1.1", "1.10", "007", "true", "True", "PT1H", "PT60M"),
        *("[1]", "[1, 1]", "[1.0]", "{}", "[]", "2024-05-01", "2024-05-01T00:00:00", "10:00", "10:00:00"),
        *(UUID_TEXT, UUID_TEXT.upper(), "\ud83d"),
    ]
)
VALUES = st.recursive(
    SCALARS,
    lambda items: st.lists(items, max_size=3) | st.dictionaries(st.sampled_from("ab"), items),
    max_leaves=4,
)


class Priority(enum.Enum):
    HIGH = "high"


@pytest.mark.parametrize(
    ("traced", "parameter"),
    [
        (120, Decimal("120")),
        (120, Decimal("120.00")),
        (120, 120.0),
        ("120", 120),
        (0.1, Decimal("0.1")),
        (1000, Decimal("1E+3")),
        (10**40 + 1, Decimal(10**40 + 1)),
        ("true", True),
        ("high", Priority.HIGH),
        ("2024-05-01T10:00:00Z", datetime.datetime(2024, 5, 1, 10, tzinfo=datetime.UTC)),
        ("2024-05-01 10:00:00.5", datetime.datetime(2024, 5, 1, 10, 0, 0, 500_000)),
        ("2024-05-01", datetime.datetime(2024, 5, 1)),
        ("09:30", datetime.time(9, 30)),
        ("PT1H30M", datetime.timedelta(minutes=90)),
        (UUID_TEXT.upper().replace("-", ""), uuid.UUID(UUID_TEXT)),
        ({"items": [1, "2", 3]}, {"items": (Decimal(1), 2, Decimal(3))}),
    ],
)
def test_traced_argument_equals_typed_parameter(traced, parameter):
    encoded, _ = encode(parameter)
    assert are_equal(traced, encoded, Equality.COERCED)
    assert hash_value(traced, Equality.COERCED) == hash_value(encoded, Equality.COERCED)


@pytest.mark.parametrize("mode", Equality)
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("007", 7),
        (True, 1),
        (False, "0"),
        (None, "null"),
        ("1.1", "1.10"),
        (" 7", 7),
        ("1_0", 10),
        ("+4915112345678", 4915112345678),
        (2**53 + 1, float(2**53)),
        (str(10**40 + 1), 10**40),
        ("2024-05-01T10:00:00Z", "2024-05-01T10:00:00"),
        ("2024-05-01T10:00:00.0000001", "2024-05-01T10:00:00.0000002"),
        ([], {}),
        ("1", [1, 1]),
    ],
)
def test_different_values_are_unequal(left, right, mode):
    assert not are_equal(left, right, mode)


def test_strict_mode_reports_type_change():
    assert not are_equal(120, "120")
    assert are_equal({"amount": 120}, '{"amount": 120.0}')


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.tuples(SCALARS, SCALARS) | st.tuples(VALUES, VALUES), st.sampled_from(Equality))
def test_hash_and_walk_agree_with_equality(values, mode):
    left, right = values
    equal = are_equal(left, right, mode)
    assert equal == are_equal(right, left, mode) == (not list(walk(left, right, mode=mode)))
    assert are_equal(left, right) == (serialize_canonical(left) == serialize_canonical(right))
    assert equal or not are_equal(left, right)
    assert not equal or hash_value(left, mode) == hash_value(right, mode)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("pro", "free", ("pro", "free")),
        (120, "120", ("120 (number)", "“120” (text)")),
        (None, "null", ("null", "“null” (text)")),
        ("paid", "paid ", ("“paid”", "“paid<space>”")),
        ("a b", "a\nb", ("“a<space>b”", "“a<newline>b”")),
        ("O-7", "O-\u200b7", ("O-7", "O-<U+200B>7")),
        ("caf\u00e9", "cafe\u0301", ("“caf<U+00E9>”", "“cafe\u0301”")),
        ("paypal", "p\u0430ypal", ("“paypal”", "“p<U+0430>ypal”")),
        ("Müller", "Möller", ("Müller", "Möller")),
        ("x" * 900 + "1", "x" * 900 + "2", (f"…{'x' * 30}1", f"…{'x' * 30}2")),
    ],
)
def test_description_shows_difference(left, right, expected):
    assert describe_values(left, right) == expected


TEXTS = st.text(" \n\tae<>\\…\u00a0\u200b\u0301\u00e9\u0430\ufe0f", max_size=5)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(["", "a " * 40, " " * 600]), TEXTS | VALUES, TEXTS | VALUES)
def test_descriptions_of_unequal_values_never_look_alike(prefix, left, right):
    left, right = (prefix + value if isinstance(value, str) else value for value in (left, right))
    if not are_equal(left, right):
        texts = [unicodedata.normalize("NFKC", text) for text in describe_values(left, right)]
        assert texts[0].split() != texts[1].split()
        assert all(text.isprintable() for text in texts)
