"""Identifies a SQLite file from its header."""

import sqlite3
from contextlib import closing
from pathlib import Path

APPLICATION_ID = 0x54484157  # "THAW", in the header of a library.
_MIN_SQLITE_FILE_BYTES = 512


def read_application_id(path: Path) -> int | None:
    """Return the SQLite application id of `path`: 0 if it has none, and None if it is not a SQLite file.

    SQLite reads the header, because closing a descriptor of our own would drop this process's locks on it.
    """
    try:
        if not path.is_file() or path.stat().st_size < _MIN_SQLITE_FILE_BYTES:
            return None
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)) as database:
            # Or SQLite would refuse the header of an unfinished commit, which counts pages not yet written.
            database.execute("PRAGMA writable_schema=ON")
            return int(database.execute("PRAGMA application_id").fetchone()[0])
    except sqlite3.Error as error:
        return 0 if error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT else None
    except OSError:
        return None  # The file reader reports why it cannot be read.
