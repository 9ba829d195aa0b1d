"""Where tasks run. Parsing JSON holds the interpreter's lock, so anything large goes to other processes."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from io import BytesIO
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple

from inspector.formats.limits import MB
from inspector.formats.reading import Part, Task, read
from inspector.formats.shelves import Shelf, Stack
from inspector.host.temporary import TemporaryDirectory, create_temporary_file
from inspector.host.termination import list_termination_signals

_SMALL = 3 * MB  # Less work than starting a process.
_MOST_WORKERS = 6
_BEHIND_THE_WINDOW = 5  # In the scheduler's eyes.


class _InFiles(NamedTuple):
    """A worker hands over through files: a large message would hold it up, or be cut short by `stop`."""

    part: Path
    shelf: Path


class Result(NamedTuple):
    found: tuple[Part, BytesIO] | _InFiles
    more: list[Task]


class Workers:
    def __init__(self, scratch: TemporaryDirectory) -> None:
        self._scratch = scratch
        self._thread = ThreadPoolExecutor(1, "reading")
        self._processes: Executor | None = None
        self._stop: tuple[Connection, ...] = ()
        self._shelves: dict[Path, Shelf] = {}
        self._lock = threading.RLock()
        self._stopped = False

    def start(self, tasks: list[Task], done: Callable[[Task, "Future[Result]"], None]) -> None:
        with self._lock:
            if self._stopped:
                return
            if self._processes is None and sum(task.size for task in tasks if _is_work(task)) > _SMALL:
                self._processes = self._start_processes()
            pool, work = (self._processes, _in_worker) if self._processes else (self._thread, _in_thread)
            for task in tasks:
                pool.submit(work, task, self._scratch.path).add_done_callback(partial(done, task))

    def collect(self, result: Result) -> tuple[Part, Stack]:
        if isinstance(found := result.found, _InFiles):
            part: Part = pickle.loads(
                found.part.read_bytes()
            )  # Our worker's, in a folder that is ours alone.
            if found.shelf not in self._shelves:
                self._shelves[found.shelf] = Shelf(found.shelf.open("rb", buffering=0), self._scratch)
            return part, Stack(self._shelves[found.shelf], part.offsets)
        return found[0], Stack(Shelf(found[1]), found[0].offsets)

    def stop(self) -> None:
        """Ends the processes, even in the middle of a task."""
        with self._lock:
            if self._stopped:
                return
            self._stopped = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._processes:
            self._processes.shutdown(wait=False, cancel_futures=True)
            self._stop[1].send_bytes(b"")

    def _start_processes(self) -> Executor:
        # A fork starts at once, with our modules loaded, but is safe only before there are other threads.
        alone = sys.platform == "linux" and threading.active_count() == 1 and "PySide6" not in sys.modules
        context = multiprocessing.get_context("fork" if alone else "spawn")
        self._stop = context.Pipe(duplex=False)
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
        return ProcessPoolExecutor(min(cores, _MOST_WORKERS), context, _prepare_worker, self._stop[:1])


def _is_work(task: Task) -> bool:
    """A .thaw file is only recognised by its task, and then read in place."""
    return any(entry.path.suffix != ".thaw" for entry in task.entries)


def _in_thread(task: Task, scratch: Path) -> Result:
    part, more = read(task, shelf := BytesIO(), scratch)
    return Result((part, shelf), more)


def _in_worker(task: Task, scratch: Path) -> Result:
    shelf = scratch / f"shelf-{os.getpid()}"
    with shelf.open("ab", buffering=MB) as file:
        part, more = read(task, file, scratch)
    with create_temporary_file(scratch) as handed:
        pickle.dump(part, handed, pickle.HIGHEST_PROTOCOL)
    gc.collect(0)
    return Result(_InFiles(Path(handed.name), shelf), more)


def _prepare_worker(stop: Connection) -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        wait([stop, parent.sentinel] if parent else [stop])
        os._exit(0)

    if sys.platform != "win32":
        os.nice(_BEHIND_THE_WINDOW)
    gc.disable()  # Parsed JSON has no cycles, and looking for them would double the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in list_termination_signals():  # A forked worker inherits the parent's handlers.
        signal.signal(number, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
