"""Trials as real replays. A trial thaws only the model and confirmed reads, and never writes."""

import itertools
import os
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Self

from msgspec.structs import replace

from inspector.analysis.checks import Check
from inspector.host.errors import Cancelled, ThawpointError
from inspector.host.temporary import TemporaryDirectory
from inspector.replay.boundaries import list_boundaries
from inspector.replay.conductor import Conductor
from inspector.replay.plan import OnMiss, Plan
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending
from inspector.replay.trial_access import Access
from inspector.replay.trials import Trial, judged
from inspector.trace.source import Run

PARALLEL = min(os.cpu_count() or 1, 4)


class TrialRunner:
    """Call it with a plan, from any thread. The trials' files last until it is closed."""

    def __init__(self, original: Run, profile: Profile, checks: Sequence[Check]) -> None:
        self._original = original
        self._profile = profile
        self.checks = checks
        self._directory = TemporaryDirectory()
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self._running: set[Conductor] = set()
        self._cancelled = False

    @cached_property
    def access(self) -> Access:
        return Access(self._original, self._profile, list_boundaries(self._original, self._profile))

    def __call__(self, plan: Plan) -> Trial:
        if refused := self.access.refused(plan):
            raise ThawpointError(f"Trials thaw only confirmed reads, and {refused[0]} is not one.")
        plan = replace(plan, allowed_writes=[], on_miss=OnMiss.STOP)
        path = self._directory.path / f"trial-{next(self._numbers)}.thaw"
        with self._lock:
            if self._cancelled:
                raise Cancelled
            conductor = Conductor(self._profile, path, original=self._original, plan=plan)
            self._running.add(conductor)
        try:
            outcome = conductor.run()
        finally:
            with self._lock:
                self._running.discard(conductor)
        if outcome.ending is Ending.CANCELLED:
            raise Cancelled
        if outcome.ending is Ending.NOT_STARTED:
            raise ThawpointError(outcome.sentence)
        return judged(conductor.snapshot(), outcome, self.checks, path)

    def cancel(self) -> None:
        """Ends the running trials, and all later ones before they start."""
        with self._lock:
            self._cancelled = True
            running = list(self._running)
        for conductor in running:
            conductor.cancel()

    def close(self) -> None:
        self.cancel()
        self._directory.remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
