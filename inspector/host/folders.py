"""Where things are kept on this computer."""

from pathlib import Path

import platformdirs

APP = "thawpoint"


def resources() -> Path:
    """The icons, demo and manual: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "resources" if (package / "resources").is_dir() else package.parent / "resources"


def get_library_path() -> Path:
    """Return the path of the user's own library. No directory is created."""
    return platformdirs.user_data_path(APP, appauthor=False) / "library.db"


def get_config_path() -> Path:
    """Return the settings directory without creating it."""
    return platformdirs.user_config_path(APP, appauthor=False)


def data_folder(*parts: str) -> Path:
    return _private(platformdirs.user_data_path(APP, appauthor=False), parts)


def config_folder(*parts: str) -> Path:
    return _private(get_config_path(), parts)


def _private(root: Path, parts: tuple[str, ...]) -> Path:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root.joinpath(*parts)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
