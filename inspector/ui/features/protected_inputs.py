"""Keeps every output of the window off its open sources and the files of its saved agents."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from inspector.databases.locations import get_local_path
from inspector.host.output_rules import add_input_provider, remove_input_provider
from inspector.ui.window import MainWindow


def install(window: MainWindow) -> None:
    provider = partial(_list_inputs, window)
    add_input_provider(provider)
    window.closing.connect(partial(remove_input_provider, provider))


def _list_inputs(window: MainWindow, output: Path) -> Iterator[Path]:
    from inspector.replay.agent_files import list_agent_files
    from inspector.replay.profiles import saved_profiles

    for entry in list(window.workspace.entries):
        if path := entry.location and get_local_path(entry.location):
            yield path
    for saved in saved_profiles():
        yield from list_agent_files(saved.profile, output)
