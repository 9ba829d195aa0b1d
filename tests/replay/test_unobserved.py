"""A command that cannot be recorded has no effect, and a recording says what it did not observe."""

import shutil
import sys

import pytest

from inspector.replay import handshake
from inspector.replay.launchers import names_python
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending
from inspector.replay.seal import seal_available

PYTHON = sys.executable


def record_script(world, script):
    (world.folder / "agent.py").write_text("with open('ran', 'a') as file: file.write('x')")
    (world.folder / "start.sh").write_text(script)
    return world.record(Profile(folder=str(world.folder), command=["sh", "start.sh"]))


@pytest.mark.parametrize("has_seal", [True, False])
@pytest.mark.parametrize(
    ("script", "is_recorded"),
    [
        (f"exec {PYTHON} agent.py", True),
        (f"set -e; mkdir logs; {PYTHON} agent.py", True),
        (f"PYTHONPATH=src:$PYTHONPATH {PYTHON} agent.py", True),
        ("touch ran  # Not python.", False),
        (f"{PYTHON} -u -I agent.py", False),
        (f"PYTHONPATH=src {PYTHON} agent.py", False),
        (f"env -i {PYTHON} agent.py", False),
    ],
)
def test_a_launcher_runs_once_or_not_at_all(world, monkeypatch, has_seal, script, is_recorded):
    monkeypatch.setattr(handshake, "seal_available", lambda: has_seal and seal_available())
    outcome, marker = record_script(world, script).outcome, world.folder / "ran"
    if is_recorded:
        assert (outcome.ending, marker.read_text()) == (Ending.FINISHED, "x")
    else:
        assert (outcome.ending, marker.exists()) == (Ending.NOT_STARTED, False)
        assert "cannot be recorded" in outcome.sentence


def test_a_binary_is_refused(world):
    outcome = world.record(Profile(folder=str(world.folder), command=["touch", "ran"])).outcome
    assert (outcome.ending, (world.folder / "ran").exists()) == (Ending.NOT_STARTED, False)


def test_a_command_that_ran_without_the_probe_is_reported_as_having_run(world):
    recorded = record_script(world, f"set -e; touch ran; [ -f ran ] || {PYTHON} agent.py")
    assert (recorded.outcome.ending, recorded.run.summary.status) == (Ending.UNWATCHED, "failed")
    assert "has really happened" in recorded.outcome.sentence


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["/opt/bin/uv", "run", "agent.py"], True),
        (["/opt/bin/uv", "run", "python", "-I", "agent.py"], False),
        (["/opt/bin/uv", "run", "node", "agent.mjs"], False),
        ([shutil.which("env"), "MODE=test", "python3", "agent.py"], True),
        ([shutil.which("env"), "node", "agent.mjs"], False),
        (["/opt/bin/npm", "run", "python"], False),
    ],
)
def test_a_command_line_predicts_whether_python_starts(tmp_path, command, expected):
    assert names_python(command, str(tmp_path)) is expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print('hello')", "No model or tool call was recorded"),
        ("subprocess.run([sys.executable, '-c', 'pass'])", "child process that was not watched"),
        ("os.wait() if os.fork() else os._exit(0)", "child process that was not watched"),
        ("os.execv(sys.executable, [sys.executable, '-c', 'pass'])", "child process that was not watched"),
        (
            "child = multiprocessing.get_context('spawn').Process(target=print); child.start(); child.join()",
            "child process that was not watched",
        ),
        (
            "socket.create_connection(('127.0.0.1', os.environ['SUPPORT_API_URL'].split(':')[2])).close()",
            "connection outside any tool",
        ),
    ],
)
def test_a_recording_and_its_replay_say_what_was_not_observed(world, source, expected):
    imports = "import multiprocessing, os, socket, subprocess, sys"
    profile = world.agent(f"{imports}\nif __name__ == '__main__':\n    {source}", interpreter=PYTHON)
    recorded = world.record(profile)
    assert expected in recorded.outcome.notices[0]
    assert (recorded.run.summary.status, recorded.run.header.notices) == (
        "incomplete",
        recorded.outcome.notices,
    )
    assert (
        f"In the recording: {recorded.outcome.notices[0]}" in world.replay(recorded, profile).outcome.notices
    )
