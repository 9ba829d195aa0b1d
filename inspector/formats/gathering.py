"""The parts that tasks found, as one source."""

from collections.abc import Sequence

from inspector.formats.files import Damage
from inspector.formats.format import Piece, WrittenRun
from inspector.formats.joined import JoinedSource
from inspector.formats.reading import Part
from inspector.formats.refusals import WHAT_OPENS, NotATrace
from inspector.formats.shelves import Records, Stack
from inspector.formats.spans.source import SpanSource
from inspector.formats.written import WrittenSource
from inspector.host.errors import ThawpointError
from inspector.host.temporary import TemporaryDirectory
from inspector.trace.source import ListedSource

_MOST_WARNINGS = 20


class Gathering:
    """`scratch` holds unpacked files, and is kept alive by a source that reads one in place."""

    def __init__(self, label: str, scratch: TemporaryDirectory) -> None:
        self._label = label
        self._scratch = scratch
        self._parts: list[tuple[Part, Stack]] = []
        self._native: list[ListedSource] = []
        self.reads_in_place = False

    def add(self, part: Part, stack: Stack) -> None:
        self._parts.append((part, stack))
        for entry in part.native:
            from inspector.formats.thaw.reader import ThawSource

            try:
                self._native.append(ThawSource(entry.path, entry.name))
            except ThawpointError as error:
                part.refusals.append(error)
            self.reads_in_place |= entry.path.is_relative_to(self._scratch.path)

    def source(self) -> ListedSource | None:
        """None while there is no run."""
        self._parts.sort(key=lambda pair: pair[0].order)
        parts, stacks = [part for part, _ in self._parts], [stack for _, stack in self._parts]
        runs, doubts = _runs_by_part(parts, Records(stacks).firsts)
        members = [
            SpanSource(self._label, Records(stacks), [part.indexes for part in parts]),
            WrittenSource(self._label, Records(stacks), runs),
            *self._native,
        ]
        warnings = self._warnings() + doubts + [warning for member in members for warning in member.warnings]
        members = [member for member in members if member.summaries]
        if not members:
            return None
        alone = len(members) == 1 and not self.reads_in_place and members[0].label == self._label
        source = members[0] if alone else JoinedSource(self._label, members, self._scratch)
        source.warnings = _shortened(warnings)
        return source

    def why_empty(self) -> ThawpointError:
        refusals = [refusal for part, _ in self._parts for refusal in part.refusals]
        troubles = self._warnings() + [warning for member in self._native for warning in member.warnings]
        if len(refusals) == len(troubles) == 1:
            return refusals[0]
        if len(refusals) >= len(troubles) and all(isinstance(refusal, NotATrace) for refusal in refusals):
            held = f"None of the {len(refusals):,} files in {self._label} is a trace." if refusals else ""
            return NotATrace(f"{held or f'{self._label} holds no runs.'} {WHAT_OPENS}")
        return ThawpointError(" ".join(troubles[:3]))

    def _warnings(self) -> list[str]:
        warnings: list[str] = []
        damages: dict[str, Damage] = {}
        plain: dict[str, Damage] = {}
        lines: dict[str, int] = {}
        for part, _ in self._parts:
            for report in part.reports:
                warnings += report.warnings
                for tallies, found in ((damages, report.damage), (plain, report.plain_lines)):
                    if found.count:
                        tallies.setdefault(report.name, Damage()).extend(found, lines.get(report.name, 0))
                lines[report.name] = lines.get(report.name, 0) + report.lines
            warnings += (str(refusal).removesuffix(WHAT_OPENS).rstrip() for refusal in part.refusals)
        lost = [damage.sentence(name) for name, damage in damages.items()]
        return list(dict.fromkeys([*lost, *map(_plain_sentence, plain, plain.values()), *warnings]))


def _runs_by_part(parts: Sequence[Part], firsts: Sequence[int]) -> tuple[list[list[WrittenRun]], list[str]]:
    """Runs that were read in pieces go with the first part of their file. Their warnings come too."""
    runs, warnings = [list(part.runs) for part in parts], []
    by_file: dict[object, list[tuple[int, Piece]]] = {}
    for place, part in enumerate(parts):
        for piece in part.pieces:
            by_file.setdefault(piece.file, []).append((place, piece))
    for pieces in by_file.values():
        home, one = pieces[0]
        joined, doubts = one.runs([(firsts[place] - firsts[home], piece) for place, piece in pieces])
        runs[home] += joined
        warnings += doubts
    return runs, warnings


def _plain_sentence(name: str, lines: Damage) -> str:
    first = lines.faults[0][0]
    which = (
        f"Line {first:,} is" if lines.count == 1 else f"{lines.count:,} lines, from line {first:,} on, are"
    )
    return f"{name}: {which} plain text, which is kept with the event before it."


def _shortened(warnings: Sequence[str]) -> list[str]:
    left = len(warnings) - _MOST_WARNINGS
    return [*warnings[:_MOST_WARNINGS], *([f"And {left:,} more."] if left > 0 else [])]
