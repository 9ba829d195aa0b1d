"""A lent reading is the one that the request itself would have given."""

import json

import pytest
from msgspec.structs import replace

from inspector.providers.exchanges import read_call, read_request
from inspector.replay.conducting.foresight import Foresight
from inspector.trace.events import Event, Exchange, Kind

BODY = {"model": "m", "seed": 1, "messages": [{"role": "user", "content": "Où?"}]}
REPLY = {
    "model": "m-1",
    "choices": [{"message": {"role": "assistant", "content": "Here."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 3, "completion_tokens": 2},
}
RECORDED = Exchange(
    method="POST", url="http://h/v1/chat/completions", body=BODY, status=200, response=json.dumps(REPLY)
)
DUE = Event(kind=Kind.MODEL, name="m", exchange=RECORDED, call=read_call(RECORDED))


@pytest.mark.parametrize("spelling", [{}, {"separators": (",", ":"), "ensure_ascii": False}])
@pytest.mark.parametrize("url", [RECORDED.url, "http://groq/v1/chat/completions"])
@pytest.mark.parametrize("change", [{}, {"seed": True}, {"seed": 1.0}, {"messages": []}])
@pytest.mark.parametrize("answer", [{}, {"status": 429}, {"response": "{}"}])
def test_nothing_of_the_recorded_call_passes_for_a_different_one(spelling, url, change, answer):
    foresight = Foresight(DUE)
    body = foresight.body(json.dumps(BODY | change, **spelling).encode())
    assert (repr(body), body is BODY) == (repr(BODY | change), not change)
    asked = Exchange(method="POST", url=url, body=body)
    request = foresight.request(asked)
    assert repr(request) == repr(read_request(asked))
    answered = replace(RECORDED, url=url, body=body, **answer)
    assert repr(foresight.call(answered, request)) == repr(read_call(answered))
