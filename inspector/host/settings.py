"""Small typed JSON files: preferences, profiles, remembered choices."""

import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

from inspector.host.errors import ThawpointError
from inspector.host.file_errors import convert_write_errors
from inspector.host.folders import config_folder, get_config_path
from inspector.host.output import replace_file
from inspector.host.unknown_keys import describe_unknown_keys

T = TypeVar("T")

_MAX_REPORTED_KEYS = 3
_errors: dict[Path, str] = {}  # Of the settings files whose latest load failed.
error_listeners: list[Callable[[], object]] = []  # Called on any thread when `list_setting_errors` changes.


def read_typed(path: Path, shape: type[T]) -> T:
    """Raises ThawpointError for an unknown key, since ignoring one would drop a setting silently."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if problems := describe_unknown_keys(msgspec.json.decode(text), shape):
            raise ThawpointError(f"{path} cannot be used. {' '.join(problems[:_MAX_REPORTED_KEYS])}")
        return msgspec.json.decode(text, type=shape)
    except OSError as error:
        raise ThawpointError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise ThawpointError(f"{path} cannot be used: {error}.") from error


def encode_typed(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def write_typed(path: Path, value: object) -> None:
    """Only for a file in the settings directory. A path that the user chose goes through `write_output`."""
    with replace_file(path) as file:
        file.write(encode_typed(value))


def load_setting(name: str, shape: type[T]) -> T:
    """Return the user's saved `name`, or `shape()` when there is none."""
    path = get_config_path() / f"{name}.json"
    try:
        # A dangling symlink is an error: the settings that it pointed to must not be dropped silently.
        value = read_typed(path, shape) if os.path.lexists(path) else shape()
    except ThawpointError as error:
        _set_error(path, str(error))
        raise
    _set_error(path, None)
    return value


def save_setting(name: str, value: object) -> None:
    """A file that failed to load is copied to NAME.invalid-N.json before it is replaced."""
    path = get_config_path() / f"{name}.json"
    with convert_write_errors(path):
        config_folder()
        if path in _errors and path.exists():
            backups = (path.with_suffix(f".invalid-{number}.json") for number in itertools.count(1))
            with replace_file(next(backup for backup in backups if not backup.exists())) as file:
                file.write(path.read_bytes())
    write_typed(path, value)
    _set_error(path, None)


def list_setting_errors() -> list[str]:
    return [message for path, message in _errors.copy().items() if path.parent == get_config_path()]


def _set_error(path: Path, message: str | None) -> None:
    if _errors.get(path) != message:
        if message is None:
            _errors.pop(path, None)
        else:
            _errors[path] = message
        for listener in list(error_listeners):
            listener()
