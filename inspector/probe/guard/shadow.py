"""The agent's own files, and the scratch copies that stand for them in a replay."""

from __future__ import annotations

import os
from _thread import allocate_lock
from collections.abc import Iterable, Iterator

from .gate import unguarded

_OWN_ENDINGS = (".log", ".lock", ".lck", ".pid", ".tmp", ".temp", ".cache")
_LOG_NAMES = tuple(f"{gap}log.{kind}" for gap in "/_-" for kind in ("txt", "jsonl", "ndjson"))
_LOG_FOLDERS = ("log", "logs")
_CACHE_FOLDERS = ("cache", "caches", "__pycache__")
_CACHE_ENDINGS = (".cache", "_cache", "-cache")
_COMPANIONS = ("-wal", "-journal")  # They hold the rest of a SQLite database.


def resolve(path: str, *, follow: bool = True) -> str:
    """The absolute path, through any links. Without `follow`, a link at its end stands for itself."""
    with unguarded():
        folder, name = os.path.split(path.rstrip(os.sep) or path)
        if follow or name in ("", os.curdir, os.pardir):
            return os.path.realpath(path)
        return os.path.join(os.path.realpath(folder), name)


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    while True:
        yield path
        path, name = os.path.split(path)
        if not name:
            return


class Shadow:
    """A copy-on-write view. Its methods take resolved paths, except where they say otherwise."""

    def __init__(self, scratch: str | None, state_files: Iterable[str]) -> None:
        self.scratch = resolve(os.fspath(scratch)) if scratch else ""
        self._project = set(lineage(resolve(os.curdir)))
        state = [os.path.expanduser(path) for path in state_files] if scratch else []
        self._state = {resolve(path) for path in state}
        self._taking = allocate_lock()
        self._adopted: set[str] = set()
        self._taken: set[str] = set()  # The copy, or its absence, is now the truth of these and all below.
        self._changed: dict[str, set[str]] = {}  # By folder: names that are taken, or are new folders.
        self._names = {os.path.basename(os.path.abspath(path)) for path in state}

    def adopt(self, path: str) -> None:
        """Count a file or folder among the agent's own, whatever its name."""
        self._adopted.add(path)

    def is_scratch(self, path: str) -> bool:
        return bool(self.scratch) and self.scratch in lineage(path)

    def is_private(self, path: str) -> bool:
        """Return whether `path` itself may be written unasked. In a replay, only scratch may."""
        return self.is_scratch(path) if self.scratch else self.is_own(path)

    def is_own(self, path: str) -> bool:
        """A log, temporary file, cache, lock or state file: writing it is no effect on the world."""
        folder, name = os.path.split(path.lower())
        if name.endswith(_OWN_ENDINGS) or ".log." in name or f"/{name}".endswith(_LOG_NAMES):
            return True
        if os.path.basename(folder) in _LOG_FOLDERS and os.path.dirname(path) not in self._project:
            return True
        stem = os.path.splitext(path)[0]  # Of a rotated log, or of a state file's next version.
        if stem in self._adopted or stem in self._state:
            return True
        return any(
            each in self._adopted or each in self._state or (each != path and self._is_cache(each))
            for each in lineage(path)
        )

    def may_cover(self, unresolved: str) -> bool:
        """A quick test that spares nearly every read the cost of resolving its path."""
        return bool(self._changed) and not self._names.isdisjoint(os.path.abspath(unresolved).split(os.sep))

    def for_reading(self, path: str) -> str | None:
        """Where the copy is, if there is one."""
        folder, name = os.path.split(path)
        is_new_folder = name in self._changed.get(folder, ()) and not _exists(path)
        return self.copy_of(path) if is_new_folder or self._is_taken(path) else None

    def for_writing(self, path: str, *, keep_content: bool = True) -> str | None:
        """Where the copy is, made now if need be. None for a path that is not the agent's own."""
        if not self.scratch or self.is_scratch(path):
            return None
        if not self._is_taken(path):
            if not self.is_own(path):
                return None
            root = next((each for each in lineage(path) if each in self._state), path)
            with self._taking:
                self._take(root, keep_content or root != path)
        return self.copy_of(path)

    def new_folder(self, path: str) -> str:
        """Where to make a folder. An empty one harms nothing, and what goes into it is judged by itself."""
        self._note(path)
        return self.copy_of(path)

    def make_real(self, folder: str) -> None:
        """A permitted write needs the folders that so far exist only in scratch."""
        with unguarded():
            if self._changed and not _exists(folder) and os.path.isdir(self.copy_of(folder)):
                os.makedirs(folder)

    def changed_names(self, unresolved: str) -> set[str]:
        """Entries of a real folder that scratch has added, replaced or removed."""
        if not self._changed:
            return set()
        folder = resolve(unresolved)
        names = tuple(self._changed.get(folder, ()))
        return {name for name in names if self.for_reading(os.path.join(folder, name))}

    def copy_of(self, path: str) -> str:
        drive, rest = os.path.splitdrive(path)
        return os.path.join(self.scratch, "copies", drive.strip(":\\"), rest.lstrip(os.sep))

    def _is_cache(self, folder: str) -> bool:
        name = os.path.basename(folder).lower()
        return (name in _CACHE_FOLDERS or name.endswith(_CACHE_ENDINGS)) and folder not in self._project

    def _is_taken(self, path: str) -> bool:
        return not self._taken.isdisjoint(lineage(path))

    def _take(self, path: str, keep_content: bool) -> None:
        self._note(path)
        if keep_content:
            with unguarded():
                for each in (path, *(path + ending for ending in _COMPANIONS)):
                    self._copy(each)
        self._taken.add(path)

    def _copy(self, path: str) -> None:
        import shutil

        if path in self._taken or path == self.scratch:
            return
        if os.path.isfile(path):
            shutil.copyfile(path, self.copy_of(path))
        elif os.path.isdir(path):
            os.makedirs(self.copy_of(path), exist_ok=True)
            for name in os.listdir(path):
                child = os.path.join(path, name)
                if not (os.path.islink(child) and resolve(child) in lineage(resolve(path))):
                    self._copy(child)

    def _note(self, path: str) -> None:
        with unguarded():
            os.makedirs(os.path.dirname(self.copy_of(path)), exist_ok=True)
        for each in lineage(path):
            if each != path and _exists(each):
                return
            folder, name = os.path.split(each)
            self._changed.setdefault(folder, set()).add(name)
            self._names.add(name)


def _exists(path: str) -> bool:
    with unguarded():
        return os.path.lexists(path)
