"""Where the user sees and edits the ignore rules."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from inspector.analysis.diff.rules import DEFAULT_RULES, VALUE_WORDS, Rule, Values, save_rules
from inspector.host.errors import ThawpointError
from inspector.ui.replay.forms import FormDialog
from inspector.ui.widgets import Label, button, hbox, panel, plain_tip

_NAME, _BOUNDARY, _FIELDS, _VALUES, _WHERE = range(5)
_EXPLANATION = (
    "A value that a ticked rule covers is shown, but is no difference. Double-click a cell to edit it. "
    "Separate several names with commas; * stands for anything. When a step began, how long it took, "
    "its token counts, its call id and the request headers that always vary are never compared."
)


class RulesDialog(FormDialog):
    def __init__(
        self, parent: QWidget, rules: Sequence[Rule], saved: Callable[[], object], new: Rule | None = None
    ) -> None:
        super().__init__(parent, "Ignore rules", "Save", width=900)
        self._saved = saved
        self.table = table = QTableWidget(0, 5)
        table.setAccessibleName("Ignore rules")
        table.setHorizontalHeaderLabels(["Rule", "Boundaries", "Fields", "Ignores", "In"])
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setTabKeyNavigation(False)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(34)
        table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        table.horizontalHeader().setSectionResizeMode(_FIELDS, QHeaderView.ResizeMode.Stretch)
        for column, width in ((_NAME, 200), (_BOUNDARY, 110), (_VALUES, 210), (_WHERE, 125)):
            table.setColumnWidth(column, width)
        self.add(Label(_EXPLANATION, "muted", wrap=True), table)
        self.buttons.insertWidget(
            0, button("Add", lambda: self._add_new(Rule("New rule", fields="")), icon="plus")
        )
        self.buttons.insertWidget(1, button("Remove", self._remove, icon="trash"))
        self.buttons.insertWidget(2, button("Restore defaults", lambda: self._show(DEFAULT_RULES)))
        self._show(rules)
        self.resize(1040, 560)
        if new:
            self._add_new(new)

    def submit(self) -> None:
        save_rules([self._rule_at(row) for row in range(self.table.rowCount())])
        self._saved()
        self.accept()

    def _show(self, rules: Sequence[Rule]) -> None:
        self.table.setRowCount(0)
        for rule in rules:
            self._append(rule)

    def _add_new(self, rule: Rule) -> None:
        self._append(rule)
        self.table.setCurrentCell(self.table.rowCount() - 1, _FIELDS)
        self.table.setFocus()

    def _append(self, rule: Rule) -> None:
        row = self.table.rowCount()
        self.table.insertRow(row)
        for column, text in enumerate((rule.name, rule.boundary, rule.fields)):
            item = QTableWidgetItem(text)
            item.setToolTip(plain_tip(text))
            if column == _NAME:
                item.setCheckState(Qt.CheckState.Checked if rule.enabled else Qt.CheckState.Unchecked)
            self.table.setItem(row, column, item)
        for column, name, choices, chosen in (
            (
                _VALUES,
                "Which values",
                [VALUE_WORDS[values] for values in Values],
                list(Values).index(rule.values),
            ),
            (_WHERE, "Where", ["Everything", "Results"], int(rule.results_only)),
        ):
            box = QComboBox()
            box.addItems(choices)
            box.setCurrentIndex(chosen)
            box.setAccessibleName(name)
            self.table.setCellWidget(row, column, panel(hbox(box, margin=2)))

    def _remove(self) -> None:
        for row in sorted({index.row() for index in self.table.selectedIndexes()}, reverse=True):
            self.table.removeRow(row)

    def _rule_at(self, row: int) -> Rule:
        items = [item for column in (_NAME, _BOUNDARY, _FIELDS) if (item := self.table.item(row, column))]
        boxes = [self.table.cellWidget(row, column).findChild(QComboBox) for column in (_VALUES, _WHERE)]
        values, where = (box.currentIndex() for box in boxes if box)
        name, boundary, fields = (item.text().strip() for item in items)
        enabled = items[_NAME].checkState() == Qt.CheckState.Checked
        rule = Rule(name or "Your rule", boundary or "*", fields, list(Values)[values], bool(where), enabled)
        if not fields:
            raise ThawpointError(f"“{rule.name}” names no field. Type one, or * for all.")
        if enabled and rule.boundary == fields == "*" and rule.values is Values.ANY:
            raise ThawpointError(f"“{rule.name}” would hide every difference. Name a boundary or a field.")
        return rule
