import json

import pytest

from inspector.cli.main import main
from inspector.formats.thaw.writer import save_runs
from tests.analysis.diff.stories import CUSTOMER, SUSPENDED, story
from tests.builders import run_of, tool
from tests.replay.isolation import light_agent

SAME = {"same": True, "first_difference": None, "first_lasting_difference": None, "warnings": []}
STATUS = {"boundary": "get_customer", "field": "status"}
CHANGED = {"same": False, "first_difference": STATUS, "first_lasting_difference": STATUS, "warnings": []}


@pytest.fixture
def diff(capsys):
    def run(*words):
        status = main(["diff", *map(str, words)])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out and "--json" in words else out + err

    return run


def saved(path, *runs):
    save_runs(path, runs)
    return path


def test_real_recordings_and_replays(world, diff):
    profile = world.profile(light_agent.__file__, reads=["get_customer"])
    original = world.record(profile)
    assert diff(original.path, world.record(profile).path, "--json") == (0, SAME)
    assert diff(original.path, world.replay(original, profile).path, "--json") == (0, SAME)
    world.change(customer={"status": "suspended"})
    live = world.replay(original, profile, live=["get_customer"])
    assert diff(original.path, live.path, "--json") == (1, CHANGED)


def test_a_replay_finds_its_original_among_several(tmp_path, diff):
    runs = run_of(tool("other"), id="one"), run_of(*story(CUSTOMER), id="two")
    several = saved(tmp_path / "a.thaw", *runs)
    replay = saved(tmp_path / "b.thaw", run_of(*story(SUSPENDED), replay_of="two"))
    assert diff(several, replay, "--json") == diff(replay, several, "--json") == (1, CHANGED)
    status, message = diff(several, several)
    assert (status, "--run-b" in message) == (2, True)
    assert diff(several, several, "--run-a", "two", "--run-b", "two", "--json") == (0, SAME)
    assert diff(several, several, "--run-a", "three", "--run-b", "two")[0] == 2


def test_the_plain_form_lists_fields_without_control_codes(tmp_path, diff):
    left = saved(tmp_path / "a.thaw", run_of(tool(*CUSTOMER)))
    right = saved(tmp_path / "b.thaw", run_of(tool(*SUSPENDED), tool("\x1b[2Jwipe")))
    status, text = diff(left, right)
    assert (status, "\x1b" in text) == (1, False)
    assert "status changed from active to suspended" in text
    assert "wipe: only in the second run" in text
