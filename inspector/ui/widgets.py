"""Small parts that every pane is built from. Text given to them is never read as markup."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QCoreApplication, QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from inspector.ui import icons, theme
from inspector.ui.theme import XL, XS, M, S

Slot = Callable[[], object]
Box = TypeVar("Box", bound=QBoxLayout)
_LONGEST_TIP = 1000
_DEEPEST_LAYOUT = 12


def plain_tip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is given markup that spells the text."""
    shown = html.escape(text[:_LONGEST_TIP]) + "…" * (len(text) > _LONGEST_TIP)
    wrapping = "pre-wrap" if any(len(line) > 70 for line in shown.splitlines()) else "pre"
    return f'<p style="white-space:{wrapping}">{shown}</p>' if text else ""


def plain_caption(text: str) -> str:
    """For buttons, tabs and menus, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str, tone: str = "") -> None:
    name = f"{role}-{tone}" if tone else role
    if name == widget.objectName():
        return
    widget.setObjectName(name)
    if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def finish_layouts() -> None:
    """A new height climbs one level of widgets in each turn of the event loop, and each would be painted."""
    for _ in range(_DEEPEST_LAYOUT):
        QCoreApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
    QCoreApplication.sendPostedEvents(None, QEvent.Type.UpdateLater)  # Or what was shown is painted twice.


def _fill(box: Box, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int) -> Box:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box


def hbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = S) -> QHBoxLayout:
    """None is a stretch."""
    return _fill(QHBoxLayout(), items, margin, spacing)


def vbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = S) -> QVBoxLayout:
    return _fill(QVBoxLayout(), items, margin, spacing)


def panel(layout: QLayout, role: str = "") -> QFrame:
    frame = QFrame()
    set_role(frame, role)
    frame.setLayout(layout)
    return frame


def style_button(plain: QPushButton, role: str) -> None:
    set_role(plain, role)
    plain.setAutoDefault(False)
    plain.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if role == "link":
        plain.setCursor(Qt.CursorShape.PointingHandCursor)
        plain.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)


def button(text: str, slot: Slot, role: str = "", icon: str = "") -> QPushButton:
    made = QPushButton(plain_caption(text))
    style_button(made, role)
    if icon:
        made.setIconSize(icons.BESIDE_TEXT)
        made.setIcon(icons.icon(icon, icons.ON_BUTTON if role in ("primary", "danger") else ""))
    made.clicked.connect(lambda: slot())
    return made


def tool_button(icon: str, name: str, slot: Slot | None = None) -> QToolButton:
    """Without a slot, it is for showing a menu."""
    made = QToolButton()
    made.setIcon(icons.icon(icon))
    made.setAccessibleName(name)
    made.setToolTip(plain_tip(name))
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    if slot:
        made.clicked.connect(lambda: slot())
    return made


class Label(QLabel):
    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wrap)
        set_role(self, role)
        if role == "mono":
            self.setFont(theme.mono_font())


class ElidedLabel(Label):
    """One line that gives way when room is short; its tooltip then has the rest."""

    _own_tip = ""

    def minimumSizeHint(self) -> QSize:
        return QSize(XL, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        rect = self.contentsRect()
        shown = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, rect.width() + 1)
        if self.toolTip() == self._own_tip:  # A tooltip that its owner gave it stays.
            self._own_tip = plain_tip(self.text()) if shown != self.text() else ""
            self.setToolTip(self._own_tip)
        with QPainter(self) as painter:
            painter.setPen(self.palette().color(self.foregroundRole()))
            painter.drawText(rect, self.alignment().value | Qt.TextFlag.TextSingleLine.value, shown)


class Badge(Label):
    def __init__(self, text: str = "", tone: str = "neutral") -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.setIndent(0)
        self.set(text, tone)

    def set(self, text: str, tone: str = "neutral") -> None:
        self.setText(text)
        set_role(self, "badge", tone or "neutral")


class Glyph(QWidget):
    """An icon by itself."""

    def __init__(self, name: str = "info", tone: str = "", side: int = 16) -> None:
        super().__init__()
        self.setFixedSize(side, side)
        self.set(name, tone)

    def set(self, name: str, tone: str = "") -> None:
        self._look = (name, tone)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            icons.draw(painter, *self._look, 0, 0, self.width())


class Card(QFrame):
    def __init__(self) -> None:
        super().__init__()
        set_role(self, "card")


class Banner(QFrame):
    """One line that asks for attention. It is hidden while it has no text."""

    role = "banner"
    tone = "warning"

    def __init__(
        self, text: str = "", tone: str = "warning", closable: bool = False, wrap: bool = False
    ) -> None:
        super().__init__()
        self.label = Label(wrap=True) if wrap else ElidedLabel()
        self._glyph = Glyph()
        self._buttons = hbox(spacing=XS)
        row = hbox(self._glyph, self.label, self._buttons)
        row.setStretch(1, 1)
        row.setContentsMargins(S, 2, XS, 2)
        if closable:
            row.addWidget(tool_button("close", "Dismiss", self.hide))
        self.setLayout(row)
        self.setMinimumHeight(28)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.set(text, tone)

    def set(self, text: str, tone: str = "") -> None:
        self.tone = tone = tone or self.tone
        self.label.setText(text)
        self._glyph.set(icons.TONE_ICONS.get(tone, "info"), tone)
        set_role(self, self.role, tone)
        if not text or self.parentWidget():  # Shown with no parent, it would be a window.
            self.setVisible(bool(text))

    def add_button(self, text: str, slot: Slot) -> QPushButton:
        made = button(text, slot, "link")
        self._buttons.addWidget(made)
        return made


class PaneHeader(QFrame):
    def __init__(self, title: str, on_close: Slot | None = None) -> None:
        super().__init__()
        set_role(self, "strip")
        self.title = Label(title, "heading")
        self._extras = hbox()
        self._leading = hbox(self.title)
        row = hbox(self._leading, None, self._extras)
        row.setContentsMargins(M, XS, S, XS)
        if on_close:
            row.addWidget(tool_button("close", f"Close {title}", on_close))
        self.setLayout(row)
        self.setMinimumHeight(33)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def add(self, widget: QWidget) -> None:
        self._extras.addWidget(widget)

    def add_after_title(self, widget: QWidget) -> None:
        self._leading.addWidget(widget)


class EmptyState(QWidget):
    """Says why a pane has nothing to show, and what to do about it."""

    def __init__(self, title: str, text: str = "", icon: str = "") -> None:
        super().__init__()
        self.title = Label(title, "heading", wrap=True)
        self.text = Label(text, "muted", wrap=True)
        self._buttons = hbox()
        column = vbox(None, self.title, self.text, hbox(None, self._buttons, None), None, margin=XL)
        for label in (self.title, self.text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        if icon:
            column.insertWidget(1, Glyph(icon, "faint", 32), alignment=Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(column)

    def set(self, title: str, text: str = "") -> None:
        self.title.setText(title)
        self.text.setText(text)

    def add_button(self, text: str, slot: Slot, role: str = "") -> QPushButton:
        made = button(text, slot, role)
        self._buttons.addWidget(made)
        return made


def _message_box(parent: QWidget | None, text: str, details: str, tone: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("Thawpoint")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{text}\n\n{details}" if details else text)
    box.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
    glyph = icons.icon(icons.TONE_ICONS.get(tone, "info"), tone)
    box.setIconPixmap(glyph.pixmap(QSize(32, 32), box.devicePixelRatioF()))
    return box


def show_message(parent: QWidget | None, text: str, details: str = "", tone: str = "danger") -> QMessageBox:
    """Returns at once."""
    box = _message_box(parent, text, details, tone)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setDefaultButton(box.addButton("OK", QMessageBox.ButtonRole.AcceptRole))
    box.open()
    return box


def confirm(parent: QWidget | None, text: str, yes: str, *, details: str = "", danger: bool = False) -> bool:
    """Waits for the answer. Enter never agrees to something dangerous."""
    box = _message_box(parent, text, details, "warning" if danger else "info")
    agree = box.addButton(plain_caption(yes), QMessageBox.ButtonRole.AcceptRole)
    refuse = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    set_role(agree, "danger" if danger else "primary")
    box.setDefaultButton(refuse if danger else agree)
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agree
