from inspector.replay.agents import loop_destination, save_loop_destination
from inspector.replay.loop.destination import Destination
from inspector.ui.replay.loop_dialog import LoopDialog
from tests.builders import model, run_of, say
from tests.ui.driving import click, settle, texts


def test_turning_redaction_off_is_disclosed_and_applies_to_one_server(window):
    save_loop_destination(Destination(provider="compatible", url="http://127.0.0.1:8080/v1", model="local"))
    dialog = LoopDialog(window, run_of(model([say("user", "Hello")], "Hi")), lambda: None)
    dialog.open()
    settle(window)
    assert any("replaced by placeholders" in text for text in texts(dialog))
    click(dialog, "Redact private values")
    assert any("not redacted" in text for text in texts(dialog))
    dialog.url.setText("http://127.0.0.1:9090/v1")
    assert dialog.destination().redact
    click(dialog, "Redact private values")
    click(dialog, "Use this model")
    settle(window)
    assert not loop_destination().redact
