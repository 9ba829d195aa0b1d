"""The line that says which run this is, how it ended, and what it guarantees."""

from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from inspector.trace.runs import Guarantee, RunHeader, RunStatus
from inspector.ui import formatting, icons
from inspector.ui.runs.costs import Costs
from inspector.ui.runs.rows import run_facts
from inspector.ui.text_view import TextReader
from inspector.ui.theme import XS, M, S
from inspector.ui.widgets import Badge, Banner, ElidedLabel, hbox, plain_tip, set_role, vbox
from inspector.ui.workspace import Workspace

_WIDEST_TITLE = 440


def guarantee_words(header: RunHeader) -> tuple[str, str, str]:
    """The badge's text, its tone, and what it means."""
    if header.guarantee is Guarantee.LIVE:
        names = ", ".join(header.live)
        text = f"Live: {formatting.one_line(names, 32)}" if names else "Live"
        return text, "live", f"The agent's code ran, and these really ran too: {names or 'see its events'}."
    if header.guarantee is Guarantee.SIMULATED:
        return "Simulated", "info", "The agent's code ran, with every boundary frozen."
    return "Recorded", "neutral", "This is history. Nothing ran to show it."


class RunHeaderBar(QFrame):
    def __init__(self, workspace: Workspace, costs: Costs) -> None:
        super().__init__()
        self._workspace = workspace
        self._costs = costs
        self._dismissed: set[tuple[str, ...]] = set()
        self.title = ElidedLabel(role="title")
        self.title.setMaximumWidth(_WIDEST_TITLE)
        self.status, self.guarantee = Badge(), Badge()
        self.facts = ElidedLabel(role="muted")
        self.facts.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._extras = hbox()
        self.ending = ElidedLabel(role="muted")
        self.warnings = Banner()
        self.warnings.add_button("Details", self._show_warnings)
        self.warnings.add_button("Dismiss", self._dismiss_warnings)
        line = hbox(self.title, self.status, self.facts, self._extras, self.guarantee, spacing=M)
        line.setStretch(2, 1)
        self._column = vbox(line, self.ending, self.warnings, spacing=XS + 2)
        self._column.setContentsMargins(M, S + 2, M, XS)
        self.setLayout(self._column)
        for signal in (workspace.run_changed, workspace.run_updated, costs.changed):
            signal.connect(self.refresh)

    def add_widget(self, widget: QWidget) -> None:
        self._extras.addWidget(widget)

    def add_banner(self, widget: QWidget) -> None:
        self._column.addWidget(widget)

    def refresh(self) -> None:
        if (run := self._workspace.run) is None:
            return
        summary = run.summary
        tone = icons.RUN_STATUS_LOOKS[summary.status][1]
        self.title.setText("Replay of " * bool(run.header.replay_of) + formatting.run_title(summary))
        state = formatting.RUN_STATUS_NAMES[summary.status]
        errors = formatting.count(summary.errors, "error") if summary.errors else ""
        self.status.set(
            errors if summary.status is RunStatus.ERRORS else ", ".join(filter(None, (state, errors))), tone
        )
        self.facts.setText(
            formatting.joined(*run_facts(summary, self._costs.of(summary)), formatting.moment(summary.start))
        )
        text, guarantee_tone, meaning = guarantee_words(run.header)
        self.guarantee.set(text, guarantee_tone)
        self.guarantee.setToolTip(plain_tip(meaning))
        self.guarantee.setAccessibleDescription(meaning)
        ended_badly = summary.status in (RunStatus.FAILED, RunStatus.STOPPED, RunStatus.UNFINISHED)
        self.ending.setText(formatting.one_line(run.header.ending, 1000))
        self.ending.setVisible(ended_badly and bool(run.header.ending))
        set_role(self.ending, tone)
        warnings = self._warnings()
        more = f"{formatting.count(len(warnings), 'warning')}. " if len(warnings) > 1 else ""
        shown = warnings and warnings not in self._dismissed
        self.warnings.set(more + formatting.one_line(warnings[0], 1000) if shown else "")

    def _warnings(self) -> tuple[str, ...]:
        run = self._workspace.run
        return (*run.header.notices, *run.source.warnings) if run else ()

    def _show_warnings(self) -> None:
        TextReader(self, "\n\n".join(self._warnings()), mono=False, title="Warnings").open()

    def _dismiss_warnings(self) -> None:
        self._dismissed.add(self._warnings())
        self.refresh()
