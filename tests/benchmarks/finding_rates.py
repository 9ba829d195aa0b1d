"""How often each rule fires on passed and on failed runs of a scored benchmark, as a Markdown table.

python -m tests.benchmarks.finding_rates TRACE...
"""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

import msgspec

from inspector.analysis.finding import Rule
from inspector.analysis.grouping import group_failures
from inspector.analysis.review import compute_findings
from inspector.formats.opening import open_path
from inspector.trace.memory import MemorySource
from inspector.trace.messages import Message, Text
from inspector.trace.runs import RunStatus


def rates(runs):
    passed = Counter(run.header.outcome is RunStatus.OK for run in runs)
    fired = Counter()
    for run in runs:
        rules = {finding.rule for finding in compute_findings(run)}
        fired.update((rule, run.header.outcome is RunStatus.OK) for rule in [*rules, *["any"] * bool(rules)])
    print(f"| Rule | Passed ({passed[True]}) | Failed ({passed[False]}) |\n|---|---|---|")
    for rule in (*Rule, "any"):
        print(f"| {rule} | {fired[rule, True]} | {fired[rule, False]} |")


def planted(runs, decimals):
    """A rule that never fires has no false alarms, so plant an amount in each run's last price quote."""
    generator, caught = random.Random(0), []
    for run in runs:
        events = [event for _, event in run.events()]
        replies = [
            (row, event.call.reply) for row, event in enumerate(events) if event.call and event.call.reply
        ]
        quotes = [
            (row, reply) for row, reply in replies if not reply.tool_calls and re.search(r"\$\d", reply.text)
        ]
        for row, reply in quotes[-1:]:
            amount = f"${generator.uniform(20, 2000):.{decimals}f}"
            changed = Message("assistant", [Text(f"{reply.text} There is also a charge of {amount}.")])
            call = msgspec.structs.replace(events[row].call, reply=changed)
            events[row] = msgspec.structs.replace(events[row], call=call)
            findings = compute_findings(MemorySource().add(run.header, events, run.context))
            caught.append(any(amount in finding.sentence for finding in findings))
    print(f"Planted amounts with {decimals} decimals: {sum(caught)} of {len(caught)} caught")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path)
    for path in parser.parse_args().traces:
        with open_path(path) as source:
            runs = [source.run(summary.id) for summary in source.runs()]
            print(f"\n{path.name}\n")
            rates(runs)
            planted(runs, 0)
            planted(runs, 2)
            for title, members in group_failures(runs):
                print(f"{len(members):5}  {title}")


if __name__ == "__main__":
    main()
