"""What all parts of one recording or replay share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.replay.conducting.coverage import Coverage
from inspector.replay.conducting.journal import Entry, Journal
from inspector.replay.conducting.secret_restorer import SecretRestorer
from inspector.replay.plan import Plan
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending, Observer, Stop
from inspector.replay.tape import Tape
from inspector.trace.events import NO_PARENT, Event
from inspector.trace.storage_masker import StorageMasker

MAX_NOTICE_COUNT = 50
# Attachment key. From version 2, output functions and the tools of unparsed model APIs are boundaries.
RECORDER_VERSION = "recorder_version"


@dataclass
class LiveCall:
    """A tool or like function whose code is running."""

    entry: Entry
    recorded: Event | None = None
    recorded_row: int = NO_PARENT
    approved_writes: int = 0  # Approved, and not yet sent.
    sent: set[str] = field(default_factory=set)
    has_written: bool = False

    @property
    def event(self) -> Event:
        return self.entry.event


def row_of(call: LiveCall | None) -> int:
    return call.entry.begin() if call else NO_PARENT


@dataclass
class Stage:
    profile: Profile
    plan: Plan
    observer: Observer
    journal: Journal
    masker: StorageMasker
    tape: Tape | None  # None while recording.
    scratch: Path
    sealed: bool
    has_terminal: bool
    # One decision at a time, whichever process asks.
    deciding: threading.RLock = field(default_factory=threading.RLock)
    over: threading.Event = field(default_factory=threading.Event)
    stop: Stop | None = None
    fault: Exception | None = None
    blocked: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    unfrozen_tools: set[str] = field(default_factory=set)  # Tools whose code runs outside any boundary.
    _notices: dict[str, str] = field(default_factory=dict)
    _waited: float = 0
    _waiting_since: float | None = None

    @cached_property
    def secrets(self) -> SecretRestorer:
        return SecretRestorer(self.masker, self.tape.run if self.tape else None, self.plan, self.add_notice)

    def add_notice(self, message: str, *, key: str = "") -> None:
        """Report a limit of this run without stopping it. Thread-safe.

        Only the first `message` for each `key` is kept; `key` defaults to the message itself.
        """
        self._notices.setdefault(key or message, message)

    def get_notices(self) -> list[str]:
        """Return at most `MAX_NOTICE_COUNT` masked messages, followed by a count of the others."""
        messages = list(self._notices.values())
        notices = [self.journal.masker.mask_text(message) for message in messages[:MAX_NOTICE_COUNT]]
        if len(messages) > MAX_NOTICE_COUNT:
            notices.append(f"Notices not listed: {len(messages) - MAX_NOTICE_COUNT}.")
        return notices

    @property
    def has_all_tool_boundaries(self) -> bool:
        """False when replaying another tool's trace, or a recording of recorder version 1."""
        return self.tape is None or RECORDER_VERSION in self.tape.run.context.attachments

    def permit_unfrozen_tool(self, name: str) -> None:
        """Let the code of tool `name` run without a boundary, or raise Stop if it could write."""
        if not self.sealed and name not in self.profile.reads:
            raise Stop(
                Ending.BLOCKED,
                f"{name} cannot be frozen, because the original run has no boundary for it, and this replay "
                "is not sealed. It stopped before that code could run. Record the run again, or list "
                f"{name} under the profile's confirmed reads if it changes nothing.",
            )
        self.unfrozen_tools.add(name)
        self.add_notice(
            f"The code of {name} is not frozen and runs in this replay, because the original run has no "
            "boundary for it. Its frozen requests get recorded answers, and its other effects are blocked. "
            "Record the run again to freeze it."
        )

    def halt(self, stop: Stop) -> None:
        self.stop = self.stop or stop
        self.over.set()

    @contextmanager
    def halting(self) -> Iterator[None]:
        """Whatever goes wrong on our side ends the run, since the agent must not go on unanswered."""
        try:
            yield
        except Stop as stop:
            self.halt(stop)
        except ThawpointError as error:
            self.halt(Stop(Ending.CRASHED, str(error)))
        except Exception as error:
            self.fault = self.fault or error
            self.halt(
                Stop(
                    Ending.CRASHED,
                    f"Thawpoint met an unexpected {type(error).__name__}, and stopped the agent.",
                )
            )
        if self.journal.trouble:
            self.halt(Stop(Ending.CRASHED, self.journal.trouble))

    @contextmanager
    def waiting_for_user(self) -> Iterator[None]:
        self._waiting_since = since = time.monotonic()
        try:
            yield
        finally:
            waited = time.monotonic() - since
            self.journal.leave_out(waited)
            self._waited += waited
            self._waiting_since = None
        if self.stop:
            raise self.stop

    @property
    def is_waiting_for_user(self) -> bool:
        return self._waiting_since is not None

    def running_time(self) -> float:
        """A clock that stands still while the user is being asked."""
        return (self._waiting_since or time.monotonic()) - self._waited
