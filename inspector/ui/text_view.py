"""Read-only text that can be selected, and a reader for text of any size."""

import re
from pathlib import Path

from PySide6.QtCore import QMimeData, QSize, Qt
from PySide6.QtGui import QResizeEvent, QTextOption, QWheelEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QLineEdit, QSizePolicy, QTextEdit, QWidget

from inspector.host.output import write_output
from inspector.ui import clipboard, formatting, theme
from inspector.ui.tasks import Job, Worker
from inspector.ui.theme import L
from inspector.ui.widgets import Label, button, hbox, set_role, tool_button, vbox

PREVIEW_CHARACTERS = 2000
PREVIEW_LINES = 30
_PAGE = 20_000
_MOST_HIGHLIGHTS = 200


class TextView(QTextEdit):
    def __init__(self, text: str = "", mono: bool = False, fit: bool = False) -> None:
        super().__init__()
        self._fit = fit
        self.setReadOnly(True)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard
        )
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        if mono:
            self.setFont(theme.mono_font())
        if fit:
            set_role(self, "bare")
            self.document().setDocumentMargin(0)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self.setAccessibleName("Text")
            self.setFixedHeight(self.fontMetrics().height())
        self.setPlainText(text)
        if fit:
            self.textChanged.connect(self._grow)

    def set_text(self, text: str) -> None:
        """Without the marks of the text before."""
        self.setExtraSelections([])
        self.setPlainText(text)

    def highlight(self, wanted: str) -> bool:
        """Whether it is there."""
        marks: list[QTextEdit.ExtraSelection] = []
        cursor = self.document().find(wanted)
        while not cursor.isNull() and len(marks) < _MOST_HIGHLIGHTS:
            mark = QTextEdit.ExtraSelection()
            mark.cursor = cursor
            mark.format.setBackground(theme.marker())
            marks.append(mark)
            cursor = self.document().find(wanted, cursor)
        self.setExtraSelections(marks)
        return bool(marks)

    def createMimeDataFromSelection(self) -> QMimeData:
        """Copy, drag and the selection buffer all come through here."""
        return clipboard.create_mime_data(self.textCursor().selection().toPlainText())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._fit:
            self._grow()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._fit:
            event.ignore()
        else:
            super().wheelEvent(event)

    def _grow(self) -> None:
        if height := round(self.document().size().height()):
            self.setFixedHeight(height + 1)


def preview(text: str, characters: int = PREVIEW_CHARACTERS, lines: int = PREVIEW_LINES) -> str:
    """The beginning of the text: all of it, if it is short."""
    return "\n".join(text[:characters].split("\n")[:lines])


class TextReader(QDialog):
    """Shows a page at a time, since laying out megabytes of text would hold up the window."""

    def __init__(self, parent: QWidget, text: str, mono: bool = True, title: str = "Full text") -> None:
        super().__init__(parent.window())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self._text = text
        self._page = 0
        self._last_page = max(len(text) - 1, 0) // _PAGE
        self._found = -1
        self._worker = Worker(self)
        self.view = TextView(mono=mono)
        self.view.setAccessibleName(title)
        self.finder = QLineEdit(placeholderText="Find, then press Enter")
        self.finder.setAccessibleName("Find in the text")
        self.finder.returnPressed.connect(self._find_next)
        self._place = Label(role="muted")
        self._back = tool_button("chevron-left", "Previous page", lambda: self._turn_to(self._page - 1))
        self._on = tool_button("chevron-right", "Next page", lambda: self._turn_to(self._page + 1))
        actions = hbox(
            None,
            button("Copy", self._copy),
            button("Save as…", self._save),
            button("Close", self.accept, "primary"),
        )
        pager = hbox(self.finder, None, self._place, self._back, self._on)
        self.setLayout(vbox(pager, self.view, actions, margin=L))
        self._turn_to(0)

    def sizeHint(self) -> QSize:
        return QSize(760, 520)

    def _turn_to(self, page: int) -> None:
        self._page = page
        self.view.setPlainText(self._text[page * _PAGE : (page + 1) * _PAGE])
        self.view.highlight(self.finder.text())
        place = f"Page {page + 1:,} of {self._last_page + 1:,}" if self._last_page else ""
        self._place.setText(formatting.joined(formatting.count(len(self._text), "character"), place))
        self._back.setEnabled(page > 0)
        self._on.setEnabled(page < self._last_page)

    def _find_next(self) -> None:
        wanted = self.finder.text()
        self._worker.start(lambda job: _find(self._text, wanted, self._found + 1, job), self._show_found)

    def _show_found(self, at: int) -> None:
        self._found = at
        if at < 0:
            self._place.setText("Not found")
            return
        self._turn_to(at // _PAGE)
        cursor = self.view.textCursor()
        before = self._text[at - at % _PAGE : at].replace("\r\n", "\n")
        cursor.setPosition(len(before.encode("utf-16-le", "surrogatepass")) // 2)
        self.view.setTextCursor(cursor)
        self.view.ensureCursorVisible()

    def _copy(self) -> None:
        self._worker.start(
            lambda job: clipboard.outgoing(self._text),
            lambda text: clipboard.copy_text(text, filtered=False),
            label="Copying…",
        )

    def _save(self) -> None:
        def write(job: Job) -> None:
            with write_output(Path(name), force=True) as file:  # The file dialog confirms a replacement.
                file.write(clipboard.outgoing(self._text).encode(errors="backslashreplace"))

        name, _ = QFileDialog.getSaveFileName(self, "Save text", "text.txt")
        if name:
            self._worker.start(write, lambda _: self._place.setText("Saved"), label="Saving…")


def _find(text: str, wanted: str, start: int, job: Job) -> int:
    """In any letter case, wrapping round. A stretch at a time, so that the window's thread gets its turns."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    stretch = 50 * _PAGE
    for at in (*range(start, len(text), stretch), *range(0, start, stretch)):
        job.check()
        if found := pattern.search(text, at, at + stretch + len(wanted)):
            return found.start()
    return -1
