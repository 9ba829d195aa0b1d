import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.trace.messages import ToolSchema
from inspector.trace.query import RunQuery
from inspector.trace.source import Source
from tests import builders
from tests.formats.spans.making import ANSWER, ASK, QUESTION, RESULT, llm, runs_of, span, tool


def rows_holding(returned, text):
    (run,) = runs_of(
        span("a", 0, None, tool("a", returned="other")), span("b", 9, None, tool("b", returned=returned))
    )
    return [match.event for match in run.source.search(text)]


@pytest.mark.parametrize(
    ("returned", "text"),
    [
        ("Order ORD-449652 is late", "ord-449652"),
        ("two\n   lines", " two lines "),
        (json.dumps({"name": "Zoë Park"}), "ZOË PARK"),
        (json.dumps({"body": json.dumps({"city": "東京"})}), "東京"),
        (json.dumps({"said": 'a "b" c/d'}).replace("/", "\\/"), '"b" c/d'),
        (json.dumps({"face": "😀"}), "😀"),
        ("{'city': 'Z\\xfcrich'}", "Zürich"),
        ("ПОЗДНО", "поздно"),
        ("a + b", "+"),
    ],
)
def test_text_is_found_however_it_is_written(returned, text):
    assert rows_holding(returned, text) == [1]


def test_the_names_of_fields_are_not_text():
    assert rows_holding("x", "stringValue") == []


@given(st.text('aB ü"\\/\n東é-1😀', min_size=1, max_size=12), st.integers(0, 2), st.data())
def test_the_quick_scan_misses_nothing_that_reading_every_event_finds(content, depth, data):
    returned = content
    for _ in range(depth):
        returned = json.dumps({"value": returned})
    start = data.draw(st.integers(0, len(content) - 1))
    source = runs_of(span("tool", attributes=tool("t", returned=returned)))[0].source
    for text in (content[start:], content[start:].upper()):
        assert list(source.search(text)) == list(Source.search(source, text))


@given(st.lists(st.text('aB ü"\\/\n東-1😀', min_size=1, max_size=6), min_size=3, max_size=3), st.data())
def test_nor_does_it_in_a_thaw_file(tmp_path_factory, texts, data):
    returned, asked, answered = texts
    talk = [builders.say("user", asked)]
    events = builders.tool("t", {}, returned), builders.model(talk, "ok"), builders.streamed(*answered)
    path = tmp_path_factory.mktemp("searched") / "runs.thaw"
    save_runs(path, [builders.run_of(*events), builders.run_of(builders.model(talk * 2, "ok"))])
    text = data.draw(st.sampled_from(texts))[data.draw(st.integers(0, 2)) :].upper()
    with open_path(path) as source:
        assert list(source.search(text)) == list(Source.search(source, text))


def test_a_tool_call_that_was_rebuilt_is_found_by_its_result():
    calls = (
        span("chat", 0, None, llm([QUESTION], ASK)),
        span("chat", 9, None, llm([QUESTION, ASK, RESULT], ANSWER)),
    )
    first, second = runs_of(*calls, span("other", trace=2))
    assert [match.event for match in first.source.search('"state"')] == [1, 2]
    assert first.source.runs(RunQuery(text="lost")) == [first.summary] != [second.summary]


def test_a_model_call_is_quoted_by_its_latest_words_on_the_matter():
    talk = [builders.say("user", f"kettle {number}") for number in range(20)]
    calls = builders.model(talk[:10], "ok"), builders.model(talk, "ok"), builders.model(talk, "Your kettle")
    for event in calls:
        event.call.tools = [ToolSchema("descale_kettle")]
    found = builders.run_of(*calls).source.search("kettle")
    assert [match.excerpt for match in found] == ["kettle 9", "kettle 19", "Your kettle"]
