from dataclasses import replace

import pytest

from inspector.analysis.check_store import save_check
from inspector.analysis.checks import parse_failure
from inspector.export.cases import case_of
from inspector.export.writing import Form, export
from inspector.formats.opening import open_path
from inspector.formats.thaw.writer import save_runs
from inspector.replay.plan import Answer, Plan
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules
from tests.builders import model, run_of, say, tool


def build_run(**header):
    return run_of(model([say("user", "Hello")], "Sent to grace@navy.example."), tool("get_order"), **header)


def export_text(case, form, directory):
    written = export([case], form, directory / "output", Redactor(RedactionRules(fields=("name",))))
    return "\n".join(path.read_text() for path in written)


@pytest.mark.parametrize("form", [Form.CASE, Form.HTML, Form.MARKDOWN, Form.PYTEST])
def test_a_saved_check_is_exported_only_in_redacted_form(tmp_path, form):
    run = build_run()
    save_check(parse_failure("answer-contains=parcel for grace@navy.example"), run)
    exported = export_text(case_of(run), form, tmp_path)
    assert "parcel for REDACTED" in exported
    assert "navy" not in exported


@pytest.mark.parametrize("form", [Form.HTML, Form.MARKDOWN])
def test_the_footer_says_that_detection_can_miss_values(tmp_path, form):
    assert "It can miss some" in export_text(case_of(build_run()), form, tmp_path)


@pytest.mark.parametrize("form", [Form.HTML, Form.MARKDOWN])
def test_a_report_does_not_call_a_partly_read_replay_the_same(tmp_path, form):
    original, path = build_run(), tmp_path / "replay.thaw"
    save_runs(path, [build_run(id="replay", replay_of=original.id)])
    path.write_bytes(path.read_bytes() + b'{"t":"event","ru')
    with open_path(path) as source:
        exported = export_text(case_of(original, [source.run("replay")]), form, tmp_path)
    assert "Warning: " in exported
    assert "No difference from the original" not in exported


@pytest.mark.parametrize("form", [Form.CASE, Form.PYTEST])
def test_an_answer_that_the_user_typed_is_redacted_by_field(tmp_path, form):
    plan = Plan(answers=[Answer("get_customer", {"name": "Oyelaran Bankole", "status": "suspended"})])
    exported = export_text(replace(case_of(build_run()), plan=plan), form, tmp_path)
    assert "suspended" in exported
    assert "Bankole" not in exported
