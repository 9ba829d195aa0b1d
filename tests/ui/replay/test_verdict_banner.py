"""The window never presents an incomplete recording or a failed replay as a success."""

import sys

from tests.ui.driving import open_in, texts
from tests.ui.replay.driving import replay, replayer_of, toggle


def test_a_live_boundary_that_never_ran_is_no_success(window, recording, change_agent):
    change_agent("        arguments = json.loads", "        raise SystemExit\n        arguments = json.loads")
    toggle(window, "get_customer")
    assert "get_customer was set live but never ran" in replay(window).failure
    shown = " ".join(texts(window))
    assert "Incomplete" in shown
    assert "get_customer was set live but never ran" in shown
    assert "did not do all that was asked" in " ".join(texts(replayer_of(window).news))
    assert window.stage.tab == "timeline"


def test_a_new_crash_is_named_as_new(window, recording, change_agent):
    change_agent('print(reply["content"])', "1 / 0")
    assert replay(window).failure
    assert "The original run did not end this way." in window.workspace.run.header.ending
    assert window.stage.tab == "timeline"


def test_a_recording_without_calls_shows_its_notice(window, world):
    open_in(window, world.record(world.agent("print('hello')", interpreter=sys.executable)).path)
    shown = " ".join(texts(window))
    assert "Incomplete" in shown
    assert "No model or tool call was recorded" in shown
