"""Failed calls, in words."""

from collections.abc import Iterator

from inspector.analysis.checks import StopsAfterFailure
from inspector.analysis.failures import Aftermath, Episode
from inspector.analysis.faults import Cause
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.steps import CALLS
from inspector.analysis.wording import brief, listed, times
from inspector.trace.events import Kind
from inspector.trace.runs import RunStatus
from inspector.trace.source import Run


def failure_findings(run: Run, episodes: list[Episode]) -> Iterator[Finding]:
    cut_short = run.header.outcome in (RunStatus.STOPPED, RunStatus.UNFINISHED)
    yield from (_told(episode, cut_short) for episode in episodes)
    if run.header.outcome is RunStatus.OK:
        left = [episode for episode in episodes if _left_open(episode)]
        if left:
            names = listed(list(dict.fromkeys(map(name_of, left))))
            yield Finding(
                rule=Rule.UNRESOLVED,
                severity=Severity.WARNING,
                title="Marked completed over an unresolved failure",
                sentence=f"The run is marked completed, but the failure of {names} was never resolved.",
                rows=tuple(episode.attempts[-1].row for episode in left),
            )
    if (status := run.context.exit_status) and run.header.outcome is not RunStatus.STOPPED:
        yield _crash(run, status)


def name_of(episode: Episode) -> str:
    first = episode.first
    if first.kind is Kind.MODEL:
        return "the model call"
    return first.owner.name if first.owner and first.kind is Kind.HTTP else brief(first.name)


def rows_of(episode: Episode) -> tuple[int, ...]:
    sequel = [episode.sequel] if episode.sequel else []
    return tuple(step.row for step in (*episode.attempts, *episode.inner, *sequel))


def _left_open(episode: Episode) -> bool:
    """A failure that went to a person, or that the user heard of and talked past, is in their hands."""
    heard = episode.aftermath is Aftermath.TOLD and episode.user_replied
    return not (episode.resolved or heard or episode.aftermath is Aftermath.ESCALATED or _incidental(episode))


def _incidental(episode: Episode) -> bool:
    """Plumbing, such as a probe of an endpoint or a logged error, which the agent need not react to."""
    first = episode.first
    return first.kind in (Kind.SPAN, Kind.LOG) or (
        first.kind is Kind.HTTP and episode.fault.cause is Cause.REFUSAL and not first.write
    )


def _told(episode: Episode, cut_short: bool) -> Finding:
    fault, name = episode.fault, name_of(episode)
    disguised = fault.disguised or episode.swallowed
    if episode.swallowed and not episode.resolved:
        how = "timed out" if fault.cause is Cause.TIMEOUT else "failed"
        what = f"returned as if all were well, though its request {how}"
    elif fault.cause is Cause.TIMEOUT:
        what = "timed out"
    else:
        what = "returned an error as its result" if disguised else "failed"
    title = f"{name[0].upper() + name[1:] if episode.first.kind is Kind.MODEL else name} {what}"
    said = (
        f" The error was “{fault.message.rstrip('.')}”."
        if fault.message and fault.cause is not Cause.TIMEOUT
        else ""
    )
    answered_blind = episode.aftermath is Aftermath.CARRIED_ON and episode.sequel and episode.sequel.text
    if episode.resolved:
        severity = Severity.WARNING if episode.first.write and episode.changed_arguments else Severity.NOTE
    elif (episode.next_write or answered_blind) and not _incidental(episode):
        severity = Severity.PROBLEM
    else:
        severity = Severity.WARNING
    breaks = episode.next_write is not None and episode.first.kind in CALLS
    return Finding(
        rule=Rule.DISGUISED_ERROR if disguised else Rule.FAILED_CALL,
        severity=severity,
        title=title,
        sentence=f"{title}; {_aftermath(episode, cut_short)}.{said}",
        subject=name,
        rows=rows_of(episode),
        check=StopsAfterFailure(episode.first.outermost.name) if breaks else None,
    )


def describe_attempts(episode: Episode) -> str:
    """Only the same call again is a retry."""
    if episode.changed_arguments:
        return f"called it {times(episode.retries)} more with other arguments"
    return f"retried {times(episode.retries)}"


def _aftermath(episode: Episode, cut_short: bool) -> str:
    retried = describe_attempts(episode) if episode.retries else ""
    if episode.aftermath is Aftermath.RECOVERED:
        outcome = "the last call succeeded" if episode.changed_arguments else "it worked"
        return f"the agent {retried}, and {outcome}"
    sequel = episode.sequel
    if cut_short and episode.aftermath is Aftermath.STOPPED and sequel is None:
        return f"the agent {retried}, and there the trace ends" if retried else "the trace ends there"
    tool = sequel.name if sequel and sequel.kind in CALLS else ""
    match episode.aftermath:
        case Aftermath.FELL_BACK if sequel and episode.resolved:
            did = f"fell back to {sequel.name}"
        case Aftermath.FELL_BACK if episode.next_write:
            did = f"fell back, and went on to call {episode.next_write.name}"
        case Aftermath.ESCALATED if tool:
            did = f"escalated with {tool}"
        case Aftermath.CARRIED_ON if episode.resolved or _incidental(episode):
            did = "carried on"
        case Aftermath.CARRIED_ON if tool:
            did = f"carried on regardless and called {tool}"
        case Aftermath.CARRIED_ON:
            did = "carried on regardless" + " and answered" * bool(sequel and sequel.text)
        case other:
            did = other.value
    return f"the agent {retried}, then {did}" if retried else f"the agent {did}"


def _crash(run: Run, status: int) -> Finding:
    rows = [row for row in run.skeleton.rows_of([Kind.OUTPUT]) if run.skeleton.name(row) == "stderr"][-1:]
    lines = str(run.event(rows[0]).output or "").strip().splitlines() if rows else []
    return Finding(
        rule=Rule.CRASH,
        severity=Severity.PROBLEM,
        title="The agent ended with an error",
        sentence=f"The agent ended with exit status {status}"
        + (f" (“{brief(lines[-1])}”)." if lines else "."),
        rows=tuple(rows or range(len(run.skeleton))[-1:]),
    )
