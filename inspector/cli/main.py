"""The `thawpoint` command. Each subcommand is a module with `configure(parser)` and `run(arguments)`."""

import argparse
import io
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from inspector.cli.streams import convert_disk_full, discard_standard_output, flush_standard_output
from inspector.host.errors import ThawpointError
from inspector.host.file_errors import is_disk_full
from inspector.host.temporary import remove_stale_directories
from inspector.host.termination import handle_termination

COMMANDS = {
    "show": "show",
    "search": "search",
    "record": "record",
    "replay": "replay",
    "diff": "diff",
    "import": "import_runs",
    "isolate": "isolate",
    "export": "export",
}
INCOMPLETE = 1
CANNOT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141  # As a shell reports SIGPIPE.


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from inspector.databases.locations import without_password

        message = without_password(message)  # It quotes the words that it could not use.
        raise ThawpointError(f"{message} (see {self.prog} --help)")


def main(argv: list[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Into a pipe Windows would write its legacy code page, which breaks --json.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with handle_termination() as termination:
        try:
            remove_stale_directories()
            status = _run_command(words)
        except KeyboardInterrupt:
            status = INTERRUPTED
    return termination.exit_status or status


def _run_command(words: list[str]) -> int:
    try:
        try:
            return _dispatch(words)
        finally:
            flush_standard_output()
    except ThawpointError as error:
        return _report_error(error)
    except BrokenPipeError:
        discard_standard_output()
        # For these commands, status 0 would claim a result that was not reached.
        return _BROKEN_PIPE if words[:1] and words[0] in ("diff", "record", "replay") else 0
    except OSError as error:
        if not is_disk_full(error):
            raise
        return _report_error(convert_disk_full(error))


def _report_error(error: ThawpointError) -> int:
    with suppress(OSError):  # Standard error may be on the same full disk, or a closed terminal.
        print("thawpoint:", " ".join(str(error).split()), file=sys.stderr)
    return CANNOT


def _dispatch(words: list[str]) -> int:
    """Only the chosen command is imported, so none pays for another's libraries."""
    if words and words[0] in COMMANDS:
        module = import_module(f"inspector.cli.{COMMANDS[words[0]]}")
        parser = Parser(prog=f"thawpoint {words[0]}", description=module.__doc__)
        words = words[1:]
    else:
        module = import_module("inspector.cli.window")
        others = f"Commands, each with its own --help: {', '.join(COMMANDS)}."
        parser = Parser(prog="thawpoint", description=module.__doc__, epilog=others)
    agent_command: list[str] = []
    module.configure(parser)
    if "--" in words and parser.get_default("command") is not None:
        split = words.index("--")
        words, agent_command = words[:split], words[split + 1 :]
    arguments = parser.parse_args(words)
    arguments.command = agent_command
    status: int = module.run(arguments)
    return status
