"""Share, the redacted clipboard, and what a case file shows when it is opened."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from inspector.trace.source import Run
from inspector.ui import clipboard
from inspector.ui.share.arrival import Arrival
from inspector.ui.share.key_filter import KeyFilter
from inspector.ui.window import MainWindow

if TYPE_CHECKING:
    from inspector.ui.share.session import Sharing


def install(window: MainWindow) -> None:
    @cache
    def sharing() -> "Sharing":
        from inspector.ui.share.session import Sharing

        return Sharing(window)

    def share(run: Run | None) -> None:
        from inspector.ui.share.dialog import ShareDialog

        if run:
            ShareDialog(window, sharing(), run).open()

    def copy_summary(run: Run | None) -> None:
        if run:
            sharing().copy_summary(run)

    def preferences() -> QWidget:
        from inspector.ui.share.preferences import RedactionPage

        return RedactionPage()

    def follow_switch() -> None:
        clipboard.set_filter((lambda text: sharing().copies.outgoing(text)) if switch.isChecked() else str)

    workspace = window.workspace
    action = window.add_action(
        "File",
        "Share…",
        lambda: share(workspace.run),
        icon="share",
        shortcut="Ctrl+E",
        toolbar="right",
        needs_run=True,
        order=30,
    )
    action.setIconText("Share")
    window.add_action(
        "Edit",
        "Copy a redacted summary",
        lambda: copy_summary(workspace.run),
        shortcut="Ctrl+Shift+C",
        needs_run=True,
    )
    switch = window.add_action("Edit", "Redact what I copy", follow_switch, order=51)
    switch.setCheckable(True)
    switch.setChecked(True)
    follow_switch()
    window.add_run_action("Share…", share)
    window.add_run_action("Copy a redacted summary", copy_summary)
    window.add_preference_page("Redaction", preferences)
    Arrival(window)
    KeyFilter(window, action)
