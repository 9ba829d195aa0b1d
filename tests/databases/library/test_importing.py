import json
import random
import threading
from contextvars import Context as Surroundings

import pytest
import sqlalchemy as sa
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from inspector.cli.main import main
from inspector.databases.detection import open_library
from inspector.databases.library import schema
from inspector.databases.library.importing import Importer
from inspector.databases.library.reviews import Triage
from inspector.databases.locations import library_location, open_source
from inspector.host.errors import Cancelled, ThawpointError
from inspector.host.pausing import on_pause
from inspector.trace.events import Event, Kind, Status
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.query import RunQuery
from inspector.trace.runs import Context, Guarantee, RunStatus
from tests.builders import model, run_of, say, streamed, tool
from tests.databases import samples
from tests.databases.samples import events_of, otlp, span_runs, ticket, trace_id

KEY = "sk-proj-4f9Qx81LmZr7TTa0bb52"


def add(library, *runs):
    tally = Importer(library).add(runs)
    return tally.added, tally.updated, tally.unchanged


def everything_stored(library):
    with library.database.reading() as connection:
        cells = [
            cell
            for table in schema.metadata.tables.values()
            for row in connection.execute(table.select())
            for cell in row
        ]
    packed = zstandard.FRAME_HEADER
    return b"\n".join(
        zstandard.decompress(cell)
        if isinstance(cell, bytes) and cell.startswith(packed)
        else str(cell).encode()
        for cell in cells
    ).lower()


def conversation(turns):
    history, events, words = [say("system", "Be brief.")], [], random.Random(1)
    for turn in range(turns):
        history = [*history, say("user", f"Question {turn}: {words.randbytes(200).hex()}")]
        events.append(model(history, f"Answer {turn}."))
        history = [*history, events[-1].call.reply]
    return events


def test_a_run_comes_back_exactly(library):
    odd = {"nan": float("inf"), "huge": 2**80, "half": "\ud83d", "nul": "a\0b", "lines": "a\nb\u2028c"}
    context = Context(input="hi", packages={"openai": "3"}, attachments={"checks": [{"type": "called"}]})
    events = [
        *conversation(3),
        tool("né\0w " * 900, odd, error="boom"),
        Event(kind=Kind.LOG, name="log", parent=3),
    ]
    run = run_of(*events, id="\ud83d\0" + "x" * 5000, name="100% \0", context=context)
    assert add(library, run, run_of(id="empty")) == (2, 0, 0)
    stored = library.run(run.id)
    assert (stored.summary, stored.context, events_of(stored)) == (run.summary, context, events)
    assert [stored.skeleton.name(row) for row in range(5)] == [event.name for event in events]
    assert library.runs(RunQuery(text="100%", tool=events[3].name)) == [run.summary]
    assert events_of(library.run("empty")) == []
    assert add(library, run, run_of(id="empty")) == (0, 0, 2)


def test_late_spans_join_their_run_which_keeps_its_notes(library):
    root, *children = spans = ticket(1, steps=3)
    assert add(library, *span_runs(children[:2])) == (1, 0, 0)
    library.reviews.add_note(trace_id(1), "Looks odd")
    held = library.run(trace_id(1))
    before = events_of(held)
    assert add(library, *span_runs([*children[1:], root])) == (0, 1, 0)
    assert events_of(held) == before
    assert events_of(library.run(trace_id(1))) == events_of(span_runs(spans)[0])
    assert [note.text for note in library.reviews.notes(trace_id(1))] == ["Looks odd"]
    assert add(library, *span_runs(children)) == (0, 0, 1)


@settings(max_examples=12)
@given(st.randoms(use_true_random=False))
def test_batches_in_any_order_and_repeated_give_the_runs_of_one_file(tmp_path_factory, chance):
    spans = [*ticket(1, steps=2), *ticket(2), *samples.rootless_conversation()]
    arriving = [*spans, *chance.sample(spans, 4)]
    chance.shuffle(arriving)
    with open_library(str(tmp_path_factory.mktemp("library") / "runs.db")) as library:
        importer = Importer(library)
        while arriving:
            size = chance.randint(1, 4)
            importer.add_spans(otlp(arriving[:size]))
            del arriving[:size]
        stored = {frozenset(run.header.trace_ids): events_of(run) for run in samples.runs_in(library)}
    assert stored == {frozenset(run.header.trace_ids): events_of(run) for run in span_runs(spans)}


def test_fragments_that_turn_out_to_be_one_run_pool_their_notes(library):
    first, middle, last = samples.rootless_conversation()
    importer = Importer(library)
    importer.add_spans(otlp([first, last]))
    library.reviews.add_note(trace_id(902), "The end")
    library.reviews.set_triage([trace_id(902)], Triage.RESOLVED)
    assert importer.add_spans(otlp([middle])).ids == {trace_id(901): trace_id(900)}
    assert [run.model_calls for run in library.runs()] == [3]
    review = library.reviews.of_runs()[trace_id(900)]
    assert (review.triage, review.notes) == (Triage.RESOLVED, 1)


