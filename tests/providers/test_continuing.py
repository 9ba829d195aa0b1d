import random

import pytest

from inspector.providers import continuing
from inspector.providers.continuing import CallReader
from inspector.providers.exchanges import read_call
from inspector.trace.events import Exchange


def chat_items(call, name, text):
    asked = {"id": call, "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        *({"role": role, "content": text} for role in ("user", "assistant", "system")),
        {"role": "assistant", "content": None, "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": call, "content": text},
        {"role": name, "content": text},
        {"role": "assistant", "name": name, "content": text},
        {"role": "assistant", "content": ""},
    ]


def anthropic_items(call, name, text):
    blocks = {
        "assistant": [
            {"type": kind, "id": call, "name": name, "input": {}} for kind in ("tool_use", "server_tool_use")
        ],
        "user": [{"type": "tool_result", "tool_use_id": call, "content": text}],
    }
    return [
        {"role": role, "content": [block]}
        for role, own in blocks.items()
        for block in (*own, {"type": "text", "text": text})
    ]


def responses_items(call, name, text):
    return [
        {"role": "user", "content": text},
        {"type": "input_text", "text": text},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]},
        {"type": "reasoning", "id": call, "summary": [{"type": "summary_text", "text": text}]},
        {"type": "function_call", "call_id": call, "name": name, "arguments": "{}"},
        {"type": "function_call_output", "call_id": call, "output": text},
        {"type": "web_search_call", "id": call},
        {"type": "unheard_of"},
    ]


def gemini_items(call, name, text):
    return [
        *({"role": role, "parts": [{"text": text}]} for role in ("user", "model")),
        {"role": "model", "parts": [{"functionCall": {"name": name, "args": {}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": name, "response": {"said": text}}}]},
    ]


DIALECTS = [
    ("v1/chat/completions", "messages", "user", chat_items),
    ("v1/messages", "messages", "system", anthropic_items),
    ("v1/responses", "input", "instructions", responses_items),
    ("v1beta/models/m:generateContent", "contents", "systemInstruction", gemini_items),
]


@pytest.mark.parametrize(("path", "key", "rules", "items"), DIALECTS)
@pytest.mark.parametrize("seed", range(5))
def test_it_reads_what_a_fresh_reading_does_however_odd_the_conversation(path, key, rules, items, seed):
    chance, reader = random.Random(seed), CallReader()

    def some(count):
        return [chance.choice(items(*map(chance.choice, ("123", "fg", "xy")))) for _ in range(count)]

    talks, read = [some(40), some(40)], []
    for turn in range(60):
        talk = talks[turn % 2]
        talk = talks[turn % 2] = talk[: len(talk) - chance.choice([0, 0, 1, 3])] + some(chance.randint(0, 4))
        body = {"model": "m", key: talk, rules: chance.choice(["Be kind."] * 9 + ["Be brief.", ""])}
        exchange = Exchange(method="POST", url=f"http://127.0.0.1/{path}", body=body)
        read.append((exchange, reader.read(exchange)))
    assert all(call == read_call(exchange) for exchange, call in read)


def test_a_long_conversation_is_not_read_again_at_each_turn(monkeypatch):
    def counted(exchange):
        lengths.append(len(exchange.body["messages"]))
        return read_request(exchange)

    reader, talk, lengths, read_request = CallReader(), [], [], continuing.read_request
    monkeypatch.setattr(continuing, "read_request", counted)
    for turn in range(200):
        talk = talk + chat_items(f"call_{turn}", "get_order", "ok")[3:5]
        call = reader.read(
            Exchange(method="POST", url="http://127.0.0.1/v1/chat/completions", body={"messages": talk})
        )
    assert len(call.messages) == 400
    assert sum(lengths) < 5 * 400
