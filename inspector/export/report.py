"""What a reader is told of a case. The HTML page and the Markdown summary both draw on it."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from inspector.analysis.conversation import Turn, conversation, final_answer, first_request
from inspector.analysis.cost import cost_of
from inspector.analysis.diff.result import RunDiff, State
from inspector.analysis.diff.rules import load_rules
from inspector.analysis.diff.runs import diff_runs
from inspector.analysis.diff.values import ABSENT
from inspector.analysis.diff.words import Marked, mark_words
from inspector.analysis.finding import Finding
from inspector.analysis.judging import Judgement, judge_all
from inspector.analysis.review import compute_findings
from inspector.export.cases import Case
from inspector.trace.events import Event, Kind, Status
from inspector.trace.exact_json import Json, as_text, unwrap
from inspector.trace.runs import Guarantee, RunStatus
from inspector.trace.source import Run

MOST_EVENTS = 2000
MOST_DIFFERENCES = 50
MOST_FIELDS = 20
LONGEST_TEXT = 20_000

_OUTCOMES = {RunStatus.OK: "OK", RunStatus.ERRORS: "Had errors"}
_DEEPEST_INDENT = 8


class Step(NamedTuple):
    """A line of the timeline. `left` and `width` are percentages of the run's length."""

    row: int
    event: Event
    depth: int
    left: float
    width: float
    took: str
    payload: dict[str, str]


class ChangedField(NamedTuple):
    name: str
    left: Marked
    right: Marked


class Changed(NamedTuple):
    sentence: str
    lasting: bool
    fields: list[ChangedField]
    more_fields: int


def shown(value: Json, longest: int = LONGEST_TEXT) -> str:
    text = as_text(unwrap(value), indent=True)
    return text if len(text) <= longest else f"{text[:longest]}… ({len(text) - longest:,} more characters)"


def seconds(nanoseconds: int) -> str:
    return f"{nanoseconds / 1e9:,.1f} s" if nanoseconds >= 10**9 else f"{nanoseconds / 1e6:.0f} ms"


class RunReport:
    def __init__(self, run: Run, case: Case, pause: Callable[[], None]) -> None:
        self.run = run
        self.title = " ".join((run.header.name or run.id).split())
        self.outcome = _OUTCOMES.get(run.summary.status, run.summary.status.title())
        self._case = case
        self._pause = pause

    @property
    def guarantee(self) -> str:
        header = self.run.header
        if header.guarantee is Guarantee.LIVE:
            return f"Live: {', '.join(header.live) or 'some boundaries'} really ran"
        return (
            "Recorded" if header.guarantee is Guarantee.RECORDED else "Simulated: every boundary was frozen"
        )

    @property
    def facts(self) -> list[str]:
        summary, cost = self.run.summary, cost_of(self.run.summary)
        started = summary.start and datetime.fromtimestamp(summary.start // 10**9, UTC)
        facts = [
            started and f"{started:%Y-%m-%d %H:%M} UTC",
            summary.duration and seconds(summary.duration),
            ", ".join(summary.models),
            summary.tokens and f"{summary.tokens:,} tokens",
            cost and f"${cost:.4f}",
            self.run.context.revision and f"revision {self.run.context.revision[:12]}",
        ]
        return [fact for fact in facts if isinstance(fact, str) and fact]

    @property
    def request(self) -> str:
        return first_request(self.run)

    @property
    def answer(self) -> str:
        return final_answer(self.run)

    @property
    def verdict(self) -> str:
        """The sentence for a replay whose diff has no difference."""
        is_plain = self.diff.same and not self.diff.note
        return "No difference from the original." if is_plain else self.diff.verdict

    @cached_property
    def findings(self) -> list[Finding]:
        return compute_findings(self.run, pause=self._pause, checks=self._case.checks)

    @cached_property
    def judgements(self) -> list[Judgement]:
        return judge_all(self._case.checks, self.run, self._pause) if self._case.checks else []

    @cached_property
    def turns(self) -> list[Turn]:
        return conversation(self.run, self._pause)

    @cached_property
    def diff(self) -> RunDiff:
        """Of a replay, with the run that it replays."""
        runs = (run for run in self._case.runs if run.id == self.run.header.replay_of)
        return diff_runs(next(runs, self._case.original), self.run, load_rules(), lambda _: self._pause())

    def differences(self) -> Iterator[Changed]:
        for index in self.diff.differences[:MOST_DIFFERENCES]:
            pair = self.diff.pairs[index]
            changes = [change for change in self.diff.changes(index) if change.counts]
            changes = changes if pair.state is State.CHANGED else []
            fields = [
                ChangedField(
                    change.field,
                    *mark_words(
                        *("" if side is ABSENT else shown(side) for side in (change.left, change.right))
                    ),
                )
                for change in changes[:MOST_FIELDS]
            ]
            yield Changed(
                self.diff.difference(index).sentence, pair.lasting, fields, len(changes) - len(fields)
            )

    def steps(self) -> Iterator[Step]:
        """Of a long run, its problems and as much of its beginning as there is room for."""
        run, statuses = self.run, self.run.skeleton["status"]
        problems = ((statuses == Status.ERROR) | (statuses == Status.BLOCKED)).nonzero()[0].tolist()
        linked = [row for finding in self.findings[:MOST_DIFFERENCES] for row in finding.rows[:1]]
        wanted = dict.fromkeys(
            [*linked, *problems[: MOST_EVENTS // 2], *range(min(len(statuses), MOST_EVENTS))]
        )
        rows = sorted(list(wanted)[:MOST_EVENTS])
        first, length = run.summary.start or 0, run.summary.duration
        depths: dict[int, int] = {}
        for row, event in zip(rows, run.source.events(run.id, rows), strict=True):
            depths[row] = depths.get(event.parent, -1) + 1
            took, left, width = "", 100 * row / len(statuses), 100 / len(statuses)
            if length and event.start is not None:
                lasted = max((event.end or event.start) - event.start, 0)
                took, left, width = (
                    seconds(lasted),
                    100 * (event.start - first) / length,
                    100 * lasted / length,
                )
            yield Step(row, event, min(depths[row], _DEEPEST_INDENT), left, width, took, _payload(event))


def _payload(event: Event) -> dict[str, str]:
    error, call, exchange = event.error, event.call, event.exchange
    parts: dict[str, Json] = {
        "Error": error and "\n".join(filter(None, (error.type, error.message, error.stack))),
        "Note": event.note,
    }
    if call:  # Its messages are in the conversation.
        asked_for = [
            f"{each.name} {as_text(each.arguments)}" for each in (call.reply.tool_calls if call.reply else [])
        ]
        parts |= {
            "Reply": call.reply and call.reply.text,
            "Asks for": "\n".join(asked_for),
            "Settings": call.settings,
        }
    elif exchange:
        parts |= {"Request": f"{exchange.method} {exchange.url}", "Body": exchange.body}
        parts[f"Response {exchange.status}"] = exchange.response
    else:
        parts |= {"Arguments" if event.kind is Kind.TOOL else "Input": event.input, "Result": event.output}
        parts["Documents"] = "\n\n".join(document.content for document in event.documents)
    return {title: shown(value) for title, value in parts.items() if value not in (None, "", {}, [])}
