"""Takes each message from a probe to the part that answers it."""

from collections.abc import Iterator

from inspector.replay.conducting.answers import Answers, refuse_placeholders
from inspector.replay.conducting.function_calls import FunctionCalls
from inspector.replay.conducting.http_calls import HttpCalls
from inspector.replay.conducting.journal import Entry
from inspector.replay.conducting.listeners import Errand, Listeners
from inspector.replay.conducting.mcp_servers import Housekeeping, Server
from inspector.replay.conducting.stage import LiveCall, Stage, row_of
from inspector.replay.conducting.tools import Tools
from inspector.replay.conducting.writes import Writes
from inspector.replay.crashes import CRASH_EVENT_PREFIX
from inspector.replay.handshake import context_of, orders
from inspector.replay.process import Message, ProbedProcess, drain, in_background
from inspector.replay.profile import Profile
from inspector.replay.questions import Ending, Stop
from inspector.replay.seal import advice
from inspector.trace.events import Event, Failure, Kind, Origin, Status
from inspector.trace.exact_json import unwrap
from inspector.trace.marks import read_mark

_SEVERE = ("ERROR", "CRITICAL")


class Switchboard:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._writes, tools = Writes(stage), Tools(stage)
        self.answers = Answers(stage, self._writes)
        self.http = HttpCalls(stage, self.answers, self._writes, tools)
        self._functions = FunctionCalls(stage, self.answers, self._writes, tools)
        self._housekeeping: Housekeeping | None = None
        self._running: dict[tuple[ProbedProcess, int], LiveCall] = {}
        self._servers: dict[int, Server] = {}
        self.greeted = False
        self.called = False  # Whether the agent reached a boundary other than the clock or random values.
        self.crash: Failure | None = None

    def listen(self, process: ProbedProcess, server: Server | None = None) -> None:
        """Until the process has gone."""
        Listeners(self._stage, self._errands(process, server)).run()

    def end_servers(self) -> None:
        for server in list(self._servers.values()):
            if server.process:
                server.process.close()

    def _errands(self, process: ProbedProcess, server: Server | None) -> Iterator[Errand]:
        stage = self._stage
        for message in process.messages():
            errand = None
            with stage.deciding, stage.halting():
                if stage.stop is None:
                    errand = self._take(process, message, server)
            if errand:
                yield errand

    def _take(self, process: ProbedProcess, message: Message, server: Server | None) -> Errand | None:
        journal, number = self._stage.journal, message.get("id", 0)
        inside = self._running.get((process, message.get("parent") or 0))
        if server and inside is None:  # Its work is for the call that it was sent last.
            inside = next(reversed(server.calls.values()), None)
        match message["t"]:
            case "http":
                self.called = True
                return self.http.ask(process, message, inside)
            case "call":
                self._call(process, message, inside, server)
            case "done" if (process, number) in self._running:
                self._functions.done(self._running.pop((process, number)), message)
            case "hooked":
                return self.http.hooked(process, message)
            case "abandon":
                self.http.abandoned(process, number)
            case "output" if server is None:
                journal.printed(message["stream"], row_of(inside), message["blob"])
            case "effect":
                is_permitted = self._permits(message, inside)
                if is_permitted and inside is None and server is None:
                    self._stage.coverage.unobserved_effects.setdefault(message["effect"], message["detail"])
                process.send({"id": number, "do": "run" if is_permitted else "refuse"})
            case "log" if inside or server is None:
                journal.add(_logged(message, row_of(inside)))
            case "prompt":
                journal.add(
                    Event(
                        kind=Kind.PROMPT, name=message["name"], parent=row_of(inside), input=message["filled"]
                    )
                )
            case "crash" if server is None:
                self.crash = Failure(**message["error"])
                journal.add(
                    Event(
                        kind=Kind.LOG,
                        name=CRASH_EVENT_PREFIX + self.crash.type,
                        status=Status.ERROR,
                        error=self.crash,
                    )
                )
            case "thread_crash" if server is None:
                self._stage.coverage.thread_crashes.setdefault(
                    message["error"]["type"], Failure(**message["error"])
                )
            case "partial_output" if self._stage.tape:
                self._stage.unfrozen_tools.add(message["name"])
                self._stage.add_notice(
                    f"The code of {message['name']} ran on partial output, because streamed calls to an "
                    "output function are not frozen. Its final call is."
                )
            case "hello":
                self._greet(process, message, server)
            case "server":
                self._add_server(process, message)
            case "to_server":
                running = [call for call in self._running.values() if call.event.kind is Kind.TOOL]
                self._servers[number].from_client(message["blob"], running)
        return None

    def _call(
        self, process: ProbedProcess, message: Message, inside: LiveCall | None, server: Server | None
    ) -> None:
        if server and inside is None:  # A server's start-up happens only when it is live, so it is no event.
            process.send({"id": message["id"], "do": "run"})
            return
        if message.get("is_output_function") and not self._stage.has_all_tool_boundaries:
            self._stage.permit_unfrozen_tool(message["name"])
            process.send({"id": message["id"], "do": "run"})
            return
        self.called |= message["kind"] not in ("clock", "random")
        reply, call = self._functions.ask(message, inside)
        if call:
            self._running[process, message["id"]] = call
        process.send(reply | {"id": message["id"]})

    def _greet(self, process: ProbedProcess, hello: Message, server: Server | None) -> None:
        stage = self._stage
        profile = (
            Profile(folder=stage.profile.folder, state_files=stage.profile.state_files)
            if server
            else stage.profile
        )
        process.send(orders(hello, profile, stage.scratch if stage.tape else None, serves_stdio=bool(server)))
        if server is None:
            self.greeted = True
            context, today = stage.journal.context, context_of(hello, profile)
            context.revision, context.packages, context.configuration = (
                today.revision,
                today.packages,
                today.configuration,
            )
            stage.journal.describe()

    def _add_server(self, process: ProbedProcess, message: Message) -> None:
        def listen(server: Server, started: ProbedProcess) -> None:
            in_background(self.listen, started, server)
            in_background(
                drain, started.child.stderr, lambda data: self._stage.observer.output("stderr", data)
            )

        self._housekeeping = self._housekeeping or Housekeeping(self._stage)
        self._servers[message["id"]] = Server(
            self._stage,
            self._writes,
            self._housekeeping,
            message,
            lambda data: process.send({"id": message["id"]}, data),
            listen,
        )

    def _permits(self, message: Message, inside: LiveCall | None) -> bool:
        stage, effect, detail = self._stage, message["effect"], message["detail"]
        entry = Entry(
            stage.journal, Event(kind=Kind.EFFECT, name=effect, parent=row_of(inside), input=detail)
        )
        if stage.tape is None or (inside and not stage.sealed):
            with entry.blocked_on_stop():
                if stage.tape and inside:
                    refuse_placeholders(inside.event.name, detail)
                    stage.secrets.check_live_effect(inside.event.name, detail)
                self._writes.before_effect(effect, detail, inside)
            entry.event.origin = Origin.LIVE if stage.tape else Origin.NONE
            if effect != "open connection":  # Which call opens a pooled connection varies between runs.
                entry.end(Status.OK)
            return True
        stage.blocked += 1
        entry.event.note = f"Blocked. {advice(effect, stage.sealed)}"
        if inside:  # The tool's answer would be our refusal, and not what the world says.
            entry.event.note = (
                f"{inside.event.name} is live and needs a {effect}, which the seal blocks. "
                "Keep it frozen, or lift the seal for this replay."
            )
        entry.end(Status.BLOCKED)
        if inside:
            raise Stop(Ending.BLOCKED, entry.event.note)
        return False


def _logged(message: Message, parent: int) -> Event:
    text, fields = message["text"], message["fields"]
    if isinstance(spelled := unwrap(text), dict):
        fields = spelled | fields
    elif fields:
        fields = {"message": text} | fields
    event = read_mark(fields)
    if event is None:
        title = text.strip().partition("\n")[0][:80] or message["logger"]
        event = Event(kind=Kind.LOG, name=title, input=text, attributes=message["fields"])
        if message["level"] in _SEVERE:
            event.status, event.error = Status.ERROR, Failure(**message.get("error", {"message": text}))
    event.parent = parent
    event.attributes |= {"logger": message["logger"], "level": message["level"]}
    return event
