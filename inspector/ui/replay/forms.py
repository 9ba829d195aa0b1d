"""Parts that the replay dialogs share."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QWidget,
)

from inspector.host.errors import ThawpointError
from inspector.replay.what_if import typed_answer
from inspector.trace.exact_json import Json, as_text, dumps
from inspector.ui import theme
from inspector.ui.text_editors import RedactingTextEdit
from inspector.ui.text_view import TextView
from inspector.ui.theme import L, M, S
from inspector.ui.widgets import Label, button, hbox, vbox

NO_KEYRING = (
    "This computer has no keyring that can be used, so the secret is kept only until Thawpoint closes."
)


class FormDialog(QDialog):
    """`submit` does the dialog's work. A ThawpointError from it is shown in place, and the dialog stays."""

    def __init__(self, parent: QWidget, title: str, yes: str, width: int = 520, no: str = "Cancel") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(width)
        self.body = vbox(spacing=M)
        self.problem = Label(role="danger", wrap=True)
        self.yes = button(yes, self._try)
        self.no = button(no, self.reject)
        self.buttons = hbox(None, self.no, self.yes)
        self.setLayout(vbox(self.body, self.problem, self.buttons, margin=L, spacing=M))
        self.problem.hide()
        self.yes.setDefault(True)

    def open(self) -> None:
        """The buttons were made first, and would otherwise get the keyboard."""
        fields = (
            widget
            for widget in self.findChildren(QWidget)
            if widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and widget.isVisibleTo(self)
            and not isinstance(widget, QPushButton)
        )
        if self.focusWidget() is None and (first := next(fields, None)):
            first.setFocus()
        super().open()

    def event(self, event: QEvent) -> bool:
        """Qt does not make room for wrapped text that arrives after a window is shown."""
        if event.type() == QEvent.Type.LayoutRequest and self.isVisible() and (layout := self.layout()):
            needed = max(layout.minimumHeightForWidth(self.width()), layout.minimumSize().height())
            self.resize(self.width(), max(self.height(), needed))
        return super().event(event)

    def add(self, *items: QWidget | QLayout) -> None:
        for item in items:
            self.body.addLayout(item) if isinstance(item, QLayout) else self.body.addWidget(item)

    def submit(self) -> None:
        self.accept()

    def complain(self, error: ThawpointError | None) -> None:
        self.problem.setText(str(error or ""))
        self.problem.setVisible(error is not None)

    def _try(self) -> None:
        self.complain(None)
        try:
            self.submit()
        except ThawpointError as error:
            self.complain(error)


def form(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Each field is named for a screen reader after its label."""
    layout = QFormLayout()
    layout.setSpacing(S)
    layout.setHorizontalSpacing(M)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, item in rows:
        first = item.itemAt(0) if isinstance(item, QLayout) else None
        named = first.widget() if first else item
        if isinstance(named, QWidget) and title:
            named.setAccessibleName(title)
        layout.addRow(Label(title), item)
    return layout


def line(text: str = "", hint: str = "", name: str = "") -> QLineEdit:
    field = QLineEdit(text, placeholderText=hint)
    field.setAccessibleName(name)
    field.setCursorPosition(0)
    return field


def choice(options: Mapping[Any, str], current: str = "") -> QComboBox:
    box = QComboBox()
    for key, text in options.items():
        box.addItem(text, key)
    box.setCurrentIndex(max(box.findData(current), 0))
    return box


def text_box(text: str = "", name: str = "", hint: str = "") -> QPlainTextEdit:
    box = RedactingTextEdit()
    box.setPlainText(text)
    box.setPlaceholderText(hint)
    box.setAccessibleName(name)
    box.setTabChangesFocus(True)
    return box


class RunsPreview(TextView):
    """What a profile would run. It scrolls, so that a long profile can push nothing out of sight."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("What it will run")
        self.setPlaceholderText("What it will run appears here.")
        self.setFont(theme.font(small=True))
        self.setFixedHeight(84)


def pick_path(
    parent: QWidget,
    title: str,
    start: str,
    chosen: Callable[[Path], object],
    *,
    pattern: str = "",
    folder: bool = False,
    saving: bool = False,
) -> None:
    dialog = QFileDialog(parent, title, start, pattern)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if saving:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
    dialog.setOption(QFileDialog.Option.DontResolveSymlinks)  # A virtual environment's python is a link.
    dialog.fileSelected.connect(lambda path: chosen(Path(path)))
    dialog.open()


class ValueEditor(QWidget):
    """Text stays text, even where it spells JSON: the agent gets the type that the user sees here."""

    def __init__(self, value: Json, name: str) -> None:
        super().__init__()
        self.text = text_box(
            as_text(value) if isinstance(value, str) else dumps(value, indent=True).decode(), name
        )
        self.text.setFont(theme.mono_font())
        self.is_json = QCheckBox("Read as JSON, not as plain text")
        self.is_json.setChecked(not isinstance(value, str))
        self.setLayout(vbox(self.text, self.is_json))
        self.setFocusProxy(self.text)

    def value(self) -> Json:
        return typed_answer(self.text.toPlainText(), as_json=self.is_json.isChecked())
