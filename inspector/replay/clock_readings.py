"""Decides whether two prompts differ only in readings of a clock that the trace did not record."""

import re
import time
from datetime import UTC, datetime, timedelta

from dateutil import parser

from inspector.analysis.diff.moments import TIMESTAMP
from inspector.trace.runs import RunSummary

_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_WEEKDAY = r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_READING = re.compile(
    rf"{TIMESTAMP.pattern}|\b\d{{4}}-\d\d-\d\d\b|\b\d\d?/\d\d?/\d{{4}}\b|\b\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?\b"
    rf"|\b{_MONTH} \d\d?, \d{{4}}\b|\b\d\d? {_MONTH} \d{{4}}\b|\b{_WEEKDAY}\b"
)
_UTC_OFFSETS = range(-12 * 3600, 14 * 3600 + 1, 1800)
_DAY_SECONDS = 86_400
_REPLAY_TOLERANCE_SECONDS = 90
_ORIGINAL_TOLERANCE_SECONDS = 3600  # An agent may read the clock well before its first traced call.

_Interval = tuple[float, float]


class ClockReadings:
    """A date or time is a clock reading only if it was the current one. Any other is data."""

    def __init__(self, original: RunSummary) -> None:
        self._replay_start = time.time()
        self._original: _Interval | None = None
        if original.start is not None:
            self._original = (original.start / 1e9, (original.end or original.start) / 1e9)

    def mask_readings(self, recorded: str, actual: str) -> tuple[str, str]:
        """Replace by one marker each pair of unequal readings that were both current in their runs."""
        recorded_readings, actual_readings = _READING.findall(recorded), _READING.findall(actual)
        if len(recorded_readings) != len(actual_readings):
            return recorded, actual
        are_masked = [
            left != right and self._is_current_in_replay(right) and self._was_current_in_original(left)
            for left, right in zip(recorded_readings, actual_readings, strict=True)
        ]

        def mask(text: str) -> str:
            flags = iter(are_masked)
            return _READING.sub(lambda reading: "\0" if next(flags) else reading[0], text)

        return mask(recorded), mask(actual)

    def _was_current_in_original(self, reading: str) -> bool:
        return self._original is None or _is_within(reading, self._original, _ORIGINAL_TOLERANCE_SECONDS)

    def _is_current_in_replay(self, reading: str) -> bool:
        """The agent's code reads a clock that starts at the original's start, a library the real one."""
        now = time.time()
        intervals = [(self._replay_start, now)]
        if self._original:
            intervals.append((self._original[0], self._original[0] + now - self._replay_start))
        return any(_is_within(reading, interval, _REPLAY_TOLERANCE_SECONDS) for interval in intervals)


def _is_within(reading: str, interval: _Interval, tolerance: float) -> bool:
    """Whether some time zone shows `reading` during `interval`, widened by `tolerance` seconds."""
    start, end = interval[0] - tolerance, interval[1] + tolerance
    duration = 60 if ":" in reading else _DAY_SECONDS
    for moment in _parse_reading(reading, start):
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        offsets = [0] if moment.tzinfo else _UTC_OFFSETS
        if any(start - duration <= seconds - offset <= end for offset in offsets):
            return True
    return False


def _parse_reading(reading: str, near: float) -> list[datetime]:
    """Return the moments that `reading` may mean. A missing date is one around the Unix time `near`."""
    try:
        previous_day = datetime.fromtimestamp(near - _DAY_SECONDS, UTC)
        default = datetime(previous_day.year, previous_day.month, previous_day.day)
        moments = [
            parser.parse(reading, default=default, dayfirst=is_first) for is_first in {False, "/" in reading}
        ]
        if ":" in reading and not TIMESTAMP.match(reading):
            return [moments[0] + timedelta(days=days) for days in range(3)]
    except (ValueError, OverflowError, OSError):
        return []
    return moments
