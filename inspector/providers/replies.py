"""What every dialect's encoder needs of a reply."""

import hashlib

import msgspec

from inspector.providers.fields import Object, as_dict
from inspector.trace.exact_json import as_text, dumps, unwrap
from inspector.trace.messages import Message, ModelCall, Part, Text, ToolCall, ToolResult

# A normal end, and what tracers write where they did not see the provider's finish reason.
_NORMAL_FINISHES = frozenset(
    """stop tool_calls unknown none null unspecified finish_reason_unspecified ok success succeeded complete
    done end finished""".split()  # noqa: SIM905
)
_PENDING_FINISHES = ("in_progress", "queued")


class Reply:
    """A reply as the agent should get it. Its ids follow from its content, so every replay gives the same."""

    def __init__(self, call: ModelCall, asked: ModelCall, choice_index: int = 0) -> None:
        parts = call.reply.parts if call.reply else []
        seed = [len(asked.messages), msgspec.to_builtins(parts), choice_index]
        self.key = hashlib.sha256(dumps(seed)).hexdigest()[:24]
        # A hosted tool has already run at the provider. The agent must not be asked to run it.
        self.parts: list[Part] = [
            part
            for part in parts
            if not isinstance(part, ToolResult) and not (isinstance(part, ToolCall) and part.hosted)
        ]
        message = Message("assistant", self.parts)
        texts = [part for part in self.parts if isinstance(part, Text)]
        self.text = "".join(part.text for part in texts if not part.is_refusal)
        self.refusal = "".join(part.text for part in texts if part.is_refusal)
        self.calls = message.tool_calls
        self.model = call.answered_by or asked.model or call.model
        self.usage = call.usage
        self.tools = asked.tools
        is_complete = (
            call.finish in _NORMAL_FINISHES
            or not call.finish.isidentifier()
            or (
                call.finish in _PENDING_FINISHES and bool(self.parts)
            )  # The status of a stream's first event.
        )
        self.finish = ("tool_calls" if self.calls else "stop") if is_complete else call.finish
        self.finish_detail = call.finish_detail
        self.other_choices = [
            Reply(
                ModelCall(reply=other.reply, finish=other.finish, finish_detail=other.finish_detail),
                asked,
                index,
            )
            for index, other in enumerate(call.other_choices, 1)
        ]
        self._ids = {id(part): part.id or f"call_{self.key}{at}" for at, part in enumerate(self.calls)}

    def call_id(self, call: ToolCall) -> str:
        return self._ids[id(call)]


def arguments_text(call: ToolCall) -> str:
    return "{}" if call.arguments is None else as_text(call.arguments)


def arguments_object(call: ToolCall) -> Object:
    return as_dict(unwrap(call.arguments))
