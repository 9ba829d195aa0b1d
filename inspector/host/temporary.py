"""Private temporary directories that are removed on exit, or by the next start if their process is killed.

Each directory has a lock file in the user's registry directory. The owner holds the lock for the life of the
directory, and the operating system releases it however the owner ends. `remove_stale_directories` removes
only a directory whose lock it can take, so it does not depend on process ids.
"""

import atexit
import os
import re
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from inspector.host.errors import ThawpointError
from inspector.host.file_errors import DiskFullError, is_disk_full

_LOCK_NAME = re.compile(r"(thawpoint-[0-9a-f]{12})\.lock")
_MAX_CREATE_ATTEMPTS = 10
_MAX_PATH_BYTES = 1 << 16
_finalizers: dict[Path, "weakref.finalize[..., TemporaryDirectory]"] = {}


class TemporaryDirectory:
    """A directory of mode 700. It is removed by `remove`, by garbage collection, or at process exit."""

    def __init__(self, parent: Path | None = None) -> None:
        """With `parent`, it is a hidden directory there, and a failure is raised as the plain OSError."""
        lock: _LockFile | None = None
        name = f"thawpoint-{os.urandom(6).hex()}"
        if parent is None:
            with convert_temporary_errors():
                lock = _LockFile(name)
                self.path = lock.path.with_name(name)
                self._create(lock)
        else:
            self.path = parent.absolute() / f".{name}"
            with suppress(OSError):  # A full temporary disk must not prevent a write to another disk.
                lock = _LockFile(name, self.path)
            self._create(lock)

    def _create(self, lock: "_LockFile | None") -> None:
        self._finalizer = weakref.finalize(self, _remove_owned_directory, self.path, lock, os.getpid())
        self._finalizer.atexit = False  # See `remove_owned_directories`.
        _finalizers[self.path] = self._finalizer
        try:
            self.path.mkdir(mode=0o700)
        except OSError:
            self.remove()
            raise

    def remove(self) -> None:
        """Open files stay readable. On Windows they are not removed until a later start."""
        self._finalizer()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.remove()


def create_temporary_file(directory: Path) -> IO[bytes]:
    """Open a new file in `directory`, which is a `TemporaryDirectory.path`. Its `name` is its path."""
    return open_private_file(directory / os.urandom(8).hex(), "xb")


def open_private_file(path: Path, mode: str) -> IO[bytes]:
    return open(str(path), mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def get_temporary_root() -> Path:
    """Unlike `tempfile.gettempdir`, this does not move on to the working directory when the disk is full."""
    variables = map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))
    for candidate in (tempfile.tempdir, *variables, None if sys.platform == "win32" else "/tmp"):
        if candidate and Path(candidate).is_dir() and os.access(candidate, os.W_OK | os.X_OK):
            return Path(candidate).absolute()
    return Path(tempfile.gettempdir())


def convert_temporary_error(error: OSError) -> ThawpointError:
    root, reason = get_temporary_root(), error.strerror or str(error)
    if is_disk_full(error):
        return DiskFullError(f"The disk that holds the temporary directory {root} is full ({reason}).")
    return ThawpointError(f"The temporary directory {root} cannot be written: {reason}.")


@contextmanager
def convert_temporary_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise convert_temporary_error(error) from error


@atexit.register
def remove_owned_directories() -> None:
    """Remove every directory of this process. Call it before an exit that skips `atexit`."""
    for finalizer in list(_finalizers.values()):
        if details := finalizer.detach():  # Calling a finalizer has no effect once `weakref` has shut down.
            _, function, arguments, _ = details
            function(*arguments)


def remove_stale_directories() -> None:
    """Remove this user's directories whose process has ended. It never raises."""
    with suppress(OSError):
        registry = _get_registry_path()
        if not os.path.lexists(registry):
            return
        directory = registry if _is_private_directory(registry) else registry.parent
        for lock_path in directory.glob("thawpoint-*.lock"):
            if match := _LOCK_NAME.fullmatch(lock_path.name):
                with suppress(OSError):
                    _remove_if_stale(lock_path, match[1])
        if directory == registry:
            registry.rmdir()


