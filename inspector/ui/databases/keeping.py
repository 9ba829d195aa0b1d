"""Adding runs to a library, deleting them, and saying how long they are kept."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QSpinBox

from inspector.analysis.check_store import load_checks
from inspector.analysis.checks import checks_to_json
from inspector.databases.detection import open_library
from inspector.databases.failures import DatabaseError
from inspector.databases.library.importing import Importer, Tally
from inspector.databases.library.reviews import Triage
from inspector.databases.library.source import Library
from inspector.databases.locations import library_location
from inspector.host.errors import ThawpointError
from inspector.replay import shelf
from inspector.trace.exact_json import Json
from inspector.trace.runs import RunSummary
from inspector.trace.source import Run, Source
from inspector.ui.databases.libraries import Libraries
from inspector.ui.formatting import count
from inspector.ui.replay.forms import FormDialog
from inspector.ui.tasks import Job, Worker
from inspector.ui.widgets import Label, confirm, hbox
from inspector.ui.window import MainWindow


class Keeping:
    def __init__(self, window: MainWindow, libraries: Libraries) -> None:
        self._window, self._workspace, self._libraries = window, window.workspace, libraries

    def team_libraries(self) -> list[Library]:
        return [library for library in self._libraries.open() if not library.is_own]

    def add_source(self, source: Source, into: Library | None = None) -> None:
        self._add(lambda: [Run(source, summary) for summary in source.runs()], into)

    def add(self, runs: list[Run], into: Library | None = None, show: bool = False) -> None:
        """A replay brings its original, and an original its replays."""

        def with_originals() -> list[Run]:
            return [*filter(None, map(self._workspace.original_of, runs)), *runs]

        self._add(with_originals, into, runs[0].id if show else None)

    def triage(self, runs: list[Run], state: Triage) -> None:
        for library, run_ids in _by_library(runs).items():
            self._libraries.change(partial(_triage, library, run_ids, state))

    def delete(self, runs: list[Run]) -> None:
        for library in _by_library(runs):
            self._delete(library, [run.summary for run in runs if run.source is library])

    def _delete(self, library: Library, runs: list[RunSummary]) -> None:
        """Replays on this computer hold copies of payloads, so they go unless the run is open elsewhere."""
        others = [entry.source for entry in self._workspace.entries if entry.source not in (None, library)]

        def find_replays(job: Job) -> list[Path]:
            return shelf.paths_for(run for run in runs if not any(_has(other, run) for other in others))

        def ask(replays: list[Path]) -> None:
            def work(job: Job) -> None:
                library.upkeep.delete([run.id for run in runs])
                for replay in shelf.read_replays(replays).values():
                    job.post(partial(self._workspace.remove_run, replay.id))
                    shelf.delete(replay)

            question = f"Delete {count(len(runs), 'run')} from {library.label}?"
            also = f", and {count(len(replays), 'replay')} on this computer" if replays else ""
            details = f"That includes events, notes and replays in the library{also}. It cannot be undone."
            if confirm(self._window, question, "Delete", details=details, danger=True):
                self._libraries.change(work, label="Deleting…")

        Worker(self._window).start(find_replays, ask)

    def ask_retention(self, library: Library) -> None:
        def ask(days: int | None) -> None:
            RetentionDialog(self._window, self._libraries, library, days).open()

        Worker(self._window).start(lambda job: library.upkeep.retention(), ask)

    def _add(self, chosen: Callable[[], list[Run]], into: Library | None, show: str | None = None) -> None:
        own = next((library for library in self._libraries.open() if library.is_own), None)
        result: list[tuple[Library, Tally]] = []

        def work(job: Job) -> None:
            def progress(share: float) -> None:
                job.check()
                job.progress(share)

            runs = chosen()
            for run in runs:  # The list grows as it is walked, so replays of replays come too.
                runs += self._workspace.replays_of(run.id)
            library = into or own or open_library(library_location())
            result.append((library, Importer(library, _checks).add(runs, progress)))

        def done() -> None:
            library, tally = result[0]
            self._window.notify(tally.sentence(library.label))
            if show is not None:
                if self._workspace.entry_of(library) is None:
                    self._workspace.add_source(library, library.database.location, show=False)
                self._workspace.open_run(library, tally.ids[show])

        self._libraries.change(work, done, label="Adding to the library…")


class RetentionDialog(FormDialog):
    def __init__(self, window: MainWindow, libraries: Libraries, library: Library, days: int | None) -> None:
        super().__init__(window, "How long to keep runs", "Save", width=440)
        self._libraries, self._library = libraries, library
        self._worker = Worker(self)
        self.expires = QCheckBox("Delete each run")
        self.days = QSpinBox(minimum=1, maximum=36_500, value=days or 90, suffix=" days")
        self.days.setAccessibleName("Days")
        self.expires.toggled.connect(self.days.setEnabled)
        self.expires.setChecked(days is not None)
        self.days.setEnabled(days is not None)
        explanation = f"This applies to everyone who uses {library.label}. Unticked, runs are kept for ever."
        self.add(
            hbox(self.expires, self.days, Label("after it was added"), None),
            Label(explanation, "muted", True),
        )

    def submit(self) -> None:
        days, upkeep = self.days.value() if self.expires.isChecked() else None, self._library.upkeep

        def save(expired: list[str]) -> None:
            question = f"Delete {count(len(expired), 'run')} now?"
            details = f"They were added more than {days} days ago. This cannot be undone."
            if not expired or confirm(self, question, "Delete", details=details, danger=True):
                self._libraries.change(lambda job: upkeep.set_retention(days))
                self.accept()

        self._worker.start(lambda job: upkeep.older_than(days) if days else [], save, failed=self.complain)


def _checks(run: Run) -> dict[str, Json]:
    """The user's checks go with the run, so that the rest of a team has them too."""
    checks = load_checks(run)
    return {"checks": checks_to_json(checks)} if checks else {}


def _by_library(runs: list[Run]) -> dict[Library, list[str]]:
    grouped: dict[Library, list[str]] = {}
    for run in runs:
        if isinstance(run.source, Library):
            grouped.setdefault(run.source, []).append(run.id)
    return grouped


def _triage(library: Library, run_ids: list[str], state: Triage, job: Job) -> None:
    library.reviews.set_triage(run_ids, state)


def _has(source: Source | None, run: RunSummary) -> bool:
    try:
        return source is not None and source.summary(run.id).start == run.start
    except DatabaseError:
        return True  # It may.
    except ThawpointError:
        return False
