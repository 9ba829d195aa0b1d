"""Runs an agent once, to record it or to replay a run."""

import logging
import os
import signal
import subprocess
import threading
import traceback
import uuid
from pathlib import Path

import msgspec

from inspector.host.errors import ThawpointError
from inspector.host.temporary import TemporaryDirectory
from inspector.replay import launch
from inspector.replay.conducting.journal import Journal
from inspector.replay.conducting.stage import RECORDER_VERSION, Stage
from inspector.replay.conducting.switchboard import Switchboard
from inspector.replay.conducting.verdict import evaluate_recording, evaluate_replay
from inspector.replay.handshake import (
    NOT_PYTHON,
    check_recordable,
    describe_failed_start,
    describe_unwatched_run,
)
from inspector.replay.plan import Plan
from inspector.replay.process import ProbedProcess, drain, in_background
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending, Observer, Outcome, Stop
from inspector.replay.seal import scratch_environment, seal_available
from inspector.replay.tape import Tape
from inspector.trace.events import Failure, Kind
from inspector.trace.memory import MemorySource
from inspector.trace.runs import Context, Guarantee, RunHeader, RunStatus
from inspector.trace.source import Run
from inspector.trace.storage_masker import StorageMasker

# An SDK will not start without a key, though a frozen model needs none.
_KEYS = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "google": "GEMINI_API_KEY"}
_NO_KEY = "REDACTED_KEY_0000000000"
_ERRORS_KEPT = 8192
_FAILED_ENDINGS = (Ending.CRASHED, Ending.NOT_STARTED, Ending.UNWATCHED)