class _LockFile:
    """Its content is the path of the directory, or empty if the directory is its sibling."""

    def __init__(self, name: str, directory: Path | None = None) -> None:
        registry = _get_registry_path()
        for attempts_left in reversed(range(_MAX_CREATE_ATTEMPTS)):
            try:
                with suppress(FileExistsError):
                    registry.mkdir(mode=0o700)
                # In a shared temporary directory, another user may have taken the registry's name.
                parent = registry if _is_private_directory(registry) else registry.parent
                self.path = parent / f"{name}.lock"
                self._create()
                break
            except FileNotFoundError:  # Another process removed the empty registry or the unlocked file.
                if not attempts_left:
                    raise
        try:
            if directory:
                os.write(self._descriptor, os.fsencode(directory))
        except OSError:
            self.release(unlink=True)
            raise

    def _create(self) -> None:
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        with suppress(OSError):  # On a file system without locks, no other process can take this one either.
            _lock(self._descriptor, blocking=True)
        if not self.path.exists():
            os.close(self._descriptor)
            raise FileNotFoundError(self.path)

    def release(self, *, unlink: bool) -> None:
        os.close(self._descriptor)
        with suppress(OSError):
            if unlink:
                self.path.unlink()
            if self.path.parent.name == _get_registry_name():
                self.path.parent.rmdir()


def _get_registry_name() -> str:
    return "thawpoint-user" if sys.platform == "win32" else f"thawpoint-user-{os.geteuid()}"


def _get_registry_path() -> Path:
    """One directory for each user, so that a start need not list all of the temporary directory."""
    return get_temporary_root() / _get_registry_name()


def _is_owned(status: os.stat_result) -> bool:
    return sys.platform == "win32" or status.st_uid == os.geteuid()


def _is_private_directory(path: Path) -> bool:
    status = path.lstat()
    is_shared = sys.platform != "win32" and bool(status.st_mode & 0o022)
    return stat.S_ISDIR(status.st_mode) and _is_owned(status) and not is_shared


def _lock(descriptor: int, *, blocking: bool) -> None:
    """Raises OSError if another open file holds the lock."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_LOCK if blocking else msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_if_stale(lock_path: Path, name: str) -> None:
    status = lock_path.lstat()
    if not (stat.S_ISREG(status.st_mode) and _is_owned(status)):
        return
    with lock_path.open("r+b", buffering=0) as file:
        _lock(file.fileno(), blocking=False)
        content = file.read(_MAX_PATH_BYTES)
        directory = Path(os.fsdecode(content)) if content else lock_path.with_name(name)
        if directory.name.removeprefix(".") == name and not _remove_tree(directory):
            return
        if sys.platform == "win32":  # An open file cannot be unlinked there.
            file.close()
        lock_path.unlink()


def _remove_owned_directory(path: Path, lock: _LockFile | None, owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # A forked worker inherits the finalizers.
        return
    is_removed = _remove_tree(path)
    if lock:
        lock.release(unlink=is_removed)
    _finalizers.pop(path, None)


def _remove_tree(directory: Path) -> bool:
    """Return whether `directory` is gone. An agent may have left read-only entries in it."""
    shutil.rmtree(directory, ignore_errors=True)
    if os.path.lexists(directory) and not directory.is_symlink():
        with suppress(OSError):
            directory.chmod(0o700)
            for parent, directory_names, file_names in os.walk(directory):
                for name in (*directory_names, *(file_names if sys.platform == "win32" else ())):
                    if not (path := Path(parent, name)).is_symlink():
                        path.chmod(0o700)
        shutil.rmtree(directory, ignore_errors=True)
    return not os.path.lexists(directory)
