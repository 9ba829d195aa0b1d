"""Open failed AI-agent runs, replay them safely, and see what differs."""

import argparse
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from inspector.cli.main import CANNOT
from inspector.host.errors import ThawpointError
from inspector.host.temporary import remove_owned_directories

if TYPE_CHECKING:
    from inspector.trace.source import Opening

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="a file, a folder or a database URL")
    parser.add_argument("--demo", action="store_true", help="open the demo, which needs no key or network")
    parser.add_argument(
        "--screenshot",
        type=Path,
        metavar="PNG",
        help="save the window once its first run is painted, and exit",
    )
    parser.add_argument(
        "--force", action="store_true", help="replace PNG even if it is an original recording"
    )


def run(arguments: argparse.Namespace) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        raise ThawpointError(
            "There is no display to open the window on. Run it on a desktop, or use `thawpoint show FILE`."
        )
    if arguments.screenshot:
        _check_screenshot_path(arguments.screenshot, arguments.sources, force=arguments.force)
    with ExitStack() as cleanup:
        gc.disable()  # Imports make many objects and no garbage. The window turns it on again.
        cleanup.callback(gc.enable)
        with _one_blas_thread():
            import_module("numpy")
            # Reading starts now, and goes on while Qt loads.
            openings = {location: _begin(location, cleanup) for location in dict.fromkeys(arguments.sources)}
        try:
            from inspector.ui.application import run_window
        except ImportError as error:
            if not (error.name or "").startswith(("Qt", "PySide6", "Shiboken", "shiboken")):
                raise
            raise ThawpointError(f"Qt cannot start: {error}. {_how_to_install()}") from error
        return run_window(
            openings, demo=arguments.demo, screenshot=arguments.screenshot, give_up=partial(_give_up, cleanup)
        )


def _check_screenshot_path(path: Path, locations: list[str], *, force: bool) -> None:
    from inspector.databases.locations import get_local_path
    from inspector.host.output_rules import check_output

    check_output(path, filter(None, map(get_local_path, locations)), force=force)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """NumPy's would spin on every core as it loads. An agent that is started later must not inherit this."""
    with ExitStack() as undo:
        if _BLAS_THREADS not in os.environ:
            os.environ[_BLAS_THREADS] = "1"
            undo.callback(os.environ.pop, _BLAS_THREADS)
        yield


def _begin(location: str, cleanup: ExitStack) -> "Opening | None":
    from inspector.databases.locations import start_opening

    try:
        opening = start_opening(location)
    except ThawpointError:
        return None  # The window tries again, and shows the cause.
    cleanup.callback(opening.cancel)
    return opening


def _give_up(cleanup: ExitStack, said: str) -> NoReturn:
    """No exception can pass through Qt, which is about to abort."""
    print("thawpoint:", _why_no_window(said), file=sys.stderr, flush=True)
    cleanup.close()
    remove_owned_directories()
    os._exit(CANNOT)


def _why_no_window(said: str) -> str:
    if "could not connect to display" in said:
        return f"The display {os.environ.get('DISPLAY', '')} cannot be reached, so the window cannot open."
    if "Could not find the Qt platform plugin" in said and "xcb" not in said.partition("Available")[0]:
        return f"Qt has no way to show a window called {os.environ.get('QT_QPA_PLATFORM')} (QT_QPA_PLATFORM)."
    return f"Qt cannot start, because a system library is missing. {_how_to_install()}"


def _how_to_install() -> str:
    from inspector.host.qt_libraries import DEBIAN_PACKAGES, missing_packages

    return f"On Debian or Ubuntu: sudo apt install {' '.join(missing_packages() or DEBIAN_PACKAGES.values())}"
