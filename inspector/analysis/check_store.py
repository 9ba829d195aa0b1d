"""The user's saved checks, in `checks.json`."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from inspector.analysis.checks import Check, attached_checks, checks_from_json
from inspector.host.settings import load_setting, save_setting
from inspector.trace.exact_json import Json
from inspector.trace.source import Run


class SavedCheck(Struct, omit_defaults=True):
    """Traces do not name their agent in any one way, so an agent is identified by its tools."""

    check: Json  # Not decoded here, so that a check from a later release survives a save.
    made_on: str  # A run id.
    tools: list[str] = []
    only_there: bool = False  # It applies only to the run `made_on` and its replays.

    def applies_to(self, run: Run) -> bool:
        if self.only_there or self.made_on == _get_original_id(run):
            return self.made_on == _get_original_id(run)
        saved_tools, run_tools = set(self.tools), set(run.summary.tools)
        min_count = max(min(len(saved_tools), len(run_tools)), 1)
        return 2 * len(saved_tools & run_tools) >= min_count or not (saved_tools or run_tools)


class CheckSettings(Struct):
    checks: list[SavedCheck] = []


def load_saved_checks() -> list[SavedCheck]:
    return load_setting("checks", CheckSettings).checks


def select_saved_checks(entries: Sequence[SavedCheck], run: Run) -> list[tuple[SavedCheck, Check]]:
    """Return the `entries` that apply to `run`, each with its decoded check."""
    applicable = (entry for entry in entries if entry.applies_to(run))
    return [(entry, check) for entry in applicable for check in checks_from_json([entry.check])]


def select_checks(entries: Sequence[SavedCheck], run: Run) -> list[Check]:
    """Return the checks in `entries` that apply to `run`, then its attached ones, without duplicates."""
    checks = [check for _, check in select_saved_checks(entries, run)] + attached_checks(run)
    return [check for index, check in enumerate(checks) if check not in checks[:index]]


def load_checks(run: Run) -> list[Check]:
    return select_checks(load_saved_checks(), run)


def save_check(
    check: Check, run: Run, *, only_this_run: bool = False, instead_of: SavedCheck | None = None
) -> None:
    entry = SavedCheck(msgspec.to_builtins(check), _get_original_id(run), run.summary.tools, only_this_run)
    entries = load_saved_checks()
    if instead_of in entries:
        entries[entries.index(instead_of)] = entry
    else:
        entries = [old for old in entries if not (old.check == entry.check and old.applies_to(run))] + [entry]
    save_setting("checks", CheckSettings(entries))


def delete_check(entry: SavedCheck) -> None:
    save_setting("checks", CheckSettings([old for old in load_saved_checks() if old != entry]))


def _get_original_id(run: Run) -> str:
    return run.header.replay_of or run.id
