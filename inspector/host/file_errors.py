"""Converts an OSError from a write into a user-facing error that names the path or the full disk."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from inspector.host.errors import ThawpointError

_DISK_FULL_ERRNOS = frozenset({errno.ENOSPC, getattr(errno, "EDQUOT", errno.ENOSPC), errno.EFBIG})


class DiskFullError(ThawpointError):
    """A write failed for lack of space. It says nothing about the input, and must not become a warning."""


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _DISK_FULL_ERRNOS


def create_disk_full_error(directory: Path, reason: str, prefix: str = "") -> DiskFullError:
    return DiskFullError(f"{prefix}The disk that holds {directory} is full ({reason}).")


def convert_write_error(error: OSError, path: Path) -> ThawpointError:
    reason = error.strerror or str(error)
    if is_disk_full(error):
        return create_disk_full_error(
            Path(os.path.realpath(path)).parent, reason, f"{path} cannot be written. "
        )
    return ThawpointError(f"{path} cannot be written: {reason}.")


@contextmanager
def convert_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise convert_write_error(error, path) from error
