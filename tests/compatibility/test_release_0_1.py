"""Files that release 0.1.0 wrote, which are never regenerated, and the names that its users hold."""

import inspect
import json
import runpy
import shutil
from pathlib import Path

import pytest

from inspector.analysis import checks
from inspector.analysis.check_store import CheckSettings
from inspector.analysis.diff.rules import _Saved
from inspector.analysis.review import ApprovalSettings
from inspector.cli.main import main
from inspector.databases.connections import Connection
from inspector.export import testing
from inspector.formats.logs.flat.mapping import _Memory
from inspector.host.folders import config_folder
from inspector.host.settings import load_setting, save_setting, write_typed
from inspector.replay import plan
from inspector.replay.demo import DemoServices
from inspector.replay.loop.destination import Destination
from inspector.trace.redaction.rules import RedactionRules
from inspector.ui.databases.listening_page import _Setting
from inspector.ui.preferences import Preferences

RELEASE = Path(__file__).with_name("release_0_1")
CASE = str(RELEASE / "case.thaw")
SETTING_TYPES = {
    "approvals": ApprovalSettings,
    "built-in-loop": Destination,
    "case-notes": dict[str, str],
    "checks": CheckSettings,
    "column-mappings": _Memory,
    "connections": list[Connection],
    "ignore-rules": _Saved,
    "listening": _Setting,
    "profile-uses": dict[str, str],
    "redaction": RedactionRules,
    "window": Preferences,
}
PARAMETER_NAMES = {
    (checks, "AnswerContains"): "text",
    (checks, "AnswerLacks"): "text",
    (checks, "Approved"): "tool",
    (checks, "Called"): "tool arguments",
    (checks, "CalledAtMost"): "tool times arguments",
    (checks, "NeverCalled"): "tool arguments",
    (checks, "NoRepeatedWrite"): "tool",
    (checks, "NothingInvented"): "",
    (checks, "Precedes"): "first then",
    (checks, "StopsAfterFailure"): "tool retries",
    (plan, "Answer"): "boundary value arguments",
    (plan, "Fault"): "boundary kind always from_row message",
    (plan, "MessageEdit"): "role old new",
    (plan, "ResultEdit"): "row value",
    (plan, "Plan"): "live frozen allowed_writes on_miss fork edits model temperature faults answers "
    "ignored_fields reuse_answers sealed time_limit",
    (testing, "assert_checks_hold"): "recording profile plan checks folder",
    (testing, "find_profile"): "test",
}


@pytest.fixture(scope="module")
def demo_services():
    with DemoServices() as services:
        yield services


def select_keys(actual, expected):
    """Return `actual` without the keys that `expected` lacks: a later release may add keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: select_keys(value, expected[key]) for key, value in actual.items() if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [select_keys(*pair) for pair in zip(actual, expected, strict=True)]
    return actual


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write_profile(directory, profile):
    write_typed(directory / "thawpoint.json", profile)
    return str(directory / "thawpoint.json")


@pytest.mark.parametrize(
    ("name", "arguments", "exit_status"),
    [
        ("show", ["show", CASE], 0),
        ("show-findings", ["show", str(RELEASE / "test_timeout.recording.thaw")], 0),
        ("search", ["search", CASE, "suspended"], 0),
        ("diff", ["diff", CASE, CASE, "--all"], 1),
    ],
)
def test_json_output_keeps_its_keys_and_values(capsys, name, arguments, exit_status):
    assert main([*arguments, "--json"]) == exit_status
    actual, expected = json.loads(capsys.readouterr().out), read_json(RELEASE / "json" / f"{name}.json")
    for run in actual.get("runs", ()):  # Release 0.1.0 listed broken checks only in the window.
        run["findings"] = [finding for finding in run["findings"] if finding["rule"] != "broken_check"]
    assert select_keys(actual, expected) == expected


def test_isolate_finds_the_same_cause_in_a_case_file(capsys, tmp_path, demo_services):
    options = ["--failure", "called=issue_refund", "--repeats", "5", "--json"]
    assert (
        main(["isolate", CASE, *options, "--profile", write_profile(tmp_path, demo_services.profile())]) == 0
    )
    actual, expected = json.loads(capsys.readouterr().out), read_json(RELEASE / "json/isolate.json")
    assert actual["trials"] >= 5  # The count depends on the order in which parallel trials end.
    assert select_keys(actual, expected) == expected | {"trials": actual["trials"]}


def test_a_case_file_replays_with_no_difference(tmp_path, demo_services):
    output, profile = str(tmp_path / "replay.thaw"), write_profile(tmp_path, demo_services.profile())
    assert main(["replay", CASE, "-o", output, "--profile", profile]) == 0
    assert main(["diff", CASE, output]) == 0


@pytest.mark.parametrize("path", sorted((RELEASE / "settings").iterdir()), ids=lambda path: path.stem)
def test_a_settings_file_loads_and_saves_whole(path):
    copy = Path(shutil.copy(path, config_folder()))
    save_setting(path.stem, load_setting(path.stem, SETTING_TYPES[path.stem]))
    assert select_keys(read_json(copy), read_json(path)) == read_json(path)


@pytest.mark.parametrize(("module", "name"), PARAMETER_NAMES, ids=[name for _, name in PARAMETER_NAMES])
def test_exported_tests_can_use_the_same_names(module, name):
    definition, expected = getattr(module, name), PARAMETER_NAMES[module, name].split()
    assert definition.__module__ == module.__name__
    assert list(inspect.signature(definition).parameters)[: len(expected)] == expected


def test_an_exported_test_fails_on_the_faulty_agent_and_passes_on_the_fixed_one(tmp_path, demo_services):
    shutil.copy(RELEASE / "test_timeout.recording.thaw", tmp_path)
    namespace = runpy.run_path(
        str(shutil.copy(RELEASE / "test_timeout.py.txt", tmp_path / "test_timeout.py"))
    )
    run_exported_test = namespace["test_ticket_102_told_the_wrong_store_credit"]
    write_profile(tmp_path, demo_services.profile())
    with pytest.raises(AssertionError, match="BROKEN: No id or amount is invented"):
        run_exported_test(tmp_path)
    write_profile(tmp_path, demo_services.profile(fixed=True))
    run_exported_test(tmp_path)
