"""What the window remembers from one start to the next."""

from contextlib import suppress

from msgspec import Struct

from inspector.host.errors import ThawpointError
from inspector.host.settings import load_setting, save_setting

_MOST_RECENT = 10


class Preferences(Struct, omit_defaults=True):
    theme: str = "system"
    time_zone: str = ""  # An IANA name; empty for this computer's.
    recent: list[str] = []  # Files and folders only: a database's address may hold a password.
    layout: dict[str, str] = {}  # Qt's saved states, in base64.


def load_preferences() -> Preferences:
    """Damaged preferences are no reason to keep the window shut."""
    try:
        return load_setting("window", Preferences)
    except (ThawpointError, OSError):
        return Preferences()


def change_preferences(**changes: object) -> None:
    """Reads before it writes, so that two windows keep each other's changes."""
    preferences = load_preferences()
    for name, value in changes.items():
        setattr(preferences, name, value)
    save_setting("window", preferences)


def remember(**changes: object) -> None:
    """For what the user did not ask to have saved, and so need not hear about when it cannot be."""
    with suppress(ThawpointError, OSError):
        load_setting("window", Preferences)  # A file that cannot be used is left for the user to correct.
        change_preferences(**changes)


def remember_recent(path: str) -> None:
    others = [other for other in load_preferences().recent if other != path]
    remember(recent=[path, *others][:_MOST_RECENT])
