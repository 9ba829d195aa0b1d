"""What is wrong with a model's replies: a tool that does not exist, a schema ignored, an answer cut off."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from inspector.analysis.checks import NeverCalled
from inspector.analysis.finding import Finding, Rule, Severity
from inspector.analysis.schemas import ArgumentRules
from inspector.trace.events import Event
from inspector.trace.messages import ModelCall, ToolCall, ToolSchema

_CUT_SHORT = {
    "length": "it reached the token limit",
    "cut": "its stream broke off",
    "filtered": "the provider's content filter stopped it",
}


@dataclass
class _BadRequest:
    tool: str
    breach: str  # Empty for a tool that was not offered.
    rows: list[int]
    worked: bool = False


@dataclass
class ReplyFaults:
    _cut: list[tuple[int, str]] = field(default_factory=list)
    _bad: dict[tuple[int, str], _BadRequest] = field(default_factory=dict)
    _rules: dict[str, ArgumentRules] = field(default_factory=dict)

    def model(self, row: int, call: ModelCall) -> None:
        if call.finish in _CUT_SHORT:
            self._cut.append((row, _CUT_SHORT[call.finish]))
        if call.reply and call.tools and not call.incomplete and (requests := call.reply.tool_calls):
            offered = {tool.name: tool for tool in call.tools}
            for request in requests:
                if request.hosted:
                    continue
                schema = offered.get(request.name)
                if schema is None and any(name.startswith("any tool of ") for name in offered):
                    continue  # The request refers to tools that the provider stores.
                if schema is None or (breach := self._breach(schema, request)):
                    self._bad[row, request.name] = _BadRequest(request.name, breach if schema else "", [row])

    def call(self, row: int, event: Event, batch: int | None, *, worked: bool) -> None:
        if batch is not None and (bad := self._bad.get((batch, event.name))):
            bad.rows.append(row)
            bad.worked |= worked
            if worked and not bad.breach:  # Then it exists, and the trace's list of tools is short.
                del self._bad[batch, event.name]

    def findings(self) -> Iterator[Finding]:
        for row, reason in self._cut:
            yield Finding(
                rule=Rule.CUT_OFF,
                severity=Severity.PROBLEM,
                title="An answer was cut off",
                sentence=f"The model's answer was cut off: {reason}.",
                rows=(row,),
            )
        for bad in self._bad.values():
            if bad.breach:
                yield Finding(
                    rule=Rule.AGAINST_SCHEMA,
                    severity=Severity.WARNING if bad.worked else Severity.PROBLEM,
                    title=f"{bad.tool} was called against its schema",
                    sentence=f"The model called {bad.tool} against its schema: {bad.breach.rstrip('.')}.",
                    subject=bad.tool,
                    rows=tuple(bad.rows),
                )
            else:
                yield Finding(
                    rule=Rule.UNKNOWN_TOOL,
                    severity=Severity.PROBLEM,
                    title="The model called an unknown tool",
                    sentence=f"The model called {bad.tool}, which is not among its tools.",
                    subject=bad.tool,
                    rows=tuple(bad.rows),
                    check=NeverCalled(bad.tool) if len(bad.rows) > 1 else None,
                )

    def _breach(self, schema: ToolSchema, request: ToolCall) -> str:
        if not isinstance(schema.parameters, dict):
            return ""
        rules = self._rules.get(schema.name)
        if rules is None or rules.schema != schema.parameters:
            rules = self._rules[schema.name] = ArgumentRules(schema.parameters)
        return rules.breach(request.arguments)
