"""The user's own terms and fields to redact."""

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from inspector.export.notices import DETECTED_KINDS
from inspector.host.errors import ThawpointError
from inspector.trace.redaction.rules import RedactionRules, load_rules, save_rules
from inspector.ui.replay.forms import text_box
from inspector.ui.theme import XS, M
from inspector.ui.widgets import Banner, Label, hbox, vbox

_ALWAYS = (
    f"In what you share, copy or send to the built-in loop's model, Thawpoint looks for {DETECTED_KINDS}. "
    "It can miss some. What you add here, one to a line, is always taken out too."
)


class RedactionPage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        problem = Banner(tone="danger", wrap=True)
        try:
            rules = load_rules()
        except ThawpointError as error:
            rules = RedactionRules()
            problem = Banner(f"{error} Saving this page replaces it.", "danger", wrap=True)
        self.terms = text_box("\n".join(rules.terms), "Words and phrases", "Project Falcon")
        self.fields = text_box("\n".join(rules.fields), "Fields", "loyalty_number")
        columns = hbox(
            vbox(
                Label("Words and phrases", "heading"),
                Label("In any letter case.", "caption"),
                self.terms,
                spacing=XS,
            ),
            vbox(
                Label("Fields", "heading"),
                Label("Their values, wherever they appear.", "caption"),
                self.fields,
                spacing=XS,
            ),
            spacing=M,
        )
        self.setLayout(vbox(Label(_ALWAYS, wrap=True), problem, columns, spacing=M))

    def save(self) -> None:
        fields = (name.strip() for line in _lines(self.fields) for name in line.replace(";", ",").split(","))
        save_rules(RedactionRules(_lines(self.terms), tuple(filter(None, fields))))


def _lines(box: QPlainTextEdit) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, box.toPlainText().splitlines()))))
