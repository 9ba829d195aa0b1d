import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.trace.placeholders import Bindings, Placeholders

MAIL, PHONE = Placeholders().of("email", "a@example.com"), Placeholders().of("phone", "555")


def test_a_placeholder_stands_for_one_value_throughout():
    bindings = Bindings()
    assert bindings.agree(f"write to {MAIL} or call {PHONE}.", "write to a@example.com or call 555.")
    assert bindings.agree(MAIL, "a@example.com")
    assert not bindings.agree(MAIL, "b@example.com")
    assert bindings.values == {MAIL: "a@example.com", PHONE: "555"}


def test_a_failed_match_binds_nothing():
    bindings = Bindings()
    assert not bindings.agree(f"{MAIL} and {MAIL}", "x and y")
    assert not bindings.agree(f"{MAIL} and {PHONE}", "x and x")
    assert bindings.values == {}


FIRST, LAST, FULL, ADDRESS = (Placeholders().of("name", value) for value in "abcd")


@pytest.mark.parametrize("separator", [" ", ""])
def test_adjacent_placeholders_wait_for_a_text_that_determines_them(separator):
    bindings = Bindings()
    template, text = f"Dear {FIRST}{separator}{LAST},", f"Dear Mary Ann{separator}Smith,"
    assert bindings.agree(template, text)
    assert not bindings.agree(template, "Dear Jo Ann Smith,")
    assert not bindings.agree(FIRST, "Bob")
    assert bindings.agree(FIRST, "Mary Ann")
    assert bindings.agree(template, text)
    assert bindings.values == {FIRST: "Mary Ann", LAST: "Smith"}


def test_a_value_may_contain_the_text_that_follows_it():
    bindings = Bindings()
    assert bindings.agree(f"{ADDRESS}, {PHONE}. Thanks", "1 Main St, Dover, 555. Thanks")
    assert bindings.agree(PHONE, "555")
    assert bindings.agree(ADDRESS, "1 Main St, Dover")


@pytest.mark.parametrize("order", [1, -1])
def test_a_value_matches_whole_and_as_the_placeholders_of_its_parts(order):
    bindings = Bindings()
    assert all(
        bindings.agree(f"Hi {FULL}!", f"Hi {name}!") for name in [f"{FIRST} {LAST}", "Ada King"][::order]
    )
    assert not bindings.agree(FULL, "Bob King")


def test_a_placeholder_matches_itself_and_its_value_but_no_added_text():
    bindings = Bindings()
    assert bindings.agree(f"{FIRST} is {FIRST}", f"Ada is {FIRST}")
    assert not bindings.agree(f"{FIRST} {LAST}", f"{FIRST} not {LAST}")


def test_parts_match_a_bound_value_beside_other_placeholders():
    bindings = Bindings({FULL: "Ada King", PHONE: "555", MAIL: "a@example.com"})
    assert not bindings.agree(f"{FULL}, {PHONE}", f"{MAIL}, {PHONE}")
    assert not bindings.agree(f"{FULL}, {PHONE}", f"{FIRST}, {PHONE}")
    assert bindings.agree(f"{FULL}, {PHONE}, {ADDRESS}", f"{FIRST} {LAST}, {PHONE}, {ADDRESS}")
    assert (bindings.values[FIRST], bindings.values[LAST]) == ("Ada", "King")


def test_a_fork_leaves_its_parent_unchanged():
    bindings = Bindings({MAIL: "a@example.com"})
    forked = bindings.fork()
    assert (forked.agree(PHONE, "555"), forked.agree(MAIL, "b@example.com")) == (True, False)
    assert bindings.values == {MAIL: "a@example.com"}


@given(st.data())
def test_texts_always_match_their_own_redaction(data):
    fragments = st.text("ab ,", max_size=4)
    values = data.draw(st.lists(fragments.filter(bool), min_size=4, max_size=4, unique=True))
    pieces = st.sampled_from(list(zip([FIRST, LAST, FULL, ADDRESS], values, strict=True)))
    pieces |= fragments.map(lambda text: (text, text))
    bindings = Bindings()
    for text in data.draw(st.lists(st.lists(pieces, max_size=6), max_size=5)):
        assert bindings.agree("".join(piece[0] for piece in text), "".join(piece[1] for piece in text))


def test_many_placeholders_are_bound_in_one_text_and_one_by_one():
    placeholders = Placeholders()
    values = {placeholders.of("name", str(number)): f"n{number}" for number in range(10_000)}
    together, separately = Bindings(), Bindings()
    assert together.agree(", ".join(values), ", ".join(values.values()))
    assert all(separately.agree(name, value) for name, value in values.items())
    assert together.values == separately.values == values
