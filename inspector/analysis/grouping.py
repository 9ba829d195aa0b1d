"""Which runs fail alike, and which good run is most like a bad one."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from inspector.analysis.conversation import first_request
from inspector.analysis.failures import escalates
from inspector.analysis.finding import Severity
from inspector.analysis.review import ReviewSettings, load_review_settings, review_run
from inspector.analysis.steps import CALLS, Pause, Reading, carry_on, read_run
from inspector.trace.exact_json import as_text
from inspector.trace.runs import RunStatus, RunSummary
from inspector.trace.source import Run

GOOD = "Nothing went wrong"

_TERM = re.compile(r"\w[\w@.-]*\w")
_MOST_CANDIDATES = 300
_MOST_CALLS = 500
_LONGEST_TEXT = 2000
_WEIGHT_OF_PATH = 0.25  # The same request matters more than the same calls, which are what went wrong.


def kind_of_failure(reading: Reading, settings: ReviewSettings | None = None) -> str:
    """The title of the run's leading finding. With none, a failed run is known by its last write."""
    findings = review_run(reading, settings).findings
    outcome = reading.run.header.outcome
    leading = findings[0] if findings else None
    if outcome is RunStatus.OK:
        unmended = leading and leading.severity is not Severity.NOTE
        return leading.title if leading and (unmended or reading.run.summary.errors) else GOOD
    if leading and leading.severity is not Severity.NOTE:
        return leading.title
    if outcome in (RunStatus.STOPPED, RunStatus.UNFINISHED):
        return "Did not finish"
    last = next(
        (step for step in reversed(reading.steps) if not step.owner and (step.write or escalates(step))), None
    )
    if last is None:
        return "Failed without writing"
    return "Failed by escalating" if escalates(last) else f"Failed after {last.name}"


def group_failures(
    runs: Iterable[Run], settings: ReviewSettings | None = None, pause: Pause = carry_on
) -> list[tuple[str, list[RunSummary]]]:
    """The commonest failure first, and the good runs last."""
    settings = settings or load_review_settings()
    groups: dict[str, list[RunSummary]] = {}
    for run in runs:
        groups.setdefault(kind_of_failure(read_run(run, pause), settings), []).append(run.summary)
    return sorted(groups.items(), key=lambda group: (group[0] == GOOD, -len(group[1]), group[0]))


@dataclass
class _Likeness:
    run: Run
    path: list[str]
    terms: set[str]


def nearest_good_run(
    run: Run, others: Iterable[Run], settings: ReviewSettings | None = None, pause: Pause = carry_on
) -> Run | None:
    """Nearest in what was asked, the values handled and the calls made. Rare words count for most."""
    completed = [
        other
        for other in others
        if other.header.outcome is RunStatus.OK and not (other.id == run.id and other.source is run.source)
    ]
    tools = set(run.summary.tools)
    completed.sort(
        key=lambda other: (other.header.name != run.header.name, len(tools ^ set(other.summary.tools)))
    )
    settings = settings or load_review_settings()
    good = []
    for other in completed[:_MOST_CANDIDATES]:
        reading = read_run(other, pause)
        if all(found.severity is not Severity.PROBLEM for found in review_run(reading, settings).findings):
            good.append(_likeness(reading))
    if not good:
        return None
    bad = _likeness(read_run(run, pause))
    spread = Counter(term for likeness in (bad, *good) for term in likeness.terms)
    weights = {term: math.log((len(good) + 2) / count) ** 2 for term, count in spread.items()}

    def nearness(other: _Likeness) -> float:
        sizes = math.prod(sum(map(weights.__getitem__, likeness.terms)) for likeness in (bad, other))
        shared = sum(map(weights.__getitem__, bad.terms & other.terms)) / math.sqrt(sizes or 1)
        return (1 - _WEIGHT_OF_PATH) * shared + _WEIGHT_OF_PATH * Indel.normalized_similarity(
            bad.path, other.path
        ) ** 2

    nearest = max(good, key=nearness)
    return nearest.run if nearness(nearest) > 0 else None


def _likeness(reading: Reading) -> _Likeness:
    calls = [step for step in reading.steps if step.kind in CALLS and step.owner is None][:_MOST_CALLS]
    texts = [first_request(reading.run), *(as_text(step.arguments) for step in calls)]
    terms = {term for text in texts for term in _TERM.findall(text[:_LONGEST_TEXT].casefold())}
    return _Likeness(reading.run, [step.name for step in calls], terms)
