"""What an exported regression test calls. Users keep those tests, so its names never change."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.analysis.checks import Check, StopsAfterFailure
from inspector.analysis.judging import Verdict, judge_all
from inspector.formats.thaw.reader import ThawSource
from inspector.host.errors import ThawpointError
from inspector.replay.conducting.secret_restorer import REDACTION_NOTICE
from inspector.replay.conductor import Conductor
from inspector.replay.plan import Plan
from inspector.replay.profile import Profile, read_profile
from inspector.replay.profiles import SHARED_NAME
from inspector.replay.questions import Outcome
from inspector.replay.trials import Result, judged
from inspector.trace.events import CALL_KINDS, Kind
from inspector.trace.source import Run

PROFILE_VARIABLE = "THAWPOINT_PROFILE"


class ReplayWarning(UserWarning):
    """The replay differs from its recording in a way that the checks do not test, such as the model."""


def find_profile(test: Path) -> Profile:
    """The one that THAWPOINT_PROFILE names, else the test's own, else the nearest thawpoint.json above it."""
    __tracebackhide__ = True
    if named := os.environ.get(PROFILE_VARIABLE):
        return read_profile(Path(named))
    own = test.with_suffix(".profile.json")
    for path in (own, *(folder / SHARED_NAME for folder in test.resolve().parents)):
        if path.is_file() and Path((profile := read_profile(path)).folder).is_dir():
            return profile if Path(profile.interpreter).exists() else replace(profile, interpreter="")
    if own.is_file():
        raise ThawpointError(
            f"UNDECIDED: the agent's folder {read_profile(own).folder} is not on this computer. "
            f'Correct "folder" in {own}.'
        )
    raise ThawpointError(
        f"UNDECIDED: the test does not know how to start the agent. Put a profile named {SHARED_NAME} in its "
        f'folder or one above, such as {{"script": "agent.py"}}, or name one in {PROFILE_VARIABLE}.'
    )


def assert_checks_hold(
    recording: Path, profile: Profile, plan: Plan, checks: Sequence[Check], folder: Path
) -> None:
    """Replays the agent into `folder`. A replay that ends before the checks are decided fails too."""
    __tracebackhide__ = True
    assert checks, "A regression test needs at least one check."
    out = folder / "replay.thaw"
    with ThawSource(recording) as source:
        original = source.run(source.runs()[0].id)
        conductor = Conductor(_without_keyring(profile), out, original=original, plan=plan)
        outcome = conductor.run()
        trial = judged(conductor.snapshot(), outcome, checks)
        for notice in outcome.notices:
            if notice not in (outcome.failure, REDACTION_NOTICE):  # An export is redacted by default.
                warnings.warn(notice, ReplayWarning, stacklevel=2)
        if trial.result is Result.PASSED:
            if not (reason := outcome.failure or _find_untested_check(original, trial.run, checks)):
                return
            lines = [f"UNDECIDED: {reason}"]
        elif trial.result is Result.FAILED:
            broken = (each for each in judge_all(checks, trial.run) if each.verdict is Verdict.BROKEN)
            lines = [f"BROKEN: {each.check.sentence} {each.sentence}" for each in broken]
        else:
            reason = outcome.sentence if outcome.exit_status else trial.sentence
            lines = [f"UNDECIDED: {reason}", _what_to_add(outcome)]
    if REDACTION_NOTICE in outcome.notices:
        lines.append(REDACTION_NOTICE)
    lines.append(f'To see the replay: thawpoint "{recording}" "{out}"')
    raise AssertionError("\n".join(filter(None, lines)))


def _find_untested_check(original: Run, replay: Run, checks: Sequence[Check]) -> str:
    """Return why `checks` hold only because the code that they are about did not run, or ""."""
    uncalled_names = _list_called_names(original) - _list_called_names(replay)
    for check in checks:
        if isinstance(check, StopsAfterFailure) and check.tool in uncalled_names:
            return f"The agent never called {check.tool}, so what it does after a failure was not tested."
    return ""


def _list_called_names(run: Run) -> set[str]:
    return set(map(run.skeleton.name, run.skeleton.rows_of(CALL_KINDS | {Kind.HTTP})))


def _without_keyring(profile: Profile) -> Profile:
    """A build server has none, and a frozen replay needs only something in each variable."""
    secrets = {name: os.environ.get(name, "not-needed-in-a-frozen-replay") for name in profile.secrets}
    return replace(profile, secrets=[], environment=profile.environment | secrets)


def _what_to_add(outcome: Outcome) -> str:
    if (miss := outcome.miss) is None:
        return ""
    if miss.boundary == "model":
        return (
            "The recording has no reply to this request. A change to what the model is shown, or may "
            'answer, needs a live model (add live=["model"] to PLAN) or a new recording.'
        )
    return f"Say what it returns, by adding this to the answers of PLAN: Answer({miss.boundary!r}, value=...)"
