"""The filterable list of detected values. Clearing a row's check box keeps its value."""

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeView, QWidget

from inspector.export.choices import ValueRow
from inspector.trace.redaction.labels import LABEL_TITLES
from inspector.ui import formatting
from inspector.ui.replay.forms import line
from inspector.ui.theme import XS
from inspector.ui.widgets import plain_tip, vbox

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_HEADERS = ("Value", "Kind", "Becomes")
_COLUMN_SAMPLES = {1: "Reset or sign-in link", 2: "REDACTED_PHONE_0000000000"}


def _format_cells(row: ValueRow) -> tuple[str, str, str]:
    result = row.placeholder or ("Not found" if row.is_removed else "Kept in this share")
    return formatting.one_line(row.value) or "Not shown", LABEL_TITLES[row.label], result


class _ValueModel(QAbstractTableModel):
    toggled = Signal(object, bool)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.rows: list[ValueRow] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(_HEADERS)

    def headerData(self, section: int, _: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        return _HEADERS[section] if role == Qt.ItemDataRole.DisplayRole else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        row = self.rows[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return _format_cells(row)[index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip(_format_cells(row)[index.column()])
        if role == Qt.ItemDataRole.CheckStateRole and index.column() == 0:
            return Qt.CheckState.Checked if row.is_removed else Qt.CheckState.Unchecked
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if not index.isValid() or not self.rows[index.row()].value:
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsUserCheckable

    def setData(self, index: Index, value: object, role: int = Qt.ItemDataRole.EditRole) -> bool:
        row, is_removed = self.rows[index.row()], Qt.CheckState(value) is Qt.CheckState.Checked
        self.rows[index.row()] = row._replace(is_removed=is_removed, placeholder="…" if is_removed else "")
        self.dataChanged.emit(index, self.index(index.row(), len(_HEADERS) - 1))
        self.toggled.emit(row, is_removed)
        return True

    def set_rows(self, rows: list[ValueRow]) -> None:
        self.beginResetModel()
        self.rows = rows
        self.endResetModel()


class ValueList(QWidget):
    toggled = Signal(object, bool)  # The ValueRow, and whether its value is to be removed.

    def __init__(self) -> None:
        super().__init__()
        self._all_rows: list[ValueRow] = []
        self.model = _ValueModel(self)
        self.model.toggled.connect(self.toggled)
        self.filter = line(hint="Filter by value or kind", name="Filter the values")
        self.filter.setClearButtonEnabled(True)
        self.filter.textChanged.connect(self._apply_filter)
        self.view = QTreeView()
        self.view.setRootIsDecorated(False)
        self.view.setUniformRowHeights(True)
        self.view.setAccessibleName("Values that are taken out")
        self.view.setModel(self.model)
        header = self.view.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for column, sample in _COLUMN_SAMPLES.items():
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(sample) + 4 * XS)
        self.setLayout(vbox(self.filter, self.view, margin=XS, spacing=XS))

    def set_rows(self, rows: list[ValueRow]) -> None:
        """Preserve the scroll position and the current value."""
        current, scroll_position = self.view.currentIndex(), self.view.verticalScrollBar().value()
        current_value = self.model.rows[current.row()].value if current.isValid() else None
        self._all_rows = rows
        self._apply_filter()
        values = [row.value for row in self.model.rows]
        if current_value in values:
            self.view.setCurrentIndex(self.model.index(values.index(current_value), 0))
        self.view.doItemsLayout()
        self.view.verticalScrollBar().setValue(scroll_position)

    def _apply_filter(self) -> None:
        query = self.filter.text().strip().casefold()
        self.model.set_rows(
            [row for row in self._all_rows if not query or query in "\n".join(_format_cells(row)).casefold()]
        )
