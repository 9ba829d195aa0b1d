"""Find the events that hold a text, whatever its letter case and spacing."""

import argparse
from itertools import islice

import msgspec

from inspector.cli.output import print_json, print_line, print_warnings
from inspector.databases.locations import open_source
from inspector.host.errors import ThawpointError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a file, a folder or a database URL")
    parser.add_argument("text", metavar="TEXT", help="such as an order id, or words from a message")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--limit", type=int, metavar="N", help="stop after this many matches")


def run(arguments: argparse.Namespace) -> int:
    if not arguments.text.strip():
        raise ThawpointError("There is no text to search for.")
    if arguments.limit is not None and arguments.limit < 1:
        raise ThawpointError("--limit must be at least 1.")
    found = []
    with open_source(arguments.source) as source:
        for match in islice(source.search(arguments.text), arguments.limit):
            found.append(match)
            if not arguments.json:
                print_line(f"{match.run}  event {match.event}  {match.excerpt}")
        warnings = list(source.warnings)
    print_warnings(warnings)
    if arguments.json:
        print_json({"matches": msgspec.to_builtins(found), "warnings": warnings})
    return 0 if found else 1
