"""A case redacted by the default rules replays with an agent whose own code holds personal data."""

from inspector.analysis.diff.runs import diff_runs
from inspector.cli.main import main
from inspector.formats.opening import open_path
from inspector.replay.questions import Ending
from tests.world import AGENTS

EDITS = {
    "You are a support agent.": (
        "You are Nora, a support agent. Your manager is Mary Ann Okafor, phone +44 7700 900461, "
        "at 48 Larkspur Lane, Dayton, OH 45402. 担当は山田太郎様です。"
    ),
    "Look up a customer.": "Look up a customer. Ask Mrs Okafor or Priya Raman, born 9 February 1984.",
    "arrived broken.": "arrived broken. My name is Zoë Müller Tobias Wren, PIN 4821 5093, 203.0.113.77.",
}
PRIVATE = ("Okafor", "Larkspur", "900461", "山田", "Priya", "February", "Zoë", "Wren", "203.0.113.77")


def test_case_replays_when_prompt_and_tool_description_hold_personal_data(world, tmp_path):
    source = (AGENTS / "openai_loop.py").read_text()
    for original, edited in EDITS.items():
        assert original in source
        source = source.replace(original, edited)
    profile, case = world.agent(source), tmp_path / "case.thaw"
    recording = world.record(profile)
    assert main(["export", str(recording.path), "--as", "case", "-o", str(case)]) == 0
    assert [value for value in PRIVATE if value not in recording.path.read_text()] == []
    assert [value for value in PRIVATE if value in case.read_text()] == []
    with open_path(case) as opened:
        redacted = opened.run(recording.run.id)
        replay = world.replay(redacted, profile)
        assert (replay.outcome.ending, replay.requests) == (Ending.FINISHED, []), replay
        assert diff_runs(redacted, replay.run).same
        assert diff_runs(redacted, recording.run).same
