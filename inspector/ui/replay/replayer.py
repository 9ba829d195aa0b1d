"""Runs replays and recordings for the window: starts them, shows them grow, and puts their questions."""

from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog

from inspector.analysis.conversation import final_answer
from inspector.analysis.effects import Effect
from inspector.host.errors import ThawpointError
from inspector.replay import what_if
from inspector.replay.plan import OnMiss, Plan, saved_plan
from inspector.replay.profile import Profile
from inspector.replay.promise import Promise
from inspector.replay.questions import Ending, Miss, MissChoice, Outcome, Write
from inspector.trace.source import Run
from inspector.ui.features.diff import show_diff
from inspector.ui.formatting import count, one_line
from inspector.ui.replay.bench import Bench
from inspector.ui.replay.function_picker import pick_function
from inspector.ui.replay.hooks import PANE
from inspector.ui.replay.news import News
from inspector.ui.replay.questions import MissDialog, WriteDialog
from inspector.ui.replay.saved import SavedReplays
from inspector.ui.replay.session import Session
from inspector.ui.replay.what_if import CHANGES
from inspector.ui.tasks import Job, Worker
from inspector.ui.widgets import Slot, confirm, show_message
from inspector.ui.window import MainWindow
from inspector.ui.workspace import Entry

_LONGEST_RECORDING = 24 * 3600  # A real run must not be cut off halfway through its work.
_UNSEALING = (
    "Sealed, the agent cannot open a connection or change a file, whatever its code does. Lift the seal only "
    "when a live boundary needs a database driver or a subprocess. Thawpoint still asks before each write "
    "that it sees, but it cannot see them all."
)


