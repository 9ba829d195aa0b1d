"""Threads that take turns at one process's messages."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from inspector.replay.conducting.stage import Stage
from inspector.replay.process import in_background

Errand = Callable[[], None]  # Work that waits on the world, such as a live request.


class Listeners:
    """The thread that finds an errand runs it and another listens on, so an errand waits for no thread.

    Not a pool from the library: Python would wait at its exit for a request that never ends.
    """

    def __init__(self, stage: Stage, errands: Iterator[Errand]) -> None:
        self._stage, self._errands = stage, errands
        self._turn = threading.Lock()
        self._spare: deque[None] = deque()  # One for each thread that waits for a turn.
        self._ended = threading.Event()

    def run(self) -> None:
        """Until there are no more errands. Some may still be under way."""
        in_background(self._take_turns)
        self._ended.wait()

    def _take_turns(self) -> None:
        with self._stage.halting():
            while errand := self._listen():
                with self._stage.halting():
                    errand()
                self._spare.append(None)
        self._ended.set()

    def _listen(self) -> Errand | None:
        with self._turn:
            if errand := next(self._errands, None):
                self._spare.pop() if self._spare else in_background(self._take_turns)
            return errand
