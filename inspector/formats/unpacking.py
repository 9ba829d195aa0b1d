"""Folders, archives and wide encodings, down to plain UTF-8 files."""

import gzip
import io
import json
import os
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from inspector.formats import limits
from inspector.host.errors import ThawpointError
from inspector.host.file_errors import is_disk_full
from inspector.host.temporary import convert_temporary_errors, create_temporary_file

_GZIP, _ZSTD, _ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"
_ZIP_ZSTD_METHOD = 93
_LOCAL_HEADER = struct.Struct("<26xHH")
_BROKEN = (OSError, EOFError, zlib.error, zipfile.BadZipFile, struct.error, ValueError, RuntimeError)

# Each is opened by its reader, so that a damaged one costs no other.
Members = Iterator[tuple[str, Callable[[], IO[bytes]]]]


class Entry(NamedTuple):
    path: Path
    name: str  # What the user knows it as.
    size: int


def files_under(folder: Path) -> list[Entry]:
    """Ordinary files, by name. Hidden ones are left out, and links to folders are not followed."""
    entries = []

    def add_unreadable_directory(error: OSError) -> None:
        """Reading the entry fails in the same way, which gives the source a warning."""
        path = Path(error.filename)
        entries.append(Entry(path, path.relative_to(folder.parent).as_posix(), 0))

    for parent, folders, names in os.walk(folder, onerror=add_unreadable_directory):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for path in (Path(parent, name) for name in sorted(names) if not _is_clutter(name)):
            if path.is_file():
                entries.append(Entry(path, path.relative_to(folder).as_posix(), path.stat().st_size))
        if len(entries) > limits.MOST_FILES:
            raise _too_many(folder.name)
    return entries


def is_zip(head: bytes) -> bool:
    return head.startswith(_ZIP)


def is_packed(head: bytes) -> bool:
    return head.startswith((_GZIP, _ZSTD, _ZIP)) or _is_tar(head) or _encoding(head) != "utf-8"


def zip_names(path: Path) -> list[str]:
    """Empty for what is not a whole zip file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except _BROKEN:
        return []


def zip_members(path: Path) -> Members:
    """No member gives more than it declares, and what they declare together is within the limit."""
    with zipfile.ZipFile(path) as archive, path.open("rb") as file:
        members = [member for member in archive.infolist() if not member.is_dir()]
        if len(members) > limits.MOST_FILES:
            raise _too_many(path.name)
        allowed = _allowance(path.stat().st_size)
        if sum(member.file_size for member in members) > allowed:
            raise _too_large(path.name, allowed)
        if any(member.flag_bits & 1 for member in members):
            raise ThawpointError(f"{path.name} is protected by a password. Unpack it first.")

        def opened(member: zipfile.ZipInfo) -> IO[bytes]:
            if member.compress_type != _ZIP_ZSTD_METHOD:  # Which zipfile cannot read before Python 3.14.
                return archive.open(member)
            file.seek(member.header_offset)
            file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), os.SEEK_CUR)
            return io.BytesIO(_zstd(io.BytesIO(file.read(member.compress_size))).read(member.file_size))

        for member in members:
            yield member.filename, partial(opened, member)


@contextmanager
def reporting_damage(name: str, warn: Callable[[str], None]) -> Iterator[None]:
    from lzma import LZMAError
    from tarfile import TarError

    from zstandard import ZstdError

    try:
        yield
    except (*_BROKEN, LZMAError, TarError, ZstdError) as error:
        if is_disk_full(error):
            raise
        warn(f"{name} could not be wholly unpacked: it is damaged or cut off ({error}).")


class Unpacker:
    """Unpacks one file into `scratch`. Archives inside it draw on the same allowance."""

    def __init__(self, scratch: Path, entry: Entry, stays_packed: Callable[[Entry], bool]) -> None:
        self.warnings: list[str] = []
        self._scratch = scratch
        self._entry = entry
        self._stays_packed = stays_packed
        self._written = self._files = 0

    def unpack(self) -> list[Entry]:
        return list(self._unpack(self._entry, 0))

    def _unpack(self, entry: Entry, depth: int) -> Iterator[Entry]:
        with entry.path.open("rb") as file:
            head = file.read(512)
        if not is_packed(head) or self._stays_packed(entry):
            yield entry
            return
        if depth > limits.DEEPEST_ARCHIVE:
            deepest = limits.DEEPEST_ARCHIVE
            raise ThawpointError(f"{self._entry.name} has archives more than {deepest} deep, the limit.")
        inside: list[Entry] = []
        with reporting_damage(entry.name, self.warnings.append):
            for name, opened in _contents(entry, head):
                inside.append(self._copy(name, opened))
        for inner in inside:
            yield from self._unpack(inner, depth + 1)

    def _copy(self, name: str, opened: Callable[[], IO[bytes]]) -> Entry:
        """What comes before a fault is kept. The copy's name is ours, so a member cannot choose its place."""
        allowed = _allowance(self._entry.size)
        self._files += 1
        if self._files > limits.MOST_FILES:
            raise _too_many(self._entry.name)
        with convert_temporary_errors(), create_temporary_file(self._scratch) as copy:
            with reporting_damage(name, self.warnings.append):
                stream = opened()
                read = getattr(stream, "read1", stream.read)  # A full `read` would lose its bytes at a fault.
                while block := read(limits.MB):
                    self._written += len(block)
                    if self._written > allowed:
                        raise _too_large(self._entry.name, allowed)
                    copy.write(block)
            return Entry(Path(copy.name), name, copy.tell())


