"""Opens a file, a folder, an archive or pasted text, whatever it is called."""

import queue
import stat
import threading
import time
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from pathlib import Path

from inspector.formats.files import TraceFile
from inspector.formats.gathering import Gathering
from inspector.formats.reading import Task, batches, divided, is_archive_of_its_own
from inspector.formats.unpacking import Entry, Unpacker, files_under
from inspector.formats.workers import Result, Workers
from inspector.host.errors import Cancelled, ThawpointError
from inspector.host.file_errors import DiskFullError, is_disk_full
from inspector.host.temporary import TemporaryDirectory, convert_temporary_error, convert_temporary_errors
from inspector.trace.source import Opening, Source

_PASTED = "The pasted text"
_FIRST_LOOK = 0.25  # Seconds. What is read sooner than this is shown only when it is whole.
_GROWTH = 6  # Each snapshot arranges everything again, so one waits for this many times the work of the last.
_SOON = 3  # Seconds. Nearer to the end than this, another snapshot would only delay the last.
_POLL = 0.5


def open_path(path: Path) -> Source:
    return _Reading(path).whole()


def start_opening(path: Path) -> Opening:
    return _Reading(path)


def start_opening_text(text: str) -> Opening:
    return _Reading(text)


def follow(path: Path) -> Opening:
    """Its snapshots do not end: there is a new one whenever the file has changed."""
    return _Following(path)


@contextmanager
def files_in(given: Path | str) -> Iterator[list[TraceFile]]:
    """The files that opening a path or pasted text reads, unpacked."""
    scratch = TemporaryDirectory()
    try:
        entries = _entries_of(given, scratch)
        unpackers = (Unpacker(scratch.path, entry, is_archive_of_its_own) for entry in entries)
        yield [TraceFile(entry.path, entry.name) for unpacker in unpackers for entry in unpacker.unpack()]
    finally:
        scratch.remove()


class _Reading:
    def __init__(self, given: Path | str) -> None:
        self._label = "Pasted text" if isinstance(given, str) else given.absolute().name or str(given)
        self._began = time.monotonic()
        self._results: queue.SimpleQueue[tuple[Task, Result] | BaseException] = queue.SimpleQueue()
        self._scratch = TemporaryDirectory()
        self._workers = Workers(self._scratch)
        self._waiting = 0
        try:
            entries = _entries_of(given, self._scratch)
        except ThawpointError as error:
            self._results.put(error)
        else:
            tasks = divided(Task((), 1, entries), list(batches(entries)))
            self._waiting = len(tasks)
            self._workers.start(tasks, self._on_done)

    def snapshots(self) -> Iterator[tuple[float, Source]]:
        return self._snapshots(early=True)

    def whole(self) -> Source:
        ((_, source),) = self._snapshots(early=False)
        return source

    def cancel(self) -> None:
        self._results.put(Cancelled())
        self._workers.stop()

    def _snapshots(self, early: bool) -> Iterator[tuple[float, Source]]:
        gathering = Gathering(self._label, self._scratch)
        share = shown = 0.0
        source: Source | None = None
        try:
            while self._waiting or not self._results.empty():
                task, result = self._next()
                gathering.add(*self._workers.collect(result))
                self._waiting += len(result.more) - 1
                share += 0 if result.more else task.share
                idle = self._waiting and self._results.empty()
                if early and idle and (spent := time.monotonic() - self._began) > _FIRST_LOOK:
                    is_far_off = share < 0.5 and spent * (1 - share) > _SOON * share
                    if source is None or (shown * _GROWTH <= share and is_far_off):
                        source, shown = gathering.source(), share
                    if source is not None:
                        yield min(share, 0.99), source
            source = gathering.source()
        except MemoryError:
            raise ThawpointError(f"{self._label} needs more memory than is free.") from None
        except OSError as error:
            if is_disk_full(error):
                raise convert_temporary_error(error) from error
            raise ThawpointError(f"{self._label} cannot be read: {error.strerror}.") from error
        finally:
            self._workers.stop()
            if not gathering.reads_in_place:
                self._scratch.remove()
        if source is None:
            raise gathering.why_empty()
        yield 1.0, source

    def _next(self) -> tuple[Task, Result]:
        item = self._results.get()
        if isinstance(item, BrokenExecutor):
            raise ThawpointError(f"Reading {self._label} was stopped, most likely for lack of memory.")
        if isinstance(item, BaseException):
            raise item
        return item

    def _on_done(self, task: Task, future: "Future[Result]") -> None:
        """On the pool's thread, so that the work goes on while nobody is asking for snapshots."""
        try:
            result = future.result()
            self._results.put((task, result))
            self._workers.start(result.more, self._on_done)
        except BaseException as error:  # It is raised again where the snapshots are asked for.
            self._results.put(error)


class _Following:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cancelled = threading.Event()
        self._reading: _Reading | None = None

    def snapshots(self) -> Iterator[tuple[float, Source]]:
        seen = None
        pause = 0.0
        while not self._cancelled.wait(pause):
            began = time.monotonic()
            source = None
            try:
                state = [(entry, entry.path.stat().st_mtime_ns) for entry in _entries(self._path)]
                if state != seen:
                    seen, self._reading = state, _Reading(self._path)
                    source = None if self._cancelled.is_set() else self._reading.whole()
            except DiskFullError:
                raise
            except (ThawpointError, OSError):
                pass  # It may be empty, or between two names, for a moment.
            pause = max(_POLL, 2 * (time.monotonic() - began))
            if source is not None:
                yield 1.0, source
        self.cancel()
        raise Cancelled

    def cancel(self) -> None:
        self._cancelled.set()
        if self._reading:
            self._reading.cancel()


def _entries_of(given: Path | str, scratch: TemporaryDirectory) -> list[Entry]:
    if isinstance(given, Path):
        return _entries(given)
    path = scratch.path / "pasted"
    with convert_temporary_errors():
        return [Entry(path, _PASTED, path.write_bytes(given.encode(errors="replace")))]


def _entries(path: Path) -> list[Entry]:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            return files_under(path)
    except FileNotFoundError:
        raise ThawpointError(f"{path} does not exist.") from None
    except OSError as error:
        raise ThawpointError(f"{path} cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        raise ThawpointError(f"{path} is a pipe or a device. Save what it gives as a file, and open that.")
    return [Entry(path, path.name, status.st_size)]
