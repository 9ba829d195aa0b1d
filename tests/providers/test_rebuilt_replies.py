"""The providers' SDKs read every choice and the true finish reason from a reply rebuilt from a trace."""

import json
import subprocess

import anthropic
import openai
import pytest

from inspector.providers.exchanges import read_call, write_response
from inspector.trace.events import Exchange, Kind
from inspector.trace.messages import Choice, ModelCall
from tests.builders import say
from tests.formats.spans.making import runs_of, span
from tests.replay.model_requests import PATHS, build_request
from tests.replay.stub import Stub

QUESTION = [{"role": "user", "content": "Hi"}]
GEMINI_CLIENT = """
import json, sys
from google import genai
client = genai.Client(api_key="none", http_options={"base_url": sys.argv[1]})
request = {"model": "m", "contents": "Hi"}
for reply in client.models.generate_content(**request), *client.models.generate_content_stream(**request):
    print(json.dumps([[each.content.parts[0].text, each.finish_reason.value] for each in reply.candidates]))
"""


def read_traced_call(attributes):
    (run,) = runs_of(
        span("chat", attributes={"gen_ai.operation.name": "chat", "gen_ai.prompt": "Hi"} | attributes)
    )
    return next(event.call for _, event in run.events([Kind.MODEL]))


def trace_outputs(*finish_words, part_type="text"):
    messages = [
        {
            "role": "assistant",
            "parts": [{"type": part_type, "content": f"Draft {index}"}],
            "finish_reason": word,
        }
        for index, word in enumerate(finish_words)
    ]
    return {"gen_ai.output.messages": json.dumps(messages)}


def serve_reply(attributes):
    call = read_traced_call(attributes)

    def answer(request):
        url = f"http://127.0.0.1{request.path}"
        response = write_response(Exchange(method="POST", url=url, body=json.loads(request.body)), call)
        request.reply(response.response.encode(), content_type=response.response_headers[0][1])

    return Stub(answer)


def create_client(client_type, stub):
    return client_type(base_url=stub.url, api_key="none", max_retries=0, _strict_response_validation=True)


@pytest.mark.parametrize(
    "attributes",
    [
        trace_outputs("stop", "length"),
        {
            f"gen_ai.completion.{index}.{key}": value
            for index, word in enumerate(("stop", "length"))
            for key, value in {
                "role": "assistant",
                "content": f"Draft {index}",
                "finish_reason": word,
            }.items()
        },
        {
            "llm.invocation_parameters": '{"n": 2}',
            "gen_ai.response.finish_reasons": '["stop", "length"]',
            **{f"llm.output_messages.{index}.message.content": f"Draft {index}" for index in range(2)},
        },
        {
            "output.value": json.dumps(
                {
                    "choices": [
                        {"message": {"role": "assistant", "content": f"Draft {index}"}, "finish_reason": word}
                        for index, word in enumerate(("stop", "length"))
                    ]
                }
            )
        },
    ],
)
def test_each_convention_keeps_its_choices(attributes):
    call = read_traced_call(attributes)
    assert (call.reply.text, call.finish) == ("Draft 0", "stop")
    assert call.other_choices == [Choice(say("assistant", "Draft 1"), "length")]


def test_the_items_of_one_response_are_not_choices():
    call = read_traced_call(trace_outputs("stop", "stop") | {"gen_ai.response.id": "resp_1"})
    assert (call.reply.text, call.other_choices) == ("Draft 0Draft 1", [])


def test_openai_chat_choices():
    words = ["stop", "length", "content_filter"]
    with serve_reply(trace_outputs(*words)) as stub, create_client(openai.OpenAI, stub) as client:
        whole = client.chat.completions.create(model="m", messages=QUESTION, n=3)
        chunks = [
            chunk.choices[0]
            for chunk in client.chat.completions.create(model="m", messages=QUESTION, n=3, stream=True)
        ]
    expected = [(index, f"Draft {index}", word) for index, word in enumerate(words)]
    assert [
        (choice.index, choice.message.content, choice.finish_reason) for choice in whole.choices
    ] == expected
    pairs = zip(chunks[::2], chunks[1::2], strict=True)
    assert [(last.index, first.delta.content, last.finish_reason) for first, last in pairs] == expected