def test_different_runs_with_one_id_are_both_kept_and_each_may_grow(library):
    monday, tuesday = [tool("a", {"day": 1}), tool("b")], [tool("a", {"day": 2}), tool("c")]
    assert add(library, run_of(monday[0], id="1"), run_of(tuesday[0], id="1")) == (2, 0, 0)
    assert add(library, run_of(*tuesday, id="1"), run_of(*monday, id="1")) == (0, 2, 0)
    assert add(library, run_of(tuesday[0], id="1"), run_of(*tuesday, id="1")) == (0, 0, 2)
    assert add(library, run_of(tuesday[0], tool("d"), id="1")) == (1, 0, 0)
    assert sorted(run.tools for run in library.runs()) == [["a", "b"], ["a", "c"], ["a", "d"]]


def test_spans_with_a_short_trace_id_are_not_mixed_with_another_files(library):
    one, other = ([made | {"traceId": "1"} for made in ticket(number)] for number in (1, 2))
    assert add(library, *span_runs(one), *span_runs(other)) == (2, 0, 0)
    assert add(library, *span_runs(other)) == (0, 0, 1)


def test_a_recording_that_was_still_running_is_replaced_by_its_end(library):
    running = replace(tool("a"), status=Status.UNFINISHED)
    add(library, run_of(running, id="r", outcome=RunStatus.UNFINISHED))
    assert add(library, run_of(tool("a", result=1), id="r")) == (0, 1, 0)
    assert add(library, run_of(running, id="r", outcome=RunStatus.UNFINISHED)) == (0, 0, 1)
    assert library.run("r").event(0).output == 1


def test_a_replay_keeps_its_plan_and_approvals_and_follows_its_original(library):
    approval = {"who": "ann", "when": "2026-01-01T10:00:00Z", "boundary": "refund", "arguments": {"cents": 5}}
    attachments = {"plan": {"live": ["refund"]}, "approvals": [approval]}
    replay = run_of(
        tool("refund"), replay_of="1", guarantee=Guarantee.LIVE, context=Context(attachments=attachments)
    )
    add(library, run_of(tool("another run"), id="1"))
    tally = Importer(library).add([replay, run_of(tool("refund"), id="1")])
    assert library.summary(replay.id).header.replay_of == tally.ids["1"] != "1"
    assert library.context(replay.id).attachments == attachments


def test_checks_that_are_added_later_join_those_kept(library):
    for checks in (["a"], ["b", "a"]):
        Importer(library, lambda run, checks=checks: {"checks": checks}).add(span_runs(ticket(1)))
    assert library.context(trace_id(1)).attachments == {"checks": ["a", "b"]}


def test_notes_and_triage_travel_to_another_library_once(library, tmp_path):
    with open_library(str(tmp_path / "mine.db")) as mine:
        add(mine, *span_runs(ticket(1)))
        mine.reviews.add_note(trace_id(1), "Stale address")
        mine.reviews.set_triage([trace_id(1)], Triage.INVESTIGATING)
        for _ in range(2):
            add(library, *samples.runs_in(mine))
        assert library.reviews.of_runs() == mine.reviews.of_runs()


def test_secrets_are_masked_everywhere_and_do_not_make_a_run_look_new(library):
    hidden = "hunter2-hunter2"
    attributes = {
        "output.value": f"signed in with {hidden}",
        "db.password": hidden,
        "input.value": json.dumps({"k": KEY}),
    }
    spans = [samples.span(1, 0, f"use {KEY}", "TOOL", attributes, start=samples.EPOCH)]
    events = [tool("echo", {"text": hidden}), tool("login", {"password": hidden})]
    recorded = run_of(*events, name=f"Run with {KEY}", context=Context(input=KEY))
    assert add(library, recorded, *span_runs(spans)) == (2, 0, 0)
    library.reviews.add_note(recorded.id, f"The key was {KEY}")
    stored = everything_stored(library)
    assert b"signed in with redacted_" in stored
    assert KEY.lower().encode() not in stored
    assert hidden.encode() not in stored
    echo, login = events_of(library.run(recorded.id))
    assert PLACEHOLDER.fullmatch(echo.input["text"])
    assert echo.input["text"] == login.input["password"]
    assert add(library, *span_runs(spans), recorded) == (0, 0, 2)


def test_a_conversation_takes_room_in_proportion_to_its_length(library):
    sizes = []
    for turns in (100, 400):
        add(library, run := run_of(*conversation(turns)))
        with library.database.reading() as connection:
            sizes.append(
                connection.scalar(sa.select(sa.func.sum(sa.func.length(schema.blocks.c.lines)))) - sum(sizes)
            )
    assert sizes[1] < 5 * sizes[0]
    assert library.run(run.id).event(399) == run.event(399)
    assert next(library.search("question 333:")).event == 333


