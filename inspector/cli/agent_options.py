"""What the commands that run an agent have in common."""

import argparse
from itertools import chain
from pathlib import Path

from inspector.cli.streams import forward_output
from inspector.databases.locations import get_local_path
from inspector.host.errors import ThawpointError
from inspector.host.output_rules import check_output
from inspector.replay.agent_files import list_agent_files
from inspector.replay.profile import Profile, read_profile
from inspector.replay.questions import Observer
from inspector.trace.source import Run, Source


def add_agent_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", type=Path, metavar="FILE", help="stands for the command after --")
    parser.add_argument(
        "--input-as", choices=("argument", "stdin"), help="how the run's input reaches the command"
    )
    parser.set_defaults(command=[])


def profile_from(arguments: argparse.Namespace) -> Profile:
    """With both a profile and a command, the command replaces only what the profile starts."""
    if not arguments.profile and not arguments.command:
        raise ThawpointError("Give the agent's command after --, or a profile with --profile.")
    profile = read_profile(arguments.profile) if arguments.profile else Profile(folder=str(Path.cwd()))
    if arguments.command:
        profile.command, profile.arguments, profile.folder = arguments.command, [], str(Path.cwd())
    profile.input = arguments.input_as or profile.input
    return profile


def add_output_options(parser: argparse.ArgumentParser, description: str) -> None:
    parser.add_argument("-o", "--out", metavar="OUT", type=Path, required=True, help=description)
    parser.add_argument(
        "--force", action="store_true", help="replace OUT even if it is an original recording"
    )


def list_input_paths(arguments: argparse.Namespace, *locations: str) -> list[Path]:
    """Return the local paths of the source `locations` and of `--profile`."""
    return [path for path in (*map(get_local_path, locations), arguments.profile) if path]


def check_run_output(arguments: argparse.Namespace, profile: Profile, *locations: str) -> None:
    """Raise ThawpointError unless `record` or `replay` may write `-o`. Call it before the agent starts."""
    inputs = chain(list_input_paths(arguments, *locations), list_agent_files(profile, arguments.out))
    check_output(arguments.out, inputs, force=arguments.force)


def chosen_run(source: Source, run_id: str | None) -> Run:
    if run_id:
        return source.run(run_id)
    runs = source.runs()
    runs = [run for run in runs if not run.header.replay_of] or runs
    if len(runs) != 1:
        listed = ", ".join(run.id for run in runs[:5]) + ", …" * (len(runs) > 5)
        raise ThawpointError(f"{source.label} holds {len(runs)} runs. Choose one with --run: {listed}")
    return Run(source, runs[0])


class PassThrough(Observer):
    def output(self, stream: str, data: bytes) -> None:
        forward_output(stream, data)
