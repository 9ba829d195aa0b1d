"""The demo that ships with the app: its recorded runs, its services, and the profiles of its agents."""

import atexit
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from inspector.host.errors import ThawpointError
from inspector.host.folders import resources
from inspector.host.own_python import own_environment
from inspector.host.temporary import TemporaryDirectory
from inspector.replay.profile import NamedFunction, Profile
from inspector.trace.exact_json import Json, loads


def demo_file() -> Path:
    return resources() / "demo" / "demo.thaw"


class DemoServices:
    """The back office and the scripted model, on a free loopback port. They end with this process."""

    def __init__(self, *, bad_day: bool = False) -> None:
        self._held = ExitStack()
        self._ledger = self._held.enter_context(TemporaryDirectory()) / "ledger.jsonl"
        self._ledger.touch()
        script = resources() / "demo" / "services" / "back_office.py"
        command = [sys.executable, "-EsB", str(script), str(self._ledger), *["--bad-day"] * bad_day]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._held.enter_context(process)
        assert process.stdout
        self.url = process.stdout.readline().strip()
        if not self.url:
            self.close()
            raise ThawpointError("The demo's back office could not be started.")

    def profile(self, *, fixed: bool = False) -> Profile:
        return Profile(
            name=agent_name(fixed=fixed),
            folder=str(resources() / "demo" / "agent"),
            interpreter=sys.executable,
            script="fixed_agent.py" if fixed else "support_agent.py",
            input="argument",
            environment={"BACK_OFFICE_URL": self.url, "no_proxy": "127.0.0.1"} | own_environment(),
            functions={"check_approval": NamedFunction("tools:check_approval", "approval")},
            reads=["check_approval", "get_customer", "get_order"],
        )

    def ledger(self) -> list[Json]:
        """Every request that really arrived: its method, path and body."""
        return [loads(line) for line in self._ledger.read_bytes().splitlines()]

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def agent_name(*, fixed: bool) -> str:
    return "Demo agent, fixed" if fixed else "Demo agent"


_starting = threading.Lock()
_running: list[DemoServices] = []


def running_services() -> DemoServices:
    """The window's own, started on first use."""
    with _starting:
        if not _running:
            _running.append(DemoServices())
            atexit.register(_running[0].close)
        return _running[0]
