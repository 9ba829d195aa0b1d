"""Overrides two of Qt's key bindings in the focused widget."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLineEdit, QPlainTextEdit, QTextEdit, QWidget

from inspector.ui import clipboard


class KeyFilter(QObject):
    """Redacts the cell that an item view copies, and keeps text widgets from taking the Share shortcut.

    Under X11, Qt binds Ctrl+E to "end of line" in text widgets.
    """

    def __init__(self, window: QWidget, share_action: QAction) -> None:
        super().__init__(window)
        self._window, self._share_action = window, share_action
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._on_focus_changed)

    def _on_focus_changed(self, _: QWidget | None, focused: QWidget | None) -> None:
        if isinstance(focused, QAbstractItemView):
            from inspector.ui.json_tree import JsonTree
            from inspector.ui.row_view import RowView

            if not isinstance(focused, JsonTree | RowView):  # They copy more than a cell, and redact it.
                focused.installEventFilter(self)
        elif isinstance(focused, QLineEdit | QPlainTextEdit | QTextEdit) and focused.window() is self._window:
            focused.installEventFilter(self)

    def eventFilter(self, widget: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() is QEvent.Type.ShortcutOverride:
            return QKeySequence(event.keyCombination()) == self._share_action.shortcut()
        if event.type() is not QEvent.Type.KeyPress or not isinstance(widget, QAbstractItemView):
            return False
        is_copy = event.matches(QKeySequence.StandardKey.Copy)
        if is_copy and (cell := widget.currentIndex().data()) is not None:
            clipboard.copy_text(str(cell))
        return is_copy
