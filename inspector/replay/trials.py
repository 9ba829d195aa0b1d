"""Running plans many times, and counting how they came out."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from inspector.analysis.checks import Check
from inspector.analysis.judging import Verdict, judge_all, overall
from inspector.replay.plan import Plan
from inspector.replay.questions import Ending, Outcome
from inspector.trace.source import Run

_MAX_NOTICE_COUNT = 5


class Result(StrEnum):
    FAILED = "failed"
    PASSED = "passed"
    UNDECIDED = "undecided"  # It ended early, before any check broke.


@dataclass(frozen=True, eq=False)
class Trial:
    run: Run
    outcome: Outcome
    result: Result
    broken: tuple[Check, ...]
    sentence: str
    path: Path | None = None  # Its .thaw file, for as long as its runner is open.


RunTrial = Callable[[Plan], Trial]


def judged(run: Run, outcome: Outcome, checks: Sequence[Check], path: Path | None = None) -> Trial:
    judgements = judge_all(checks, run)
    if broken := [judgement for judgement in judgements if judgement.verdict is Verdict.BROKEN]:
        return Trial(run, outcome, Result.FAILED, tuple(j.check for j in broken), broken[0].sentence, path)
    if outcome.ending is not Ending.FINISHED or outcome.trial_failure:
        return Trial(run, outcome, Result.UNDECIDED, (), outcome.trial_failure or outcome.sentence, path)
    verdict = overall(judgements)
    sentence = next((j.sentence for j in judgements if j.verdict is verdict), outcome.sentence)
    return Trial(
        run, outcome, Result.PASSED if verdict is Verdict.HOLDS else Result.UNDECIDED, (), sentence, path
    )


def broken_by(run: Run, checks: Sequence[Check]) -> tuple[Check, ...]:
    """A run's failure is the checks that it breaks."""
    return tuple(
        judgement.check for judgement in judge_all(checks, run) if judgement.verdict is Verdict.BROKEN
    )


@dataclass(frozen=True)
class Tally:
    trials: tuple[Trial, ...] = ()

    def with_result(self, result: Result) -> list[Trial]:
        return [trial for trial in self.trials if trial.result is result]

    @property
    def failed(self) -> int:
        return len(self.with_result(Result.FAILED))

    @property
    def passed(self) -> int:
        return len(self.with_result(Result.PASSED))

    @property
    def decided(self) -> int:
        return self.failed + self.passed

    @property
    def undecided(self) -> int:
        return len(self.trials) - self.decided

    @property
    def rate(self) -> float:
        """Of failure, among the decided."""
        return self.failed / self.decided if self.decided else 0

    @property
    def score(self) -> str:
        return f"{self.failed} of {self.decided}"

    @property
    def counts(self) -> list[str]:
        failed = [f"failed {self.score}"] * bool(self.decided)
        return failed + [f"{self.undecided} undecided"] * bool(self.undecided)

    def disclosures(self) -> list[str]:
        """What a reader must know before trusting the counts."""
        notes = []
        if reasons := Counter(trial.sentence for trial in self.with_result(Result.UNDECIDED)):
            notes.append(
                f"{self.undecided} of {len(self.trials)} trials ended undecided, and count as neither "
                f"failed nor passed. The commonest reason: {reasons.most_common(1)[0][0]}"
            )
        if stand_ins := sum(bool(trial.outcome.stand_ins) for trial in self.trials):
            notes.append(
                f"In {stand_ins} of {len(self.trials)} trials the model gave a frozen write new arguments, "
                "and got its recorded result as a stand-in."
            )
        notices = Counter(notice for trial in self.trials for notice in trial.outcome.notices)
        notes += [
            f"In {count} of {len(self.trials)} trials: {notice}"
            for notice, count in notices.most_common(_MAX_NOTICE_COUNT)
        ]
        return notes


class OutOfTrials(Exception):
    """The budget is spent."""


class Trials:
    """Remembers every trial by its plan, so that asking again costs nothing. Never exceeds its budget."""

    def __init__(
        self,
        run_trial: RunTrial,
        budget: int,
        parallel: int = 1,
        on_trial: Callable[[Trial], object] = lambda trial: None,
    ) -> None:
        self.budget = budget
        self._run_trial = run_trial
        self._parallel = parallel
        self._on_trial = on_trial
        self._lock = threading.Lock()
        self._by_plan: dict[str, list[Trial]] = defaultdict(list)
        self._all: list[Trial] = []

    @property
    def so_far(self) -> Tally:
        return Tally(tuple(self._all))

    def tally(self, plan: Plan) -> Tally:
        return Tally(tuple(self._by_plan[repr(plan)]))

    def run(self, plan: Plan, times: int) -> Tally:
        """Adds trials. `on_trial` hears of each, one at a time, from any thread."""
        allowed = min(times, self.budget - len(self._all))
        with ThreadPoolExecutor(self._parallel) as pool:
            list(pool.map(self._run_one, [plan] * allowed))
        if allowed < times:
            raise OutOfTrials
        return self.tally(plan)

    def decide(self, plan: Plan, wanted: int) -> Tally:
        """Runs until `wanted` trials are decided, or it is plain that most never will be."""
        tally = self.tally(plan)
        while tally.decided < wanted and not is_hopeless(tally):
            tally = self.run(plan, min(wanted - tally.decided, max(self._parallel, 2)))
        return tally

    def _run_one(self, plan: Plan) -> None:
        trial = self._run_trial(plan)
        with self._lock:
            self._by_plan[repr(plan)].append(trial)
            self._all.append(trial)
            self._on_trial(trial)


def is_hopeless(tally: Tally) -> bool:
    return tally.undecided >= 5 + 2 * tally.decided
