"""A signal to the window ends a running agent and leaves a readable recording."""

import os
import signal
import subprocess
import sys

import pytest

from inspector.formats.thaw.reader import ThawSource
from inspector.trace.runs import RunStatus
from tests.replay.stub import Stub
from tests.ui.driving import wait_for

WINDOW_SCRIPT = """
import sys
from pathlib import Path
from inspector.cli.main import main
from inspector.replay.profile import Profile
from inspector.ui import application
from inspector.ui.replay.hooks import replay_hooks
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

directory = Path(sys.argv.pop())
show_window = application._show_when_filled

def report_dialog():
    if QApplication.activeModalWidget():
        (directory / "dialog").touch()

def show_and_record(window):
    show_window(window)
    profile = Profile(folder=str(directory), script="agent.py", interpreter=sys.executable)
    replay_hooks(window).replayer.record(profile, directory / "run.thaw", "")
    QTimer(window, interval=50, timeout=report_dialog).start()

application._show_when_filled = show_and_record
sys.exit(main())
"""
AGENT = """
import os, time, urllib.request
url = os.environ["API_URL"]
urllib.request.urlopen(f"{url}/pid/{os.getpid()}")
if os.environ["SENDS_REFUND"] == "True":
    urllib.request.urlopen(url + "/refunds", b"{}")
time.sleep(60)
"""


@pytest.mark.parametrize(("number", "awaits_approval"), [(signal.SIGTERM, False), (signal.SIGHUP, True)])
def test_a_signal_to_the_window_stops_the_agent(qapp, tmp_path, number, awaits_approval):
    (tmp_path / "agent.py").write_text(AGENT)
    (temporary_root := tmp_path / "tmp").mkdir()
    with Stub(lambda request: {}) as api:
        variables = {"TMPDIR": str(temporary_root), "API_URL": api.url, "SENDS_REFUND": str(awaits_approval)}
        child = subprocess.Popen([sys.executable, "-c", WINDOW_SCRIPT, tmp_path], env=os.environ | variables)
        try:
            wait_for(lambda: (tmp_path / "dialog").exists() if awaits_approval else api.seen)
            child.send_signal(number)
            assert child.wait(timeout=20) == 0
        finally:
            child.kill()
    (request_line,) = api.seen
    with pytest.raises(ProcessLookupError):
        os.kill(int(request_line.rpartition("/")[2]), 0)
    assert list(temporary_root.glob("thawpoint*")) == []
    with ThawSource(tmp_path / "run.thaw") as source:
        assert source.run(source.runs()[0].id).header.outcome is RunStatus.STOPPED