def test_a_long_run_is_read_by_the_block_and_never_mixes_two_versions(library, monkeypatch):
    monkeypatch.setattr("inspector.databases.library.layout._SMALLEST_BLOCK", 1)
    monkeypatch.setattr("inspector.databases.library.layout._LINES_IN_BLOCK", 2)
    *spans, late = ticket(1, steps=60)
    add(library, *span_runs(spans))
    run = library.run(trace_id(1))
    assert run.skeleton.name(100) == run.event(100).name == "issue_refund"
    assert [match.event for match in library.search("P1x49x")] == [100]
    add(library, *span_runs([late]))
    with pytest.raises(ThawpointError, match="has changed"):
        run.event(50)


@settings(max_examples=25)
@given(
    st.text(st.sampled_from('aB7_%-.\\"/{:\n é東😀İ'), min_size=1, max_size=12) | st.text(max_size=12),
    st.data(),
)
def test_the_index_hides_nothing_that_a_files_search_finds(tmp_path_factory, text, data):
    wanted = text[data.draw(st.integers(0, len(text))) :][:8] + " "
    attributes = {"input.value": json.dumps({"q": text}), "output.value": text}
    spans = span_runs([samples.span(1, 0, "t", "TOOL", attributes, start=samples.EPOCH)])
    runs = [*spans, run_of(tool("t", {"q": text}), model([say("user", text)], "Yes"), streamed(*text))]
    with open_library(str(tmp_path_factory.mktemp("library") / "runs.db")) as library:
        add(library, *runs)
        for asked in (wanted, wanted.upper(), "x" * 60_000):
            assert set(library.search(asked)) == {match for run in runs for match in run.source.search(asked)}


def test_a_word_that_a_stream_cut_in_pieces_is_found(library):
    add(library, run_of(streamed("Your order OR", "D-10", "42 is la", "te")))
    assert [match.excerpt for match in library.search("ord-1042")] == ["Your order ORD-1042 is late"]


def test_adding_can_be_called_off_in_the_middle_of_a_run(library):
    def stop_at_the_twentieth():
        if next(pauses) == 20:
            raise Cancelled

    pauses, job = iter(range(1000)), Surroundings()
    job.run(on_pause.set, stop_at_the_twentieth)
    with pytest.raises(Cancelled):
        job.run(add, library, run_of(*[tool("get_order")] * 50))
    assert library.runs() == []


def test_a_large_import_is_indexed_by_another_process(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.databases.library.importing._WORTH_A_PROCESS", 1)
    monkeypatch.setattr("inspector.databases.library.importing._BATCH_RUNS", 3)
    monkeypatch.setattr("inspector.databases.library.drafts.words_in", None)
    with open_library(str(tmp_path / "runs.db")) as library:
        assert add(library, run_of(), *span_runs(samples.tickets(8))) == (9, 0, 0)
        assert [next(library.search(f"ORD-{n:04}")).run for n in range(8)] == list(map(trace_id, range(8)))


def test_two_writers_at_once_lose_nothing(location):
    spans = samples.tickets(8, steps=2)
    failures = []

    def write(share):
        try:
            with open_library(location) as library:
                for first in range(0, len(share), 3):
                    Importer(library).add_spans(otlp(share[first : first + 3]))
        except Exception as error:
            failures.append(error)

    writers = [threading.Thread(target=write, args=(spans[half::2],)) for half in (0, 1)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert not failures
    with open_source(location) as library:
        assert library.runs(RunQuery(sort="start")) == [run.summary for run in span_runs(spans)]


def test_the_command_fills_the_users_own_library(tmp_path, capsys):
    (file := tmp_path / "spans.json").write_text(json.dumps(otlp(samples.tickets(3))))
    assert main(["import", str(file), str(file)]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "spans.json: Added 3 runs to My library.",
        "spans.json: Added 0 runs to My library. 3 were there already.",
    ]
    assert main(["search", library_location(), "ORD-0002"]) == 0
    assert main(["import", str(tmp_path / "absent"), "--into", str(tmp_path / "new.db")]) == 2
    assert main(["import", str(file), "--into", str(file)]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["spans.json"]
    assert json.loads(file.read_text())


def test_a_replay_follows_a_fragment_into_the_merged_run(library):
    first, middle, last = samples.rootless_conversation()
    importer = Importer(library)
    importer.add_spans(otlp([first, last]))
    for index, fragment in enumerate(library.runs()):
        add(library, run_of(tool("get_order", result=index), id=f"replay-{index}", replay_of=fragment.id))
    importer.add_spans(otlp([middle]))
    (merged,) = (run.id for run in library.runs() if not run.header.replay_of)
    assert sorted(run.header.replay_of for run in library.runs()) == ["", merged, merged]
