"""What a running replay tells its user, and asks of them."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from inspector.trace.exact_json import Json


class MissReason(StrEnum):
    NEVER_RECORDED = "never recorded"
    DIFFERENT_ARGUMENTS = "different arguments"
    USED_UP = "used up"


class Miss(Struct, kw_only=True):
    """A frozen boundary was called in a way that the recording cannot answer."""

    boundary: str
    reason: MissReason
    sentence: str
    row: int  # Of the replay.
    arguments: Json
    nearest_row: int | None = None  # Of the original.
    nearest_arguments: Json = None
    field: str = ""
    can_go_live: bool = False
    changed_row: int | None = None  # A model miss that follows from this changed answer of the replay.


class MissChoice(Struct):
    action: Literal["stop", "live", "recorded", "answer", "ignore_field"]
    answer: Json = None


class Write(Struct, kw_only=True):
    """One outgoing write that waits for approval."""

    boundary: str
    arguments: Json
    tool: str = ""  # The tool that it happens inside.
    repeat: bool = False  # The same call has sent a write already.


class Observer:
    """Called on the conductor's threads, one question at a time. These defaults are the safe answers."""

    def changed(self) -> None:
        """An event began or ended."""

    def output(self, stream: str, data: bytes) -> None:
        """The agent wrote to stdout or stderr."""

    def on_miss(self, miss: Miss) -> MissChoice:
        """Asked only under OnMiss.ASK."""
        return MissChoice("stop")

    def approve(self, write: Write) -> bool:
        return False


class Ending(StrEnum):
    FINISHED = "finished"  # The agent ran to its own end, with any exit status.
    NOT_STARTED = "not started"
    UNWATCHED = "unwatched"  # The command really ran, but no probe connected.
    CRASHED = "crashed"  # Killed by a signal that we did not send.
    MISSED = "missed"
    REFUSED = "refused"  # A write was not approved.
    BLOCKED = "blocked"
    UNHOOKED = "unhooked"
    TIMED_OUT = "timed out"
    CANCELLED = "cancelled"


class Outcome(Struct, kw_only=True):
    ending: Ending
    sentence: str
    run_id: str
    exit_status: int | None = None
    sealed: bool = False
    miss: Miss | None = None
    unhooked_tool: str = ""
    stand_ins: int = 0
    blocked: int = 0  # Attempts that the guard refused.
    notices: list[str] = []  # See `Stage.add_notice`. Secrets are masked.
    # Why the replay is no success: it was stopped, the agent failed in a new way, or a part of the plan had
    # no effect. Empty on success. It decides the exit status, the window's banner and an exported test.
    failure: str = ""
    # The same for a trial, which may leave some of its live reads and edits unreached, but not all of them.
    trial_failure: str = ""


class Stop(Exception):
    """Ends the run. The agent gets no answer, since it could swallow an exception and carry on."""

    def __init__(self, ending: Ending, sentence: str, *, miss: Miss | None = None, tool: str = "") -> None:
        super().__init__(sentence)
        self.ending, self.sentence, self.miss, self.tool = ending, sentence, miss, tool
