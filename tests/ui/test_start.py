import json
import os
import subprocess
import sys

import pytest

from tests.ui.samples import span_file

REPORT_FROM_THE_WINDOW = """import gc, json, os, sys
from inspector.cli import main, window

def report(*_, **__):
    from PySide6 import QtCore
    made, listed = "QXmlStreamWriter" in vars(QtCore), "QXmlStreamWriter" in dir(QtCore)
    print(json.dumps([gc.isenabled(), os.environ.get("OPENBLAS_NUM_THREADS"), made, listed]))

def begin(*arguments, begin=window._begin):
    from inspector.ui import application
    application._save_screenshot = report
    return begin(*arguments)

window._begin = begin
sys.exit(main.main(sys.argv[1:]))"""


@pytest.mark.parametrize("threads", [None, "3"])
def test_the_short_cuts_of_the_start_leave_nothing_behind(tmp_path, threads):
    """Agents inherit the environment. Qt's unused classes stay unmade, but can be found."""
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "OPENBLAS_NUM_THREADS": threads}
    words = (span_file(tmp_path / "trace.jsonl"), "--screenshot", tmp_path / "window.png")
    said = subprocess.check_output(
        [sys.executable, "-c", REPORT_FROM_THE_WINDOW, *words],
        env={name: value for name, value in environment.items() if value is not None},
        timeout=150,
    )
    assert json.loads(said) == [True, threads, False, True]
