"""Notices what the agent does to the world outside its boundaries, and asks before it happens.

Audit hooks do the enforcing where Python offers them, since no library can undo one. Wrappers cover
native clients, which raise no audit events, and send a replay's own files to the scratch folder.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable

from . import clients, databases, file_databases, files, native_calls, network, processes, sqlite
from .connections import OpenConnections
from .gate import Gate
from .shadow import Shadow


def arm(permit: Callable[[str, str], bool], *, scratch: str | None, state_files: Iterable[str]) -> None:
    """`permit(effect, detail)` decides. `scratch` is None in a recording, where nothing is redirected."""
    gate = Gate(permit)
    shadow = Shadow(scratch, state_files)
    connections = OpenConnections(gate, is_replay=scratch is not None)
    listeners = {
        **network.watch(gate, connections),
        **processes.watch(gate),
        **files.watch(gate, shadow),
        **sqlite.watch(gate, shadow),
        **native_calls.install_hooks(gate, shadow),
    }
    clients.watch(gate, connections)
    connections.install_hooks()
    databases.install_hooks(gate, connections)
    file_databases.install_hooks(gate, shadow)

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in listeners:
            listeners[event](*arguments)

    sys.addaudithook(audit)
