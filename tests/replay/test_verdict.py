"""A replay succeeds only if the agent ended cleanly or as the original did, and its plan took effect."""

import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from inspector.analysis.diff.runs import diff_runs
from inspector.cli.main import main
from inspector.host.errors import ThawpointError
from inspector.replay.boundaries import check_boundary_names
from inspector.replay.crashes import is_original_failure
from inspector.replay.plan import Fault, MessageEdit, ResultEdit
from inspector.replay.profile import NamedFunction, Profile
from inspector.trace.events import Event, Failure, Kind, Status
from inspector.trace.runs import RunStatus
from tests.builders import run_of, tool

AGENT = """
    import os, sys

    def search(query):
        return [lookup(query)]

    def lookup(query):
        return "30 days"

    def notify(text):
        return "sent"

    exec(os.environ.get("FIRST", ""))
    print(search("refunds"))
    exec(os.environ.get("MIDDLE", ""))
    print(notify("done"))
    exec(os.environ.get("LAST", ""))
"""
FAILING_THREAD = "import threading; threading.Thread(target=lambda: 1 / 0).start()"
FAILING_TASK = """
import asyncio
async def fail():
    1 / 0
async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0)
asyncio.run(main())
"""


@pytest.fixture
def create_profile(world):
    functions = {name: NamedFunction(f"agent:{name}") for name in ("search", "lookup", "notify")}
    profile = world.agent(AGENT, interpreter=sys.executable, functions=functions, reads=list(functions))
    return lambda **environment: replace(profile, environment=environment)


@pytest.mark.parametrize(
    ("recorded", "replayed", "expected"),
    [
        ({}, {"LAST": "1 / 0"}, "did not end this way"),
        ({}, {"LAST": "sys.exit(3)"}, "exit status 3"),
        ({}, {"FIRST": "sys.exit(0)"}, "none of the recorded calls"),
        ({"LAST": "{}['a']"}, {"LAST": "{}['a']"}, ""),
        ({"LAST": "{}['a']"}, {}, ""),
        ({"LAST": "{}['a']"}, {"LAST": "{}['b']"}, "did not end this way"),
        ({"LAST": "{}['a']"}, {"MIDDLE": "{}['a']"}, "failed later"),
        ({"LAST": "raise ValueError(object())"}, {"LAST": "raise ValueError(object())"}, ""),
        ({"LAST": "sys.exit('No order.')"}, {"LAST": "sys.exit('No order.')"}, ""),
        ({"LAST": "sys.exit('No order.')"}, {"LAST": "sys.exit('No key.')"}, "did not end this way"),
        ({}, {"LAST": FAILING_THREAD}, "failed in a new way, with ZeroDivisionError"),
        ({}, {"LAST": FAILING_TASK}, "failed in a new way, with ZeroDivisionError"),
        ({"LAST": FAILING_THREAD}, {"LAST": FAILING_THREAD}, ""),
        ({"LAST": FAILING_TASK}, {"LAST": FAILING_TASK}, ""),
        ({"LAST": "os.abort()"}, {"LAST": "os.abort()"}, ""),
    ],
)
def test_only_a_new_failure_fails_the_replay(world, create_profile, recorded, replayed, expected):
    original = world.record(create_profile(**recorded))
    replay = world.replay(original, create_profile(**replayed))
    outcome = replay.outcome
    if replayed.get("LAST") in (FAILING_THREAD, FAILING_TASK):
        assert diff_runs(original.run, replay.run).same == (not expected)
    assert bool(outcome.failure) == bool(outcome.trial_failure) == bool(expected)
    assert expected in outcome.failure


def test_a_clean_early_exit_succeeds_and_lists_the_unused_calls(world, create_profile):
    outcome = world.replay(world.record(create_profile()), create_profile(MIDDLE="sys.exit(0)")).outcome
    assert outcome.failure == ""
    assert outcome.notices == ["The agent ended without making these recorded calls: notify (1)."]


