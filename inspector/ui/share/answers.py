"""Answers for the calls that a fixed agent makes and the recording lacks."""

from collections.abc import Sequence

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from inspector.replay.plan import Answer
from inspector.trace.exact_json import as_text, unwrap
from inspector.ui.text_editors import RedactingLineEdit
from inspector.ui.theme import XS
from inspector.ui.widgets import button, hbox, panel, tool_button, vbox


class AnswersEditor(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[QComboBox, QLineEdit, Answer]] = []
        self._tools: Sequence[str] = ()
        self._list = vbox(spacing=XS)
        self.setLayout(
            vbox(self._list, hbox(button("Add an answer", self.add, "link", "plus"), None), spacing=XS)
        )

    def offer(self, tools: Sequence[str], answers: Sequence[Answer]) -> None:
        self._tools = tools
        for answer in answers:
            self.add(answer)

    def add(self, answer: Answer | None = None) -> None:
        answered = {each.boundary for each in self.answers()}
        unanswered = (name for name in self._tools if name not in answered)
        answer = answer or Answer(next(unanswered, ""), {"status": "ok"})
        tool = QComboBox(editable=True)
        tool.setAccessibleName("Tool")
        tool.setMinimumContentsLength(16)
        tool.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        tool.addItems(list(self._tools))
        tool.setEditText(answer.boundary)
        row = (tool, RedactingLineEdit(as_text(answer.value), "What it returns"), answer)

        def remove() -> None:
            self.rows.remove(row)
            holder.deleteLater()

        holder = panel(hbox(*row[:2], tool_button("trash", "Remove this answer", remove), spacing=XS))
        self.rows.append(row)
        self._list.addWidget(holder)

    def answers(self) -> list[Answer]:
        """One that was not touched keeps its exact value, which a line of text cannot always spell."""
        return [
            Answer(
                name,
                first.value if value.text() == as_text(first.value) else unwrap(value.text()),
                first.arguments,
            )
            for tool, value, first in self.rows
            if (name := tool.currentText().strip())
        ]
