"""Model requests in each dialect, and a frozen replay of them that needs no agent process."""

from msgspec.structs import replace

from inspector.providers.exchanges import read_call, read_request, write_response
from inspector.replay.tape import Tape
from inspector.trace.events import NO_PARENT, Event, Exchange, Kind
from inspector.trace.messages import ModelCall
from tests.builders import run_of, say

QUESTION = "Handle ticket 7."
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/m:generateContent",
}


def build_request(dialect, *items, **fields):
    """Return a request for QUESTION that is followed by the conversation `items`."""
    if dialect == "gemini":
        body = {"contents": [{"role": "user", "parts": [{"text": QUESTION}]}, *items]}
    else:
        key = "input" if dialect == "responses" else "messages"
        body = {"model": "m", key: [{"role": "user", "content": QUESTION}, *items]}
    exchange = Exchange(method="POST", url=f"http://127.0.0.1{PATHS[dialect]}", body=body | fields)
    return Event(kind=Kind.MODEL, name="m", exchange=exchange, call=read_request(exchange))


def define_tools(dialect, *names, schema=SCHEMA):
    definitions = [
        {"name": name, "input_schema" if dialect == "anthropic" else "parameters": schema} for name in names
    ]
    if dialect == "chat":
        return [{"type": "function", "function": definition} for definition in definitions]
    if dialect == "responses":
        return [{"type": "function"} | definition for definition in definitions]
    return [{"functionDeclarations": definitions}] if dialect == "gemini" else definitions


def record_reply(request, *parts, **call_fields):
    reply = ModelCall(reply=say("assistant", *(parts or ["Done."])), **call_fields)
    exchange = write_response(request.exchange, reply)
    return replace(request, exchange=exchange, call=read_call(exchange))


def convert_to_trace(event, **call_fields):
    """Return `event` as another tool would trace it: without its exchange."""
    return replace(event, exchange=None, call=replace(event.call, **call_fields))


def create_tape(*events):
    return Tape(run_of(*events, recorded_here=events[0].exchange is not None), {})


def find_answer(recorded, request):
    return create_tape(recorded).take(request, NO_PARENT)
