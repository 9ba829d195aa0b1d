"""What lasts from one share to the next: placeholders, unsent notes, and the clipboard's redactor."""

import dataclasses
from contextlib import suppress

from inspector.host.errors import ThawpointError
from inspector.host.settings import load_setting, save_setting
from inspector.trace.placeholders import Placeholders
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import load_rules
from inspector.trace.source import Run
from inspector.ui import clipboard
from inspector.ui.share.copying import CopyRedactor, reporting
from inspector.ui.tasks import Job, Worker
from inspector.ui.window import MainWindow

_DRAFTS = "case-notes"


def family_of(window: MainWindow, run: Run) -> tuple[Run, list[Run]]:
    """The original, and its replays with the one on show last."""
    original = window.workspace.original_of(run) or run
    replays = {replay.id: replay for replay in window.workspace.replays_of(original.id)}
    if run is not original:
        replays.pop(run.id, None)
        replays[run.id] = run
    return original, list(replays.values())


def draft_notes(run: Run) -> str | None:
    with suppress(ThawpointError):
        return load_setting(_DRAFTS, dict[str, str]).get(_draft_key(run))
    return None


def keep_draft_notes(run: Run, notes: str) -> None:
    save_setting(_DRAFTS, load_setting(_DRAFTS, dict[str, str]) | {_draft_key(run): notes})


def _draft_key(run: Run) -> str:
    return f"{run.id} {run.summary.start}"


class Sharing:
    """A value has one placeholder in all that a window sends, so a summary and a case file agree."""

    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self.placeholders = Placeholders()
        self.copies = CopyRedactor(window, self.placeholders)

    def copy_summary(self, run: Run) -> None:
        original, replays = family_of(self._window, run)

        def summarise(job: Job) -> str:
            from inspector.export.cases import case_of, redact_cases
            from inspector.export.pages import markdown_page

            case, notes = (
                case_of(original, replays[-1:] if run is not original else []),
                draft_notes(original),
            )
            case = dataclasses.replace(case, notes=case.notes if notes is None else notes)
            cases = redact_cases([case], Redactor(load_rules(), self.placeholders), reporting(job), raw=False)
            return markdown_page(cases, redacted=True, pause=job.check)

        def copy(summary: str) -> None:
            clipboard.copy_text(summary, filtered=False)
            self._window.notify("Copied a redacted summary.")

        Worker(self._window).start(summarise, copy, label="Writing a summary…")
