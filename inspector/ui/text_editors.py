"""Editors for text from a trace. Other programs get a redacted copy; a paste here gets the original."""

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QAction, QClipboard, QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit

from inspector.ui import clipboard


class RedactingTextEdit(QPlainTextEdit):
    def createMimeDataFromSelection(self) -> QMimeData:
        """Qt calls this for copy, cut, drag and the X11 primary selection."""
        return clipboard.create_mime_data(self.textCursor().selection().toPlainText())

    def insertFromMimeData(self, source: QMimeData) -> None:
        self.insertPlainText(clipboard.get_original_text(source))
        self.ensureCursorVisible()


class RedactingLineEdit(QLineEdit):
    """QLineEdit has no virtual method for a copy, so the clipboard is rewritten as soon as it changes."""

    def __init__(self, text: str = "", hint: str = "") -> None:
        super().__init__(text, placeholderText=hint)
        self.setAccessibleName(hint)
        self.setCursorPosition(0)
        QGuiApplication.clipboard().changed.connect(self._redact_copy)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self._paste_original()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        if paste := menu.findChild(QAction, "edit-paste"):
            paste.triggered.disconnect()
            paste.triggered.connect(self._paste_original)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(event.globalPos())

    def _paste_original(self) -> None:
        if data := QGuiApplication.clipboard().mimeData():
            self.insert(clipboard.get_original_text(data))

    def _redact_copy(self, mode: QClipboard.Mode) -> None:
        board, selected = QGuiApplication.clipboard(), self.selectedText()
        if not selected or (mode is QClipboard.Mode.Selection and not board.ownsSelection()):
            return
        data = board.mimeData(mode)
        if data and not clipboard.is_filtered(data) and data.text() == selected:
            board.setMimeData(clipboard.create_mime_data(selected), mode)
