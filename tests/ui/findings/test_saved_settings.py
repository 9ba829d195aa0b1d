import html
import json

from inspector.analysis.check_store import save_check
from inspector.analysis.checks import NeverCalled, NoRepeatedWrite
from inspector.analysis.finding import Rule
from inspector.analysis.grouping import GOOD, group_failures
from inspector.analysis.review import compute_findings, save_needs_approval
from inspector.cli.main import main
from inspector.formats.thaw.writer import save_runs
from inspector.ui.checks import book
from inspector.ui.findings.review import Review
from inspector.ui.findings.tags import ProblemTags
from tests.analysis.stories import REFUND, Story
from tests.ui.driving import settle, show


def build_refund_story():
    return Story().looks_up().calls("issue_refund", REFUND)


def test_window_and_command_line_apply_saved_settings(window, tmp_path, capsys):
    run = build_refund_story().run()
    save_runs(tmp_path / "run.thaw", [run])
    save_needs_approval("issue_refund", True)
    show(window, run)
    save_check(NeverCalled("get_order"), run)
    book.signals().changed.emit()
    settle(window)
    assert main(["show", str(tmp_path / "run.thaw"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)["runs"][0]["findings"]
    assert [finding["rule"] for finding in printed] == ["broken_check", "approval"]
    displayed = window.findChild(Review).report.findings
    assert [finding["sentence"] for finding in printed] == [finding.sentence for finding in displayed]
    assert window.findChild(ProblemTags).text_of(run.source, run.summary) == ("Problem", "danger")


def test_report_has_the_findings_of_the_saved_settings(tmp_path):
    run = build_refund_story().run()
    save_runs(tmp_path / "run.thaw", [run])
    save_needs_approval("issue_refund", True)
    save_check(NeverCalled("get_order"), run)
    assert main(["export", str(tmp_path / "run.thaw"), "--as", "html", "-o", str(tmp_path / "run.html")]) == 0
    report = html.unescape((tmp_path / "run.html").read_text())
    assert [finding.sentence in report for finding in compute_findings(run)] == [True, True]


def test_broken_check_determines_group():
    refunded, read_only = build_refund_story().run(), Story().looks_up().run()
    save_check(NeverCalled("issue_refund"), refunded)
    assert group_failures([read_only, refunded]) == [
        ("Broken check: issue_refund is never called", [refunded.summary]),
        (GOOD, [read_only.summary]),
    ]
    assert compute_findings(refunded, checks=[]) == []


def test_check_made_from_finding_adds_no_duplicate():
    run = build_refund_story().calls("issue_refund", REFUND).run()
    save_check(NoRepeatedWrite("issue_refund"), run)
    assert [finding.rule for finding in compute_findings(run)] == [Rule.REPEATED_WRITE]
