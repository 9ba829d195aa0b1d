"""Output rules, full disks and signals, through the command line."""

import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from inspector.cli.main import main
from inspector.databases.locations import open_source
from inspector.host.folders import config_folder

AGENT = """
import os, sys, time
def refund(order):
    if "large" in sys.argv:
        return "x" * 200_000
    return "refunded"
refund("O-77")
print(os.getpid(), flush=True)
if "large" in sys.argv:
    refund("O-78")
    open("second-refund", "w").close()
if os.path.exists("wait"):
    time.sleep(100)
"""
PROFILE = ["--profile", "thawpoint.json"]
THAWPOINT = [sys.executable, "-m", "inspector"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    Path("agent.py").write_text(AGENT)
    functions = {"refund": {"target": "__main__:refund"}}
    profile = {"script": "agent.py", "interpreter": sys.executable, "functions": functions}
    Path("thawpoint.json").write_text(json.dumps(profile))
    Path("chat.jsonl").write_bytes(build_transcripts(1))


@pytest.fixture
def small_disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", path]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs is not permitted")
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


def build_transcripts(run_count):
    def build_messages(index):
        answer = " ".join(str(number * 7919 + index) for number in range(300))
        return [{"role": "user", "content": f"Ticket {index}"}, {"role": "assistant", "content": answer}]

    return "".join(json.dumps({"messages": build_messages(i)}) + "\n" for i in range(run_count)).encode()


def run_command(*words, max_file_bytes=None, stdout=subprocess.PIPE, **environment):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

    return subprocess.run(
        [*THAWPOINT, *map(str, words)],
        env=os.environ | environment,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit_file_size if max_file_bytes else None,
        check=False,
    )


def read_tool_names(path):
    with open_source(path) as source:
        return list(source.runs()[0].tools)


def list_leftovers():
    return [*Path("tmp").iterdir(), *Path().glob(".thawpoint-*")]


def test_original_recording_needs_force_and_a_successful_start(capfd):
    assert main(["record", "-o", "run.thaw", *PROFILE]) == 0
    original = Path("run.thaw").read_bytes()
    capfd.readouterr()
    assert main(["record", "-o", "run.thaw", *PROFILE]) == 2
    printed = capfd.readouterr()
    assert ("--force" in printed.err, printed.out) == (True, "")
    assert main(["export", "chat.jsonl", "--as", "case", "-o", "run.thaw"]) == 2
    assert main(["record", "--force", "-o", "run.thaw", "--", "./missing/python", "agent.py"]) == 2
    assert main(["record", "--force", "-o", "run.thaw", "--", sys.executable, "-c", "import absent"]) == 2
    assert "run.thaw was not replaced" in capfd.readouterr().err
    assert Path("run.thaw").read_bytes() == original
    for _ in range(2):
        assert main(["export", "run.thaw", "--as", "pytest", "-o", "test_it.py", *PROFILE]) == 0
        assert main(["replay", "run.thaw", "-o", "replay.thaw", *PROFILE]) == 0
    assert main(["replay", "run.thaw", "-o", os.devnull, *PROFILE]) == 0
    assert main(["record", "--force", "-o", "run.thaw", *PROFILE]) == 0
    assert Path("run.thaw").read_bytes() != original


def test_failed_start_creates_no_file():
    assert main(["record", "-o", "run.thaw", "--", "./missing/python", "agent.py"]) == 2
    assert not Path("run.thaw").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["export", ".", "--as", "html", "--force", "-o", "chat.jsonl"],
        ["export", "chat.jsonl", "--as", "pytest", *PROFILE, "-o", "agent.py"],
        ["export", "chat.jsonl", "--as", "otlp", *PROFILE, "-o", "thawpoint.json"],
        ["replay", "sqlite:///chat.jsonl?table=events", *PROFILE, "-o", "chat.jsonl"],
        ["chat.jsonl", "--screenshot", "chat.jsonl"],
    ],
)
def test_input_is_refused(words, capsys):
    content = Path(words[-1]).read_bytes()
    assert main(words) == 2
    assert "input" in capsys.readouterr().err
    assert Path(words[-1]).read_bytes() == content


