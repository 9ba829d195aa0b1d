"""A case: one run, the replays that explain it, and what the user has to say about them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from inspector.analysis.check_store import load_checks
from inspector.analysis.checks import Check, attached_checks, checks_to_json
from inspector.host.progress import Progress
from inspector.replay.plan import Answer, Plan, ResultEdit, saved_plan
from inspector.trace.events import Event
from inspector.trace.exact_json import Json
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.runs import redact_runs
from inspector.trace.runs import Context
from inspector.trace.skeleton import Skeleton
from inspector.trace.source import ListedSource, Run

# Attachments of the original. Users keep case files, so these names never change.
NOTES = "notes"
CHECKS = "checks"
OPENS_ON = "opens_on"
TEST_PLAN = "test_plan"


@dataclass(frozen=True)
class Case:
    original: Run
    replays: Sequence[Run] = ()  # It opens on the last.
    checks: Sequence[Check] = ()
    notes: str = ""
    plan: Plan = field(default_factory=Plan)  # For its regression test.

    @property
    def runs(self) -> list[Run]:
        return [self.original, *self.replays]


def notes_of(run: Run) -> str:
    notes = run.context.attachments.get(NOTES)
    return notes if isinstance(notes, str) else ""


def case_of(original: Run, replays: Sequence[Run] = ()) -> Case:
    """With the user's saved checks, and what the run carries from an earlier case file or a library."""
    return _build_case(original, replays, load_checks(original))


def _build_case(original: Run, replays: Sequence[Run], checks: Sequence[Check]) -> Case:
    notes = [notes_of(original)]
    if reviews := getattr(original.source, "reviews", None):
        notes += [f"{note.author}: {note.text}" for note in reviews.notes(original.id)]
    try:
        plan = msgspec.convert(original.context.attachments[TEST_PLAN], Plan).made_safe()
    except (KeyError, msgspec.ValidationError):
        plan = (saved_plan(replays[-1]) if replays else None) or Plan()
    return Case(original, replays, checks, "\n\n".join(filter(None, notes)), plan)


def cases_of(runs: Iterable[Run]) -> list[Case]:
    """A replay goes with the run at the start of its line. One whose original is missing stands alone."""
    by_id = {run.id: run for run in runs}
    families: dict[str, list[Run]] = defaultdict(list)
    for run in by_id.values():
        line = [run.id]
        while (earlier := by_id[line[-1]].header.replay_of) in by_id and earlier not in line:
            line.append(earlier)
        families[run.id if earlier in line else line[-1]].append(run)
    return [
        case_of(by_id[first], [run for run in family if run.id != first])
        for first, family in families.items()
    ]


def redact_cases(
    cases: Sequence[Case], redactor: Redactor, progress: Progress = lambda _: None, *, raw: bool = True
) -> list[Case]:
    """The only way to something that can be written. Notes, checks and plans are redacted with the runs."""
    for value in (value for case in cases for value in _list_typed_values(case)):
        redactor.value(value)
    packed = [run for case in cases for run in (_PackedSource(case).run(case.original.id), *case.replays)]
    redacted_runs = redact_runs(packed, redactor, progress, raw=raw)
    # Without the read warnings, a report's diff would call a partly read run the same.
    sources = dict.fromkeys(run.source for case in cases for run in case.runs)
    warnings = [redactor.text(warning) for source in sources for warning in source.warnings]
    for run in redacted_runs:
        run.source.warnings = warnings
    runs = iter(redacted_runs)
    groups = ((next(runs), [next(runs) for _ in case.replays]) for case in cases)
    # Not `case_of`: the saved checks that it adds are not redacted.
    return [_build_case(original, replays, attached_checks(original)) for original, replays in groups]


def _list_typed_values(case: Case) -> list[Json]:
    """Return the results that the user typed into the plans of `case`.

    The redactor must see them as payloads: within an attachment, it takes a key such as `name` for structure.
    """
    plans = [case.plan, *filter(None, map(saved_plan, case.runs))]
    parts = [part for plan in plans for part in (*plan.answers, *plan.edits)]
    return [part.value for part in parts if isinstance(part, Answer | ResultEdit)]


class _PackedSource(ListedSource):
    """A case's original, with the rest of the case among its attachments."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self.summaries = {case.original.id: case.original.summary}

    def skeleton(self, run_id: str) -> Skeleton:
        return self._case.original.skeleton

    def context(self, run_id: str) -> Context:
        case, context = self._case, self._case.original.context
        packed: dict[str, Json] = {
            NOTES: case.notes.strip(),
            CHECKS: checks_to_json(list(case.checks)),
            OPENS_ON: case.replays[-1].id if case.replays else "",
            TEST_PLAN: msgspec.to_builtins(case.plan.made_safe()),
        }
        others = {name: value for name, value in context.attachments.items() if name not in packed}
        return replace(context, attachments=others | {name: value for name, value in packed.items() if value})

    def events(self, run_id: str, rows: Iterable[int]) -> Iterator[Event]:
        return self._case.original.source.events(run_id, rows)
