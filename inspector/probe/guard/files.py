"""Changes to files and folders."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from . import redirects
from .gate import FILE_WRITE, Gate, is_unguarded, one_action, surround, unguarded
from .shadow import Shadow, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gate import Listeners

_STREAMS = ("/dev/null", "/dev/tty", "/dev/stdout", "/dev/stderr", "\\\\.\\nul")
_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd")
# They open the file themselves, and so raise no audit event.
_NATIVE_WRITERS = (
    "pyarrow.parquet.core:ParquetWriter.__init__",
    "pandas.io.parquet:to_parquet",
    "pyarrow.feather:write_feather",
    "pyarrow.csv:write_csv",
    "pyarrow.dataset:write_dataset",
    *(f"polars:DataFrame.write_{form}" for form in ("csv", "parquet", "json", "ndjson", "ipc")),
    *(f"polars:LazyFrame.sink_{form}" for form in ("csv", "parquet", "ndjson", "ipc")),
    *(f"duckdb:DuckDBPyRelation.{verb}_{form}" for verb in ("to", "write") for form in ("csv", "parquet")),
    "duckdb:write_csv",
)
_DESTINATIONS = ("where", "dest", "output_file", "base_dir", "file", "file_name", "filename", "path")
_WINDOWS_WRITE_ACCESS = 0x40000000


def watch(gate: Gate, shadow: Shadow) -> Listeners:
    files = _Files(gate, shadow)
    for name in ("copy", "copy2", "copytree", "move", "rmtree"):
        surround(f"shutil:{name}", lambda *_, **__: one_action(FILE_WRITE))
    surround("pathlib:Path.open", lambda *_, **__: one_action(FILE_WRITE))  # Python 3.9 opens in two steps.
    for target in _NATIVE_WRITERS:
        surround(target, files.writing_natively)
    surround("tempfile:_get_default_tempdir", lambda *_: unguarded())  # It tries a file in each candidate.
    surround("logging:FileHandler._open", files.opening_log)
    for name in ("mkfifo", "mknod"):  # They raise no audit event.
        surround(f"os:{name}", files.making_node)
    if shadow.scratch:
        sys.dont_write_bytecode = True
        redirects.install(shadow)
    return {
        "open": files.open,
        "os.truncate": lambda path, _: files.change("truncate", path),
        "os.remove": files.remove,
        "os.rmdir": files.remove,
        "os.rename": files.rename,
        "os.link": files.link,
        "os.symlink": lambda _, path, folder: files.change("link", path, folder, follow=False),
        "os.mkdir": files.make_folder,
        "os.chmod": lambda path, _, folder: files.relabel(path, folder),
        "os.chown": lambda path, _, __, folder: files.relabel(path, folder),
        "os.utime": lambda path, _, __, folder: files.relabel(path, folder),
        **dict.fromkeys(
            ("os.chflags", "os.setxattr", "os.removexattr"), lambda path, *_: files.relabel(path)
        ),
        "tempfile.mkstemp": files.adopt,
        "tempfile.mkdtemp": files.adopt,
        "_winapi.CopyFile2": lambda _, path, *__: files.change("write", path),
        "_winapi.CreateFile": files.open_on_windows,
    }


class _Files:
    def __init__(self, gate: Gate, shadow: Shadow) -> None:
        self._gate = gate
        self._shadow = shadow
        self._permitted: set[str] = set()

    def adopt(self, path: Any) -> None:
        self._shadow.adopt(resolve(os.fsdecode(path)))

    def opening_log(self, handler: Any) -> Any:
        self.adopt(handler.baseFilename)
        return one_action(FILE_WRITE)

    def making_node(self, path: Any, *_: object, dir_fd: int | None = None, **__: object) -> Any:
        self.change("create", path, dir_fd, follow=False)
        return one_action(FILE_WRITE)

    @contextmanager
    def writing_natively(self, *arguments: object, **options: object) -> Iterator[None]:
        with one_action(FILE_WRITE):
            for path in (*arguments[1:2], *map(options.get, _DESTINATIONS)):
                if isinstance(path, (str, os.PathLike)):
                    self.change("write", path)
            yield

    def open(self, path: Any, _mode: object, flags: int) -> None:
        # tempfile names the folder, and leaves the file to its opener.
        if flags & redirects.WRITING and not isinstance(path, int) and not os.path.isdir(path):
            absolute = os.path.abspath(os.fsdecode(path))
            if absolute not in _STREAMS and os.path.dirname(absolute) not in _DESCRIPTOR_FOLDERS:
                self.change("write", path)

    def open_on_windows(self, path: str, access: int, *_: object) -> None:
        if access & _WINDOWS_WRITE_ACCESS and not path.startswith("\\\\.\\pipe\\"):
            self.change("write", path)

    def remove(self, path: Any, folder: int | None) -> None:
        if os.path.lexists(redirects.path_text(path, folder)):
            self.change("delete", path, folder, follow=False)

    def rename(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        with one_action(FILE_WRITE):
            self.change("replace", target, target_folder, follow=False)
            self.change("move", source, source_folder, follow=False)

    def link(self, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
        """A hard link is a second way to write the source."""
        with one_action(FILE_WRITE):
            self.change("link", target, target_folder, follow=False)
            self.change("link to", source, source_folder)

    def make_folder(self, path: Any, _mode: int, folder: int) -> None:
        """A replay's folders are redirected, so only one that got past that is asked about."""
        if self._shadow.scratch and not os.path.lexists(redirects.path_text(path, folder)):
            self.change("create", path, folder, follow=False)

    def relabel(self, path: Any, folder: int | None = None) -> None:
        text = redirects.path_text(path, folder)
        if os.path.lexists(text) and resolve(text) not in self._permitted:
            self.change("change the permissions or times of", text)

    def change(self, verb: str, path: Any, folder: int | None = None, *, follow: bool = True) -> None:
        if is_unguarded() or isinstance(path, int):  # A descriptor was asked about when it was opened.
            return
        resolved = resolve(redirects.path_text(path, folder), follow=follow)
        if not self._shadow.is_private(resolved):
            self._gate.ask(FILE_WRITE, f"{verb} {resolved}")
            self._permitted.add(resolved)
            self._shadow.make_real(os.path.dirname(resolved))
