"""Takes the batches of running agents, at a cost that does not grow with the length of their runs."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from inspector.databases.library.batches import Rejection
from inspector.databases.library.importing import Importer, Tally
from inspector.databases.library.source import Library
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json

_QUICK = 0.05  # Seconds of work after which there is no need to rest.
_REST = 3  # Times as long as the work took.


class Intake:
    """Joining spans to a run rewrites all of it, which takes seconds if it is long.

    So after slow work, batches are only stored for a while, and then joined all at once. `joined` is given
    the id of a run that has grown, on any thread.
    """

    def __init__(self, library: Library, joined: Callable[[str], object] = lambda run_id: None) -> None:
        self._importer, self._joined = Importer(library), joined
        self._turn = threading.Lock()
        self._rested = 0.0
        self._alarm: threading.Timer | None = None

    def accept(self, document: Json) -> Rejection | None:
        """When this returns, the batch is in the library's file, except for the spans that it reports."""
        with self._turn:
            if (rest := self._rested - time.monotonic()) <= 0 and self._alarm is None:
                return self._join(partial(self._importer.add_spans, document)).rejection
            rejection = self._importer.set_aside(document)
            if self._alarm is None:
                self._alarm = threading.Timer(rest, self._catch_up)
                self._alarm.daemon = True
                self._alarm.start()
            return rejection

    def close(self) -> None:
        """Joins what is waiting now."""
        if alarm := self._alarm:
            alarm.cancel()
            self._catch_up()

    def _catch_up(self) -> None:
        with self._turn, suppress(ThawpointError):  # They then wait for the next batch, or the next opening.
            self._alarm = None
            self._join(partial(self._importer.add_spans, None))

    def _join(self, work: Callable[[], Tally]) -> Tally:
        began = time.thread_time()
        tally = work()
        run_ids = list(tally.ids.values())
        if (took := time.thread_time() - began) > _QUICK:
            self._rested = time.monotonic() + _REST * took
        if run_ids:
            self._joined(run_ids[-1])
        return tally
