"""Decides, once for every caller, whether a recording or replay succeeded and what it left out."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from inspector.analysis.wording import brief
from inspector.replay.conducting.stage import Stage
from inspector.replay.crashes import ORIGINAL_RUN, find_new_thread_crash, is_original_failure
from inspector.replay.plan_effects import PlanEffects
from inspector.replay.questions import Ending, Stop
from inspector.trace.events import CALL_KINDS, Event, Failure, Kind, Origin, Status
from inspector.trace.source import Run

_NO_CALLS = (
    "No model or tool call was recorded. If the agent made any, they went through a child process, or a "
    "client or API that Thawpoint does not recognise."
)
_UNOBSERVED = {
    "subprocess": (
        "The agent started a child process that was not watched ({}). Its model and tool calls are missing "
        "from the recording. If the agent runs in that process, record its command directly."
    ),
    "connection": (
        "The agent used a connection outside any tool ({}). Its traffic is missing from the recording, and a "
        "replay blocks it."
    ),
}
_INHERITED_PREFIX = "In the recording: "
_MAX_LISTED_COUNT = 5


@dataclass
class RunVerdict:
    ending: str  # How the run ended.
    failure: str = ""
    trial_failure: str = ""
    omissions: list[str] = field(default_factory=list)  # Notices that mark the stored run as incomplete.
    notices: list[str] = field(default_factory=list)


def evaluate_recording(stage: Stage, stop: Stop) -> RunVerdict:
    mask, coverage = stage.journal.masker.mask_text, stage.coverage
    omissions = [
        message.format(brief(mask(coverage.unobserved_effects[effect]), 120))
        for effect, message in _UNOBSERVED.items()
        if effect in coverage.unobserved_effects
    ]
    has_run = stop.ending not in (Ending.NOT_STARTED, Ending.UNWATCHED)
    if has_run and coverage.call_counts.keys().isdisjoint({Kind.MODEL, *CALL_KINDS}):
        omissions.append(_NO_CALLS)
    return RunVerdict(
        stop.sentence, "" if stop.ending is Ending.FINISHED else stop.sentence, omissions=omissions
    )


def evaluate_replay(
    stage: Stage, original: Run, stop: Stop, exit_status: int | None, crash: Failure | None
) -> RunVerdict:
    """`exit_status` is None unless the agent ended by itself, and negative for a signal."""
    effects = PlanEffects(original, stage.plan, stage.coverage)
    verdict = RunVerdict(stop.sentence, omissions=effects.list_frozen_inside_live())
    if exit_status is None:
        verdict.failure = verdict.trial_failure = stop.sentence
    else:
        unused = effects.count_unused_calls()
        is_unchanged = all(origins == {Origin.RECORDED} for origins in _get_call_origins(stage))
        mask = stage.journal.masker.mask_text
        crash = crash and replace(crash, message=mask(crash.message))
        if exit_status and not is_original_failure(original, exit_status, crash, mask(stop.sentence)):
            verdict.ending = verdict.failure = _add_comparison(stop.sentence, "did not end this way.")
        elif exit_status and unused and is_unchanged and original.header.recorded_here:
            verdict.ending = verdict.failure = _add_comparison(stop.sentence, "failed later.")
        elif thread_crash := find_new_thread_crash(original, stage.coverage.thread_crashes.values()):
            detail = f"{thread_crash.type}: {brief(mask(thread_crash.message), 200)}"
            verdict.failure = f"A thread or task of the agent failed in a new way, with {detail}."
            verdict.omissions.append(verdict.failure)
            name = f"Background {thread_crash.type}"  # Stored only when new, as older recordings hold none.
            stage.journal.add(Event(kind=Kind.LOG, name=name, status=Status.ERROR, error=thread_crash))
        else:
            verdict.omissions += effects.list_failures()
            if exit_status:
                verdict.ending = _add_comparison(stop.sentence, "ended the same way.")
            if unused and is_unchanged and not verdict.omissions:
                names = ", ".join(
                    f"{name} ({count})" for name, count in unused.most_common(_MAX_LISTED_COUNT)
                )
                verdict.notices.append(f"The agent ended without making these recorded calls: {names}.")
        verdict.trial_failure = verdict.failure or effects.find_trial_failure()
        verdict.failure = verdict.failure or " ".join(verdict.omissions)
    if stop.ending is not Ending.NOT_STARTED:
        inherited = _list_recording_notices(original)
        (verdict.omissions if original.header.incomplete else verdict.notices).extend(inherited)
    return verdict


def _get_call_origins(stage: Stage) -> list[set[Origin]]:
    return [origins for name, origins in stage.coverage.origins.items() if name not in ("clock", "random")]


def _list_recording_notices(original: Run) -> list[str]:
    header = original.header
    if header.replay_of:
        return [notice for notice in header.notices if notice.startswith(_INHERITED_PREFIX)]
    notices = header.notices
    if not notices and header.recorded_here and not original.skeleton.rows_of({Kind.MODEL, *CALL_KINDS}):
        notices = [_NO_CALLS]  # Recorder version 1 stored no notices.
    return [_INHERITED_PREFIX + notice for notice in notices]


def _add_comparison(ending: str, comparison: str) -> str:
    return f"{ending.rstrip('.')}.{ORIGINAL_RUN}{comparison}"