def test_openai_refusal():
    with (
        serve_reply(trace_outputs("stop", part_type="refusal")) as stub,
        create_client(openai.OpenAI, stub) as client,
    ):
        with client.chat.completions.stream(model="m", messages=QUESTION) as stream:
            completions = [
                stream.get_final_completion(),
                client.chat.completions.create(model="m", messages=QUESTION),
            ]
        with client.responses.stream(model="m", input="Hi") as stream:
            responses = [stream.get_final_response(), client.responses.create(model="m", input="Hi")]
    assert [(each.choices[0].message.content, each.choices[0].message.refusal) for each in completions] == [
        (None, "Draft 0")
    ] * 2
    assert [each.output[0].content[0].refusal for each in responses] == ["Draft 0"] * 2


@pytest.mark.parametrize(
    ("word", "status", "reason"),
    [
        ("length", "incomplete", "max_output_tokens"),
        ("content_filter", "incomplete", "content_filter"),
        ("max_messages", "incomplete", "max_messages"),
        ("error", "failed", None),
    ],
)
def test_openai_responses_status(word, status, reason):
    with serve_reply(trace_outputs(word)) as stub, create_client(openai.OpenAI, stub) as client:
        *_, last_event = client.responses.create(model="m", input="Hi", stream=True)
        for response in last_event.response, client.responses.create(model="m", input="Hi"):
            assert (response.status, response.incomplete_details and response.incomplete_details.reason) == (
                status,
                reason,
            )


@pytest.mark.parametrize(
    "word",
    ["end_turn", "pause_turn", "refusal", "max_tokens", "stop_sequence", "model_context_window_exceeded"],
)
def test_anthropic_stop_reason(word):
    request = {"model": "m", "max_tokens": 9, "messages": QUESTION, "stop_sequences": ["END"]}
    with serve_reply(trace_outputs(word)) as stub, create_client(anthropic.Anthropic, stub) as client:
        with client.messages.stream(**request) as stream:
            streamed = stream.get_final_message()
        for message in streamed, client.messages.create(**request):
            assert (message.stop_reason, message.stop_sequence) == (
                word,
                "END" if word == "stop_sequence" else None,
            )


def test_gemini_candidates(agent_python):
    words = ["STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "MALFORMED_FUNCTION_CALL"]
    with serve_reply(trace_outputs(*words)) as stub:
        output = subprocess.check_output([agent_python, "-c", GEMINI_CLIENT, stub.url], text=True)
    expected = [[f"Draft {index}", word] for index, word in enumerate(words)]
    assert list(map(json.loads, output.splitlines())) == [expected] * 2


@pytest.mark.parametrize("dialect", PATHS)
def test_a_stream_that_broke_off_is_not_rebuilt_as_complete(dialect):
    request = build_request(dialect, stream=True).exchange
    call = read_call(write_response(request, ModelCall(reply=say("assistant", "Dra"), finish="cut")))
    assert (call.reply.text, call.finish) == ("Dra", "cut")


@pytest.mark.parametrize("dialect", ["chat", "gemini"])
def test_a_recorded_stream_keeps_its_choices(dialect):
    other_choices = [Choice(say("assistant", "Two"), "length")]
    reply = ModelCall(reply=say("assistant", "One"), other_choices=other_choices)
    assert (
        read_call(write_response(build_request(dialect, stream=True).exchange, reply)).other_choices
        == other_choices
    )


@pytest.mark.parametrize(
    ("word", "tool_choice", "expected"),
    [
        ("stop", {"type": "function", "function": {"name": "look"}}, "stop"),
        ("stop", "auto", "tool_calls"),
        ("success", "auto", "tool_calls"),
        ("length", "auto", "length"),
    ],
)
def test_the_finish_reason_of_a_tool_call(word, tool_choice, expected):
    message = {"role": "assistant", "parts": [{"type": "tool_call", "name": "look"}], "finish_reason": word}
    call = read_traced_call({"gen_ai.output.messages": json.dumps([message])})
    response = write_response(build_request("chat", tool_choice=tool_choice).exchange, call).response
    assert json.loads(response)["choices"][0]["finish_reason"] == expected
