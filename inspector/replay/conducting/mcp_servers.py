"""Stands in for the agent's MCP servers, and starts one only when a call to it must really run."""

import os
import subprocess
from collections.abc import Callable
from contextlib import suppress

from inspector.replay import launch
from inspector.replay.conducting.journal import Entry
from inspector.replay.conducting.stage import LiveCall, Stage
from inspector.replay.conducting.writes import Writes
from inspector.replay.process import Message, ProbedProcess, drain, in_background
from inspector.replay.questions import Ending, Stop
from inspector.replay.seal import scratch_environment
from inspector.trace.equality import serialize_canonical
from inspector.trace.events import Event, Kind, Origin, Status
from inspector.trace.exact_json import Json, dumps, loads
from inspector.trace.messages import ToolSchema

_PREFIX = "MCP "
_OPENINGS = ("initialize", "notifications/initialized", "server/discover")
_NO_SUCH_METHOD = {"error": {"code": -32601, "message": "Method not found"}}


class Housekeeping:
    """The recorded answers to all that is not a tool call: the greeting, lists, prompts and resources."""

    def __init__(self, stage: Stage) -> None:
        self._recorded: dict[bytes, list[Json]] = {}
        self._tape = stage.tape
        self._has_the_tools: Server | None = None
        for _, event in self._tape.run.events([Kind.SPAN]) if self._tape and self._tape.recorded_here else ():
            if event.name.startswith(_PREFIX) and event.output is not None:
                self._recorded.setdefault(serialize_canonical([event.name, event.input]), []).append(
                    event.output
                )

    def answer(self, server: "Server", event: Event, params: Json) -> Json:
        if answers := self._recorded.get(serialize_canonical([event.name, event.input])):
            return answers.pop(0) if len(answers) > 1 else answers[0]
        method = event.name.removeprefix(_PREFIX)
        if method == "initialize":
            return {
                "result": {
                    "protocolVersion": params.get("protocolVersion"),
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "recorded", "version": "0"},
                }
            }
        if method == "tools/list":
            return {"result": {"tools": self._offered_tools(server)}}
        if method == "ping":
            return {"result": {}}
        if method in _OPENINGS or method.endswith("/list"):
            return _NO_SUCH_METHOD
        raise Stop(Ending.MISSED, f"The agent asked its MCP server for {method}, which was never recorded.")

    def _offered_tools(self, server: "Server") -> list[Json]:
        """Another tool's trace has only what the model was offered, and not which server had what."""
        self._has_the_tools = self._has_the_tools or server
        if server is not self._has_the_tools or self._tape is None:
            return []
        offered = {
            tool.name: tool
            for _, event in self._tape.run.events([Kind.MODEL])
            if event.call
            for tool in event.call.tools
        }
        tools = {name: ToolSchema(name) for name in self._tape.run.summary.tools} | offered
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters or {"type": "object"},
            }
            for tool in tools.values()
        ]


class Server:
    def __init__(
        self,
        stage: Stage,
        writes: Writes,
        housekeeping: Housekeeping,
        described: Message,
        to_client: Callable[[bytes], None],
        listen: Callable[["Server", ProbedProcess], None],
    ) -> None:
        self._stage, self._writes, self._housekeeping = stage, writes, housekeeping
        self._described, self._to_client, self._listen = described, to_client, listen
        self.process: ProbedProcess | None = None
        self.calls: dict[Json, LiveCall] = {}  # By request id.
        self._is_python = False
        self._openings: list[Json] = []
        self._pending: dict[Json, Entry] = {}
        self._swallowed: set[Json] = set()
        self._held: list[bytes] = []
        self._unread = b""

    def from_client(self, data: bytes, running: list[LiveCall]) -> None:
        if not data:
            if self.process:
                self.process.feed(b"", last=True)
            else:
                self._to_client(b"")
            return
        message = loads(data)
        method, params = message.get("method"), message.get("params") or {}
        if method == "tools/call":
            self._call(message, data, running)
        elif method and "id" in message:
            asked = (
                None
                if method in _OPENINGS
                else {key: value for key, value in params.items() if key != "_meta"}
            )
            self._request(
                message,
                data,
                Entry(self._stage.journal, Event(kind=Kind.SPAN, name=_PREFIX + method, input=asked)),
            )
        elif self.process:
            self._send(data)
        elif method in _OPENINGS:
            self._openings.append(message)

    def _call(self, message: Json, data: bytes, running: list[LiveCall]) -> None:
        name = message["params"].get("name")
        waiting = [call for call in running if all(call is not other for other in self.calls.values())]
        call = next((call for call in waiting if call.event.name == name), None)
        if call is None and self._stage.tape and not waiting:
            raise Stop(
                Ending.UNHOOKED,
                f"The agent called {name} on its MCP server in a way that cannot be frozen.",
            )
        self._start()
        if call := call or next(reversed(waiting), None):  # A framework may have given it another name.
            self.calls[message["id"]] = call
            if not self._is_python and not self._stage.sealed:
                self._writes.before_effect("subprocess", f"{name} on {self._described['command'][0]}", call)
        self._send(data)

    def _request(self, message: Json, data: bytes, entry: Entry) -> None:
        if self._stage.tape is None:
            self._start()
            entry.begin()
            self._pending[message["id"]] = entry
            self._send(data)
            return
        with entry.blocked_on_stop():
            recorded = self._housekeeping.answer(self, entry.event, message.get("params") or {})
        entry.event.output = self._stage.secrets.restore_value(f"The answer to {message['method']}", recorded)
        entry.event.origin = Origin.RECORDED
        entry.end(Status.OK)
        if message["method"] in _OPENINGS and "result" in entry.event.output:
            self._openings.append(message)
        self._to_client(dumps({"jsonrpc": "2.0", "id": message["id"]} | entry.event.output) + b"\n")

    def _start(self) -> None:
        if self.process:
            return
        stage, folder = self._stage, self._described["folder"]
        environment = dict(self._described["environment"] or os.environ)
        stage.journal.masker.learn_environment(environment)
        if stage.tape:
            environment |= scratch_environment(stage.scratch)
        command = launch.resolved(self._described["command"], folder, environment)
        self._is_python = launch.is_python(command)
        self.process = ProbedProcess(
            command, folder, environment, stage.scratch, sealed=stage.sealed, stdin=subprocess.PIPE
        )
        self._listen(self, self.process)
        in_background(self._read, self.process)
        for opening in self._openings:  # The client has been greeted already, from the recording.
            self._send(dumps(opening) + b"\n")
            if "id" in opening:
                self._swallowed.add(opening["id"])

    def _send(self, data: bytes) -> None:
        assert self.process
        self._held.append(data) if self._swallowed else self.process.feed(data)

    def _read(self, process: ProbedProcess) -> None:
        drain(process.child.stdout, self._from_server)
        self._to_client(b"")

    def _from_server(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            with self._stage.deciding, suppress(ValueError, AttributeError):  # The client judges a bad line.
                if self._is_ours(loads(line)):
                    continue
            self._to_client(line + b"\n")

    def _is_ours(self, message: Json) -> bool:
        number = None if "method" in message else message.get("id")
        self.calls.pop(number, None)
        if entry := self._pending.pop(number, None):
            entry.event.output = {key: message[key] for key in ("result", "error") if key in message}
            entry.end(Status.OK)
        if number not in self._swallowed:
            return False
        self._swallowed.remove(number)
        held, self._held = self._held, []
        for data in held:
            self._send(data)
        return True
