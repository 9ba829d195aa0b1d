"""Share: choose a form, add notes and checks, see what is redacted, and save."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QProgressBar, QWidget

from inspector.analysis.failures import sounds_like_escalation
from inspector.export.cases import Case, case_of, redact_cases
from inspector.export.pages import markdown_page
from inspector.export.writing import Form, export
from inspector.host.errors import ThawpointError
from inspector.replay.loop.destination import is_loop_profile
from inspector.trace.events import Kind
from inspector.trace.placeholders import PLACEHOLDER
from inspector.trace.redaction.hints import replay_warning
from inspector.trace.runs import RunSummary
from inspector.trace.source import ListedSource, Run
from inspector.ui import clipboard, formatting
from inspector.ui.checks.picker import CheckPicker
from inspector.ui.replay.forms import FormDialog, choice, pick_path, text_box
from inspector.ui.replay.hooks import replay_hooks
from inspector.ui.share.answers import AnswersEditor
from inspector.ui.share.copying import reporting
from inspector.ui.share.preview import PreviewResult, RedactionPreview
from inspector.ui.share.session import Sharing, draft_notes, family_of, keep_draft_notes
from inspector.ui.tasks import Job, Worker
from inspector.ui.theme import XL, XS, M
from inspector.ui.widgets import Label, button, hbox, panel, vbox
from inspector.ui.window import MainWindow


class Offer(NamedTuple):
    title: str
    ending: str
    purpose: str


OFFERS = {
    Form.CASE: Offer("Case file", ".thaw", "For a developer. It opens in Thawpoint, and can be replayed."),
    Form.HTML: Offer("Web page", ".html", "One file that opens in any browser, and loads nothing."),
    Form.MARKDOWN: Offer("Markdown summary", ".md", "A short account, for a ticket."),
    Form.OTLP: Offer("OpenTelemetry spans", ".json", "OTLP JSON, for another tracing tool."),
    Form.PYTEST: Offer(
        "Regression test", ".py", "A pytest test with its recording. It fails until the checks hold."
    ),
}
_TYPING_PAUSE = 400  # Milliseconds.


class ShareDialog(FormDialog):
    def __init__(self, window: MainWindow, sharing: Sharing, run: Run) -> None:
        self._original, self._replays = family_of(window, run)
        super().__init__(window, f"Share {formatting.run_title(self._original.summary)}", "Save…", width=980)
        self._window, self._sharing = window, sharing
        self._case: Case | None = None
        self._name = "case"
        self._previewer, self._writer = Worker(self), Worker(self)
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        self._build()
        self._pause.timeout.connect(self._preview)
        self._previewer.progressed.connect(self.preview.show_progress)
        self._writer.progressed.connect(lambda share: self._progress.setValue(round(100 * share)))
        self._writer.busy_changed.connect(self._update)
        self.finished.connect(self._on_finished)
        window.closing.connect(self.reject)
        self._update()
        self.preview.show_progress()
        self._previewer.start(self._read, self._fill, failed=self.complain)

    def _build(self) -> None:
        self.form = choice({form.value: offer.title for form, offer in OFFERS.items()})
        self.form.setAccessibleName("Send as")
        self.form.currentIndexChanged.connect(self._update)
        self._purpose = Label(role="caption", wrap=True)
        self.with_replays = QCheckBox()
        self.with_replays.setChecked(True)
        self.with_replays.toggled.connect(self._preview)
        self.notes = text_box(name="Notes", hint="What happened, and what you found")
        self.notes.setFixedHeight(5 * self.fontMetrics().height())
        self.notes.textChanged.connect(self._pause.start)
        self.checks = CheckPicker(self._original, guess=False)
        self.checks.changed.connect(self._preview)
        self.answers = AnswersEditor()
        self._answers_part = _section("Answers for calls that a fixed agent would add", self.answers)
        self.preview = RedactionPreview()
        self.preview.choices_changed.connect(self._on_choices_changed)
        self.preview.failed.connect(self.complain)
        sections = vbox(
            _section("Send as", self.form, self._purpose, self.with_replays),
            _section("Notes", self.notes),
            _section("What should have happened", self.checks),
            self._answers_part,
            spacing=M,
        )
        sections.setStretch(2, 1)
        left = panel(sections)
        left.setFixedWidth(400)
        self.add(hbox(left, self.preview, spacing=XL))
        self._copy = button("Copy summary", self._copy_summary, icon="copy")
        self._progress = QProgressBar(textVisible=False)
        self._progress.setAccessibleName("Progress")
        self.buttons.insertWidget(0, self._copy)
        self.buttons.insertWidget(1, self._progress)
        self.resize(1160, 600)
        self.notes.setFocus()

    @property
    def _form(self) -> Form:
        return Form(self.form.currentData())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and (self.preview.addition.hasFocus() or self.preview.values.filter.hasFocus()):
            self.preview.apply_typed_text()
        else:
            super().keyPressEvent(event)

    def submit(self) -> None:
        offer = OFFERS[self._form]
        self.preview.apply_typed_text()  # One that was typed and not yet added is surely meant.
        if self._form is Form.PYTEST and not self.checks.checks():
            raise ThawpointError("Tick at least one check. It is what the test demands.")
        name = f"test_{self._name.replace('-', '_')}" if self._form is Form.PYTEST else self._name
        folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
        start, pattern = str(Path(folder, name + offer.ending)), f"{offer.title} (*{offer.ending})"
        pick_path(self, f"Save the {offer.title.lower()}", start, self.save_to, pattern=pattern, saving=True)

    def save_to(self, path: Path) -> None:
        form, case, choices = self._form, self._as_filled_in(), self.preview.choices
        if not path.suffix and not path.with_suffix(OFFERS[form].ending).exists():
            path = path.with_suffix(OFFERS[form].ending)
        setup = replay_hooks(self._window).setup() if form is Form.PYTEST else None
        setup = setup if setup and setup.original.id == case.original.id else None
        if setup and (setup.plan.faults or setup.plan.edits):
            case = dataclasses.replace(case, plan=replace(setup.plan, answers=case.plan.answers))
        inputs = [entry.path for entry in self._window.workspace.entries if entry.path]

        def write(job: Job) -> list[Path]:
            profile = setup.profile if setup and not is_loop_profile(setup.profile) else None
            redactor = choices.create_redactor(self._sharing.placeholders)
            return export(
                [case],
                form,
                path,
                redactor,
                profile=profile,
                inputs=inputs,
                force=True,
                progress=reporting(job),
            )

        def failed(error: ThawpointError) -> None:
            self.complain(error)
            self._preview()

        self._previewer.cancel()  # On a long run it would take half of the time.
        self._writer.start(write, self._on_saved, failed=failed)

    def _read(self, job: Job) -> tuple[Case, list[str]]:
        """The case as it stands, and the tools that the model was offered and never used."""
        original = self._original
        beside = [Run(original.source, summary) for summary in _replays_beside(original)]
        known = {replay.id for replay in self._replays}
        case = case_of(original, [replay for replay in beside if replay.id not in known] + self._replays)
        last_calls = original.source.events(original.id, original.skeleton.rows_of([Kind.MODEL])[-1:])
        offered = [tool.name for event in last_calls if event.call for tool in event.call.tools]
        unused = (name for name in offered if name not in original.summary.tools)
        return case, sorted(unused, key=sounds_like_escalation, reverse=True)

    def _fill(self, result: tuple[Case, list[str]]) -> None:
        self._case, unused_tools = result
        draft = draft_notes(self._original)
        self.notes.setPlainText(self.notes.toPlainText() or (self._case.notes if draft is None else draft))
        self.answers.offer(unused_tools, self._case.plan.answers)
        self.with_replays.setText(f"Include {formatting.count(len(self._case.replays), 'replay')}")
        self._update()
        self._preview()

    def _as_filled_in(self) -> Case:
        assert self._case, "nothing can be pressed until the case has been read"
        return dataclasses.replace(
            self._case,
            replays=self._case.replays if self.with_replays.isChecked() else (),
            checks=self.checks.checks(),
            notes=self.notes.toPlainText(),
            plan=replace(self._case.plan, answers=self.answers.answers()),
        )

    def _create_summary_task(self) -> Callable[[Job], PreviewResult]:
        case, choices = self._as_filled_in(), self.preview.choices

        def summarise(job: Job) -> PreviewResult:
            redactor = choices.create_redactor(self._sharing.placeholders)
            cases = redact_cases([case], redactor, reporting(job), raw=False)
            summary = markdown_page(cases, redacted=choices.enabled, pause=job.check)
            rows, warning = choices.list_rows(redactor.replacements()), replay_warning(case.runs, redactor)
            return PreviewResult(rows, summary, cases[0].original.header.name, warning)

        return summarise

    def _preview(self) -> None:
        self._pause.stop()
        if self._case:
            self.preview.show_progress()
            self._previewer.start(self._create_summary_task(), self._show_preview, failed=self.complain)

    def _show_preview(self, result: PreviewResult) -> None:
        self.preview.show_result(result)
        # A file's name leaves too, so it comes from the redacted run.
        self._name = (
            "-".join(re.findall(r"[^\W_]+", PLACEHOLDER.sub("", result.run_name).lower())[:6]) or "case"
        )

    def _on_choices_changed(self) -> None:
        self._name = "case"  # The previous name may contain a value that is now removed.
        self._preview()

    def _copy_summary(self) -> None:
        self.preview.apply_typed_text()
        self._writer.start(self._create_summary_task(), self._on_summarised, failed=self.complain)

    def _on_summarised(self, result: PreviewResult) -> None:
        clipboard.copy_text(result.summary, filtered=False)
        self._window.notify("Copied the summary.")
        self.accept()

    def _on_saved(self, paths: list[Path]) -> None:
        self._window.notify(f"Saved {', '.join(path.name for path in paths)} in {paths[0].parent}.")
        self.accept()

    def _update(self) -> None:
        is_test, ready = self._form is Form.PYTEST, self._case is not None and not self._writer.busy
        self._purpose.setText(OFFERS[self._form].purpose)
        self._answers_part.setVisible(is_test)
        self.with_replays.setVisible(bool(self._case and self._case.replays) and not is_test)
        self._progress.setVisible(self._writer.busy)
        self.yes.setEnabled(ready)
        self._copy.setEnabled(ready)

    def _on_finished(self) -> None:
        self._pause.stop()
        self._previewer.cancel()
        self._writer.cancel()
        notes = self.notes.toPlainText()
        if self._case and (notes != self._case.notes or draft_notes(self._original) is not None):
            try:
                keep_draft_notes(self._original, notes)
            except ThawpointError as error:
                self._window.notify(f"Your notes were not kept. {error}")


def _section(title: str, *parts: QWidget) -> QWidget:
    return panel(vbox(Label(title, "heading"), *parts, spacing=XS))


def _replays_beside(original: Run) -> list[RunSummary]:
    """Those that came in the same case file."""
    summaries = original.source.summaries.values() if isinstance(original.source, ListedSource) else ()
    return [summary for summary in summaries if summary.header.replay_of == original.id]
