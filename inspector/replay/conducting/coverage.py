"""Counts the calls that a run made, and the parts of its plan that took effect."""

from collections import Counter
from dataclasses import dataclass, field

from inspector.replay.plan import Fault, MessageEdit
from inspector.trace.events import Event, Failure, Kind, Origin, boundary_of


@dataclass
class Coverage:
    call_counts: Counter[Kind] = field(default_factory=Counter)
    origins: dict[str, set[Origin]] = field(default_factory=dict)  # By boundary.
    matched_rows: set[int] = field(default_factory=set)  # Rows of the original.
    edited_rows: set[int] = field(default_factory=set)
    applied_faults: list[Fault] = field(default_factory=list)
    applied_message_edits: list[MessageEdit] = field(default_factory=list)
    # For each tool or retriever that got a recorded answer inside a live call, the name of that call.
    frozen_inside_live: dict[str, str] = field(default_factory=dict)
    # While recording: the detail of the first effect of each kind that happened outside any call.
    unobserved_effects: dict[str, str] = field(default_factory=dict)
    thread_crashes: dict[str, Failure] = field(default_factory=dict)  # The first of each exception type.

    def add_call(self, call: Event, recorded_row: int | None, fault: Fault | None) -> None:
        """Count `call` once its `origin` is set. `recorded_row` is its counterpart in the original."""
        self.call_counts[call.kind] += 1
        self.origins.setdefault(boundary_of(call.kind, call.name), set()).add(call.origin)
        if fault and fault not in self.applied_faults:
            self.applied_faults.append(fault)
        if recorded_row is not None:
            self.matched_rows.add(recorded_row)
            if call.origin is Origin.EDITED:
                self.edited_rows.add(recorded_row)

    def add_message_edit(self, edit: MessageEdit) -> None:
        if edit not in self.applied_message_edits:
            self.applied_message_edits.append(edit)
