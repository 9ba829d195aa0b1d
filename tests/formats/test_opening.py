"""Whatever is around a trace, and whatever is wrong with it."""

import gzip
import io
import json
import math
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import pytest
import zstandard

from inspector.formats import limits
from inspector.formats.opening import follow, open_path, start_opening, start_opening_text
from inspector.formats.thaw.writer import save_runs
from inspector.host.errors import Cancelled, ThawpointError
from inspector.trace.events import Kind
from tests.builders import run_of
from tests.builders import tool as tool_event
from tests.formats.checks import check_format, check_mutations, events_of, read, runs_in, write
from tests.formats.logs.samples import INSPECT_HEADER, INSPECT_SAMPLE
from tests.formats.spans.making import ANSWER, QUESTION, asks, lines, request, span, story, tool
from tests.formats.spans.telling import check_story

DOCUMENT = json.dumps(request(*story()), indent=2, ensure_ascii=False)
LINES = "".join(json.dumps(request(record), ensure_ascii=False) + "\n" for record in story())


def zipped(**members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(data):
    out, member = io.BytesIO(), tarfile.TarInfo("./traces/one")
    member.size = len(data)
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def refusal(folder, content):
    with pytest.raises(ThawpointError) as raised:
        read(folder, content, "sent.json")
    return str(raised.value)


def names(run):
    return [event.raw["name"] for event in events_of(run) if event.raw]


SAVINGS = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "windows code page": lambda text: text.encode("cp1252"),
    "empty lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "no indentation": lambda text: "\n".join(map(str.strip, text.splitlines())),
    "one line": lambda text: text.replace("\n", ""),
    "trailing commas": lambda text: text.replace("]", ",]"),
    "from a chat": lambda text: f"```json\n{text}\n```\n",
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd": lambda text: zstandard.compress(text.encode()),
    "zip": lambda text: zipped(**{"../a/trace": text, "__MACOSX/._trace": "\0\0"}),
    "tar": lambda text: tarred(text.encode()),
    "all at once": lambda text: zipped(inner=gzip.compress(text.encode("utf-16"))),
}


