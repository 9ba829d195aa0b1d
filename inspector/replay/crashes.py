"""Decides whether an agent that failed in a replay failed as the original did."""

import re
from collections.abc import Iterable, Iterator

from inspector.analysis.diff.moments import TIMESTAMP
from inspector.trace.events import NO_PARENT, Failure, Kind, Status
from inspector.trace.exact_json import as_text
from inspector.trace.placeholders import Bindings
from inspector.trace.runs import RunStatus
from inspector.trace.source import Run

CRASH_EVENT_PREFIX = "Uncaught "
ORIGINAL_RUN = " The original run "  # Begins the comparison that follows a failed replay's ending.
# Timestamps, memory addresses, UUIDs, durations, temporary paths and local ports vary between equal failures.
_VOLATILE = re.compile(
    rf"{TIMESTAMP.pattern}|\b0x[0-9a-f]{{6,}}\b|\b[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}\b"
    r"|\b\d{1,9}\.\d{1,20} ?(?:ms|s|seconds)\b|(?:[A-Z]:)?(?:[/\\][\w.-]{1,80}){0,8}[/\\]tmp\w{8}\b"
    r"|(?<=127\.0\.0\.1:)\d+|(?<=localhost:)\d+"
)
_MAX_MESSAGE_LENGTH = 2000


def is_original_failure(original: Run, exit_status: int, crash: Failure | None, ending: str) -> bool:
    """`crash` is the replay's uncaught exception and `ending` describes its exit. Both are masked."""
    if not original.header.recorded_here:
        return crash is not None and any(
            _is_traced_as(error, crash) for error in _list_final_errors(original)
        )
    if original.context.exit_status != (exit_status if exit_status > 0 else None):
        return False
    recorded_crash = _find_crash(original)
    if crash and recorded_crash:
        return crash.type == recorded_crash.type and _are_same_text(recorded_crash.message, crash.message)
    recorded_ending = original.header.ending.partition(ORIGINAL_RUN)[0]  # The original may be a replay.
    return crash is recorded_crash and _are_same_text(recorded_ending.rstrip("."), ending.rstrip("."))


def find_new_thread_crash(original: Run, crashes: Iterable[Failure]) -> Failure | None:
    """Return the first of `crashes` whose type is in no error and no printed traceback of `original`."""
    crashes_by_type = {crash.type: crash for crash in crashes}
    for _, event in original.events() if crashes_by_type else ():
        printed = as_text(event.output) if event.kind is Kind.OUTPUT else ""
        text = f"{event.error.type} {event.error.message}" if event.error else printed
        crashes_by_type = {name: crash for name, crash in crashes_by_type.items() if name not in text}
    return next(iter(crashes_by_type.values()), None)


def _find_crash(run: Run) -> Failure | None:
    skeleton = run.skeleton
    rows = [row for row in skeleton.rows_of([Kind.LOG]) if skeleton.name(row).startswith(CRASH_EVENT_PREFIX)]
    return run.event(rows[-1]).error if rows else None


def _list_final_errors(run: Run) -> Iterator[Failure]:
    """Yield the errors that may have ended a traced run: a failed root's, and its last step's."""
    skeleton = run.skeleton
    parents, statuses = skeleton["parent"].tolist(), skeleton["status"].tolist()
    rows = set(skeleton.rows_of([Kind.MODEL, Kind.TOOL, Kind.RETRIEVAL, Kind.HTTP])[-1:])
    row = len(skeleton) - 1
    while row != NO_PARENT:
        rows.add(row)
        row = parents[row]
    if run.header.outcome is RunStatus.FAILED:
        rows.update(row for row in skeleton.rows_of([Kind.SPAN]) if parents[row] == NO_PARENT)
        yield Failure(run.header.ending)
    failed_rows = sorted(row for row in rows if statuses[row] == Status.ERROR)
    yield from (event.error for event in run.source.events(run.id, failed_rows) if event.error)


def _is_traced_as(traced: Failure, crash: Failure) -> bool:
    """Tracers qualify the type, or put it before the message, and an SDK may add text around the message."""
    expected, actual = _normalize(traced.message), _normalize(crash.message)
    traced_type = traced.type.rpartition(".")[2]
    if not expected or not actual:
        return traced_type == crash.type
    if traced_type == crash.type or (not traced_type and crash.type in expected):
        return expected in actual or actual in expected or Bindings().agree(expected, actual)
    return expected in actual


def _are_same_text(expected: str, actual: str) -> bool:
    return Bindings().agree(_normalize(expected), _normalize(actual))


def _normalize(text: str) -> str:
    return _VOLATILE.sub("…", text[:_MAX_MESSAGE_LENGTH]).strip()
