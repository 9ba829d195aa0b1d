"""The preview of a redacted case, and the controls that keep or remove single values."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QTabWidget, QWidget

from inspector.export.choices import RedactionChoices, ValueRow
from inspector.export.pages import unescape_markdown
from inspector.host.errors import ThawpointError
from inspector.ui import formatting
from inspector.ui.replay.forms import choice, line
from inspector.ui.share.value_list import ValueList
from inspector.ui.text_view import TextView
from inspector.ui.widgets import Banner, ElidedLabel, Label, button, hbox, vbox

_HINT = (
    "Detection can miss values. To remove one more, type it below or select it in the summary. "
    "Untick a value to keep it. Both apply to this share only."
)
_UNREDACTED = "Customers' details will be sent as they are. Detected keys and passwords are still taken out."
_MAX_ADDITIONS_LENGTH = 80


class PreviewResult(NamedTuple):
    rows: list[ValueRow]
    summary: str
    run_name: str
    warning: str


class RedactionPreview(QWidget):
    choices_changed = Signal()
    failed = Signal(object)  # A ThawpointError.

    def __init__(self) -> None:
        super().__init__()
        self.choices = RedactionChoices()
        self.switch = QCheckBox("Redact private values")
        self.switch.setChecked(True)
        self.switch.toggled.connect(self._on_switched)
        self.status = ElidedLabel(role="muted")
        self._warning = Banner(wrap=True)
        self._additions = Banner(tone="info")
        self._additions.add_button("Save as rules", self._save_as_rules)
        self._additions.add_button(
            "Undo", lambda: self._set_choices(replace(self.choices, terms=(), fields=()))
        )
        self.values = ValueList()
        self.values.toggled.connect(self._on_toggled)
        self.summary = TextView()
        self.summary.setAccessibleName("Summary")
        self.tabs = QTabWidget()
        self.tabs.addTab(self.values, "Taken out")
        self.tabs.addTab(self.summary, "Summary as sent")
        self.kind = choice({"terms": "Also remove the words", "fields": "Also remove the field"})
        self.kind.setAccessibleName("What to remove")
        self.addition = line(hint="A value, or a field's name", name="Text to remove")
        self._remove = button("Remove", self._remove_text)
        for signal in (self.summary.selectionChanged, self.addition.textChanged, self.tabs.currentChanged):
            signal.connect(self._update_remove_button)
        heading = hbox(self.switch, self.status)
        heading.setStretch(1, 1)
        self.setLayout(
            vbox(
                heading,
                self._warning,
                self.tabs,
                Label(_HINT, "caption", wrap=True),
                hbox(self.kind, self.addition, self._remove),
                self._additions,
            )
        )

    def apply_typed_text(self) -> None:
        if (text := self.addition.text().strip()) and self.choices.enabled:
            self.addition.clear()
            is_field = self.kind.currentData() == "fields"
            self._set_choices(self.choices.add_field(text) if is_field else self.choices.add_terms(text))

    def show_progress(self, fraction: float = 0) -> None:
        self.status.setText(f"Looking… {fraction:.0%}" if fraction else "Looking…")

    def show_result(self, result: PreviewResult) -> None:
        self._warning.set(result.warning if self.choices.enabled else _UNREDACTED)
        self.values.set_rows(result.rows)
        removed_count = sum(1 for row in result.rows if row.placeholder)
        kept_count = sum(1 for row in result.rows if not row.is_removed)
        status = formatting.joined(
            f"{formatting.count(removed_count, 'value')} taken out" if result.rows else "Nothing found",
            f"{kept_count:,} kept" if kept_count else "",
        )
        self.status.setText(status if self.choices.enabled else "")
        scroll_position = self.summary.verticalScrollBar().value()
        self.summary.setPlainText(result.summary)
        self.summary.verticalScrollBar().setValue(scroll_position)

    def _get_selected_text(self) -> str:
        """Return the selection in the summary, if that is visible and nothing is typed."""
        if self.addition.text().strip() or self.tabs.currentWidget() is not self.summary:
            return ""
        return self.summary.textCursor().selection().toPlainText().strip()

    def _update_remove_button(self) -> None:
        self._remove.setText("Remove selection" if self._get_selected_text() else "Remove")

    def _remove_text(self) -> None:
        if selected := self._get_selected_text():
            self._set_choices(self.choices.add_terms(unescape_markdown(selected)))
        else:
            self.apply_typed_text()

    def _on_toggled(self, row: ValueRow, is_removed: bool) -> None:
        self._set_choices(self.choices.set_removed(row, is_removed))

    def _on_switched(self, enabled: bool) -> None:
        self._warning.set("" if enabled else _UNREDACTED)
        for widget in (self.kind, self.addition, self._remove):
            widget.setEnabled(enabled)
        self._set_choices(replace(self.choices, enabled=enabled))

    def _save_as_rules(self) -> None:
        try:
            self._set_choices(self.choices.save_as_rules())
        except ThawpointError as error:
            self.failed.emit(error)

    def _set_choices(self, choices: RedactionChoices) -> None:
        self.choices = choices
        additions = ", ".join([*choices.terms, *(f"the field {name}" for name in choices.fields)])
        text = f"This share only: {formatting.one_line(additions, _MAX_ADDITIONS_LENGTH)}"
        self._additions.set(text if additions and choices.enabled else "")
        self.choices_changed.emit()