def test_a_plan_item_without_effect_fails_the_replay(world, create_profile):
    profile = create_profile()
    original = world.record(profile)
    lookup_row, notify_row = original.row_of("lookup"), original.row_of("notify")
    for plan, expected in [
        ({"live": ["search", "lookup"]}, ""),
        ({"live": ["search"], "frozen": ["lookup"]}, ""),
        ({"edits": [ResultEdit(notify_row, "queued")]}, ""),
        ({"faults": [Fault("notify", "empty")]}, ""),
        ({"live": ["search"]}, "search is live, but lookup, which it calls, stayed frozen"),
        ({"live": ["lookup"]}, "lookup was set live but never ran: it is inside search, which is frozen"),
        ({"live": ["model"]}, "The model was set live but never ran"),
        ({"edits": [ResultEdit(lookup_row, "never")]}, "never applied: it is inside search"),
        ({"edits": [MessageEdit("system", "", "Be brief.")]}, "system message was never applied"),
        ({"faults": [Fault("lookup", "timeout")]}, "lookup never got a timeout"),
    ]:
        replay = world.replay(original, profile, **plan)
        assert bool(replay.outcome.failure) == bool(expected), plan
        assert expected in replay.outcome.failure
        assert replay.run.summary.status == ("incomplete" if expected else "ok")
        assert expected in " ".join(replay.run.header.notices)


def test_a_trial_needs_one_item_with_an_effect(world, create_profile):
    original, profile = world.record(create_profile()), create_profile(MIDDLE="sys.exit(0)")
    partly = world.replay(original, profile, live=["search", "lookup", "notify"]).outcome
    assert (bool(partly.failure), partly.trial_failure) == (True, "")
    assert "notify was set live" in world.replay(original, profile, live=["notify"]).outcome.trial_failure


def test_exit_statuses_of_the_command_line(world, create_profile, monkeypatch, capfd):
    original = world.record(create_profile())
    (world.folder / "profile.json").write_text(
        '{"functions": {"search": {"target": "agent:search"}, "notify": {"target": "agent:notify"}}}'
    )
    monkeypatch.chdir(world.folder)

    def run_replay(*options):
        arguments = ["replay", str(original.path), "-o", "out.thaw", "--profile", "profile.json", *options]
        return main([*arguments, "--", sys.executable, "agent.py"]), capfd.readouterr().err

    assert run_replay() == (0, "")
    status, errors = run_replay("--live", "lookup")
    assert (status, "never ran" in errors) == (1, True)
    status, errors = run_replay("--live", "model")
    assert (status, "no boundary model" in errors) == (2, True)
    monkeypatch.setenv("LAST", "1 / 0")
    assert run_replay()[0] == 1


def test_a_closed_pipe_does_not_report_differing_runs_as_equal(world, create_profile):
    paths = [world.record(create_profile(MIDDLE=code)).path for code in ("", "sys.exit(0)")]
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as pipe:
        process = subprocess.run([sys.executable, "-m", "inspector", "diff", *paths], stdout=pipe)
    assert process.returncode == 141


def test_the_clock_is_a_boundary_of_every_trace_from_another_tool():
    check_boundary_names(run_of(tool("search")), Profile(), ["clock", "search"])
    with pytest.raises(ThawpointError, match="no boundary clock"):
        check_boundary_names(run_of(tool("search"), recorded_here=True), Profile(), ["clock"])


@pytest.mark.parametrize(
    ("traced", "crash", "expected"),
    [
        (Failure("No such order", "app.NotFound"), Failure("No such order", "NotFound"), True),
        (Failure("KeyError: 'total'"), Failure("'total'", "KeyError"), True),
        (Failure("Rate limit", "429"), Failure("Error code: 429 - Rate limit", "RateLimitError"), True),
        (Failure("'total'", "KeyError"), Failure("'id'", "KeyError"), False),
        (Failure("No such order", "NotFound"), Failure("order", "NameError"), False),
        (Failure("No such order", "NotFound"), None, False),
    ],
)
def test_a_crash_is_compared_with_the_error_in_a_trace(traced, crash, expected):
    failed = Event(kind=Kind.TOOL, name="get_order", status=Status.ERROR, error=traced)
    assert is_original_failure(run_of(failed, outcome=RunStatus.FAILED), 1, crash, "") is expected
    assert not is_original_failure(run_of(failed, tool("get_order")), 1, crash, "")
