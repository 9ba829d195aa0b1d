"""Opens whatever the user names: a file, a folder or a database URL.

Everything heavy is imported late, so that opening a file does not pay for SQLAlchemy.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from inspector.host.errors import Cancelled
from inspector.host.folders import data_folder, get_library_path
from inspector.host.sqlite_header import read_application_id
from inspector.trace.source import Opening, Source

# A mistyped address counts as one too: as a missing file, it would be named with its password.
_URL = re.compile(r"[a-z][a-z0-9+_:]+://|(postgres|mysql|mariadb|clickhouse)[\w+]*:/", re.IGNORECASE)
# People do not escape a password, so it runs to the last @ before the options. A port is not one.
_PASSWORD = re.compile(r"(://?[^:/\[]*):(?!\d+/[^@?]*\?)([^@]*(?:@(?:(?!\?\w+=)[^@])*)*)@")
_PASSWORD_OPTION = re.compile(r"(?<=[?&])\w*passw(or)?d=[^&]*&?", re.IGNORECASE)


def library_location() -> str:
    return str(data_folder() / get_library_path().name)


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def is_database(location: str) -> bool:
    return is_url(location) or read_application_id(Path(location)) is not None or is_own_library(location)


def is_own_library(location: str) -> bool:
    return Path(location).name == "library.db" and location == library_location()


def get_local_path(location: str) -> Path | None:
    """Return the file or directory that `location` names, or None for a database server."""
    if not is_url(location):
        return Path(location)
    if not location.lower().startswith("sqlite"):
        return None
    from inspector.databases.database import Database

    with closing(Database(location)) as database:
        return database.path


def without_password(location: str) -> str:
    """The only form of a location that may be shown, logged or remembered."""
    if not _URL.search(location):
        return location
    return _PASSWORD.sub(r"\1@", _PASSWORD_OPTION.sub("", location)).rstrip("?&")


def with_escaped_password(location: str) -> str:
    """Otherwise a parser would take a part of the password for the host, and send it out to be looked up."""
    return _PASSWORD.sub(lambda found: f"{found[1]}:{quote(found[2], safe='%')}@", location, count=1)


def open_source(location: str) -> Source:
    if is_database(location):
        from inspector.databases.detection import open_database

        return open_database(location)
    from inspector.formats.opening import open_path

    return open_path(Path(location))


def start_opening(location: str) -> Opening:
    if is_database(location):
        return _DatabaseOpening(location)
    from inspector.formats import opening

    return opening.start_opening(Path(location))


class _DatabaseOpening:
    """A database is read in place, so its one snapshot is ready as soon as it has answered."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._cancelled = threading.Event()

    def snapshots(self) -> Iterator[tuple[float, Source]]:
        source = open_source(self._location)
        if self._cancelled.is_set():
            source.close()
            raise Cancelled
        yield 1.0, source

    def cancel(self) -> None:
        self._cancelled.set()
