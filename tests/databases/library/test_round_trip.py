"""Ordinary data reads back exactly from a .thaw file and from the library."""

import json
from itertools import count

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from inspector.databases.library.importing import Importer
from inspector.formats.spans.source import source_of
from inspector.formats.thaw.reader import ThawSource
from inspector.formats.thaw.writer import write_runs
from inspector.trace.events import Document, Event, Exchange, Failure, Kind
from inspector.trace.memory import MemorySource
from inspector.trace.messages import Message, ModelCall, Other, Text, ToolCall, ToolSchema
from inspector.trace.runs import Context, RunHeader
from inspector.trace.storage_masker import StorageMasker
from tests.databases import samples

RUN_NUMBERS = count(1)
# "token" makes the masker decode and encode the record again. High surrogates would pair with low ones.
PIECES = ["\0", "\udc80", "\ud83d ", "\n", "\r", "\u2028", '"', "\\", "é", "😀", "a", "null", "token ", "\\0"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
KEYS = TEXTS | st.sampled_from(["b", "a", "value", "key", "name", "t", "response", "encoded_response"])
NUMBERS = st.sampled_from([0, 1, 1.0, -0.0, 0.0, 2**63, -(2**70), 10**400, 1e-320]) | st.floats()
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda values: st.lists(values, max_size=3) | st.dictionaries(KEYS, values, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)
PARTS = st.builds(Text, TEXTS) | st.builds(ToolCall, TEXTS, VALUES) | st.builds(Other, VALUES)
MESSAGES = st.builds(Message, st.just("user"), st.lists(PARTS, max_size=2))
EVENTS = st.one_of(
    st.builds(
        Event,
        kind=st.just(Kind.TOOL),
        name=TEXTS,
        input=VALUES,
        output=VALUES,
        error=st.none() | st.builds(Failure, TEXTS),
        attributes=OBJECTS,
        documents=st.lists(st.builds(Document, TEXTS, score=st.floats(), metadata=VALUES), max_size=1),
    ),
    st.builds(
        Event,
        kind=st.just(Kind.HTTP),
        name=TEXTS,
        exchange=st.builds(
            Exchange,
            method=st.just("POST"),
            url=TEXTS,
            headers=st.lists(st.tuples(TEXTS, TEXTS), max_size=2),
            body=VALUES | OBJECTS,
            response=TEXTS,
        ),
    ),
    st.builds(
        Event,
        kind=st.just(Kind.MODEL),
        name=TEXTS,
        call=st.builds(
            ModelCall,
            messages=st.lists(MESSAGES, max_size=2),
            reply=st.none() | MESSAGES,
            model=TEXTS,
            settings=OBJECTS,
            tools=st.lists(st.builds(ToolSchema, TEXTS, parameters=VALUES), max_size=1),
        ),
    ),
)
# Equal in Python, and different in JSON.
NEAR_DUPLICATES = [[1], [True], [1.0], [0.0], [-0.0], [{"a": 1, "b": 2}], [{"b": 2, "a": 1}]]
SIMILAR_EVENTS = [
    event
    for value in NEAR_DUPLICATES
    for event in (
        Event(kind=Kind.HTTP, name="", exchange=Exchange(method="POST", url="/", body={"items": value})),
        Event(kind=Kind.MODEL, name="", call=ModelCall(messages=[Message("user", [Other(value)])])),
    )
]


@st.composite
def create_runs(draw):
    header = RunHeader(id=f"{next(RUN_NUMBERS)}{draw(TEXTS)}", name=draw(TEXTS), ending=draw(TEXTS))
    context = Context(input=draw(TEXTS), configuration=draw(OBJECTS))
    events = draw(st.lists(EVENTS, max_size=4)) + SIMILAR_EVENTS
    return MemorySource().add(header, events, context)


def serialize_run(run):
    """Unlike equality, this distinguishes key order, 1 from true and 1.0, and compares NaN."""
    return json.dumps(msgspec.to_builtins([run.header, run.context, [event for _, event in run.events()]]))


@given(run=create_runs())
def test_a_masked_thaw_file_reads_back_exactly(tmp_path, run):
    with (tmp_path / "run.thaw").open("wb") as file:
        write_runs(file, [run], StorageMasker())
    with ThawSource(tmp_path / "run.thaw") as source:
        assert (serialize_run(source.run(run.id)), source.warnings) == (serialize_run(run), [])


@settings(max_examples=25)
@given(run=create_runs())
def test_imported_events_read_back_exactly(library, run):
    Importer(library).add([run])
    assert serialize_run(library.run(run.id)) == serialize_run(run)
    assert Importer(library).add([run]).unchanged == 1


@settings(max_examples=25)
@given(name=TEXTS, text=TEXTS, value=VALUES)
def test_imported_spans_read_back_exactly(library, name, text, value):
    attributes = {"tool.name": name, "input.value": text, "output.value": json.dumps(value)}
    span = samples.span(next(RUN_NUMBERS), 0, name, "TOOL", attributes, start=samples.EPOCH) | {
        "extra": value
    }
    source = source_of([samples.otlp([span])])
    run = source.run(next(iter(source.summaries)))
    Importer(library).add([run])
    assert serialize_run(library.run(run.id)) == serialize_run(run)
