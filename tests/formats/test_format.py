from io import BytesIO

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from inspector.formats.format import Prompt, RunWriter
from inspector.formats.shelves import Records, Shelf, ShelfWriter, Stack
from inspector.formats.written import WrittenSource
from inspector.trace.runs import Context, RunHeader
from tests.builders import model, say, tool


def written(*runs):
    buffer = BytesIO()
    out = RunWriter(ShelfWriter(buffer))
    for events in runs:
        out.add(RunHeader(id="a"), events, Context())
    records = Records([Stack(Shelf(buffer), np.array(out.shelf.offsets))])
    return WrittenSource("test", records, [out.runs]), out.shelf.offsets[-1]


def talk(name):
    return [say("user", f"{name} {number} " * 20) for number in range(300)]


TALK = talk("message")


def test_a_conversation_is_stored_once_and_read_back_in_any_order():
    history = talk("message")
    events = [model(history[:count], "ok") for count in (*range(1, 301), 300, 5, 6)]
    source, size = written((event, None) for event in events)
    rows = [299, 3, 4, 302, 300, 0, 150]
    assert list(source.events("a", rows)) == [events[row] for row in rows]
    assert size < 3 * sum(len(message.text) for message in history)


def test_two_conversations_that_take_turns_are_each_stored_once():
    histories = talk("manager"), talk("helper")
    prompts = [Prompt(history, length) for length in range(1, 301) for history in histories]
    source, size = written((model([], "ok"), prompt) for prompt in prompts)
    assert [event.call.messages for event in source.events("a", [598, 599])] == list(histories)
    assert size < 3 * sum(len(message.text) for history in histories for message in history)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1, max_size=30), st.data())
def test_each_call_has_its_own_messages_whatever_was_read_before(turns, data):
    histories, lengths, prompts = [TALK, TALK[:], TALK[100:]], [1, 1, 1], []
    for which, added in turns:
        lengths[which] += added
        prompts.append(Prompt(histories[which], lengths[which]))
    source, _ = written((model([], "ok"), prompt) for prompt in prompts)
    rows = data.draw(st.lists(st.integers(0, len(prompts) - 1), max_size=60))
    sent = [event.call.messages for event in source.events("a", rows)]
    assert sent == [prompts[row].history[: prompts[row].length] for row in rows]


def test_runs_that_share_an_id_are_kept_apart():
    source, _ = written([(tool("one"), None)], [(tool("other"), None)])
    assert [(run.id, run.tools) for run in source.runs()] == [("a", ["one"]), ("a-2", ["other"])]
