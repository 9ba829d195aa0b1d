"""Decides whether an output may be written to a path."""

import json
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.file_errors import convert_write_errors
from inspector.host.folders import get_config_path, get_library_path
from inspector.host.sqlite_header import APPLICATION_ID, read_application_id

InputProvider = Callable[[Path], Iterable[Path]]  # Takes the output's path.

_SQLITE_SIDECAR_SUFFIX = re.compile(r"-(wal|shm|journal)$")
_MAX_HEADER_BYTES = 1 << 10
_MAX_RUN_RECORD_BYTES = 1 << 26
_input_providers: list[InputProvider] = []


class RecordingExistsError(ThawpointError):
    """The output is an original recording, and `force` was not given."""


def add_input_provider(provider: InputProvider) -> None:
    """Protect the paths that `provider` returns from every output of this process. Any thread may call it."""
    _input_providers.append(provider)


def remove_input_provider(provider: InputProvider) -> None:
    with suppress(ValueError):
        _input_providers.remove(provider)


def check_output(path: Path, inputs: Iterable[Path] = (), *, force: bool = False) -> None:
    """Raise ThawpointError unless `path` may be written.

    `inputs` are files and directories; a directory protects every existing file below it. Libraries and the
    settings are always protected. `force` permits replacing an original recording, and never an input.
    """
    with convert_write_errors(path):
        try:
            status = path.stat()
        except FileNotFoundError:
            status = None
    if status and (stat.S_ISCHR(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        return
    if status and stat.S_ISDIR(status.st_mode):
        raise ThawpointError(f"{path} is a directory. Name a file as the output.")
    if status and stat.S_ISBLK(status.st_mode):
        raise ThawpointError(f"{path} is a block device. Name a file as the output.")
    resolved = Path(os.path.realpath(path))
    database = Path(_SQLITE_SIDECAR_SUFFIX.sub("", str(resolved)))
    if database != resolved and read_application_id(database) is not None:
        raise ThawpointError(f"{path} is part of the database {database}. Choose another output file.")
    if _is_same_file(resolved, get_library_path()) or read_application_id(resolved) == APPLICATION_ID:
        raise ThawpointError(f"{path} is a Thawpoint library, and would be lost. Choose another output file.")
    if resolved.is_relative_to(os.path.realpath(get_config_path())):
        raise ThawpointError(f"{path} is in Thawpoint's settings directory. Choose another output file.")
    provided = chain.from_iterable(provider(path) for provider in list(_input_providers))
    for input_path in chain(inputs, provided):
        with suppress(OSError, ValueError):  # A word of the agent's command need not be a valid path.
            if _is_same_file(resolved, input_path):
                raise ThawpointError(f"{path} is an input, and would be lost. Choose another output file.")
            if status and input_path.is_dir() and _contains_file(input_path, resolved, status):
                raise ThawpointError(
                    f"{path} is in the input {input_path}, and would be lost. Choose another output file."
                )
    if status and stat.S_ISREG(status.st_mode) and not force and is_original_recording(resolved):
        raise RecordingExistsError(
            f"{path} is an original recording. Choose another output file, or pass --force to replace it."
        )


def is_original_recording(path: Path) -> bool:
    """Return whether `path` is a .thaw file that `record` wrote, rather than a replay or an exported copy.

    The recorder writes a second run record, with the agent's context, before the first event. An exported
    copy has a run record with an empty context, and then the events.
    """
    if read_application_id(path) is not None:
        return False
    try:
        with path.open("rb") as file:
            if "thaw" not in json.loads(file.readline(_MAX_HEADER_BYTES)):
                return False
            record = json.loads(file.readline(_MAX_RUN_RECORD_BYTES))
            is_copy = not record["context"] and re.match(rb'\{"t":"(?!run")', file.read(16))
            header = record["header"]
            return bool(header.get("recorded_here") and not header.get("replay_of") and not is_copy)
    except PermissionError as error:
        raise ThawpointError(f"{path} exists and cannot be read, so it is not replaced.") from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False


def _is_same_file(resolved: Path, other: Path) -> bool:
    try:
        return resolved.samefile(other)
    except OSError:
        return resolved == Path(os.path.realpath(other))


def _contains_file(directory: Path, resolved: Path, status: os.stat_result) -> bool:
    if any(parent.samefile(directory) for parent in resolved.parents):
        return True
    return any(os.path.samestat(status, other) for other in _stat_files(directory))  # Linked from inside.


def _stat_files(directory: Path) -> Iterator[os.stat_result]:
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(OSError):
                yield Path(parent, name).stat()