def test_export_to_standard_output_holds_only_the_export():
    result = run_command("export", "chat.jsonl", "--as", "otlp", "-o", "/dev/stdout")
    assert (result.returncode, list(json.loads(result.stdout))) == (0, ["resourceSpans"])


def test_misspelled_redaction_key_stops_an_export(capsys):
    (config_folder() / "redaction.json").write_text('{"term": ["Ticket"]}')
    assert main(["export", "chat.jsonl", "--as", "html", "-o", "report.html"]) == 2
    assert ('"terms"' in capsys.readouterr().err, Path("report.html").exists()) == (True, False)


@pytest.mark.parametrize("words", [["import"], ["export", "--as", "markdown", "-o", "report.md"]])
def test_partial_read_exits_1(words, capsys):
    Path("cut.jsonl.gz").write_bytes(gzip.compress(build_transcripts(6))[:-1000])
    assert main([*words, "cut.jsonl.gz"]) == 1
    assert f"The {words[0]} is incomplete: part of cut.jsonl.gz" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["large.jsonl.gz", "large.jsonl"])  # The second is read by worker processes.
def test_full_temporary_disk_is_named(name):
    content = build_transcripts(1500)
    Path(name).write_bytes(gzip.compress(content, 1) if name.endswith(".gz") else content)
    result = run_command("import", name, "--into", "library.db", max_file_bytes=100_000)
    assert result.returncode == 2
    assert f"temporary directory {Path('tmp').absolute()} is full" in result.stderr
    assert (Path("library.db").exists(), list_leftovers()) == (False, [])


def test_full_output_and_library_disks_are_named(small_disk, capsys):
    Path("large.jsonl").write_bytes(build_transcripts(60))
    (case := small_disk / "case.thaw").write_text("old")
    assert main(["export", "large.jsonl", "--as", "case", "--no-redact", "-o", str(case)]) == 2
    assert f"The disk that holds {small_disk} is full" in capsys.readouterr().err
    assert (case.read_text(), list(small_disk.iterdir())) == ("old", [case])
    assert main(["import", "large.jsonl", "--into", str(small_disk / "team.db")]) == 2
    assert f"The disk that holds {small_disk}/team.db is full" in capsys.readouterr().err


def test_full_disk_stops_a_recording_before_its_next_call():
    words = ("record", "-o", "run.thaw", *PROFILE, "--", sys.executable, "agent.py", "large")
    result = run_command(*words, max_file_bytes=100_000)
    assert (result.returncode, f"The disk that holds {Path.cwd()} is full" in result.stderr) == (2, True)
    assert (read_tool_names("run.thaw"), Path("second-refund").exists()) == (["refund"], False)


@pytest.mark.parametrize("words", [["show", "chat.jsonl"], ["record", "-o", "run.thaw", *PROFILE]])
def test_full_standard_output_exits_2(words):
    with Path("/dev/full").open("wb") as full:
        result = run_command(*words, stdout=full)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "Standard output cannot be written" in result.stderr


@pytest.mark.parametrize(
    ("number", "exit_status"), [(signal.SIGTERM, 143), (signal.SIGHUP, 129), (signal.SIGKILL, -9)]
)
def test_signal_ends_the_agent_and_keeps_the_recording(number, exit_status):
    Path("wait").touch()
    Path("run.thaw").write_text("an earlier file")
    with subprocess.Popen(
        [*THAWPOINT, "record", "-o", "run.thaw", *PROFILE], stdout=subprocess.PIPE
    ) as child:
        agent = psutil.Process(int(child.stdout.readline()))
        assert list_leftovers()
        child.send_signal(number)
    agent.wait(30)
    if number == signal.SIGKILL:
        run_command("show", "--help")
    assert (child.returncode, read_tool_names("run.thaw"), list_leftovers()) == (exit_status, ["refund"], [])
