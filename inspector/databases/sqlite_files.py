"""Connections to SQLite files: other programs', which must stay as they are, and our own."""

import os
import shutil
import sqlite3
from contextlib import closing
from functools import cached_property
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.file_errors import is_disk_full
from inspector.host.sqlite_header import APPLICATION_ID
from inspector.host.temporary import TemporaryDirectory, convert_temporary_error

_PATIENCE_READING = 3  # Seconds to wait for another program's lock.
_PATIENCE_OWN = 15  # Committing a large import or deletion keeps readers out for longer.


class ForeignFile:
    """Reads without writing a byte, not even the -wal and -shm files that SQLite makes for a reader."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    def connect(self) -> sqlite3.Connection:
        """The file's owner may start or stop at any time, so each connection looks again."""
        log, index = (Path(f"{self._path}-{suffix}") for suffix in ("wal", "shm"))
        if log.exists() and index.exists():
            connection = _connect(self._path, "mode=ro&readonly_shm=1", _PATIENCE_READING)
        elif log.exists():  # Copied without the index, which SQLite would make again beside it.
            connection = _connect(self._private_copy, "mode=ro", _PATIENCE_READING)
        else:
            options = "mode=ro&immutable=1" if self._uses_a_log() else "mode=ro"
            connection = _connect(self._path, options, _PATIENCE_READING)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return connection

    def _uses_a_log(self) -> bool:
        """Write-ahead logging needs locks, so such a file is the one kind that cannot open without them."""
        try:
            with closing(_connect(self._path, "mode=ro&nolock=1", 0)) as connection:
                connection.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN
        return False

    @cached_property
    def _private_copy(self) -> Path:
        self._directory = TemporaryDirectory()
        try:
            for suffix in ("", "-wal"):
                shutil.copyfile(f"{self._path}{suffix}", self._directory.path / f"copy{suffix}")
        except OSError as error:
            self._directory.remove()
            if is_disk_full(error):
                raise convert_temporary_error(error) from error
            raise ThawpointError(f"{self._path} cannot be read: {error.strerror}.") from error
        return self._directory.path / "copy"


def create_private(path: Path) -> None:
    """SQLite gives its journal the permissions of the file."""
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def connect_own(path: Path) -> sqlite3.Connection:
    """It keeps SQLite's rollback journal: one file holds everything, and no log holds deleted runs."""
    connection = _connect(path, "mode=rw", _PATIENCE_OWN)
    for pragma in ("foreign_keys=ON", "secure_delete=ON", "synchronous=FULL", "cache_spill=OFF"):
        connection.execute(f"PRAGMA {pragma}")
    if connection.execute("PRAGMA page_count").fetchone()[0] <= 1:  # No table yet.
        connection.execute(f"PRAGMA application_id={APPLICATION_ID}")  # The very first write marks it ours.
        connection.executescript("PRAGMA auto_vacuum=FULL; VACUUM")  # Deleting runs gives their space back.
    return connection


def _connect(path: Path, options: str, patience: float) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{options}",
        uri=True,
        timeout=patience,
        isolation_level=None,
        check_same_thread=False,
    )
