"""What is worth a look in a run, in plain words. Rules find it; no model is asked."""

from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from inspector.analysis.audit import WriteAudit, approval_findings
from inspector.analysis.checks import NothingInvented
from inspector.analysis.failure_findings import failure_findings
from inspector.analysis.failures import list_episodes
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.repeats import loops, repeated_writes
from inspector.analysis.steps import Reading
from inspector.analysis.wording import listed

_RANKS = {member: rank for members in (Severity, Rule) for rank, member in enumerate(members)}


def every_finding(reading: Reading, audits: list[WriteAudit]) -> Iterator[Finding]:
    steps = reading.steps
    return chain(
        repeated_writes(steps),
        approval_findings(audits),
        invention_findings(reading),
        reading.replies.findings(),
        loops(steps),
        failure_findings(reading.run, list_episodes(steps)),
    )


def ranked(every: Iterable[Finding]) -> list[Finding]:
    """Sort the most severe first, and merge the recurrences of a finding."""
    return sorted(
        _merged(every), key=lambda found: (_RANKS[found.severity], _RANKS[found.rule], found.rows[:1])
    )


def invention_findings(reading: Reading) -> Iterator[Finding]:
    for invention in reading.inventions.found:
        values = listed(invention.values)
        opening = f"{invention.tool} was given" if invention.tool else "The answer states"
        doubt = " It may be the model's own arithmetic." * invention.doubtful
        yield Finding(
            rule=Rule.INVENTED,
            severity=Severity.NOTE if invention.doubtful else Severity.PROBLEM,
            title=f"{opening} an id or amount from nowhere",
            sentence=f"{opening} {values}, which no input or tool result supplied." + doubt,
            subject=invention.tool,
            rows=tuple(invention.rows),
            check=None if invention.doubtful else NothingInvented(),
        )


def _merged(findings: Iterable[Finding]) -> Iterator[Finding]:
    alike: dict[tuple[str, Severity], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.title, finding.severity), []).append(finding)
    for first, *others in alike.values():
        more = (
            f" There {'is 1' if len(others) == 1 else f'are {len(others):,}'} more like it." if others else ""
        )
        yield msgspec.structs.replace(
            first,
            sentence=first.sentence + more,
            rows=tuple(dict.fromkeys(row for finding in (first, *others) for row in finding.rows)),
            check=next((finding.check for finding in (first, *others) if finding.check), None),
        )