class Replayer(QObject):
    state_changed = Signal()
    started = Signal()
    printed = Signal(str)

    def __init__(self, window: MainWindow, saved: SavedReplays) -> None:
        super().__init__(window)
        self._window, self._workspace, self._saved = window, window.workspace, saved
        self.bench = Bench(window)
        self.news = News(window)
        self.session: Session | None = None
        self.outcome: Outcome | None = None
        self.progress = Promise("", "info")
        self._dialog: QDialog | None = None
        self._entry: Entry | None = None  # Where the running replay's original lies.
        self._paused = self._again = self._shown = self._made_room = False
        self._has_code = True
        self._locator = Worker(self)
        window.closing.connect(self._shut_down)
        self._workspace.run_changed.connect(self._on_run_changed)
        self._workspace.sources_changed.connect(self._on_sources_changed)

    @property
    def running(self) -> bool:
        """A replay that waits at its result does not keep the user from setting up the next."""
        return self.session is not None and not self._paused

    def open_or_replay(self) -> None:
        """Nothing runs until the pane has shown what will."""
        if self._window.bottom_pane != PANE:
            self._show_pane()
        elif self.bench.agent:
            self.replay()
        elif self.bench.survey:
            self._window.notify("First say which agent made this run, in the Replay pane below.")

    def replay(self) -> None:
        if self.session:
            if self._paused:
                self._again = True
                self.session.answer(MissChoice("stop"))
        elif (setup := self.bench.setup()) and setup.boundaries:
            sentence, tone = self.bench.promise()
            plan = replace(setup.plan, on_miss=OnMiss.ASK)
            out = self._saved.reserve(setup.original)
            self._start(
                Session(self, setup.profile, out, plan, setup.original),
                Promise(f"Replaying… {sentence}", tone),
            )

    def record(self, profile: Profile, out: Path, text: str) -> Session:
        session = Session(self, profile, out, Plan(time_limit=_LONGEST_RECORDING), None, text)
        self._start(
            session,
            Promise("Recording: the agent really runs. You will be asked before each write.", "warning"),
        )
        return session

    def cancel(self) -> None:
        self._again = False
        if self.session:
            self.session.cancel()

    def _shut_down(self) -> None:
        self._again = False
        if self.session:
            self.session.shut_down()

    def is_making(self, run: Run) -> bool:
        return self.session is not None and self.session.run is not None and self.session.run.id == run.id

    def toggle_seal(self) -> None:
        plan = self.bench.plan
        question = "Lift the seal for the next replay?"
        if not plan.sealed or confirm(
            self._window, question, "Lift the seal", details=_UNSEALING, danger=True
        ):
            self.bench.set_plan(replace(plan, sealed=not plan.sealed))

    def suppose(self, change: str, run: Run, row: int) -> None:
        """A plan speaks of the original's events, so an event of a replay is first traced back to its own."""
        self._show_pane()
        self.bench.when_ready(partial(self._suppose, change, run, row))

    def _suppose(self, change: str, run: Run, row: int) -> None:
        if not (original := self.bench.original):
            return

        def locate(job: Job) -> int:
            from inspector.analysis.diff.runs import diff_runs

            pairs = diff_runs(original, run, progress=lambda share: job.check()).pairs
            if (found := next((pair.left for pair in pairs if pair.right == row), None)) is None:
                raise ThawpointError(
                    "The original run has no such step. Choose an event that both runs have."
                )
            return found

        def make(original_row: int) -> None:
            try:
                CHANGES[change](self._window, self.bench, original, original_row)
            except ThawpointError as error:
                show_message(self._window, str(error), tone="info")

        make(row) if original.id == run.id else self._locator.start(locate, make)

    def reuse_plan(self, replay: Run) -> None:
        """Boundaries are thawed again only for a replay that was made here, and writes never."""
        self._workspace.show_run(replay)
        self._show_pane()
        self.bench.when_ready(partial(self._reuse_plan, replay))

    def _reuse_plan(self, replay: Run) -> None:
        if not (plan := saved_plan(replay)):
            show_message(self._window, "This replay was saved without a plan.", tone="info")
            return
        if self._saved.holds(replay):
            made = msgspec.convert(replay.context.attachments["plan"], Plan)
            safe = {
                boundary.name for boundary in self.bench.boundaries if boundary.effect is not Effect.WRITE
            }
            plan = replace(plan, live=[name for name in made.live if name in safe], frozen=made.frozen)
        self.bench.set_plan(plan if self.bench.has_code else replace(plan, live=[what_if.MODEL]))

    def _start(self, session: Session, progress: Promise) -> None:
        self.session, self.progress, self.outcome = session, progress, None
        self._paused = self._shown = False
        self._has_code = self.bench.has_code
        self._entry = self._workspace.entry_of(session.original.source) if session.original else None
        self.news.clear()
        self._window.notify("")  # The last ending would read as this one's.
        session.grown.connect(self._on_grown)
        session.printed.connect(self.printed)
        session.asked.connect(partial(self._on_asked, session))
        session.ended.connect(partial(self._on_ended, session))
        self._show_pane()
        session.start()
        self.started.emit()
        self.state_changed.emit()
        self.bench.set_plan(replace(self.bench.plan, sealed=True))

    def _on_grown(self, run: Run) -> None:
        self._workspace.put_run(run)
        if not self._shown:
            self._shown = True
            self._workspace.show_run(run)
            self._window.show_tab("timeline")

    def _on_asked(self, session: Session, question: Miss | Write) -> None:
        if isinstance(question, Write):
            self._ask(session, WriteDialog(self._window, question))
        elif question.changed_row is not None:
            self._show_result(session, question, question.changed_row)
        else:
            nearest, original = question.nearest_row, session.original
            answer = (
                what_if.recorded_answer(original.event(nearest)) if original and nearest is not None else None
            )
            self._ask(session, MissDialog(self._window, question, answer, has_code=self._has_code))

    def _ask(self, session: Session, dialog: MissDialog | WriteDialog) -> None:
        def answer(result: int) -> None:
            self._dialog = None
            session.answer(
                dialog.choice if isinstance(dialog, MissDialog) else result == QDialog.DialogCode.Accepted
            )

        self._dialog = dialog
        dialog.finished.connect(answer)
        dialog.open()

    def _show_result(self, session: Session, miss: Miss, row: int) -> None:
        """The frozen model has no reply to a changed answer. That change is what the user came to see."""
        assert session.original and session.run

        def go_on() -> None:
            self._paused = False
            self.progress = Promise("Continuing with the model live…", "live")
            self.news.tell(*self.progress, {"Cancel": self.cancel})
            self.state_changed.emit()
            session.answer(MissChoice("live"))

        self._paused = True
        offers: dict[str, Slot] = {"Continue with the model live": go_on} if miss.can_go_live else {}
        offers["Stop here"] = partial(session.answer, MissChoice("stop"))
        name = one_line(session.run.skeleton.name(row), 50)
        sentence = f"{name} answered differently. The recording has no model reply to that."
        self.news.ask(sentence, "live", offers, session.original)
        self._open_diff(session.original, session.run, row)
        self.state_changed.emit()

    def _open_diff(self, original: Run, replay: Run, row: int | None = None) -> None:
        """The diff needs the pane's room. The pane comes back with the next original that is opened."""
        show_diff(self._window, original, replay, row)
        if self._window.bottom_pane == PANE:
            self._window.show_tab("diff").setFocus()
            self._window.hide_bottom_pane()
            self._made_room = True

    def _on_run_changed(self) -> None:
        run = self._workspace.run
        if self._made_room and run and not run.header.replay_of:
            self._made_room = False
            if not self._window.bottom_pane:
                self._window.show_tab("timeline")
                self._show_pane()

    def _on_sources_changed(self) -> None:
        if self.session and self._entry and self._entry not in self._workspace.entries:
            self.cancel()

    def _go_back(self) -> None:
        self.news.clear()
        self._show_pane()

    def _show_pane(self) -> None:
        self._made_room = False
        self._window.show_bottom_pane(PANE)

    def _on_ended(self, session: Session, outcome: Outcome, run: Run | None) -> None:
        at_result, self.session, self.outcome, self._paused = self._paused, None, outcome, False
        original, current = session.original, self._workspace.run
        watched = session.run is None or (current is not None and current.id == session.run.id)
        if self._dialog:
            self._dialog.reject()
        self.news.clear()
        if session.run and not (run and original):
            self._workspace.remove_run(session.run.id)
        if run and original:
            self._workspace.put_run(run)
            if watched and not at_result:
                self._workspace.show_run(run)
                if not outcome.failure:
                    self._open_diff(original, run)
        self.state_changed.emit()
        if self._again:
            self._again = False
            self.replay()
        elif not at_result:
            self._window.notify(one_line(outcome.failure or outcome.sentence))
            self._tell_ending(outcome, original, run)

    def _tell_ending(self, outcome: Outcome, original: Run | None, run: Run | None) -> None:
        """A run's own header says why it failed or stopped. This adds what that does not."""
        tell = partial(self.news.tell, about=original)
        if outcome.unhooked_tool and self.bench.agent:
            pick = partial(pick_function, self._window, self.bench, outcome.unhooked_tool, self.news.clear)
            sentence = f"Show Thawpoint where {one_line(outcome.unhooked_tool, 60)} is, then replay again."
            tell(sentence, "info", {"Pick its function…": pick})
        elif run is None:
            tell(outcome.sentence, "warning" if outcome.ending is Ending.CANCELLED else "danger", {})
        elif original and outcome.failure and outcome.exit_status == 0:
            tell(
                "This replay did not do all that was asked, so its result proves nothing.",
                "danger",
                {},
                about=run,
            )
        elif original and outcome.exit_status == 0:
            answer = one_line(final_answer(run), 100)
            sentences = [
                f"The agent answered: {answer}" if answer and not outcome.blocked else outcome.sentence
            ]
            if outcome.stand_ins:
                sentences.append(f"{count(outcome.stand_ins, 'call')} did not run, and got a stand-in.")
            tone = "warning" if outcome.blocked or outcome.stand_ins or outcome.notices else "success"
            tell(
                " ".join(sentences),
                tone,
                {"Back to the Replay pane": self._go_back} if self._made_room else {},
                about=run,
            )
