import json
import re
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from inspector.analysis.diff.runs import diff_runs
from inspector.host.folders import config_folder
from inspector.replay.loop.destination import ADDRESSES, Destination
from inspector.replay.loop.gateway import REDACTION_NOTICE
from inspector.replay.loop.launch import loop_profile
from inspector.replay.loop.pseudonymizer import REMOVED_MEDIA_TEXT
from inspector.replay.loop.task import task_of
from inspector.replay.plan import MessageEdit, Plan, ResultEdit
from inspector.replay.questions import Ending
from inspector.replay.trial_runner import TrialRunner
from inspector.trace.events import Kind, Origin
from inspector.trace.messages import Media, ToolCall, ToolResult, ToolSchema
from inspector.trace.redaction.rules import RedactionRules, save_rules
from tests.builders import model, run_of, say, tool

API_KEY = "sk-proj-4fJ8a0Lm2QzX7vB1nT6yW3eR"
REQUEST = "I am Grace Hopper, grace@navy.example, +44 20 7946 0958. Refund O-77 to 4111 1111 1111 1111."
ARGUMENTS = {"email": "grace@navy.example", "phone": "+442079460958"}
CUSTOMER = {"name": "Grace Hopper", "locker": 42, "note": "Project Falcon", "status": "active"}
PRIVATE_VALUES = ("Grace", "Hopper", "navy", "7946", "4111 1111", "Falcon", "sk-proj", "ops@")
SCHEMA = ToolSchema("get_customer", "Report failures to ops@shop.example.", {"type": "object"})