@pytest.mark.parametrize("text", [DOCUMENT, LINES], ids=["document", "lines"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_however_it_was_saved_it_reads_the_same(tmp_path, text, saving):
    check_story(read(tmp_path, SAVINGS[saving](text)))


def test_pasted_text():
    ((share, source),) = start_opening_text(DOCUMENT).snapshots()
    assert (share, source.label) == (1, "Pasted text")
    check_story([source.run(summary.id) for summary in source.runs()])


def test_a_folder_joins_the_spans_of_a_trace_and_says_what_it_left_out(tmp_path):
    for number, record in enumerate(story()):
        write(tmp_path / f"day {number}", request(record))
    write(tmp_path, b"%PDF-1.7", "invoice.pdf")
    write(tmp_path, "junk", ".DS_Store")
    (run,) = runs_in(tmp_path)
    assert (run.summary.events, run.summary.tool_calls) == (5, 1)
    assert run.source.warnings == ["invoice.pdf is not a trace: it looks like a PDF document."]


def test_files_of_every_kind_in_one_archive(tmp_path):
    save_runs(tmp_path / "own.thaw", [run_of(tool_event("get_order", result="mislaid"), id="own")])
    own = (tmp_path / "own.thaw").read_bytes()
    runs = read(tmp_path, zipped(spans=LINES, chat=json.dumps([QUESTION, ANSWER]), own=own, again=own))
    assert len(runs) == 4
    assert {match.run for match in runs[0].source.search("MISLAID")} == {"own", "own-2"}
    assert runs[-1].event(0).output == "mislaid"


def test_opening_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    with open_path(write(tmp_path, gzip.compress(LINES.encode()))) as source:
        run = source.run(source.runs()[0].id)
        assert (run.event(1).kind, list((tmp_path / "temporary").iterdir())) == (Kind.MODEL, [])
    with pytest.raises(ThawpointError, match="closed"):
        run.event(1)


def test_a_damaged_line_costs_that_line(tmp_path):
    whole = LINES.splitlines()
    (run,) = read(
        tmp_path, "\n".join([whole[0], whole[1][:-200], "Segmentation fault", '{"a": 1}', *whole[2:]])
    )
    assert names(run) == ["agent", "chat", "chat", "notify"]
    assert run.source.warnings == [
        "sample.json: 3 records could not be read. "
        "Line 2: it is cut off. Line 3: it is not JSON. Line 4: it is not a span."
    ]


def test_a_damaged_span_in_a_document_costs_that_span(tmp_path):
    (run,) = read(tmp_path, DOCUMENT.replace('"run tool"', "run tool"))
    line = DOCUMENT[: DOCUMENT.index("run tool")].count("\n") + 1
    assert names(run) == ["agent", "chat", "chat", "notify"]
    assert f"Line {line}: it is not valid JSON" in run.source.warnings[0]


def test_ill_shaped_spans_cost_no_other_of_their_batch_and_are_listed_by_line(tmp_path):
    records = [json.dumps(span(f"step {n}", n, attributes=tool(f"step {n}", {"n": n}))) for n in range(600)]
    records[2], records[550] = (json.dumps(span("no id", spanId="")),) * 2
    records[7] = "not JSON"
    (run,) = read(tmp_path, "\n".join(records))
    kept = [n for n in range(600) if n not in (2, 7, 550)]
    assert [(event.name, event.input) for _, event in run.events()] == [(f"step {n}", {"n": n}) for n in kept]
    assert re.findall(r"Line (\d+)", run.source.warnings[0]) == ["3", "8", "551"]


@pytest.mark.parametrize("indent", [None, 2])
def test_hundreds_of_damaged_spans_in_a_document_cost_those_spans(tmp_path, indent):
    given = [f"bad {n}" if n % 7 in (1, 2, 5) else f"good {n} " + "x" * (n % 50) ** 3 for n in range(700)]
    batches = [request(*(span(given[n], n) for n in range(at, at + 70))) for at in range(0, 700, 70)]
    document = {"resourceSpans": [batch["resourceSpans"][0] for batch in batches]}
    (run,) = read(tmp_path, json.dumps(document, indent=indent).replace('"bad ', "bad "))
    assert sorted(names(run)) == sorted(name for name in given if name.startswith("good"))
    assert "300 records could not be read" in run.source.warnings[0]


def test_past_the_limit_of_damage_the_banner_says_that_the_rest_is_lost(tmp_path):
    spans = [span("bad" if 0 < n < 299 else "good", n) for n in range(300)]
    (run,) = read(tmp_path, json.dumps(request(*spans)).replace('"bad"', "bad"))
    assert names(run) == ["good"]
    assert "the rest of the document is left out" in run.source.warnings[0]


@pytest.mark.parametrize("shape", ["table", "document"])
def test_an_invalid_byte_costs_its_own_record_only(tmp_path, shape):
    given = [f"Zoë 返金 {n}" for n in range(3000)]
    rows = "".join(f"t,s{n},{name},{1767225600 + n}\n" for n, name in enumerate(given))
    spans = json.dumps(request(*(span(name, n) for n, name in enumerate(given))), ensure_ascii=False)
    text = f"trace_id,span_id,name,start_time\n{rows}" if shape == "table" else spans
    (run,) = read(tmp_path, text.encode().replace("金 1500".encode(), b"\xff"))
    assert set(given) - set(names(run)) == {given[1500]}


@pytest.mark.parametrize("text", [json.dumps(request(*story())), DOCUMENT], ids=["compact", "indented"])
def test_wherever_a_document_is_cut_exactly_the_whole_spans_open(tmp_path, text):
    starts = [text.index(f'"spanId": "{record["spanId"]}"') for record in story()]
    for cut in range(starts[1], starts[-1], 97):
        (run,) = read(tmp_path, text[:cut])
        raws = [event.raw for event in events_of(run) if event.raw]
        assert len(raws) - sum(start <= cut for start in starts) in (-1, 0)
        assert all(raw.items() >= record.items() for raw, record in zip(raws, story(), strict=False))
        assert "cut off" in run.source.warnings[0]


def test_a_cut_archive_gives_what_came_before_the_cut(tmp_path):
    text = lines(*(request(span(os.urandom(200).hex(), n)) for n in range(300)))
    (run,) = read(tmp_path, gzip.compress(text.encode())[:40_000])
    assert 100 < run.summary.events < 300
    assert any("could not be wholly unpacked" in warning for warning in run.source.warnings)


def test_odd_values_stay_exact(tmp_path):
    values = {
        "half": "\ud83d",
        "huge": 2**70 + 1,
        "nan": math.nan,
        "long": "x" * 3_000_000,
        "many": list(range(6700)),
    }
    record = {
        "trace_id": "t",
        "span_id": "s",
        "name": "odd",
        "start_time": 1_767_225_600,
        "attributes": values,
    }
    attributes = check_format(tmp_path, record)[0].event(0).attributes
    assert math.isnan(attributes.pop("nan")) and attributes == {k: v for k, v in values.items() if k != "nan"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "sent.json is empty"),
        (b"\x89PNG\r\n", "a picture"),
        (b"\x80\x04cos\nsystem\n", "pickle"),
        (bytes(range(256)), "binary data"),
        ("<!DOCTYPE html><title>Sign in</title>", "a web page"),
        ("Dear team\nIt failed again\n", "plain text"),
        ({"dependencies": {"left-pad": "1"}}, "JSON with the fields 'dependencies'"),
        ({"resourceMetrics": []}, "OpenTelemetry metrics"),
        ({"resourceSpans": []}, "no spans"),
        ("fruit,price\napple,3\n", "a table with the columns 'fruit', 'price'"),
        (zipped(**{"[Content_Types].xml": ""}), "saved as CSV"),
        (zipped(a="hello", b="there"), "None of the 2 files"),
        (zipped(a=DOCUMENT)[:200], "damaged or cut off"),
        (DOCUMENT[:300], "cut off"),
    ],
)
def test_what_is_no_trace_is_called_by_its_name(tmp_path, content, words):
    message = refusal(tmp_path, content)
    assert words in message and "sent.json" in message


