"""The findings of a run under the user's settings. The window, the command line and exports use this."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from inspector.analysis.audit import WriteAudit, audit
from inspector.analysis.check_store import SavedCheck, load_saved_checks, select_checks
from inspector.analysis.checks import Check, NeverCalled
from inspector.analysis.failures import escalates
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.findings import every_finding, ranked
from inspector.analysis.judging import Judge, Verdict
from inspector.analysis.steps import Pause, Reading, carry_on, read_run
from inspector.host.settings import load_setting, save_setting
from inspector.trace.source import Run


class ApprovalSettings(Struct):
    tools: list[str] = []  # The tools that need approval.


class ReviewSettings(Struct, frozen=True):
    needs_approval: frozenset[str] = frozenset()
    saved_checks: Sequence[SavedCheck] = ()


class RunReview(NamedTuple):
    findings: list[Finding]  # The most severe first, with recurrences merged.
    occurrences: list[Finding]  # Before merging.
    audits: list[WriteAudit]


def load_review_settings() -> ReviewSettings:
    return ReviewSettings(frozenset(load_setting("approvals", ApprovalSettings).tools), load_saved_checks())


def save_needs_approval(tool: str, is_needed: bool) -> None:
    tools = set(load_setting("approvals", ApprovalSettings).tools) - {tool}
    save_setting("approvals", ApprovalSettings(sorted(tools | {tool} if is_needed else tools)))


def compute_findings(
    run: Run,
    settings: ReviewSettings | None = None,
    pause: Pause = carry_on,
    *,
    checks: Sequence[Check] | None = None,
) -> list[Finding]:
    """Read `run`, and return the findings of `review_run`."""
    return review_run(read_run(run, pause), settings, checks=checks).findings


def review_run(
    reading: Reading, settings: ReviewSettings | None = None, *, checks: Sequence[Check] | None = None
) -> RunReview:
    """Apply every rule, the approval audit and the run's checks.

    `settings` defaults to the saved ones. `checks` replaces the saved and attached checks: an export passes
    those that it includes, which are redacted along with the run.
    """
    settings = settings or load_review_settings()
    audits = audit(reading, settings.needs_approval)
    occurrences = list(every_finding(reading, audits))
    if checks is None:
        checks = select_checks(settings.saved_checks, reading.run)
    if checks:
        reported = [finding.check for finding in occurrences if finding.severity is Severity.PROBLEM]
        occurrences += _find_broken_checks(reading, [check for check in checks if check not in reported])
    return RunReview(ranked(occurrences), occurrences, audits)


def suggest_checks(reading: Reading, settings: ReviewSettings | None = None) -> list[Check]:
    """Return checks that the run breaks: those of its findings, then one for each tool that wrote."""
    findings = review_run(reading, settings, checks=()).findings
    writes = sorted((step for step in reading.steps if step.write and step.owner is None), key=escalates)
    checks: list[Check] = [finding.check for finding in findings if finding.check]
    checks += map(NeverCalled, dict.fromkeys(step.name for step in writes))
    return list({check.sentence: check for check in checks}.values())


def _find_broken_checks(reading: Reading, checks: Sequence[Check]) -> Iterator[Finding]:
    judge = Judge(reading.run, reading.pause)
    judge.reading = reading
    for judgement in map(judge.judge, checks):
        if judgement.verdict is Verdict.BROKEN:
            title = f"Broken check: {judgement.check.sentence.rstrip('.')}"
            yield Finding(
                rule=Rule.BROKEN_CHECK,
                severity=Severity.PROBLEM,
                title=title,
                sentence=f"{title}. {judgement.sentence}",
                rows=judgement.rows,
            )
