"""The pieces that an event's sections are made of."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QPushButton, QWidget

from inspector.trace.exact_json import Json, as_text
from inspector.ui import formatting
from inspector.ui.detail.column import Column, Item, Piece
from inspector.ui.json_tree import OPEN_ROWS, JsonTree, decoded
from inspector.ui.text_view import PREVIEW_CHARACTERS, TextReader, TextView, preview
from inspector.ui.theme import XS, S
from inspector.ui.widgets import ElidedLabel, Glyph, Label, hbox, set_role, style_button

T = TypeVar("T")
_MORE_AT_ONCE = 20


class _Title(QWidget):
    def __init__(self, icon: str, tone: str, side: int, spacing: int, tinted: bool) -> None:
        super().__init__()
        self.words = ElidedLabel()
        set_role(self.words, "heading", tone if tinted else "")
        self.setLayout(hbox(Glyph(icon, tone, side), self.words, None, spacing=spacing))

    def clear(self) -> None:
        self.words.clear()


class _Link(QPushButton):
    def __init__(self) -> None:
        super().__init__()
        style_button(self, "link")
        self._slot: Callable[[QWidget], object] | None = None
        self.clicked.connect(self._follow)

    def set(self, words: str, slot: Callable[[QWidget], object] | None) -> None:
        self.setText(words)
        self._slot = slot

    def clear(self) -> None:
        self.set("", None)

    def _follow(self) -> None:
        if self._slot:
            self._slot(self)


def _link(words: str, slot: Callable[[QWidget], object]) -> Item:
    return Piece(_Link, lambda link: link.set(words, slot))


def label(words: str, role: str, wrap: bool = False) -> Item:
    return Piece(Label, lambda shown: shown.setText(words), ("", role, wrap))


def tool_title(name: str) -> Item:
    looks = ("tool", "tool", 14, XS + 2, False)
    return Piece(_Title, lambda title: title.words.setText(formatting.one_line(name)), looks)


def stack(*items: Item, spacing: int = S) -> Item:
    return items[0] if len(items) == 1 else Piece(Column, lambda column: column.fill(items), ("", 0, spacing))


def card(title: str, *items: Item) -> Item:
    caption = Piece(ElidedLabel, lambda shown: shown.setText(formatting.one_line(title)), ("", "caption"))
    return Piece(Column, lambda column: column.fill((caption, *items)), ("card", S, XS))


def notice(icon: str, tone: str, title: str, text: str) -> Item:
    heading = Piece(_Title, lambda shown: shown.words.setText(title), (icon, tone, 16, S, True))
    items = (heading, text_block(text)) if text else (heading,)
    return Piece(Column, lambda column: column.fill(items), (f"banner-{tone}", S, XS))


def some(values: Sequence[T], describe: Callable[[T], Item], at_first: int) -> Item:
    """The first few, and a button for more: widgets for thousands would take seconds."""

    def add(column: Column, start: int, stop: int) -> None:
        items = list(map(describe, values[start:stop]))
        if (left := len(values) - stop) > 0:
            words = f"Show {min(left, _MORE_AT_ONCE)} more" + f" of {left:,}" * (left > _MORE_AT_ONCE)
            items.append(_link(words, lambda _: add(column, stop, stop + _MORE_AT_ONCE)))
        column.fill(items, keep=start)

    return Piece(Column, partial(add, start=0, stop=at_first), ("", 0, XS + 2))


def text_block(text: str, mono: bool = False, characters: int = PREVIEW_CHARACTERS) -> Item:
    """As much of the text as suits a pane, with a way to the rest."""
    text = text.strip("\n")
    shown = preview(text, characters)
    view = Piece(TextView, lambda view: view.set_text(shown + "…" * (shown != text)), ("", mono, True))
    if shown == text:
        return view
    rest = _link(f"Show all {len(text):,} characters", lambda link: TextReader(link, text, mono).open())
    return stack(view, rest, spacing=XS)


def value_view(value: Json, open_rows: int = OPEN_ROWS) -> Item:
    value = decoded(value)
    if isinstance(value, dict | list) and value:
        return Piece(JsonTree, lambda tree: tree.set_value(value, open_rows), (None, True))
    return text_block(as_text(value), mono=not isinstance(value, str) or value.lstrip()[:1] in ("{", "["))