class ModelServer(HTTPServer):
    """Stores each request body, and replies with the next of `replies`, filled in from that body."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies = []
        self.replies = []  # A text, or the arguments of a call to get_customer.


class ModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.bodies.append(body)
        messages = json.dumps(json.loads(body)["messages"])
        template = json.dumps(self.server.replies.pop(0))
        reply = json.loads(
            re.sub(
                r"<(\w+)>", lambda label: re.search(rf"REDACTED_{label[1]}_\w{{10}}", messages)[0], template
            )
        )
        build_response = build_anthropic_response if self.path.endswith("/messages") else build_chat_response
        response = json.dumps(build_response(reply)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(response)))
        self.end_headers()
        self.wfile.write(response)

    def log_message(self, *_):
        pass


def build_chat_response(reply):
    call = {"id": "c1", "type": "function", "function": {"name": SCHEMA.name, "arguments": json.dumps(reply)}}
    message = {"content": reply} if isinstance(reply, str) else {"tool_calls": [call]}
    return {"choices": [{"message": {"role": "assistant"} | message}]}


def build_anthropic_response(reply):
    call = {"type": "tool_use", "id": "c1", "name": SCHEMA.name, "input": reply}
    block = {"type": "text", "text": reply} if isinstance(reply, str) else call
    return {"type": "message", "role": "assistant", "content": [block]}


@pytest.fixture
def server(monkeypatch):
    save_rules(RedactionRules(terms=("Project Falcon",), fields=("name", "locker")))
    with ModelServer() as server:
        monkeypatch.setitem(ADDRESSES, "anthropic", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def build_run():
    messages = [say("system", f"Your key is {API_KEY}."), say("user", REQUEST)]
    call = ToolCall(SCHEMA.name, ARGUMENTS, "c1")
    first = model(messages, call)
    messages += [say("assistant", call), say("tool", ToolResult(json.dumps(CUSTOMER), "c1", SCHEMA.name))]
    second = model(messages, "Grace Hopper, your locker is 42.")
    messages += [second.call.reply, say("user", "Also write to grace.h@navy.example.")]
    third = model(messages, "Done.")
    for event in (first, second, third):
        event.call.tools = [SCHEMA]
        event.call.settings = {"temperature": 0.2, "max_tokens": 4096}
    return run_of(first, tool(SCHEMA.name, ARGUMENTS, CUSTOMER), second, third)


def replay_with_loop(world, server, run, *, provider="compatible", redact=True, **plan):
    destination = Destination(provider=provider, url=server.url, model="gpt-4.1-mini", redact=redact)
    return world.replay(run, loop_profile(destination, task_of(run)[0]), live=["model"], **plan)


@pytest.mark.parametrize("provider", ["compatible", "anthropic"])
def test_the_model_receives_no_private_value_and_the_replay_equals_the_original(world, server, provider):
    run = build_run()
    server.replies = [{"email": "<EMAIL>", "phone": "<PHONE>"}, "<NAME>, your locker is <FIELD>.", "Done."]
    result = replay_with_loop(world, server, run, provider=provider)

    assert (result.outcome.ending, len(server.bodies)) == (Ending.FINISHED, 3), result
    sent = "\n".join(server.bodies)
    assert [value for value in (*PRIVATE_VALUES, "is 42") if value in sent] == []
    assert all(value in server.bodies[-1] for value in ("O-77", "get_customer", "active", "0.2", "4096"))
    [call] = result.events(Kind.TOOL)
    assert (call.input, call.origin) == (ARGUMENTS, Origin.RECORDED)
    assert "Grace Hopper, your locker is 42." in result.stdout
    diff = diff_runs(run, result.run)
    assert diff.same, diff.first.sentence
    assert result.outcome.notices == [REDACTION_NOTICE]


def test_edits_apply_and_are_redacted(world, server):
    server.replies = [{"email": "<EMAIL>", "phone": "<PHONE>"}, "Hello.", "Done."]
    edits = [
        MessageEdit("user", REQUEST, f"{REQUEST} Urgent, says ada@lovelace.example."),
        MessageEdit("system", "", "Be brief about Project Falcon."),
        ResultEdit(1, {"name": "Ada Lovelace", "status": "suspended"}),
    ]
    replay_with_loop(world, server, build_run(), edits=edits)

    assert all(text in server.bodies[-1] for text in ("Urgent, says", "Be brief about", "suspended"))
    sent = "\n".join(server.bodies).lower()
    assert [value for value in (*PRIVATE_VALUES, "lovelace") if value.lower() in sent] == []


def test_a_call_with_another_value_is_still_a_miss(world, server):
    server.replies = [{"email": "<CARD>", "phone": "<PHONE>"}]
    outcome = replay_with_loop(world, server, build_run()).outcome
    assert (outcome.ending, outcome.miss.field) == (Ending.MISSED, "email")


def test_a_redacted_number_is_restored_as_a_number(world, server):
    opening = [say("user", '{"locker": 42}')]
    run = run_of(
        model(opening, ToolCall(SCHEMA.name, {"locker": 42})), tool(SCHEMA.name, {"locker": 42}, "ok")
    )
    server.replies = [{"locker": "<FIELD>"}, "Done."]
    [call] = replay_with_loop(world, server, run).events(Kind.TOOL)
    assert (call.input, call.origin) == ({"locker": 42}, Origin.RECORDED)


def test_pictures_are_not_sent(world, server):
    picture = Media("image/png", "iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB")
    server.replies = ["Done."]
    replay_with_loop(world, server, run_of(model([say("user", "See this. ", picture)], "Done.")))
    assert json.loads(server.bodies[0])["messages"][0]["content"] == f"See this. {REMOVED_MEDIA_TEXT}"


def test_with_redaction_off_only_secrets_are_removed(world, server):
    server.replies = [ARGUMENTS, "Hello.", "Done."]
    replay_with_loop(world, server, build_run(), redact=False)
    assert REQUEST in server.bodies[-1]
    assert API_KEY not in "".join(server.bodies)


def test_nothing_is_sent_if_the_saved_rules_cannot_be_read(world, server):
    (config_folder() / "redaction.json").write_text('{"terms": [')
    outcome = replay_with_loop(world, server, build_run()).outcome
    assert server.bodies == []
    assert "redaction.json" in outcome.sentence


def test_trials_send_identical_redacted_requests(server):
    run = run_of(model([say("user", REQUEST)], "Done."))
    destination = Destination(provider="compatible", url=server.url, model="gpt-4.1-mini")
    server.replies = ["Done.", "Done."]
    with closing(TrialRunner(run, loop_profile(destination, task_of(run)[0]), [])) as run_trial:
        for _ in range(2):
            run_trial(Plan(live=["model"]))
    assert server.bodies[0] == server.bodies[1]
    assert [value for value in PRIVATE_VALUES if value in server.bodies[0]] == []
