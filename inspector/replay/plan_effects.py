"""Finds the parts of a plan that had no effect, and the recorded calls that a replay did not make."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from inspector.replay.conducting.coverage import Coverage
from inspector.replay.plan import MessageEdit, Plan
from inspector.replay.what_if import FAULTS, MODEL, frozen_around
from inspector.trace.events import BOUNDARY_KINDS, CALL_KINDS, NO_PARENT, Kind, Origin, Status, boundary_of
from inspector.trace.source import Run


@dataclass(frozen=True)
class PlanItem:
    """One live boundary, edit or fault."""

    failure: str  # Why it had no effect. Empty if it had one.
    is_recorded: bool = True  # False for a live boundary that the original never called.


class PlanEffects:
    def __init__(self, original: Run, plan: Plan, coverage: Coverage) -> None:
        self._original, self._plan, self._coverage = original, plan, coverage
        self._skeleton = skeleton = original.skeleton
        self._rows: dict[str, list[int]] = {}
        for row in skeleton.rows_of(BOUNDARY_KINDS):
            self._rows.setdefault(boundary_of(skeleton.kind(row), skeleton.name(row)), []).append(row)

    def list_failures(self) -> list[str]:
        """Return one message for each requested thing that did not happen in a replay that ran to its end."""
        failures = [self._check_any_call(), self._check_model()]
        return list(filter(None, [*failures, *(item.failure for item in self._list_items())]))

    def find_trial_failure(self) -> str:
        """A live model may take another path, so a trial needs only one of its other items to take effect."""
        items = [item for item in self._list_items() if item.is_recorded]
        none_applied = items and all(item.failure for item in items)
        return self._check_any_call() or self._check_model() or (items[0].failure if none_applied else "")

    def list_frozen_inside_live(self) -> list[str]:
        return [
            f"{outer} is live, but {inner}, which it calls, stayed frozen, so its result comes from the "
            f"recording. Make {inner} live too."
            for inner, outer in self._coverage.frozen_inside_live.items()
            if inner not in self._plan.frozen
        ]

    def count_unused_calls(self) -> Counter[str]:
        """Count the original's model and tool calls, outside other calls, that the replay did not match."""
        skeleton, matched = self._skeleton, self._coverage.matched_rows
        # Other tools' traces also list tool calls that no function stands behind, such as handoffs.
        kinds = {Kind.MODEL, Kind.HTTP, *CALL_KINDS} if self._original.header.recorded_here else {Kind.MODEL}
        rows = [row for row in skeleton.rows_of(kinds) if row not in matched]
        enclosing = skeleton.enclosing_calls() if rows else []
        return Counter(
            boundary_of(skeleton.kind(row), skeleton.name(row))
            for row in rows
            if enclosing[row] == NO_PARENT and skeleton["status"][row] != Status.BLOCKED
        )

    def _check_any_call(self) -> str:
        summary, counts = self._original.summary, self._coverage.call_counts
        if counts.keys() - {Kind.CLOCK, Kind.RANDOM, Kind.USER}:
            return ""
        has_calls = summary.model_calls or summary.tool_calls or self._skeleton.rows_of([Kind.HTTP])
        return "The agent made none of the recorded calls, so nothing was replayed." if has_calls else ""

    def _check_model(self) -> str:
        return self._check_live(MODEL) if MODEL in self._plan.live else ""

    def _list_items(self) -> Iterator[PlanItem]:
        plan, coverage = self._plan, self._coverage
        for name in dict.fromkeys(plan.live):
            rows = self._rows.get(name, [])
            # Going live from a step thaws every read, including those that only come before it.
            if name != MODEL and (plan.fork is None or any(row >= plan.fork for row in rows)):
                yield PlanItem(self._check_live(name), is_recorded=bool(rows))
        for edit in plan.edits:
            if isinstance(edit, MessageEdit):
                failure = f"The edit of the {edit.role} message was never applied: no request had that text."
                yield PlanItem("" if edit in coverage.applied_message_edits else failure)
            elif edit.row in coverage.edited_rows:
                yield PlanItem("")
            else:
                reason = self._explain_unreached([edit.row], "the agent did not make that call")
                yield PlanItem(f"The edit of step {edit.row + 1} was never applied: {reason}.")
        for fault in plan.faults:
            if fault in coverage.applied_faults:
                yield PlanItem("")
            else:
                reason = self._explain_unreached(self._rows.get(fault.boundary, []), "that call was not made")
                yield PlanItem(f"{fault.boundary} never got {FAULTS[fault.kind]}, as planned: {reason}.")

    def _check_live(self, name: str) -> str:
        origins = self._coverage.origins.get(name, set())
        if origins & {Origin.LIVE, Origin.EDITED, Origin.FAULT}:
            return ""
        reason = "every call to it got a recorded answer"
        if not origins:
            reason = self._explain_unreached(self._rows.get(name, []), "the agent did not call it")
        return f"{'The model' if name == MODEL else name} was set live but never ran: {reason}."

    def _explain_unreached(self, rows: list[int], default: str) -> str:
        for row in rows[:1]:
            if 0 <= row < len(self._skeleton) and (frozen := frozen_around(self._plan, self._skeleton, row)):
                return f"it is inside {frozen[-1]}, which is frozen"
        return default