def _contents(entry: Entry, head: bytes) -> Members:
    if is_zip(head):
        members = zip_members(entry.path)
    elif _is_tar(head):
        members = _tar_members(entry.path)
    else:
        with entry.path.open("rb") as file:
            yield entry.name, partial(_decoded, file, head)
        return
    for name, opened in members:
        if not any(_is_clutter(part) for part in name.split("/")):
            yield f"{entry.name}/{name}", opened


def _decoded(file: IO[bytes], head: bytes) -> IO[bytes]:
    if head.startswith(_GZIP):
        return cast(IO[bytes], gzip.GzipFile(fileobj=file))
    if head.startswith(_ZSTD):
        return _zstd(file)
    return cast(IO[bytes], _AsUtf8(io.TextIOWrapper(file, _encoding(head), errors="replace", newline="")))


class _AsUtf8:
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode()


def _tar_members(path: Path) -> Members:
    import tarfile

    with tarfile.open(path, "r:") as archive:
        for member in archive:
            if member.isfile():
                opened = cast(Callable[[], IO[bytes]], partial(archive.extractfile, member))
                yield member.name.removeprefix("./"), opened


def _zstd(file: IO[bytes]) -> IO[bytes]:
    from zstandard import ZstdDecompressor

    return ZstdDecompressor().stream_reader(file, read_across_frames=True)


def _encoding(head: bytes) -> str:
    """Only a byte-order mark or a first character that is plain text counts: other zeros mean binary data."""
    first = head[:4].strip(b"\0")[:1]
    return json.detect_encoding(head) if first >= b" " and head[4:8].strip(b"\0") else "utf-8"


def _is_tar(head: bytes) -> bool:
    return head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]


def _is_clutter(name: str) -> bool:
    return (name.startswith(".") and name.strip(".") != "") or name == "__MACOSX"


def _allowance(packed: int) -> int:
    return min(max(packed * limits.BEST_COMPRESSION, limits.ALWAYS_UNPACKED), limits.LARGEST_UNPACKED)


def _too_large(name: str, allowed: int) -> ThawpointError:
    limit = limits.in_words(allowed)
    return ThawpointError(f"{name} unpacks to more than {limit}, the limit for an archive of its size.")


def _too_many(name: str) -> ThawpointError:
    return ThawpointError(f"{name} holds more than {limits.MOST_FILES:,} files, the limit.")
