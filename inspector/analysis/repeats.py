"""Writes that were made again, and loops."""

import re
from collections.abc import Iterator

from inspector.analysis.arguments import edits_files
from inspector.analysis.checks import CalledAtMost, NoRepeatedWrite
from inspector.analysis.faults import Cause
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.steps import CALLS, Step
from inspector.analysis.targets import Target
from inspector.analysis.wording import listed, times
from inspector.trace.events import Kind

_REJECTION_PATTERN = re.compile(r"\b(?:429|503)\b|rate limit|too many requests|refused", re.IGNORECASE)
_TIMEOUT_PATTERN = re.compile(r"timed out|timeout", re.IGNORECASE)

_LONGEST_CYCLE = 4
_ROUNDS_OF_A_LOOP = 3
_ROUNDS_OF_RETRIES = 5  # Fewer are ordinary retries, which the failure's own finding tells of.
_IDEMPOTENT_METHODS = ("PUT", "DELETE")


def repeated_writes(steps: list[Step], also_writes: str = "") -> Iterator[Finding]:
    """A write that was refused did nothing. One that got no answer may have done everything."""
    chains: dict[tuple[object, ...], list[Step]] = {}
    unanswered: dict[tuple[Step, str, Target], list[Step]] = {}
    repeats: set[Step] = set()
    for step in steps:
        if not (step.write or (step.name == also_writes and step.kind in CALLS)) or step.owner in repeats:
            continue
        chain = unanswered.pop((step.owner, step.name, step.target), None) if step.owner else None
        if chain is None:  # After a timeout the request is a repeat, even with a new reference in it.
            known = step.key is not None and (
                step.owner is not None or step.kind is not Kind.HTTP or step.arguments
            )
            chain = chains.setdefault((step.owner, step.name, step.key if known else step), [])
        if chain:
            repeats.add(step)
        if chain or _may_have_acted(step):
            chain.append(step)
        if step.owner and step.fault and chain:
            unanswered[step.owner, step.name, step.target] = chain
    for chain in chains.values():
        if len(chain) > 1:
            yield _repeated(chain, refused=not any(map(_may_have_acted, chain[1:])))


def _may_have_acted(step: Step) -> bool:
    return step.fault is None or (
        step.fault.cause is not Cause.REFUSAL and not _never_arrived(step.fault.message)
    )


def _never_arrived(message: str) -> bool:
    return bool(_REJECTION_PATTERN.search(message)) and not _TIMEOUT_PATTERN.search(message)


def _repeated(chain: list[Step], *, refused: bool) -> Finding:
    first, count = chain[0], times(len(chain))
    tool = first.outermost.name
    if first.owner:
        sentence = f"{tool} sent {first.name} {count} in one call"
    else:
        sentence = f"{tool} was called {count} with the same arguments"
    harmless = not first.owner and (not first.arguments or edits_files(first.arguments))
    severity = Severity.WARNING if harmless else Severity.PROBLEM
    if _is_idempotent(chain):
        sentence, severity = f"{sentence}, in a way that is safe to repeat", Severity.NOTE
    elif refused:
        sentence, severity = f"{sentence}, and the repeat was refused", Severity.WARNING
    elif first.fault:
        how = "timed out" if first.fault.cause is Cause.TIMEOUT else "failed"
        sentence += f": the first {how}, but may have gone through"
    return Finding(
        rule=Rule.REPEATED_WRITE,
        severity=severity,
        title=f"{tool} repeated a write",
        sentence=sentence + ".",
        subject=tool,
        rows=tuple(step.row for step in (*chain[1:], first)),
        check=None if severity is Severity.NOTE else NoRepeatedWrite(tool),
    )


def _is_idempotent(chain: list[Step]) -> bool:
    keys = {step.idempotency_key for step in chain}
    if len(keys) == 1 and all(keys):
        return True
    first = chain[0]
    same = len({step.key for step in chain}) == 1
    return same and first.kind is Kind.HTTP and first.name.startswith(_IDEMPOTENT_METHODS)


def loops(steps: list[Step]) -> Iterator[Finding]:
    """The same few calls with the same results, round after round, with no word from the user."""
    moves = [
        step
        for step in steps
        if step.owner is None and (step.kind in CALLS or step.kind is Kind.USER or step.text.strip())
    ]
    signs = [_sign(step) for step in moves]
    taken = [False] * len(moves)
    for period in range(1, _LONGEST_CYCLE + 1):
        start = 0
        for at in range(period, len(moves) + 1):
            if at < len(moves) and signs[at] == signs[at - period] and not taken[at]:
                continue
            rounds = (at - start) // period
            if rounds >= _ROUNDS_OF_A_LOOP:
                taken[start:at] = [True] * (at - start)
                if rounds >= _ROUNDS_OF_RETRIES or period > 1 or moves[start].fault is None:
                    yield _loop(moves[start:at], period)
            start = at - period + 1


def _sign(step: Step) -> object:
    if step.kind is Kind.MODEL:
        return step.text
    return step if step.key is None else (step.name, step.key, step.result)


def _loop(moves: list[Step], period: int) -> Finding:
    rounds = len(moves) // period
    tools = list(dict.fromkeys(step.name for step in moves[:period] if step.kind is not Kind.MODEL))
    what = f"called {listed(tools)}" if tools else "gave the same reply"
    detail = ", with the same arguments and results" if tools else ""
    subject = min(tools, default="")
    calls = sum(step.name == subject for step in moves)
    return Finding(
        rule=Rule.LOOP,
        severity=Severity.PROBLEM,
        title=f"A loop on {subject or 'one reply'}",
        sentence=f"The agent went in a loop: it {what} {times(rounds)} running{detail}.",
        subject=subject,
        rows=tuple(step.row for step in moves),
        check=CalledAtMost(subject, calls // rounds * (_ROUNDS_OF_A_LOOP - 1)) if subject else None,
    )