def test_what_cannot_be_read_at_all(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").mkdir()
    for name, words in {"absent": "does not exist", "pipe": "pipe", "empty": "holds no runs"}.items():
        with pytest.raises(ThawpointError, match=words):
            open_path(tmp_path / name)


@pytest.mark.parametrize("depth", [300, 100_000])
def test_a_record_that_is_nested_too_deeply_costs_that_record(tmp_path, depth):
    deep = json.dumps(request(span("deep") | {"extra": "HERE"})).replace('"HERE"', "[" * depth + "]" * depth)
    (run,) = read(tmp_path, LINES + deep)
    assert run.summary.events == 5
    assert run.source.warnings[0].endswith("Line 6: it is nested too deeply.")


def test_deep_nesting_inside_a_string_stays_text(tmp_path):
    deep = "[" * 900 + "]" * 900
    assert check_format(tmp_path, request(span("t", attributes=tool("t", deep))))[0].event(0).input == deep


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress, lambda data: zipped(a=data)])
def test_a_bomb_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2 * limits.MB)
    assert "sent.json unpacks to more than" in refusal(tmp_path, pack(b" " * 8 * limits.MB))


def test_small_bombs_share_one_allowance_and_archives_have_a_deepest(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 2 * limits.MB)
    small = zstandard.compress(b" " * limits.MB)
    assert "unpacks to more than" in refusal(tmp_path, zipped(**dict.fromkeys("abcd", small)))
    data = LINES.encode()
    for _ in range(10):
        data = gzip.compress(data)
    assert "more than 4 deep" in refusal(tmp_path, data)


def test_following_a_file_as_it_grows(tmp_path):
    path = write(tmp_path, "".join(LINES.splitlines(keepends=True)[:1]))
    following = follow(path)
    snapshots = following.snapshots()
    assert next(snapshots)[1].runs()[0].model_calls == 1
    path.write_text(LINES)
    assert next(snapshots)[1].runs()[0].model_calls == 2
    following.cancel()
    with pytest.raises(Cancelled):
        next(snapshots)


def test_cancelling(tmp_path):
    opening = start_opening(write(tmp_path, LINES))
    opening.cancel()
    with pytest.raises(Cancelled):
        list(opening.snapshots())


def sparse_line(path):
    with path.open("wb") as file:
        file.write(b'{"resourceSpans": "' + b"x" * 100_000)
        file.truncate(limits.LARGEST_VALUE + limits.MB)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (sparse_line, "larger than 512 MB"),
        (
            lambda path: path.write_bytes(zstandard.compress(b" " * limits.MB) * 10_000),
            "unpacks to more than",
        ),
        (lambda path: path.write_bytes(b"[" * 2_000_000), "nested too deeply"),
    ],
)
def test_past_a_limit_a_file_is_refused_under_a_memory_cap(tmp_path, make, words):
    make(tmp_path / "sent")
    capped = [
        "prlimit",
        f"--data={300 * limits.MB}",
        sys.executable,
        "-m",
        "inspector",
        "show",
        tmp_path / "sent",
    ]
    done = subprocess.run(
        capped, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    )
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


EVAL = {"header.json": json.dumps(INSPECT_HEADER), "samples/1_epoch_1.json": json.dumps(INSPECT_SAMPLE)}


@pytest.mark.parametrize("saving", ["gzip", "zstd", "zip", "tar", "utf-16", "eval"])
def test_no_mutation_of_an_archive_crashes(tmp_path, saving):
    check_mutations(tmp_path, zipped(**EVAL) if saving == "eval" else SAVINGS[saving](LINES))


@pytest.mark.parametrize(
    "members", [{"bad": LINES, "good": LINES}, {"samples/bad.json": "{}"} | EVAL], ids=["zip", "eval"]
)
def test_a_damaged_member_costs_no_other(tmp_path, members):
    data = zipped(first=LINES, **members)
    second = data.index(b"PK\x03\x04", 4)
    (run,) = read(tmp_path, data[:second] + b"oops" + data[second + 4 :])
    assert run.summary.model_calls == 2
    assert "bad" in run.source.warnings[0] and "damaged" in run.source.warnings[0]


@pytest.mark.parametrize(
    "holding",
    [
        lambda odd: {"run_id": "r", "action": "get_order", "status": "ok", "arguments": odd},
        lambda odd: [QUESTION, asks(("a", "get_order", odd))],
        lambda odd: request(span("t", attributes=tool("get_order", odd))),
    ],
    ids=["event log", "transcript", "spans"],
)
def test_odd_arguments_stay_exact_in_every_family(tmp_path, holding):
    odd = {"half": "\ud83d", "huge": -(2**70) - 1, "nan": math.nan}
    (called,) = events_of(check_format(tmp_path, holding(odd))[0], Kind.TOOL)
    assert json.dumps(called.input) == json.dumps(odd)
