"""Telling a time that was read from the clock from one that is data."""

import re
import time
from datetime import UTC, datetime

from inspector.trace.exact_json import Json
from inspector.trace.runs import RunSummary

TIMESTAMP = re.compile(
    r"(?<!\d)\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?(?!\d)"
)
_SLACK = 90  # Seconds: an agent reads the clock before its first call, and may drop the seconds.
_ZONES = range(-12 * 3600, 14 * 3600 + 1, 1800)


class Moments:
    """When two runs were going. Either's time counts for both: a replay may have its original's clock."""

    def __init__(self, left: RunSummary, right: RunSummary) -> None:
        self._timed = (left.start is not None, right.start is not None)
        self._stretches = [
            (run.start / 1e9 - _SLACK, run.end / 1e9 + _SLACK)
            for run in (left, right)
            if run.start is not None and run.end is not None
        ]

    def are_now(self, left: Json, right: Json) -> bool:
        """For Unix times, in seconds down to nanoseconds."""
        return all(
            isinstance(value, int | float)
            and 1e9 < value < 1e19
            and any(self._hold(value / scale) for scale in (1, 1e3, 1e6, 1e9))
            for value in (left, right)
        )

    def without_now(self, left: str, right: str) -> tuple[str, str]:
        """Blanks the timestamps that, in both texts, are the time of the run."""
        if ":" not in left:
            return left, right
        stamps = TIMESTAMP.findall(left), TIMESTAMP.findall(right)
        if not stamps[0] or len(stamps[0]) != len(stamps[1]):
            return left, right
        now = [a != b and self._stamps_are_now(a, b) for a, b in zip(*stamps, strict=True)]

        def blank(text: str) -> str:
            verdicts = iter(now)
            return TIMESTAMP.sub(lambda stamp: "\0" if next(verdicts) else stamp[0], text)

        return blank(left), blank(right)

    def _stamps_are_now(self, *stamps: str) -> bool:
        """A run with no times cannot say what its present was, so the other decides."""
        zones = [self._zones(stamp) for stamp, timed in zip(stamps, self._timed, strict=True) if timed]
        if not zones or not all(zones):
            return False
        here = {0, *(time.localtime(max(start, 0)).tm_gmtoff for start, _ in self._stretches)}
        # Some zone fits many a time that is data, so the zone must be one that we expect, or the same twice.
        return any(here & fitting for fitting in zones) or (len(zones) == 2 and bool(zones[0] & zones[1]))

    def _zones(self, stamp: str) -> set[int]:
        """The offsets from UTC under which the stamp falls within a run."""
        try:
            moment = datetime.fromisoformat(stamp)
        except ValueError:
            return set()
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return {zone for zone in ([0] if moment.tzinfo else _ZONES) if self._hold(seconds - zone)}

    def _hold(self, seconds: float) -> bool:
        return any(start <= seconds <= end for start, end in self._stretches)
