"""The Listen switch: traces that agents send go into the user's library, and onto the timeline."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction

from inspector.databases.detection import open_library
from inspector.databases.library.intake import Intake
from inspector.databases.library.source import Library
from inspector.databases.listener import Listener
from inspector.databases.locations import library_location
from inspector.host.errors import ThawpointError
from inspector.ui.clipboard import copy_text
from inspector.ui.databases.libraries import Libraries
from inspector.ui.databases.listening_page import listening_port
from inspector.ui.tasks import Worker
from inspector.ui.theme import S
from inspector.ui.widgets import Badge, ElidedLabel, button, hbox, panel, set_role, show_message
from inspector.ui.window import MainWindow


class Listening(QObject):
    _stored = Signal(str)
    _refused = Signal(str)

    def __init__(self, window: MainWindow, libraries: Libraries, switch: QAction) -> None:
        super().__init__(window)
        self._window, self._workspace, self._libraries, self._switch = (
            window,
            window.workspace,
            libraries,
            switch,
        )
        self.listener: Listener | None = None
        self._intake: Intake | None = None
        self._followed: str | None = None  # The run that was last shown because it arrived.
        self._opener = Worker(self)
        self._badge, self._news = Badge(tone="live"), ElidedLabel(role="muted")
        links = button("Copy settings", self._copy_settings, "link"), button("Stop", switch.trigger, "link")
        self.indicator = panel(hbox(self._news, self._badge, *links))
        self.indicator.setContentsMargins(0, 0, S, 0)
        window.statusBar().addPermanentWidget(self.indicator)
        self.indicator.hide()
        window.closing.connect(self.stop)
        self._stored.connect(self._on_stored)
        self._refused.connect(lambda reason: self._say(f"Spans were rejected: {reason}", "danger"))

    def follow_switch(self) -> None:
        self.stop()
        if self._switch.isChecked():
            self._opener.start(lambda job: open_library(library_location()), self._start, failed=self._fail)
        elif intake := self._intake:
            self._libraries.change(lambda job: intake.close())

    def stop(self) -> None:
        self._opener.cancel()
        self.indicator.hide()
        if self.listener:
            self.listener.close()
            self.listener = None

    def _start(self, library: Library) -> None:
        self._intake = intake = Intake(library, self._stored.emit)
        try:
            self.listener = Listener(intake.accept, listening_port(), self._refused.emit)
        except ThawpointError as error:
            self._fail(error)
            return
        if self._shown_library() is None:
            self._workspace.add_source(library, library_location(), show=self._workspace.run is None)
        self._followed = None
        self._badge.set(f"Listening at {self.listener.address}", "live")
        self._say("Waiting for traces. Copy the settings into your agent's environment.")
        self.indicator.show()

    def _copy_settings(self) -> None:
        if self.listener:
            endpoint = f"OTEL_EXPORTER_OTLP_ENDPOINT={self.listener.address}"
            copy_text(f"{endpoint}\nOTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf\n", filtered=False)
            self._window.notify("Copied two environment variables.")

    def _fail(self, error: ThawpointError) -> None:
        self._switch.setChecked(False)
        show_message(self._window, str(error))

    def _on_stored(self, run_id: str) -> None:
        """The newest run is shown, until the user turns to another."""
        self._say("Runs are added to your library as they arrive.")
        self._libraries.look()
        library, current = self._shown_library(), self._workspace.run
        if library and (current is None or self._followed in (None, current.id)):
            self._followed = run_id
            self._workspace.open_run(library, run_id)

    def _shown_library(self) -> Library | None:
        return next((library for library in self._libraries.open() if library.is_own), None)

    def _say(self, text: str, role: str = "muted") -> None:
        self._news.setText(text)
        set_role(self._news, role)
