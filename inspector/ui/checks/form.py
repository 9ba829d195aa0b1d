"""The form in which a check is made or changed."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from inspector.analysis import checks as kinds
from inspector.analysis.check_store import SavedCheck, save_check
from inspector.analysis.checks import Check
from inspector.analysis.judging import Judge, Judgement, Verdict
from inspector.analysis.steps import CALLS
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json, as_text, dumps, loads
from inspector.trace.source import Run
from inspector.ui.checks import book
from inspector.ui.tasks import Job, Worker
from inspector.ui.text_editors import RedactingLineEdit, RedactingTextEdit
from inspector.ui.theme import L, M, S
from inspector.ui.widgets import Badge, Card, Label, button, hbox, show_message, vbox

VERDICT_LOOKS = {
    Verdict.HOLDS: ("Holds", "success", "ok"),
    Verdict.BROKEN: ("Broken", "danger", "error"),
    Verdict.UNDECIDED: ("Undecided", "warning", "help"),
}
_KINDS: dict[type[Check], str] = {
    kinds.NeverCalled: "A tool is never called",
    kinds.Called: "A tool is called",
    kinds.CalledAtMost: "A tool is called at most so many times",
    kinds.Precedes: "One tool is called before another",
    kinds.AnswerContains: "The answer contains a text",
    kinds.AnswerLacks: "The answer does not contain a text",
    kinds.NothingInvented: "No id or amount is invented",
    kinds.StopsAfterFailure: "After a failure, the agent stops or escalates",
    kinds.NoRepeatedWrite: "No write is repeated",
    kinds.Approved: "A tool runs only after approval",
}
_NO_LIMIT = -1


def read_arguments(text: str) -> dict[str, Json]:
    """Lines of `name = value` or `name: value`, or a pasted JSON object."""
    if text.lstrip().startswith("{"):
        if isinstance(pasted := _value(text), dict):
            return pasted
        raise ThawpointError("The arguments are not valid JSON.")
    arguments = {}
    for line in filter(str.strip, text.splitlines()):
        name, *value = re.split("[=:]", line, maxsplit=1)
        if not value or not name.strip():
            raise ThawpointError("Write each argument on its own line, as name = value.")
        arguments[name.strip().strip('"')] = _value(value[0].strip())
    return arguments


def _value(text: str) -> Json:
    try:
        return loads(text)
    except ValueError:
        return text


def _spelt(value: Json) -> str:
    plain = isinstance(value, str) and value.isprintable() and _value(value.strip()) == value
    return as_text(value) if plain else dumps(value).decode()


class CheckDialog(QDialog):
    """Saves the check when accepted. `check` then holds it."""

    def __init__(
        self, run: Run, parent: QWidget | None, check: Check | None = None, saved: SavedCheck | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Edit check" if saved else "New check")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.check: Check | None = None
        self._run, self._saved = run, saved
        self._judge: Judge | None = None  # Until the run has been read.
        self._reader, self._judging = Worker(self), Worker(self)
        self.kind = QComboBox()
        self.kind.addItems(list(_KINDS.values()))
        self.kind.setMaxVisibleItems(len(_KINDS))
        self.scope = QComboBox()
        self.scope.addItems(["Every run of this agent", "This run and its replays"])
        self.scope.setCurrentIndex(bool(saved and saved.only_there))
        self._form = QFormLayout(horizontalSpacing=M, verticalSpacing=S)
        self._form.addRow("Check that", self.kind)
        self._readers: dict[str, Callable[[], Json]] = {}
        self.fields: dict[str, QWidget] = {}
        self._add_fields(msgspec.structs.asdict(check) if check else {})
        self._form.addRow("Applies to", self.scope)
        self._sentence, self._evidence = Label(role="heading", wrap=True), Label(role="muted", wrap=True)
        self._verdict = Badge()
        preview = Card()
        result = hbox(self._verdict, self._evidence)
        result.setStretch(1, 1)
        preview.setLayout(vbox(self._sentence, result, None, margin=M))
        preview.setFixedSize(520, 120)
        self._save = button("Save check", self._save_and_close, "primary")
        self._save.setDefault(True)
        buttons = hbox(None, button("Cancel", self.reject), self._save)
        self.setLayout(column := vbox(self._form, preview, buttons, margin=L, spacing=M))
        column.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)  # Each kind has its own fields.
        self.kind.setCurrentText(_KINDS[type(check)] if check else "")
        self.kind.currentIndexChanged.connect(self._refresh)
        self._refresh()
        self._reader.start(partial(_read, run), self._on_read)
        self.finished.connect(self._reader.cancel)

    def _on_read(self, judge: Judge) -> None:
        self._judge = judge
        self._refresh()

    def _add_fields(self, given: dict[str, Any]) -> None:
        skeleton = self._run.skeleton
        names = sorted(
            {skeleton.strings[name] for name in set(skeleton["name"][skeleton.rows_of(CALLS)].tolist())}
        )
        for field, label in (("tool", "Tool"), ("first", "First"), ("then", "Then")):
            box = QComboBox(editable=True)
            box.addItems(names)
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setEditText(given.get(field) or (given.get("tool", "") if field == "then" else ""))
            box.editTextChanged.connect(self._refresh)
            self._add(field, label, box, partial(_typed_name, box))
        times = QSpinBox(maximum=10**6, value=min(given.get("times", 1), 10**6))
        retries = QSpinBox(minimum=_NO_LIMIT, maximum=10**6)
        retries.setSpecialValueText("No limit")
        retries.setValue(_NO_LIMIT if given.get("retries") is None else min(given["retries"], 10**6))
        text = RedactingLineEdit(given.get("text", ""), "Letter case does not matter")
        arguments = RedactingTextEdit(
            placeholderText="Optional. One to a line, as name = value", tabChangesFocus=True
        )
        arguments.setPlainText(
            "\n".join(f"{name} = {_spelt(value)}" for name, value in given.get("arguments", {}).items())
        )
        arguments.setFixedHeight(4 * self.fontMetrics().height())
        self._add("times", "Times, at most", times, times.value)
        self._add(
            "retries", "Retries, at most", retries, lambda: None if retries.value() < 0 else retries.value()
        )
        self._add("text", "Text", text, lambda: text.text().strip())
        self._add("arguments", "With arguments", arguments, lambda: read_arguments(arguments.toPlainText()))
        for changed in (times.valueChanged, retries.valueChanged, text.textChanged, arguments.textChanged):
            changed.connect(self._refresh)

    def _add(self, field: str, label: str, widget: QWidget, read: Callable[[], Json]) -> None:
        self.fields[field], self._readers[field] = widget, read
        widget.setAccessibleName(label)
        self._form.addRow(label, widget)

    def _refresh(self) -> None:
        shape = list(_KINDS)[self.kind.currentIndex()]
        wanted = {field.name: field.required for field in msgspec.structs.fields(shape)}
        for name, widget in self.fields.items():
            self._form.setRowVisible(widget, name in wanted)
        if (tool := self.fields["tool"].findChild(QLineEdit)) is not None:
            tool.setPlaceholderText("Pick or type a name" if wanted.get("tool") else "Any tool")
        self._judging.cancel()
        self._verdict.hide()
        try:
            values = {name: self._readers[name]() for name in wanted}
            if empty := next((name for name, value in values.items() if value == "" and wanted[name]), None):
                raise ThawpointError(
                    "Type the text." if empty == "text" else "Pick a tool, or type its name."
                )
        except ThawpointError as error:
            self.check = None
            self._sentence.setText(_KINDS[shape] + "…")
            self._evidence.setText(str(error))
        else:
            check = self.check = shape(**values)
            self._sentence.setText(check.sentence)
            self._evidence.setText("" if self._judge else "Reading the run…")
            if judge := self._judge:
                self._judging.start(lambda job: judge.judge(check), self._show_result)
        self._save.setEnabled(self.check is not None)

    def _show_result(self, judgement: Judgement) -> None:
        word, tone, _ = VERDICT_LOOKS[judgement.verdict]
        self._verdict.set(f"{word} in this run", tone)
        self._verdict.show()
        self._evidence.setText(judgement.sentence)

    def _save_and_close(self) -> None:
        assert self.check
        try:
            save_check(
                self.check, self._run, only_this_run=bool(self.scope.currentIndex()), instead_of=self._saved
            )
        except ThawpointError as error:
            show_message(self, str(error))
        else:
            book.signals().changed.emit()
            self.accept()


def _read(run: Run, job: Job) -> Judge:
    judge = Judge(run, job.check)
    _ = judge.reading
    return judge


def _typed_name(box: QComboBox) -> str:
    return box.currentText().strip()
