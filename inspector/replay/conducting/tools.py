"""Makes sure that no frozen tool can run for real, and links tool calls to the model's requests for them."""

from inspector.providers.fields import as_dict
from inspector.replay.conducting.stage import Stage
from inspector.replay.conducting.tool_schemas import find_offered_tools
from inspector.replay.process import Message
from inspector.replay.questions import Ending, Stop
from inspector.trace.equality import Equality, are_equal
from inspector.trace.events import Event, Exchange, Kind, Mark, Status
from inspector.trace.messages import ModelCall, ToolCall

DIRECT_TOOLS = "THAWPOINT_TOOLS"  # Set by the built-in loop, whose tools have no functions.
OFFERED_TOOLS = "offered_tools"  # Attribute of an HTTP event that goes to an unparsed model API.


class Tools:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._direct = DIRECT_TOOLS in stage.profile.environment
        self._checked = False
        self._offered: set[str] = set()  # Ever, since a provider that keeps the thread is told only once.
        self._hooked: set[str] = set()
        self._missing: set[str] = set()
        self._steering: set[str] = set()
        self._asked: list[ToolCall] = []

    def to_find(self, call: ModelCall) -> list[str] | None:
        """The names that the probe must look for before this request is answered, if it must look."""
        self._offered.update(tool.name for tool in call.tools if not tool.hosted)
        offered = self._offered - self._hooked - self._missing
        asked = {tool.name for tool in (call.reply.tool_calls if call.reply else ()) if not tool.hosted}
        names = offered | (asked - self._hooked)
        first = not self._checked and bool(self._stage.profile.functions)
        return sorted(names) if (names or first) and not self._direct else None

    def found(self, names: list[str], report: Message) -> None:
        self._checked = True
        self._missing = (self._missing - set(names)) | set(report["missing"])
        self._hooked |= set(names) - self._missing - set(report["fleeting"])
        self._steering.update(report["steering"])
        for name in report["unresolved"]:
            target = self._stage.profile.functions[name].target
            raise Stop(
                Ending.UNHOOKED,
                f"The profile names {target} for {name}, and the agent has no such function.",
                tool=name,
            )

    def may_meet_unhooked(self) -> bool:
        return bool(self._stage.tape and self._missing & self._offered)

    def before_serving(self, call: ModelCall) -> None:
        """Stops the replay if the reply would send the agent into a function that we cannot freeze."""
        tape, offered = self._stage.tape, self._offered
        for asked in call.reply.tool_calls if call.reply and tape else ():
            # A name that the model made up has no function anywhere.
            real = asked.name in offered or (not offered and tape and asked.name in tape.run.summary.tools)
            if asked.name in self._missing and real and tape and not tape.is_never_run(asked.name):
                raise _build_unhooked_stop(asked.name)

    def list_unparsed_tools(self, request: Event) -> list[str] | None:
        """Like `to_find`, for a plain HTTP `request` whose body may offer tools to a model."""
        if not request.exchange or not (names := find_offered_tools(request.exchange.body)):
            return None
        request.attributes[OFFERED_TOOLS] = names
        if self._stage.tape is None:
            self._stage.add_notice(
                f"{request.name} is a model API that Thawpoint does not parse, so its calls were recorded as "
                "plain HTTP."
            )
        self._offered.update(filter(self._has_boundary, names))
        return self.to_find(ModelCall())

    def check_unparsed_response(self, request: Event, exchange: Exchange) -> None:
        """Like `before_serving`. A response that is not plain text may name any of the offered tools."""
        if not (names := request.attributes.get(OFFERED_TOOLS)):
            return
        text = exchange.response
        is_opaque = "\0" in text or (not text and exchange.status == 200)
        for name in names:
            if name in self._steering or not (is_opaque or name in text):
                continue
            if not self._has_boundary(name):
                self._stage.permit_unfrozen_tool(name)
            elif name in self._missing and self._stage.tape:
                raise _build_unhooked_stop(name)
            elif name in self._missing:
                self._stage.add_notice(
                    f"The function behind {name} was not found, so its calls were not recorded. "
                    "Name its function in the profile and record again."
                )

    def _has_boundary(self, name: str) -> bool:
        stage = self._stage
        return stage.has_all_tool_boundaries or bool(stage.tape and name in stage.tape.run.summary.tools)

    def served(self, call: ModelCall, parent: int) -> None:
        for asked in call.reply.tool_calls if call.reply else ():
            if asked.name in self._steering:
                steer = Event(
                    kind=Kind.DECISION, name="handoff", parent=parent, call_id=asked.id, input=asked.name
                )
                if asked.name.startswith("transfer_to_"):
                    self._stage.journal.add(steer)
            elif not asked.hosted:
                self._asked.append(asked)
        del self._asked[:-256]

    def link(self, event: Event) -> None:
        alike = [asked for asked in self._asked if asked.name == event.name]
        if len(alike) > 1:
            values = [event.input, *as_dict(event.input).values()]
            alike.sort(
                key=lambda asked: (
                    asked.id != event.call_id,
                    not any(are_equal(asked.arguments, value, Equality.COERCED) for value in values),
                )
            )
        if alike:
            self._asked.remove(alike[0])
            event.call_id = event.call_id or alike[0].id
            if [*as_dict(event.input).values()] == [alike[0].arguments]:
                event.input = alike[0].arguments  # The function takes them all as one parameter.

    def add_unseen(self, call: ModelCall, parent: int) -> None:
        """A tool that no hook caught is still known by the result that the model is shown."""
        for asked in [asked for asked in self._asked if asked.name in self._missing]:
            results = (result for message in reversed(call.messages) for result in message.tool_results)
            if result := next((r for r in results if (r.call_id, r.name) == (asked.id, asked.name)), None):
                self._asked.remove(asked)
                event = Event(
                    kind=Kind.TOOL,
                    name=asked.name,
                    parent=parent,
                    call_id=asked.id,
                    marks=Mark.INFERRED.value,
                )
                event.input, event.output = asked.arguments, result.content
                event.status = Status.ERROR if result.is_error else Status.OK
                self._stage.journal.add(event)


def _build_unhooked_stop(name: str) -> Stop:
    message = (
        f"The function behind {name} was not found, so it cannot be frozen. "
        "The replay stopped before the agent could call it. Name its function in the profile."
    )
    return Stop(Ending.UNHOOKED, message, tool=name)
