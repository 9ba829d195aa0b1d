"""The key from which this user's recordings and library derive the placeholders of credentials.

One key gives one credential the same placeholder in every run, so a diff can compare credentials that it
cannot read. The key is in no recording or export, so their recipients cannot test a guess.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.folders import data_folder
from inspector.host.temporary import TemporaryDirectory, create_temporary_file

_KEY_LENGTH = 32
_FILE_NAME = "masking.key"
_PROCESS_KEY = secrets.token_bytes(_KEY_LENGTH)


def load_masking_key() -> bytes:
    """Creates the key on first use. Without a usable data directory, the key lasts for this process."""
    with suppress(OSError, ThawpointError):
        path = data_folder() / _FILE_NAME
        if not path.exists():
            _create_key_file(path)
        if len(key := path.read_bytes()) == _KEY_LENGTH:
            return key
    return _PROCESS_KEY


def _create_key_file(path: Path) -> None:
    """A hard link never replaces a file, so concurrent processes agree on one complete key."""
    with TemporaryDirectory(path.parent) as directory:
        with create_temporary_file(directory) as file:
            file.write(secrets.token_bytes(_KEY_LENGTH))
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileExistsError):
            os.link(file.name, path)
