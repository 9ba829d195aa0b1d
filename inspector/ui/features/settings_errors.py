"""Shows a banner while a settings file cannot be used."""

from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QBoxLayout

from inspector.host import settings
from inspector.host.errors import ThawpointError
from inspector.host.folders import get_config_path
from inspector.ui import formatting
from inspector.ui.widgets import Banner
from inspector.ui.window import MainWindow

_MAX_ERROR_COUNT = 3
_MAX_ERROR_LENGTH = 600


def install(window: MainWindow) -> None:
    SettingsErrors(window)


class SettingsErrors(QObject):
    _changed = Signal()

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.banner: Banner | None = None
        self._changed.connect(self._update_banner)  # Queued when a worker thread loads the setting.
        listener = self._changed.emit
        settings.error_listeners.append(listener)
        window.closing.connect(lambda: settings.error_listeners.remove(listener))
        self._update_banner()
        if (get_config_path() / "redaction.json").exists():
            QTimer.singleShot(0, self, _check_redaction_rules)

    def _update_banner(self) -> None:
        errors = settings.list_setting_errors()[:_MAX_ERROR_COUNT]
        if errors and self.banner is None:
            self.banner = Banner(tone="danger", closable=True, wrap=True)
            self.banner.role = "strip"
            central_widget = self._window.centralWidget()
            column = central_widget.layout() if central_widget else None
            assert isinstance(column, QBoxLayout)
            column.insertWidget(0, self.banner)
        if self.banner:
            self.banner.set("\n".join(formatting.one_line(error, _MAX_ERROR_LENGTH) for error in errors))


def _check_redaction_rules() -> None:
    """Other settings are reported on first use, but these block every share and copy."""
    from inspector.trace.redaction.rules import load_rules

    with suppress(ThawpointError):
        load_rules()
