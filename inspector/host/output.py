"""Writes every output file: checked against the inputs, atomic, durable, and with mode 600."""

import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from inspector.host.file_errors import convert_write_errors
from inspector.host.temporary import TemporaryDirectory, convert_temporary_errors, open_private_file

_MAX_SYMLINK_DEPTH = 40


@contextmanager
def write_output(path: Path, inputs: Iterable[Path] = (), *, force: bool = False) -> Iterator[IO[bytes]]:
    """Yield a file whose content becomes `path` if the block succeeds. `check_output` has the rules."""
    from inspector.host.output_rules import check_output  # Saving a setting does not need sqlite3.

    check_output(path, inputs, force=force)
    with replace_file(path) as file:
        yield file


@contextmanager
def replace_file(path: Path) -> Iterator[IO[bytes]]:
    """`write_output` without the rules, for a path that is Thawpoint's own or has been checked already."""
    with StagedFile(path) as staged:
        with staged.convert_errors():
            yield staged.file
        staged.publish()


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """`replace_file` for files that belong together: none is replaced until all are on disk."""
    with ExitStack() as stack:
        staged_files = [stack.enter_context(StagedFile(path)) for path in contents]
        for staged, content in zip(staged_files, contents.values(), strict=True):
            with staged.convert_errors():
                staged.file.write(content)
            staged.sync()
        for staged in staged_files:
            staged.publish()


class StagedFile:
    """The future content of `path`, in a temporary directory. A symlink is followed, not replaced.

    A device, a pipe or an open descriptor such as /dev/stdout cannot be replaced: `publish` copies to it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_stream = is_stream(path)
        self.destination = Path(os.path.realpath(path))
        with self.convert_errors():
            self._directory = TemporaryDirectory(None if self.is_stream else self.destination.parent)
            self.staging_path = self._directory.path / "output"
            self.file = open_private_file(self.staging_path, "xb")

    def convert_errors(self) -> AbstractContextManager[None]:
        return convert_temporary_errors() if self.is_stream else convert_write_errors(self._path)

    def sync(self) -> None:
        with self.convert_errors():
            self.file.flush()
            if not self.is_stream:
                os.fsync(self.file.fileno())

    def publish(self, *, keep_open: bool = False) -> None:
        """Make the content of `file` that of `path`. With `keep_open`, later writes are appended there."""
        self.sync()
        with convert_write_errors(self._path):
            if self.is_stream:
                self._copy_to_stream()
            else:
                self._rename()
                _sync_directory(self.destination.parent)
        if not keep_open:
            self.close()
        self._directory.remove()

    def close(self) -> None:
        with suppress(OSError):  # `sync` reports a failed write.
            self.file.close()

    def discard(self) -> None:
        """Remove the staging directory. A published file stays."""
        self.close()
        self._directory.remove()

    def _rename(self) -> None:
        if sys.platform != "win32":
            self.staging_path.replace(self.destination)
            return
        # Windows cannot rename an open file, so the descriptor refers to the null device meanwhile.
        _reopen_descriptor(self.file.fileno(), os.devnull)
        self.staging_path.replace(self.destination)
        _reopen_descriptor(self.file.fileno(), self.destination)

    def _copy_to_stream(self) -> None:
        descriptor = get_descriptor(self._path)
        stream = self._path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")
        with stream, self.staging_path.open("rb") as content:
            shutil.copyfileobj(content, stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()


def is_stream(path: Path) -> bool:
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) or get_descriptor(path) is not None


def get_descriptor(path: Path) -> int | None:
    """Return the open descriptor that `path` names, such as 1 for /dev/stdout, or None."""
    for _ in range(_MAX_SYMLINK_DEPTH):
        if path.name.isdecimal() and os.path.realpath(path.parent) in ("/dev/fd", f"/proc/{os.getpid()}/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _reopen_descriptor(descriptor: int, path: Path | str) -> None:
    with Path(path).open("ab") as file:
        os.dup2(file.fileno(), descriptor, inheritable=False)


def _sync_directory(directory: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # Some file systems cannot, and the file is in place already.
            descriptor = os.open(directory, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
