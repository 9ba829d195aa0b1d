"""A tick list of checks, for the dialogs that need to know what counts as failing."""

from functools import partial
from itertools import compress
from weakref import WeakKeyDictionary

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from inspector.analysis.check_store import load_checks
from inspector.analysis.checks import Check
from inspector.analysis.judging import Judge, Judgement, Verdict
from inspector.analysis.review import suggest_checks
from inspector.host.errors import ThawpointError
from inspector.trace.source import Run, Source
from inspector.ui.checks.form import VERDICT_LOOKS, CheckDialog
from inspector.ui.findings.review import giving_way
from inspector.ui.tasks import Job, Worker
from inspector.ui.theme import XS
from inspector.ui.widgets import ElidedLabel, button, hbox, plain_tip, vbox

# What was ticked for Find cause is what the case file and the test should demand. By run id.
_last_ticked: WeakKeyDictionary[Source, dict[str, list[Check]]] = WeakKeyDictionary()


def judge_with_suggestions(run: Run, job: Job) -> tuple[list[Judgement], list[Judgement]]:
    """The run's own checks, and further ones that it breaks."""
    own, judge = load_checks(run), Judge(run, giving_way(job))
    further = [check for check in suggest_checks(judge.reading) if check not in own]
    judgements = list(map(judge.judge, own + further))
    return judgements[: len(own)], judgements[len(own) :]


class CheckPicker(QWidget):
    """Fills in the background. The user's checks that the run breaks start ticked, or else one suggestion."""

    changed = Signal()

    def __init__(self, run: Run, parent: QWidget | None = None, *, guess: bool = True) -> None:
        """Without `guess`, no suggestion starts ticked: a good run breaks some of them too."""
        super().__init__(parent)
        self._run, self._guess = run, guess
        self._judgements: list[Judgement] = []
        self._worker = Worker(self)
        self.list = QListWidget()
        self.list.setAccessibleName("Checks")
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setMinimumHeight(3 * self.fontMetrics().height())
        self.list.itemChanged.connect(self._on_ticked)
        self._hint = ElidedLabel("Reading the run…", "caption")
        below = hbox(button("New check…", self._make_check, "link", "plus"), self._hint)
        below.setStretch(1, 1)
        self.setLayout(vbox(self.list, below, spacing=XS))
        self._load(_last_ticked.get(run.source, {}).get(run.id))

    def sizeHint(self) -> QSize:
        return QSize(440, 8 * self.fontMetrics().height())

    def checks(self) -> list[Check]:
        return [judgement.check for judgement in self._ticked()]

    @property
    def has_broken(self) -> bool:
        """Whether the run breaks a ticked check."""
        return any(judgement.verdict is Verdict.BROKEN for judgement in self._ticked())

    def _ticked(self) -> list[Judgement]:
        states = (self.list.item(at).checkState() for at in range(len(self._judgements)))
        return list(compress(self._judgements, (state == Qt.CheckState.Checked for state in states)))

    def _on_ticked(self) -> None:
        self._remember(self.checks())
        self.changed.emit()

    def _remember(self, ticked: list[Check]) -> None:
        _last_ticked.setdefault(self._run.source, {})[self._run.id] = ticked

    def _make_check(self) -> None:
        dialog = CheckDialog(self._run, self)
        dialog.accepted.connect(lambda: self._add(dialog.check))
        dialog.open()

    def _add(self, check: Check | None) -> None:
        ticked = [*self.checks(), *filter(None, [check])]
        self._remember(ticked)
        self._load(ticked)

    def _load(self, ticked: list[Check] | None) -> None:
        self._worker.start(
            partial(judge_with_suggestions, self._run), partial(self._fill, ticked), failed=self._fail
        )

    def _fail(self, error: ThawpointError) -> None:
        self._hint.setText(str(error))

    def _fill(self, ticked: list[Check] | None, result: tuple[list[Judgement], list[Judgement]]) -> None:
        own, suggested = result
        if ticked is None:
            broken = [judgement for judgement in own if judgement.verdict is Verdict.BROKEN]
            ticked = [judgement.check for judgement in broken or suggested[: int(self._guess)]]
        self._judgements = []
        self.list.clear()
        for judgement in own + suggested:
            word = VERDICT_LOOKS[judgement.verdict][0]
            aside = "" if judgement.verdict is Verdict.BROKEN else f"  ({word.lower()} in this run)"
            item = QListWidgetItem(judgement.check.sentence + aside)
            item.setToolTip(
                plain_tip(f"{judgement.check.sentence}\n{word} in this run: {judgement.sentence}")
            )
            item.setCheckState(
                Qt.CheckState.Checked if judgement.check in ticked else Qt.CheckState.Unchecked
            )
            self.list.addItem(item)
            self._judgements.append(judgement)
        self._hint.setText("" if self._judgements else "Nothing to suggest. Say what should have happened.")
        self.changed.emit()
