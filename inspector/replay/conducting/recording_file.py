"""The file of a run in progress: readable after a crash, and no threat to an earlier file of that name."""

import os
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.output import StagedFile


class RecordingFile:
    """A new `path` is written in place from its first record. An existing one stays until `publish`."""

    def __init__(self, path: Path) -> None:
        self._staged = StagedFile(path)
        if self._staged.is_stream and not path.samefile(os.devnull):
            self._staged.discard()
            raise ThawpointError(f"{path} is a pipe, a device or a descriptor. A run needs a regular file.")
        self.file = self._staged.file
        self.is_replacement = not self._staged.is_stream and path.exists()
        # Where the records can be read, or None while they are staged and once they are discarded.
        self.readable_path = self._staged.staging_path if self._staged.is_stream else None

    def publish(self) -> None:
        """Move the records to `path`. `file` stays open, and appends to it."""
        if self.readable_path is None:
            self._staged.publish(keep_open=True)
            self.readable_path = self._staged.destination

    def close(self) -> None:
        try:
            self._staged.sync()
        finally:
            self._staged.close()

    def discard(self) -> None:
        self._staged.discard()
        if self.readable_path and not self.is_replacement:
            self.readable_path.unlink(missing_ok=True)
        self.readable_path = None
