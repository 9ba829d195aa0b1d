"""Secrets, in the system keyring and nowhere else on disk.

Backends raise their platform's own errors as well as KeyringError. On Windows, a secret over 1,280 characters
raises `pywintypes.error`, which derives directly from Exception.
"""

from contextlib import suppress

import keyring

from inspector.host.folders import APP

_until_exit: dict[str, str] = {}


def store_secret(name: str, value: str) -> bool:
    """False means that no keyring accepts `value`, and the secret is held only until the app closes."""
    try:
        keyring.set_password(APP, name, value)
    except Exception:
        forget_secret(name)  # Otherwise the next start would read the previous value.
        _until_exit[name] = value
        return False
    _until_exit.pop(name, None)
    return True


def read_secret(name: str) -> str | None:
    if name in _until_exit:
        return _until_exit[name]
    try:
        return keyring.get_password(APP, name)
    except Exception:
        return None


def forget_secret(name: str) -> None:
    _until_exit.pop(name, None)
    with suppress(Exception):
        keyring.delete_password(APP, name)
