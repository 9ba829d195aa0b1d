"""Failed writes to standard output, which must change the exit status."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.file_errors import DiskFullError, is_disk_full

_deferred_errors: list[OSError] = []


def forward_output(stream_name: str, data: bytes) -> None:
    """Copy an agent's output to our stream. It never raises, since the agent must not block on its pipe."""
    stream = sys.stdout if stream_name == "stdout" else sys.stderr
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError as error:
        if stream is sys.stdout:
            discard_standard_output()
            if is_disk_full(error):
                _deferred_errors[:] = [error]


def flush_standard_output() -> None:
    """Raise the OSError of this flush, or that of an earlier `forward_output`."""
    if _deferred_errors:
        raise _deferred_errors.pop()
    if sys.stdout:  # None under pythonw.
        sys.stdout.flush()


def discard_standard_output() -> None:
    """Otherwise the flush at exit would fail again."""
    with suppress(OSError), Path(os.devnull).open("wb") as null:
        os.dup2(null.fileno(), sys.stdout.fileno())


def convert_disk_full(error: OSError) -> ThawpointError:
    """For an error that reached `main`. Each file write converts its own, so only `print` has no filename."""
    if error.filename:
        return DiskFullError(f"The disk that holds {error.filename} is full ({error.strerror}).")
    discard_standard_output()
    return DiskFullError(f"Standard output cannot be written: its disk is full ({error.strerror}).")