class Conductor:
    """With no `original` it records: every call really runs, and each write is put to the observer."""

    def __init__(
        self,
        profile: Profile,
        out: Path,
        observer: Observer | None = None,
        *,
        original: Run | None = None,
        plan: Plan | None = None,
        input: str = "",
        terminal: bool = False,
    ) -> None:
        """`terminal` hands our own standard input to the agent."""
        self._profile, self._out, self._original = profile, out, original
        self._observer, self._plan = observer or Observer(), plan or Plan()
        self._input, self._terminal = input, terminal
        self._sealed = original is not None and self._plan.sealed and seal_available()
        self._header = RunHeader(
            id=uuid.uuid4().hex[:16], name=profile.name, outcome=RunStatus.UNFINISHED, recorded_here=True
        )
        if original:
            self._header.name, self._header.replay_of = original.header.name, original.id
            self._say_what_ran(self._plan.live)
        self._stage: Stage | None = None
        self._cancelled = threading.Event()
        self._errors = bytearray()
        self._is_launcher = False

    def cancel(self) -> None:
        self._cancelled.set()
        if self._stage:
            self._stage.halt(Stop(Ending.CANCELLED, "It was cancelled."))

    def snapshot(self) -> Run:
        """The run so far, from any thread."""
        return self._stage.journal.snapshot() if self._stage else MemorySource().add(self._header, [])

    def run(self) -> Outcome:
        """Blocks until the agent and all of its children are gone. Raises only if `out` cannot be written."""
        original, profile = self._original, self._profile
        secrets, masker = launch.secrets_of(profile), StorageMasker()
        environment = os.environ | profile.environment | secrets
        masker.learn_keyring(secrets)
        masker.learn_environment(environment)
        context = Context(input=self._input or (original.context.input if original else ""))
        if original:
            context.attachments["plan"] = msgspec.to_builtins(self._plan)
        if not original or RECORDER_VERSION in original.context.attachments:
            context.attachments[RECORDER_VERSION] = 2
        tape = Tape(original, self._plan.ignored_fields) if original else None
        with TemporaryDirectory() as scratch:
            journal = Journal(self._out, self._header, context, masker, self._observer)
            stage = self._stage = Stage(
                profile,
                self._plan,
                self._observer,
                journal,
                masker,
                tape,
                scratch,
                self._sealed,
                self._terminal,
            )
            board, status = Switchboard(stage), None
            try:
                if self._cancelled.is_set():
                    self.cancel()
                else:
                    status = self._conduct(stage, board, self._start(stage, environment))
            except ThawpointError as error:
                stage.halt(Stop(Ending.NOT_STARTED, str(error)))
            finally:
                outcome = self._conclude(stage, board, status)
        if stage.fault:
            # The exception's message may quote the trace, so only its type and frames are logged.
            frames = "".join(traceback.format_tb(stage.fault.__traceback__))
            logging.getLogger(__name__).error(
                "A replay failed with %s:\n%s", type(stage.fault).__name__, frames
            )
        return outcome

    def _start(self, stage: Stage, environment: dict[str, str]) -> ProbedProcess:
        profile, text = self._profile, stage.journal.context.input
        if self._original:
            environment = (
                self._stand_in_keys(self._original) | environment | scratch_environment(stage.scratch)
            )
            if profile.input != "none" and not text:
                raise ThawpointError(
                    "The profile passes the run's input to the agent, and this trace holds none."
                )
            if profile.input != "none":
                text = stage.secrets.restore_value("The run's input", text)
        command = launch.resolved(launch.checked_command(profile, text), profile.folder, environment)
        self._is_launcher = not launch.is_python(command)
        if self._is_launcher and not self._original:
            check_recordable(command, profile, environment, stage.over)
        elif self._is_launcher and not self._sealed:
            raise ThawpointError(NOT_PYTHON.format(command[0]))
        stdin = (
            subprocess.PIPE if profile.input == "stdin" else None if self._terminal else subprocess.DEVNULL
        )
        process = ProbedProcess(
            command, profile.folder, environment, stage.scratch, sealed=self._sealed, stdin=stdin
        )
        in_background(lambda: process.feed(text.encode(errors="replace"), last=True))
        return process

    def _stand_in_keys(self, original: Run) -> dict[str, str]:
        if Path(self._profile.folder, ".env").is_file():  # The agent loads its own, and ours would win.
            return {}
        rows, models = original.skeleton.rows_of([Kind.MODEL])[:20], original.skeleton["model"]
        one_for_each_model = {models[row] or -row: row for row in rows}.values()
        providers = {
            event.call.provider
            for event in original.source.events(original.id, one_for_each_model)
            if event.call
        }
        known = {
            variable: _NO_KEY
            for provider, variable in _KEYS.items()
            if any(provider in name for name in providers)
        }
        return known or {_KEYS["openai"]: _NO_KEY}

    def _conduct(self, stage: Stage, board: Switchboard, process: ProbedProcess) -> int:
        def take_errors(data: bytes) -> None:
            self._errors[:] = (self._errors + data)[-_ERRORS_KEPT:]
            self._observer.output("stderr", data)

        def await_exit() -> None:
            process.child.wait()
            stage.over.set()

        listener = in_background(board.listen, process)
        drains = [
            in_background(drain, process.child.stdout, lambda data: self._observer.output("stdout", data)),
            in_background(drain, process.child.stderr, take_errors),
        ]
        in_background(await_exit)
        limit = self._plan.time_limit
        deadline = stage.running_time() + limit
        try:
            while not stage.over.wait(min(max(deadline - stage.running_time(), 0.01), 1)):
                if stage.running_time() >= deadline:
                    stage.halt(
                        Stop(
                            Ending.TIMED_OUT,
                            f"The agent had not finished after {limit:g} s, so it was stopped.",
                        )
                    )
        except KeyboardInterrupt:
            self.cancel()
        finally:
            process.close()
        while listener.is_alive() and not stage.is_waiting_for_user:
            listener.join(0.05)
        board.end_servers()
        for thread in drains:
            thread.join()
        return process.child.returncode

    def _conclude(self, stage: Stage, board: Switchboard, status: int | None) -> Outcome:
        has_exited = stage.stop is None
        stop = stage.stop or self._natural_end(stage, board, status)
        stage.halt(stop)
        board.http.close()
        header, context = self._header, stage.journal.context
        finished = stop.ending is Ending.FINISHED
        failed = (finished and status != 0) or stop.ending in _FAILED_ENDINGS
        header.outcome = RunStatus.FAILED if failed else RunStatus.OK if finished else RunStatus.STOPPED
        context.exit_status = status if finished else None
        if self._original:
            self._say_what_ran(board.answers.ran_live)
            has_exited &= stop.ending in (Ending.FINISHED, Ending.CRASHED)
            verdict = evaluate_replay(
                stage, self._original, stop, status if has_exited else None, board.crash
            )
        else:
            verdict = evaluate_recording(stage, stop)
            said = board.http.first_user_text
            given = [
                word
                for word in (*self._profile.command, *self._profile.arguments)
                if len(word) > 8 and word in said
            ]
            context.input = context.input or max(given, key=len, default=said)
            header.name = _title(context.input) or header.name or "Recording"
        mask = stage.journal.masker.mask_text
        header.notices = [*map(mask, verdict.omissions), *stage.get_notices(), *map(mask, verdict.notices)]
        header.ending = mask(verdict.ending)
        header.incomplete = bool(verdict.omissions)
        # The window shows the output of a failed start, but the command line leaves no file for one.
        stage.journal.close(discard=self._terminal and stop.ending is Ending.NOT_STARTED)
        self._observer.changed()
        return Outcome(
            ending=stop.ending,
            sentence=header.ending,
            run_id=header.id,
            exit_status=context.exit_status,
            sealed=self._sealed,
            miss=stop.miss,
            unhooked_tool=stop.tool,
            stand_ins=board.answers.stand_ins,
            blocked=stage.blocked,
            notices=header.notices,
            failure=mask(verdict.failure),
            trial_failure=mask(verdict.trial_failure),
        )

    def _natural_end(self, stage: Stage, board: Switchboard, status: int | None) -> Stop:
        if not board.greeted or status is None:
            errors = bytes(self._errors)
            may_have_run = self._is_launcher or status == 0 or b"Traceback (most recent call last)" in errors
            if may_have_run and not self._sealed:
                return Stop(Ending.UNWATCHED, describe_unwatched_run(status))
            return Stop(Ending.NOT_STARTED, describe_failed_start(errors, may_have_run=may_have_run))
        if status < 0:
            return Stop(Ending.CRASHED, f"The agent crashed: {signal.strsignal(-status)} (signal {-status}).")
        sentence = "The agent ran to its end."
        if crash := board.crash:
            sentence = (
                f"The agent failed with {crash.type}: {crash.message.strip().partition(chr(10))[0][:300]}"
            )
        elif status:
            last_words = self._errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
            sentence = f"The agent ended with exit status {status}" + (
                f": {last_words}" if last_words else "."
            )
        if stage.blocked:
            attempts = (
                "One attempt to reach outside was"
                if stage.blocked == 1
                else f"{stage.blocked} attempts to reach outside were"
            )
            sentence = f"{sentence.rstrip('.')}. {attempts} blocked."
        elif status and self._original and self._original.summary.model_calls and not board.called:
            return Stop(Ending.NOT_STARTED, _failed_at_start(sentence, board.crash))
        return Stop(Ending.FINISHED, sentence)

    def _say_what_ran(self, live: list[str]) -> None:
        self._header.live = list(live)
        self._header.guarantee = Guarantee.LIVE if live else Guarantee.SIMULATED


def _failed_at_start(sentence: str, crash: Failure | None) -> str:
    advice = {
        "ModuleNotFoundError": " Choose the Python that has the agent's packages.",
        "KeyError": " If that is an environment variable, set it for the agent.",
    }
    return f"{sentence.rstrip('.')}. It had made no call yet.{advice.get(crash.type, '') if crash else ''}"


def _title(text: str) -> str:
    words = " ".join(text.split())
    return words if len(words) <= 80 else words[:80].rpartition(" ")[0] + "…"
