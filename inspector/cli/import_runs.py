"""Add the runs of files, folders or databases to a library."""

import argparse

from inspector.cli.output import print_line
from inspector.cli.partial_reads import report_partial_reads
from inspector.databases.locations import library_location, open_source
from inspector.trace.source import Run, Source


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a folder or a database URL")
    parser.add_argument(
        "--into", metavar="URL", help="a SQLite file or a PostgreSQL URL (default: your own library)"
    )


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for location in arguments.sources:
        with open_source(location) as source:  # First, so that no library is made for what cannot be read.
            _add(source, arguments.into or library_location())
            status |= report_partial_reads([source], "import")
    return status


def _add(source: Source, into: str) -> None:
    from inspector.databases.detection import open_library
    from inspector.databases.library.importing import Importer

    with open_library(into) as library:
        tally = Importer(library).add(Run(source, summary) for summary in source.runs())
    for warning in source.warnings:
        print_line(f"Warning: {warning}")
    print_line(f"{source.label}: {tally.sentence(library.label)}")
