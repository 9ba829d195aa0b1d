"""Tests a profile by starting its interpreter with the probe, and ending it before the agent's first line."""

import os
import subprocess
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.temporary import TemporaryDirectory
from inspector.replay import launch
from inspector.replay.launchers import names_python
from inspector.replay.process import Message, ProbedProcess, drain, in_background
from inspector.replay.profile import Profile
from inspector.replay.project import first_imports
from inspector.replay.seal import scratch_environment, seal_available
from inspector.trace.runs import Context

_TIMEOUT_SECONDS = 60
_LAUNCHER_TIMEOUT_SECONDS = 15
_MAX_OUTPUT_LENGTH = 65536
_SIGNS_OF_PYTHON = (b"Traceback (most recent call last)", b"The probe could not start")
NOT_PYTHON = "{} is not Python, so without the seal nothing would hold it back. Name the agent's interpreter."


@dataclass
class _DryRun:
    messages: dict[str, Message] = field(default_factory=dict)  # The last one of each type.
    output: bytearray = field(default_factory=bytearray)
    exit_status: int = 0

    def add_output(self, data: bytes) -> None:
        self.output += data
        del self.output[:-_MAX_OUTPUT_LENGTH]


def context_of(hello: Message, profile: Profile) -> Context:
    configuration = {"python": hello["python"]}
    return Context(
        revision=launch.revision_of(profile.folder), packages=hello["packages"], configuration=configuration
    )


def orders(hello: Message, profile: Profile, scratch: Path | None, **special: bool) -> Message:
    functions = {
        name: {"target": named.target, "kind": named.kind} for name, named in profile.functions.items()
    }
    state_files = [str(Path(profile.folder, name).absolute()) for name in profile.state_files]
    usual = {
        "id": hello["id"],
        "scratch": scratch and str(scratch),
        "serves_stdio": False,
        "handshake_only": False,
    }
    return usual | {"functions": functions, "state_files": state_files} | special


def describe_failed_start(errors: bytes, *, may_have_run: bool = False) -> str:
    """`may_have_run` is True for a sealed command that did something other than load the probe."""
    lines = errors.decode(errors="replace").strip().splitlines()
    if lines and not may_have_run:
        return f"The agent could not start: {lines[-1]}"
    cause = f" Its last output was: {lines[-1][:300]}" if lines else ""
    return f"The command started no Python 3.9 or later that Thawpoint could watch.{cause}"


def describe_unwatched_run(exit_status: int | None) -> str:
    return (
        f"The command ran and ended with exit status {exit_status}, but started no Python that Thawpoint "
        "could watch, so nothing was recorded. Anything that it did has really happened: check that before "
        "you run it again."
    )


def check_recordable(
    command: list[str], profile: Profile, environment: dict[str, str], cancelled: threading.Event
) -> None:
    """Raise ThawpointError, before `command` has any effect, unless it starts a Python that loads the probe.

    A sealed dry run decides. The command's text decides where there is no seal, and where the seal may be
    what stopped the launcher, as with a script that creates a directory first.
    """
    is_undecided = True
    if seal_available():
        dry_run = _run_to_handshake(command, profile, environment, None, cancelled)
        if cancelled.is_set():
            raise ThawpointError("It was cancelled.")
        if "hello" in dry_run.messages:
            return
        has_run_python = any(sign in dry_run.output for sign in _SIGNS_OF_PYTHON)
        is_undecided = dry_run.exit_status != 0 and not has_run_python
    if not (is_undecided and names_python(command, profile.folder)):
        raise ThawpointError(
            f"{Path(command[0]).name} cannot be recorded, so it was refused and had no effect. It starts no "
            "Python that Thawpoint can watch: one of version 3.9 or later, without -I, -E or -S, that "
            "inherits PYTHONPATH and open descriptors. Give the agent's Python command instead."
        )


def handshake(profile: Profile) -> Context:
    """Today's revision, packages and Python. Raises ThawpointError when the agent could not be replayed."""
    environment = os.environ | profile.environment
    command = launch.resolved(launch.checked_command(profile, ""), profile.folder, environment)
    is_launcher = not launch.is_python(command)
    if is_launcher and not seal_available():
        raise ThawpointError(NOT_PYTHON.format(command[0]))
    runs_script = profile.script and not (profile.command or profile.function)
    imports = list(dict.fromkeys(first_imports(Path(profile.folder, profile.script)))) if runs_script else []
    dry_run = _run_to_handshake(command, profile, environment, imports, threading.Event())
    if "ready" not in dry_run.messages:
        raise ThawpointError(describe_failed_start(bytes(dry_run.output), may_have_run=is_launcher))
    if missing := dry_run.messages["ready"]["missing"]:
        raise ThawpointError(
            f"{profile.script} needs {', '.join(missing)}, which {command[0]} lacks. "
            "Choose the Python that has the agent's packages."
        )
    return context_of(dry_run.messages["hello"], profile)


def _run_to_handshake(
    command: list[str],
    profile: Profile,
    environment: dict[str, str],
    imports: list[str] | None,
    cancelled: threading.Event,
) -> _DryRun:
    """Run `command`, sealed if possible, until the probe checks `imports`, or connects if that is None."""
    dry_run = _DryRun()
    with TemporaryDirectory() as scratch:
        environment = environment | scratch_environment(scratch)
        process = ProbedProcess(
            command, profile.folder, environment, scratch, sealed=seal_available(), stdin=subprocess.DEVNULL
        )

        def read_messages() -> None:
            for message in process.messages():
                dry_run.messages[message["t"]] = message
                if message["t"] == "hello" and imports is None:
                    process.end()
                elif message["t"] == "hello":
                    reply = orders(message, profile, scratch, handshake_only=True)
                    process.send(reply | {"imports": imports})

        threads = [in_background(read_messages)]
        for stream in (process.child.stdout, process.child.stderr):
            threads.append(in_background(drain, stream, dry_run.add_output))
        deadline = time.monotonic() + (_LAUNCHER_TIMEOUT_SECONDS if imports is None else _TIMEOUT_SECONDS)
        try:
            while process.child.poll() is None and time.monotonic() < deadline and not cancelled.wait(0.01):
                pass
        finally:
            process.close()
        for thread in threads:
            thread.join()
    dry_run.exit_status = process.child.returncode
    return dry_run
