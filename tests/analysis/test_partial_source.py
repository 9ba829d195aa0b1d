import json

import pytest

from inspector.analysis.checks import CalledAtMost
from inspector.analysis.judging import Verdict, judge
from inspector.formats.opening import open_path


@pytest.mark.parametrize(
    ("refund_count", "cut_length", "expected"),
    [(1, 0, Verdict.HOLDS), (2, 12, Verdict.UNDECIDED), (3, 12, Verdict.BROKEN)],
)
def test_a_check_does_not_hold_on_a_truncated_log(tmp_path, refund_count, cut_length, expected):
    records = [
        {
            "run_id": "7",
            "timestamp": f"2026-03-14T13:00:0{index}Z",
            "event": "tool_call",
            "tool": tool,
            "status": "ok",
        }
        for index, tool in enumerate(["get_order", *["issue_refund"] * refund_count])
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    (tmp_path / "log.jsonl").write_text(text[: len(text) - cut_length])
    with open_path(tmp_path / "log.jsonl") as source:
        assert judge(CalledAtMost("issue_refund", 1), source.run("7")).verdict is expected
