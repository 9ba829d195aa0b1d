"""Turns SIGTERM and SIGHUP into an exception, so that agents are stopped and temporary files are removed."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from inspector.host.temporary import remove_owned_directories

_SIGNAL_EXIT_BASE = 128
_SHUTDOWN_TIMEOUT_SECONDS = 10


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP arrived. Code that cleans up after Ctrl+C handles it in the same way."""


class Termination:
    """`exit_status` is None until a signal has arrived."""

    exit_status: int | None = None


def list_termination_signals() -> list[signal.Signals]:
    """Return SIGTERM and SIGHUP, except one that is ignored, as SIGHUP is under nohup."""
    numbers = [signal.SIGTERM] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP]
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


@contextmanager
def handle_termination() -> Iterator[Termination]:
    """Raise `Terminated` in the main thread on the first signal. Later ones do not interrupt the cleanup."""
    termination = Termination()

    def on_signal(number: int, _: FrameType | None) -> None:
        if termination.exit_status is None:
            termination.exit_status = _SIGNAL_EXIT_BASE + number
            _start_shutdown_timer(termination.exit_status)
            raise Terminated

    numbers = list_termination_signals() if threading.current_thread() is threading.main_thread() else []
    previous_handlers = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield termination
    finally:
        if termination.exit_status is None:
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)


def call_on_termination(callback: Callable[[], object]) -> None:
    """For an event loop, through which no exception can pass. SIGINT calls `callback` too."""

    def on_signal(number: int, _: FrameType | None) -> None:
        _start_shutdown_timer(_SIGNAL_EXIT_BASE + number)
        callback()

    for number in (signal.SIGINT, *list_termination_signals()):
        signal.signal(number, on_signal)


def _start_shutdown_timer(exit_status: int) -> None:
    """Exit even if the cleanup hangs. Agents and worker processes end with their parent."""

    def exit_now(*_: object) -> None:
        remove_owned_directories()
        os._exit(exit_status)

    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, exit_now)
        signal.alarm(_SHUTDOWN_TIMEOUT_SECONDS)
