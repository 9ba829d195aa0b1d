"""Valid runs and events in one call."""

import itertools
import json

from inspector.providers.exchanges import read_call
from inspector.trace.events import Event, Exchange, Failure, Kind, Status
from inspector.trace.memory import MemorySource
from inspector.trace.messages import Message, ModelCall, Text
from inspector.trace.runs import RunHeader

_ids = itertools.count(1)


def say(role, *parts):
    return Message(role, [Text(part) if isinstance(part, str) else part for part in parts])


def model(messages, *reply, **fields):
    call = ModelCall(messages=list(messages), reply=say("assistant", *reply), model="gpt-4.1-mini")
    return Event(kind=Kind.MODEL, name=call.model, call=call, **fields)


def tool(name, arguments=None, result=None, error=None, **fields):
    if error:
        fields |= {"status": Status.ERROR, "error": Failure(error)}
    return Event(kind=Kind.TOOL, name=name, input=arguments or {}, output=result, **fields)


def run_of(*events, context=None, **header):
    header = {"id": f"run-{next(_ids)}", "name": "A run"} | header
    return MemorySource("memory").add(RunHeader(**header), list(events), context)


def streamed(*pieces):
    """A recorded model call whose reply came in these pieces."""
    chunks = (json.dumps({"choices": [{"delta": {"content": piece}}]}) for piece in pieces)
    exchange = Exchange(
        method="POST",
        url="http://127.0.0.1/v1/chat/completions",
        body={"model": "m", "stream": True, "messages": [{"role": "user", "content": "Hello"}]},
        status=200,
        response="".join(f"data: {chunk}\n\n" for chunk in (*chunks, "[DONE]")),
    )
    return Event(kind=Kind.MODEL, name="m", exchange=exchange, call=read_call(exchange))
