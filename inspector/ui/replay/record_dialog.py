"""Records a new run: the agent really runs, and each write waits for approval."""

import time
from functools import partial
from pathlib import Path

from inspector.host.errors import ThawpointError
from inspector.host.folders import data_folder
from inspector.host.output_rules import check_output
from inspector.replay import agents, profiles
from inspector.replay.agent_files import list_agent_files
from inspector.replay.agents import Agent
from inspector.replay.command_text import what_runs
from inspector.replay.questions import Outcome
from inspector.trace.source import Run
from inspector.ui.replay.forms import FormDialog, RunsPreview, choice, form, line, pick_path, text_box
from inspector.ui.replay.profile_dialog import ProfileDialog
from inspector.ui.replay.replayer import Replayer
from inspector.ui.tasks import Worker
from inspector.ui.widgets import Label, button, hbox
from inspector.ui.window import MainWindow

_WARNING = (
    "The agent will really run, with its real model and services. You will be asked before each write that "
    "Thawpoint can see."
)


class RecordDialog(FormDialog):
    def __init__(self, window: MainWindow, replayer: Replayer) -> None:
        super().__init__(window, "Record a run", "Record", 620)
        self._window, self._replayer = window, replayer
        self._agent: Agent | None = None
        self._loader = Worker(self)
        bench = replayer.bench
        names = bench.survey.names if bench.survey else agents.agent_names(with_demo=False)
        self.agents = choice(names, bench.agent.id if bench.agent else "")
        self.agents.setPlaceholderText("None is connected yet")
        self.input = text_box(hint="The ticket or question to give the agent")
        self.input.setFixedHeight(84)
        self.out = line(str(data_folder("recordings") / time.strftime("Recording %Y-%m-%d %H.%M.%S.thaw")))
        self._replaceable: Path | None = None
        self._preview = RunsPreview()
        choosing = hbox(
            self.agents, button("Connect an agent…", lambda: ProfileDialog(self, self._add).open())
        )
        choosing.setStretch(0, 1)
        saving = hbox(self.out, button("Browse…", self._browse))
        self._form = form(("Agent", choosing), ("Input", self.input), ("Save as", saving))
        self.add(self._form, self._preview, Label(_WARNING, "warning", wrap=True))
        self.agents.currentIndexChanged.connect(self._load)
        self._load()

    def submit(self) -> None:
        out = Path(self.out.text().strip().strip('"')).expanduser()
        if not self._agent:
            raise ThawpointError("Choose the agent to record.")
        if self._replayer.session:
            raise ThawpointError("A replay or recording is still under way. Stop it first.")
        if not out.is_absolute() or not out.parent.is_dir() or out.is_dir():
            raise ThawpointError("Choose a file in an existing folder to save the recording as.")
        check_output(out, list_agent_files(self._agent.profile, out), force=True)
        if out.exists() and out != self._replaceable:
            raise ThawpointError(f"{out.name} exists already. Choose another name.")
        text = self.input.toPlainText() if self._agent.profile.input != "none" else ""
        self.accept()
        session = self._replayer.record(self._agent.profile, out, text)
        session.ended.connect(partial(_open_recording, self._window, self._agent, out))

    def _browse(self) -> None:
        def chosen(path: Path) -> None:
            self._replaceable = path  # The file dialog has asked about replacing it.
            self.out.setText(str(path))

        pick_path(
            self, "Save the recording", self.out.text(), chosen, pattern="Recordings (*.thaw)", saving=True
        )

    def _add(self, saved: profiles.SavedProfile) -> None:
        self.agents.addItem(saved.profile.name, saved.id)
        self.agents.setCurrentIndex(self.agents.count() - 1)

    def _load(self) -> None:
        self._take(None)
        if agent_id := self.agents.currentData():
            self._loader.start(lambda job: agents.load_agent(agent_id), self._take, failed=self.complain)

    def _take(self, agent: Agent | None) -> None:
        self._agent = agent
        self.yes.setEnabled(agent is not None)
        self._preview.setPlainText(what_runs(agent.profile) if agent else "")
        self._form.setRowVisible(self.input, agent is not None and agent.profile.input != "none")


def _open_recording(window: MainWindow, agent: Agent, out: Path, outcome: Outcome, run: Run | None) -> None:
    if run:
        try:
            profiles.remember_use(run, agent.id)
        finally:
            run.source.close()
            window.workspace.open(str(out))
