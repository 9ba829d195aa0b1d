"""What the agent prints, logs and reads from its user."""

from __future__ import annotations

import builtins
import functools
import io
import sys
import threading
from types import FrameType, TracebackType
from typing import Any

from . import channel, errors
from .calls import Call, parent_id
from .imports import after_import
from .project import is_project_file
from .values import encode

_crashing = False


def install(*, serves_stdio: bool) -> None:
    if not serves_stdio:
        _hook_input()
        _tee("stdout")
    _tee("stderr")
    _report_crash()
    _report_thread_crashes()
    after_import("logging", _hook_logging)


def _tee(name: str) -> None:
    """Told over the channel, output keeps its place among the calls, which a second pipe would lose."""
    stream = getattr(sys, name)
    write = stream.buffer.write

    def write_and_tell(data: bytes) -> int:
        if channel.attached() and not _crashing:
            channel.tell({"t": "output", "stream": name, "parent": parent_id()}, bytes(data))
        return int(write(data))

    stream.buffer.write = write_and_tell


class _Input(io.TextIOWrapper):
    """A subclass, since a loop over the built-in class never calls its `readline`."""

    def read(self, size: int | None = -1, /) -> Any:
        return Call("user", "user", None, ends_quietly=True).run(functools.partial(super().read, size))

    def readline(self, size: Any = -1, /) -> Any:
        return Call("user", "user", None, ends_quietly=True).run(functools.partial(super().readline, size))


def _hook_input() -> None:
    real_input = builtins.input

    def typed(prompt: object = "") -> Any:
        print(prompt, end="")
        return Call("user", "user", None).run(real_input)

    builtins.input = typed
    if sys.stdin:
        sys.stdin = _Input(sys.stdin.buffer, sys.stdin.encoding, sys.stdin.errors)


def _report_crash() -> None:
    show = sys.excepthook

    def report(cls: type[BaseException], error: BaseException, stack: TracebackType | None) -> None:
        global _crashing
        if channel.attached():
            channel.tell({"t": "crash", "error": errors.describe(error)["error"]})
        _crashing = True
        show(cls, error, stack)

    sys.excepthook = report


def _report_thread_crashes() -> None:
    """An uncaught exception in a thread leaves the exit status at 0."""
    show = threading.excepthook

    def report(arguments: Any) -> None:
        _report_background_error(arguments.exc_value)
        show(arguments)

    threading.excepthook = report


def _report_background_error(error: BaseException | None) -> None:
    """Report `error` if it passed through the agent's own code. A library's thread may fail harmlessly."""
    if not channel.attached() or not isinstance(error, Exception):
        return
    stack = error.__traceback__
    while stack and not is_project_file(stack.tb_frame.f_code.co_filename):
        stack = stack.tb_next
    if stack:
        channel.tell({"t": "thread_crash", "error": errors.describe(error)["error"]})


def _hook_logging(logging: Any) -> None:
    """The agent's INFO records are events even where its own handlers would never see them."""
    enabled, handle = logging.Logger.isEnabledFor, logging.Logger.handle
    info = logging.Logger.info.__code__
    standard = {*vars(logging.makeLogRecord({})), "message", "asctime"}

    @functools.wraps(handle)
    def handle_and_tell(logger: Any, record: Any) -> None:
        extra = {key: value for key, value in vars(record).items() if key not in standard}
        if channel.attached() and (is_project_file(record.pathname) or {"action", "status"} <= set(extra)):
            told = {"t": "log", "parent": parent_id(), "logger": record.name, "level": record.levelname}
            fields = {**record.msg, **extra} if isinstance(record.msg, dict) else extra
            if record.exc_info and record.exc_info[1]:
                told["error"] = errors.describe(record.exc_info[1])["error"]
            channel.tell({**told, "text": _text(record), "fields": encode(fields)[0]})
        if record.name == "asyncio" and record.exc_info and "never retrieved" in _text(record):
            _report_background_error(record.exc_info[1])
        if enabled(logger, record.levelno):
            handle(logger, record)

    def is_enabled(logger: Any, level: int) -> bool:
        return enabled(logger, level) or (level >= logging.INFO and not is_library_chatter(sys._getframe(1)))

    def is_library_chatter(asking: FrameType) -> bool:
        """HTTP clients log each request, and a record that nobody wants is slow to make."""
        if asking.f_code is not info or asking.f_locals["kwargs"] or not (caller := asking.f_back):
            return False
        return caller.f_globals is not vars(logging) and not is_project_file(caller.f_code.co_filename)

    logging.Logger.isEnabledFor = is_enabled
    logging.Logger.handle = handle_and_tell


def _text(record: Any) -> str:
    try:
        return str(record.getMessage())
    except (TypeError, ValueError, KeyError):  # Logging never lets a bad format stop a program.
        return str(record.msg)
