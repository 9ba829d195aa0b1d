"""Chooses the model for a replay that has no agent code."""

from collections.abc import Callable

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from inspector.export.notices import DETECTED_KINDS
from inspector.host.errors import ThawpointError
from inspector.replay.agents import loop_destination, save_loop_destination
from inspector.replay.loop.destination import Destination
from inspector.replay.loop.task import task_of
from inspector.trace.source import Run
from inspector.ui.formatting import one_line
from inspector.ui.replay.forms import NO_KEYRING, FormDialog, choice, form, line
from inspector.ui.tasks import Job, Worker
from inspector.ui.theme import XS
from inspector.ui.widgets import Label, set_role, show_message, vbox

_PROVIDERS = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "compatible": "Another server, compatible with OpenAI",
}
_ABOUT = (
    "A built-in loop sends the recorded prompt, settings and tool schemas to a model that you choose. "
    "Tools and the user's turns are answered from the recording, so none of them runs."
)
_REDACTION = (
    f"Thawpoint looks for {DETECTED_KINDS}, and for your terms and fields in Preferences. "
    "The real values are put back into the model's replies on this computer."
)


class LoopDialog(FormDialog):
    def __init__(self, parent: QWidget, run: Run, chosen: Callable[[], object]) -> None:
        super().__init__(parent, "Replay without the agent's code", "Use this model", 580)
        self._chosen = chosen
        set_role(self.yes, "primary")  # Its size hint must allow for the bold font.
        try:
            last = loop_destination()
        except ThawpointError:
            last = Destination()
        self.provider = choice(_PROVIDERS, last.provider)
        self.url = line(last.url, "http://127.0.0.1:8080/v1")
        recorded = one_line(", ".join(run.summary.models), 60)
        self.model = line(last.model, recorded and f"The recording used {recorded}")
        self.key = line(hint="Unless one is saved already, or the server needs none")
        self.key.setEchoMode(QLineEdit.EchoMode.Password)
        self._form = form(
            ("Provider", self.provider), ("Address", self.url), ("Model", self.model), ("Key", self.key)
        )
        self.redact = QCheckBox("Redact private values")
        self.redact.setChecked(last.redact)
        redaction = vbox(self.redact, Label(_REDACTION, "caption", wrap=True), spacing=XS)
        self._where = Label(role="warning", wrap=True)
        self._lacks = Label("Reading the run…", "muted", wrap=True)
        lacking = vbox(Label("What the trace lacks", "heading"), self._lacks, spacing=XS)
        self.add(Label(_ABOUT, wrap=True), self._form, redaction, self._where, lacking)
        self.provider.currentIndexChanged.connect(self._show_destination)
        self.provider.currentIndexChanged.connect(self.key.clear)  # One provider's key is not for another.
        self.url.textChanged.connect(self._show_destination)
        self.redact.toggled.connect(self._show_destination)
        for signal in (self.provider.currentIndexChanged, self.url.textChanged):
            signal.connect(lambda: self.redact.setChecked(True))  # An opt-out applies to one server.
        self._show_destination()
        self.yes.setEnabled(False)
        self._worker = Worker(self)
        self._worker.start(lambda job: task_of(run)[1], self._show_lacks, failed=self._on_unusable)

    def destination(self) -> Destination:
        return Destination(
            provider=self.provider.currentData(),
            url=self.url.text().strip(),
            model=self.model.text().strip(),
            redact=self.redact.isChecked(),
        )

    def submit(self) -> None:
        destination, key = self.destination(), self.key.text().strip()
        destination.check_address()
        if not destination.model:
            raise ThawpointError("Enter the name of the model.")
        if not (key.isascii() and key.isprintable()):
            raise ThawpointError("The key has a character in it that no key has. Copy it again.")

        def save(job: Job) -> bool:
            from inspector.replay.loop.launch import has_key, store_key  # The keyring is slow to import.

            if not key and destination.provider != "compatible" and not has_key(destination):
                raise ThawpointError(
                    f"Enter your {_PROVIDERS[destination.provider]} key. It goes to the keyring."
                )
            save_loop_destination(destination)
            return not key or store_key(destination, key)

        self._worker.start(save, self._on_saved, failed=self.complain)

    def _show_destination(self) -> None:
        destination = self.destination()
        self._form.setRowVisible(self.url, destination.provider == "compatible")
        try:
            destination.check_address()
        except ThawpointError:
            self._where.setText("Nothing is sent until you enter an address and press Replay.")
        else:
            self._where.setText(destination.where_data_goes())

    def _show_lacks(self, lacks: list[str]) -> None:
        always = "The agent's own code: its retries, checks and handoffs are not repeated."
        self._lacks.setText("\n".join(f"•  {one_line(lack)}" for lack in (always, *lacks)))
        self.yes.setEnabled(True)

    def _on_unusable(self, error: ThawpointError) -> None:
        self._lacks.setText(str(error))

    def _on_saved(self, in_keyring: bool) -> None:
        self.accept()
        self._chosen()
        if not in_keyring:
            show_message(self.parentWidget(), NO_KEYRING, tone="warning")
