"""Files that are large enough to be read by other processes."""

import os
import subprocess
import sys
import time

import orjson
import psutil
import pytest

from inspector.formats.opening import start_opening
from inspector.formats.slicing import slices
from inspector.formats.spans.containers import records_in
from inspector.host.errors import Cancelled
from tests.benchmarks.families import FAMILIES
from tests.benchmarks.workload import spans, write_lines
from tests.formats.checks import runs_in, write
from tests.formats.spans.containers import as_table
from tests.formats.spans.making import lines, request, runs_of


@pytest.fixture(scope="module")
def records():
    return list(spans(runs=3, spans_per_run=1100, seed=5))


@pytest.fixture(scope="module")
def large(tmp_path_factory, records):
    path = tmp_path_factory.mktemp("large") / "large.jsonl"
    write_lines(path, records)
    return path


def test_workers_find_what_one_pass_finds(large, records):
    *earlier, (share, source) = start_opening(large).snapshots()
    expected = runs_of(request(*records))
    assert share == 1 and all(0 < part < 1 for part, _ in earlier)
    assert source.runs() == [run.summary for run in expected]
    for run in expected:
        rows = range(0, len(run.skeleton), 20)
        assert list(source.events(run.id, rows)) == list(run.source.events(run.id, rows))


def test_damage_far_into_a_file_has_its_true_line(tmp_path, large):
    text = large.read_text()
    runs = runs_in(write(tmp_path, f"{text}oops\n"))
    assert f"Line {len(text.splitlines()) + 1}: it is not JSON" in runs[0].source.warnings[0]


def test_one_large_document_is_read_in_slices(tmp_path, records):
    document = request(*records)
    pieces = list(slices(orjson.dumps(document, option=orjson.OPT_INDENT_2)))
    assert max(map(len, pieces)) < 1_200_000
    assert [record for line in pieces for record in records_in(orjson.loads(line))] == list(
        records_in(document)
    )
    runs = runs_in(write(tmp_path, orjson.dumps(document) + b" " * 2**24))
    assert [run.summary.events for run in runs] == [1100] * 3


def wait_until_gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(alive, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_cancelling_ends_the_workers(large):
    before = set(psutil.Process().children())
    opening = start_opening(large)
    workers = [
        child
        for child in set(psutil.Process().children()) - before
        if "resource_tracker" not in str(child.cmdline())
    ]
    opening.cancel()
    with pytest.raises(Cancelled):
        list(opening.snapshots())
    assert workers
    wait_until_gone(workers)


def test_workers_do_not_outlive_a_program_that_was_killed(tmp_path, large):
    program = """if True:
        import pathlib, sys
        from inspector.formats.opening import start_opening
        opening = start_opening(pathlib.Path(sys.argv[1]))
        input("started\\n")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", program, large], env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as process:
        process.stdout.readline()
        workers = psutil.Process(process.pid).children()
        process.kill()
    assert workers
    wait_until_gone(workers)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_file_that_is_cut_into_stretches_reads_as_it_does_whole(tmp_path, monkeypatch, family):
    monkeypatch.setattr("inspector.trace.placeholders.secrets.token_bytes", bytes)
    monkeypatch.setattr("tests.benchmarks.families.RUNS", 2)
    path = FAMILIES[family].write(tmp_path / "large", 0.6, seed=3)
    whole = runs_in(path)
    for name in ("stretches.STRETCH", "reading.STRETCH", "spans.files.STRETCH", "reading._LARGE_DOCUMENT"):
        monkeypatch.setattr(f"inspector.formats.{name}", 100_000)
    monkeypatch.setattr("inspector.formats.slicing._SLICE", 30_000)
    cut = runs_in(path)
    assert [run.summary for run in cut] == [run.summary for run in whole]
    assert cut[-1].event(len(cut[-1].skeleton) - 1) == whole[-1].event(len(whole[-1].skeleton) - 1)
    assert not cut[0].source.warnings


@pytest.mark.parametrize("form", ["csv", "lines"])
def test_workers_join_the_steps_and_count_the_lines_of_a_long_log(tmp_path, form):
    note = "one\ntwo " + "x" * 2000
    steps = [("start", "")] + [("info", note)] * 3000 + [("end", "sent")]
    rows = [
        {
            "run_id": "r",
            "event": f"tool_{e}" if n != note else e,
            "tool": "" if n == note else "mail",
            "call_id": "" if n == note else "c",
            "result": n,
        }
        for e, n in steps
    ]
    text = as_table(rows) + "a,b,c,d,e,f\n" if form == "csv" else lines(*rows) + "{oops\n"
    (run,) = runs_in(write(tmp_path, text))
    assert (run.summary.events, run.event(0).output, run.event(3000).output) == (3001, "sent", note)
    (warning,) = run.source.warnings
    assert f"1 record could not be read. Line {text.count(chr(10)):,}:" in warning
