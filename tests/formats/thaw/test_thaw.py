import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector.formats.thaw.reader import ThawSource, is_thaw
from inspector.formats.thaw.writer import save_runs
from inspector.host.errors import ThawpointError
from inspector.host.folders import resources
from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.runs import Context, RunStatus
from tests.builders import model, run_of, say, tool
from tests.formats.thaw import version1


def request(messages):
    exchange = Exchange(
        method="POST", url="http://h/x", headers=[("a", "b")], body={"items": messages, "n": 1}
    )
    return Event(kind=Kind.HTTP, name="POST h/x", exchange=exchange)


def events_of(run):
    return [event for _, event in run.events()]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("thaw") / "run.thaw"


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", "d", 1, True, 1.0]), max_size=7), max_size=12))
def test_overlapping_lists_come_back_exactly(path, conversations):
    events = [request(items) for items in conversations]
    events += [model([say("user", repr(item)) for item in items], "ok") for items in conversations]
    run = run_of(*events, context=Context(input="hello"), outcome=RunStatus.FAILED)
    save_runs(path, [run])
    with ThawSource(path) as source:
        again = source.run(run.id)
        assert (again.summary, again.context, source.warnings) == (run.summary, run.context, [])
        assert repr(events_of(again)) == repr(events)


@given(st.lists(st.lists(st.lists(st.sampled_from(["a", "b", 1, True]), max_size=3), max_size=6), max_size=3))
def test_events_of_any_files_are_alike_only_if_they_are_equal(path, files):
    said = {}
    for conversations in files:
        save_runs(path, [run := run_of(*map(request, conversations))])
        with ThawSource(path) as source:
            likenesses = source.likenesses(run.id, range(len(conversations)))
        assert likenesses.all()
        for likeness, items in zip(likenesses, map(repr, conversations), strict=True):
            assert said.setdefault(likeness, items) == items


def test_a_value_that_is_defined_again_leaves_no_likeness(path):
    save_runs(path, [run := run_of(request(["a"]))])
    path.write_bytes(path.read_bytes() + b'{"t":"value","id":1,"value":"b"}\n')
    with ThawSource(path) as source:
        assert source.run(run.id).event(0).exchange.body["items"] == ["b"]
        assert not source.likenesses(run.id, range(1)).any()


@pytest.mark.parametrize("changing_prompt", [False, True])
def test_a_file_grows_with_what_is_new(path, changing_prompt):
    def size(turns):
        said = [{"content": "ok" if turn % 2 else f"turn {turn} " * 9} for turn in range(turns)]
        save_runs(path, [run_of(*(request([n * changing_prompt, *said[:n]]) for n in range(turns)))])
        return path.stat().st_size

    assert size(400) < 4.4 * size(100)


def test_a_cut_file_keeps_all_but_its_last_line(path):
    run = run_of(tool("first"), tool("second"), tool("third"))
    save_runs(path, [run])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(b"third")])
    with ThawSource(path) as source:
        assert [event.name for event in events_of(source.run(run.id))] == ["first", "second"]
        assert source.summary(run.id).status is RunStatus.UNFINISHED
        assert source.warnings == ["run.thaw, line 5: the file is cut off here."]
        path.write_bytes(whole)
        source.refresh()
        assert (source.summary(run.id), source.warnings) == (run.summary, [])


def test_a_damaged_record_costs_only_itself(path):
    run = run_of(tool("first"), tool("second"), tool("third", parent=1))
    save_runs(path, [run])
    path.write_bytes(path.read_bytes().replace(b'"second"', b"second"))
    with ThawSource(path) as source:
        assert [event.name for event in events_of(source.run(run.id))] == ["first", "Damaged record", "third"]
        assert [warning[:33] for warning in source.warnings] == ["run.thaw, line 4: damaged record "]


@given(st.data())
def test_no_mutation_crashes_the_reader(path, data):
    said = [say("user", "a"), say("user", "b")]
    save_runs(
        path, [run_of(model(said[:1], "x"), model(said, "y"), request([1, 2]), request([1, 2, 3]), id="r")]
    )
    content = bytearray(path.read_bytes())
    at = data.draw(st.integers(11, len(content) - 1))
    content[at : at + data.draw(st.integers(0, 3))] = data.draw(
        st.sampled_from([b"", b"9", b"-1", b'"', b"\n", b"[]"])
    )
    path.write_bytes(content)
    with ThawSource(path) as source:
        assert sum(len(events_of(source.run(summary.id))) for summary in source.runs()) >= 2


def test_a_newer_version_is_refused(path):
    path.write_bytes(b'{"thaw": 2}\n')
    assert is_thaw(path.read_bytes())
    with pytest.raises(ThawpointError, match="newer Thawpoint"):
        ThawSource(path)


@pytest.mark.parametrize("run", [version1.ORIGINAL, version1.REPLAY], ids=lambda run: run.id)
def test_a_file_of_the_first_release_opens_whole(run):
    with ThawSource(Path(version1.__file__).with_suffix(".thaw")) as source:
        opened = source.run(run.id)
        assert (opened.header, opened.context, source.warnings) == (run.header, run.context, [])
        assert events_of(opened) == events_of(run)


def test_the_manuals_example_opens(path):
    page = (resources() / "manual/thaw-format.md").read_text(encoding="utf-8")
    path.write_text(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    with ThawSource(path) as source:
        asked, refund = events_of(source.run("7f3a"))
        assert (asked.call.messages[0].text, refund.output, source.warnings) == ("Refund O-77", "done", [])


def test_lines_of_any_length_come_back_whole(path):
    events = [request(["x" * size]) for size in (*range(4050, 4070), 700_000, 1)]
    run = run_of(*events)
    save_runs(path, [run])
    with ThawSource(path) as source:
        assert (events_of(source.run(run.id)), source.warnings) == (events, [])
