import os
import signal
import subprocess
import sys

import pytest

from inspector.host.errors import ThawpointError
from inspector.host.folders import config_folder
from inspector.host.output import write_output
from inspector.replay.profile import Profile
from inspector.replay.profiles import save_profile
from inspector.ui.features.settings_errors import SettingsErrors
from tests.cli.test_file_safety import build_transcripts
from tests.ui.driving import open_in, wait_for

INVALID_SETTINGS = {"window.json": '{"them": "dark"}', "redaction.json": '{"term": ["Falcon"]}'}


@pytest.fixture
def invalid_settings():
    for name, text in INVALID_SETTINGS.items():
        (config_folder() / name).write_text(text)


def test_invalid_settings_are_shown_and_left_unchanged(invalid_settings, window, tmp_path):
    (trace := tmp_path / "chat.jsonl").write_bytes(build_transcripts(1))
    open_in(window, trace)
    banner = window.findChild(SettingsErrors).banner
    assert banner.isVisible()
    assert all(word in banner.label.text() for word in (*INVALID_SETTINGS, '"theme"', '"terms"'))
    window.close()
    assert {name: (config_folder() / name).read_text() for name in INVALID_SETTINGS} == INVALID_SETTINGS


def test_open_sources_and_saved_agents_are_protected(window, tmp_path):
    (directory := tmp_path / "traces").mkdir()
    (trace := directory / "chat.jsonl").write_bytes(build_transcripts(1))
    (script := tmp_path / "agent.py").touch()
    save_profile(Profile(folder=str(tmp_path), script=script.name))
    open_in(window, directory)
    for path in (trace, script):
        with pytest.raises(ThawpointError, match="input"), write_output(path, force=True):
            pass


def test_sighup_closes_the_window_and_removes_temporary_files(qapp, tmp_path):
    (trace := tmp_path / "chat.jsonl").write_bytes(build_transcripts(1500))
    (root := tmp_path / "tmp").mkdir()
    command, environment = [sys.executable, "-m", "inspector", trace], os.environ | {"TMPDIR": str(root)}
    with subprocess.Popen(command, env=environment) as child:
        try:
            wait_for(lambda: (config_folder() / "window.json").exists())  # The trace is a recent file now.
        finally:
            child.send_signal(signal.SIGHUP)
    assert (child.returncode, list(root.glob("thawpoint*"))) == (0, [])
