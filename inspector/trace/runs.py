"""What is known of a run as a whole."""

from enum import StrEnum

import numpy as np
from msgspec import Struct

from inspector.trace.events import Kind, Mark, Status
from inspector.trace.exact_json import Json
from inspector.trace.messages import Usage
from inspector.trace.skeleton import NO_TIME, Skeleton

# NumPy is slow to take an enum's member, and a file may have a hundred thousand runs.
_MODEL, _TOOL, _INFERRED = int(Kind.MODEL), int(Kind.TOOL), int(Mark.INFERRED)
_ERROR, _SKIPPED = int(Status.ERROR), int(Status.SKIPPED)
_TOKENS = ("tokens_in", "tokens_out", "tokens_cached")


class RunStatus(StrEnum):
    OK = "ok"
    ERRORS = "errors"  # It ran to its end, but a step failed.
    INCOMPLETE = "incomplete"  # It ran to its end, but a part was not observed or did not happen.
    FAILED = "failed"
    STOPPED = "stopped"  # A replay that was ended early.
    UNFINISHED = "unfinished"  # Still running, or its file is cut off.


class Guarantee(StrEnum):
    RECORDED = "recorded"
    SIMULATED = "simulated"
    LIVE = "live"


class RunHeader(Struct, omit_defaults=True, kw_only=True):
    """What the source says of a run."""

    id: str
    name: str = ""
    outcome: RunStatus = RunStatus.OK
    ending: str = ""  # A sentence on how it ended, where the source has one.
    trace_ids: list[str] = []
    recorded_here: bool = False  # By our own probe, which sees more than other tools' traces hold.
    replay_of: str = ""
    guarantee: Guarantee = Guarantee.RECORDED
    live: list[str] = []  # The boundaries that really ran in a replay.
    cost: float | None = None  # US dollars, where the source states it.
    notices: list[str] = []  # What a recording or replay could not observe, do or guarantee.
    incomplete: bool = False  # Its first notices say what is missing.


class Context(Struct, omit_defaults=True, kw_only=True):
    """What shaped the run. Each model call holds its own model, settings, schemas and templates."""

    input: str = ""
    revision: str = ""
    packages: dict[str, str] = {}
    configuration: dict[str, Json] = {}
    exit_status: int | None = None
    attachments: dict[str, Json] = {}  # What higher layers keep with a run: its plan, checks, notes.


class RunSummary(Struct, kw_only=True):
    """A line of the run list."""

    header: RunHeader
    start: int | None
    end: int | None
    events: int
    errors: int
    model_calls: int
    tool_calls: int
    inferred_tool_calls: int
    tools: list[str]
    models: list[str]
    usage: dict[str, Usage]  # By model.

    @property
    def id(self) -> str:
        return self.header.id

    @property
    def status(self) -> RunStatus:
        outcome = self.header.outcome
        if outcome is RunStatus.OK and self.errors:
            return RunStatus.ERRORS
        return RunStatus.INCOMPLETE if outcome is RunStatus.OK and self.header.incomplete else outcome

    @property
    def duration(self) -> int | None:
        return None if self.start is None or self.end is None else self.end - self.start

    @property
    def tokens(self) -> int:
        return sum(usage.input + usage.output for usage in self.usage.values())


def summarise(header: RunHeader, skeleton: Skeleton) -> RunSummary:
    strings, status, kind = skeleton.strings, skeleton["status"], skeleton["kind"]
    happened = status != _SKIPPED
    is_call, is_tool = (kind == _MODEL) & happened, (kind == _TOOL) & happened
    asked, answered = skeleton["model"][is_call], skeleton["answered_by"][is_call]
    times = np.concatenate((skeleton["start"], skeleton["end"]))
    times = times[times != NO_TIME]
    billed = np.where(answered, answered, asked)
    tokens = np.array([skeleton[name][is_call] for name in _TOKENS], np.int64)
    tools = skeleton["name"][is_tool].tolist()
    return RunSummary(
        header=header,
        start=int(times.min()) if len(times) else None,
        end=int(times.max()) if len(times) else None,
        events=len(skeleton),
        errors=int(np.count_nonzero(status == _ERROR)),
        model_calls=len(billed),
        tool_calls=len(tools),
        inferred_tool_calls=int(np.count_nonzero(skeleton["marks"][is_tool] & _INFERRED)),
        tools=sorted({strings[name] for name in set(tools)} - {""}),
        models=sorted({strings[name] for name in {*asked.tolist(), *answered.tolist()}} - {""}),
        usage={
            strings[model]: Usage(*(tokens @ (billed == model)).tolist())
            for model in dict.fromkeys(billed.tolist())
        },
    )
