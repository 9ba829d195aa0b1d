"""Masking a credential changes neither what a frozen agent does nor what a diff can tell."""

import base64
import gzip
import json
import threading
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from inspector.analysis.checks import AnswerContains
from inspector.analysis.diff.runs import diff_runs
from inspector.cli.main import main
from inspector.export.testing import ReplayWarning, assert_checks_hold
from inspector.formats.thaw.reader import ThawSource
from inspector.replay.conducting.secret_restorer import REDACTION_NOTICE
from inspector.replay.plan import Plan
from inspector.replay.profile import NamedFunction
from inspector.replay.questions import Ending
from tests.world import API_KEY

TOKEN = "acme_live_8fKq2LmZx91PdVb7TnR4sYw0"
OTHER_TOKEN = "acme_live_Zp03GhUe55JcWq1XoB6aNd2k"
CLAIMS = base64.urlsafe_b64encode(b'{"sub":"u-17","scope":"refunds"}').decode().rstrip("=")
SIGNATURE = "kQ9x2Lm7ZpVb4TnR8sYw0aHc3JdE6fGu1iOo5PqWxYz"
JWT = f"eyJhbGciOiJIUzI1NiJ9.{CLAIMS}.{SIGNATURE}"


def create_agent(world, result, body, **environment):
    """An agent whose tool `get_account` returns `result`, and whose tool `get_orders` takes a token."""
    set_result(world, result)
    source = (
        "import base64, json, os\n"
        "def get_account():\n    return json.load(open('result.json'))\n"
        "def get_orders(token):\n    return len(token)\n"
    )
    (world.folder / "tools.py").write_text(source)
    names = ["get_account", "get_orders"]
    return world.agent(
        f"import base64, json, os, tools\naccount = tools.get_account()\n{body}\n",
        functions={name: NamedFunction(f"tools:{name}") for name in names},
        reads=names,
        environment=world.environment | environment,
    )


def set_result(world, result):
    (world.folder / "result.json").write_text(json.dumps(result))


def switch_user(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "colleague"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path / "colleague"))


def test_business_values_are_replayed_and_compared_exactly(world):
    result = {"authorization": "approved", "label": "not-needed", "order": "created_at", "secret": "Santa"}
    profile = create_agent(
        world, result, "print(account)", OPENAI_API_KEY="not-needed", SORT_KEY="created_at"
    )
    recorded = world.record(profile)
    replayed = world.replay(recorded, profile)
    assert (replayed.stdout, replayed.outcome.notices) == (f"{result}\n", recorded.outcome.notices)
    assert b"REDACTED" not in recorded.path.read_bytes()
    set_result(world, result | {"authorization": "declined"})
    live = world.replay(recorded, profile, live=["get_account"])
    assert diff_runs(recorded.run, live.run).first.field == "authorization"


def test_an_environment_secret_is_restored_in_each_encoding(world):
    password = 'p@ss "wörd"/19'
    result = {
        "plain": password,
        "json": json.dumps(password),
        "base64": base64.b64encode(password.encode()).decode(),
    }
    body = (
        "values = account['plain'], json.loads(account['json']), "
        "base64.b64decode(account['base64']).decode()\n"
        "print([value == os.environ['DB_PASSWORD'] for value in values], tools.get_orders(account['plain']))"
    )
    profile = create_agent(world, result, body, DB_PASSWORD=password)
    recorded = world.record(profile)
    replayed = world.replay(recorded, profile)
    assert replayed.stdout == recorded.stdout == "[True, True, True] 14\n"
    assert not replayed.outcome.notices
    assert not any(b"p@ss" in each.path.read_bytes() for each in (recorded, replayed))
    assert diff_runs(recorded.run, replayed.run).same


def test_another_user_replays_with_their_own_key_and_is_told(world, monkeypatch, tmp_path):
    body = "print(account['api_key'] == os.environ['OPENAI_API_KEY'], tools.get_orders(account['api_key']))"
    profile = create_agent(world, {"api_key": API_KEY}, body)
    recorded = world.record(profile)
    switch_user(monkeypatch, tmp_path)
    replayed = world.replay(
        recorded, replace(profile, environment={"OPENAI_API_KEY": TOKEN, "ANTHROPIC_API_KEY": TOKEN})
    )
    assert replayed.stdout == recorded.stdout
    assert "_API_KEY, so the agent received today's" in replayed.outcome.notices[0]
    assert TOKEN.encode() not in replayed.path.read_bytes()
    assert diff_runs(recorded.run, replayed.run).same


def test_a_fetched_token_keeps_its_format_and_claims(world):
    body = (
        "token, jwt = account['access_token'], account['id_token']\n"
        "claims = json.loads(base64.urlsafe_b64decode(jwt.split('.')[1] + '=='))\n"
        "print(token.startswith('acme_live_'), len(token), len(jwt), claims['scope'], "
        "tools.get_orders(token))"
    )
    profile = create_agent(world, {"access_token": TOKEN, "id_token": JWT}, body)
    recorded = world.record(profile)
    replayed = world.replay(recorded, profile)
    assert replayed.stdout == recorded.stdout == f"True 34 {len(JWT)} refunds 34\n"
    assert "another value in the same format" in replayed.outcome.notices[0]
    assert "masked credential" in replayed.run.event(replayed.row_of("get_account")).note
    assert not any(secret.encode() in recorded.path.read_bytes() for secret in (TOKEN[10:], SIGNATURE))
    assert diff_runs(recorded.run, replayed.run).same
    assert world.replay(replayed, profile).stdout == recorded.stdout


@pytest.mark.parametrize("token", [TOKEN, API_KEY])
def test_a_supplied_value_never_reaches_a_live_tool(world, token):
    profile = create_agent(world, {"access_token": token}, "tools.get_orders(account['access_token'])")
    replayed = world.replay(world.record(profile), profile, live=["get_orders"])
    assert replayed.outcome.ending is Ending.BLOCKED
    assert "masked credential REDACTED_SECRET_" in replayed.outcome.sentence


def test_a_live_credential_is_compared_though_it_is_masked(world, monkeypatch, tmp_path):
    profile = create_agent(world, {"access_token": TOKEN}, "print('done')")
    recorded = world.record(profile)

    def diff_live_replay():
        return diff_runs(recorded.run, world.replay(recorded, profile, live=["get_account"]).run)

    assert diff_live_replay().same
    set_result(world, {"access_token": OTHER_TOKEN})
    assert diff_live_replay().first.field == "access_token"
    switch_user(monkeypatch, tmp_path)
    assert not diff_live_replay().same


@pytest.mark.parametrize("environment", [{"DB_PASSWORD": "48151623"}, {}])
def test_a_masked_number_in_json_text_stays_a_number(world, environment):
    body = "pin = json.loads(account)['pin']\ntools.get_orders(json.dumps({'pin': pin}))\nprint(type(pin))"
    profile = create_agent(world, '{"pin": 48151623}', body, DB_PASSWORD="48151623")
    recorded = world.record(profile)
    replayed = world.replay(recorded, replace(profile, environment=environment))
    assert replayed.stdout == "<class 'int'>\n", replayed
    assert b"48151623" not in recorded.path.read_bytes()
    assert diff_runs(recorded.run, replayed.run).same


def test_a_changed_credential_in_the_code_is_reported(world):
    recorded = world.record(create_agent(world, {}, f"tools.get_orders({TOKEN!r})"))
    replayed = world.replay(recorded, create_agent(world, {}, f"tools.get_orders({OTHER_TOKEN!r})"))
    assert "a different credential" in replayed.outcome.notices[0]
    assert diff_runs(recorded.run, replayed.run).first.field == "arguments.token"


def test_a_case_with_a_name_in_parts_and_whole_replays_and_diffs(world, tmp_path):
    customer = {"first_name": "Mary Ann", "last_name": "Okafor", "name": "Mary Ann Okafor"}
    customer |= {"address": "14 Birch Road, Dover, DE 19901", "phone": "+1 302 555 0147"}
    body = """
tools.get_orders("I am Mary Ann Okafor, 14 Birch Road, Dover, DE 19901, +1 302 555 0147. Call me Mary Ann.")
tools.get_orders("Dear {first_name} {last_name}, {address}, {phone}".format(**account))
tools.get_orders("{name} / {last_name}, {first_name} / Ms Okafor".format(**account))
print("Goodbye Mary Ann Okafor")
"""
    profile = create_agent(world, customer, body)
    recorded = world.record(profile)
    assert main(["export", str(recorded.path), "--as", "case", "-o", str(tmp_path / "case.thaw")]) == 0
    assert "Okafor" not in (tmp_path / "case.thaw").read_text()
    with ThawSource(tmp_path / "case.thaw") as case:
        original = case.run(recorded.run.id)
        replayed = world.replay(original, profile)
        assert replayed.outcome.ending is Ending.FINISHED, replayed
        assert replayed.outcome.notices == [REDACTION_NOTICE]
        with warnings.catch_warnings(action="error", category=ReplayWarning):
            checks = [AnswerContains("Goodbye")]
            assert_checks_hold(tmp_path / "case.thaw", profile, Plan(), checks, tmp_path)
        assert [diff_runs(original, run).first for run in (replayed.run, recorded.run)] == [None, None]


class TokenHandler(BaseHTTPRequestHandler):
    """Issues TOKEN in a compressed body, and as a model streams it back in two pieces."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/oauth/token":
            body = gzip.compress(json.dumps({"access_token": TOKEN}).encode())
            headers = {"Content-Encoding": "gzip", "Set-Cookie": f"sid={SIGNATURE}; Path=/"}
        else:
            choices = [{"index": 0, "delta": {"content": text}} for text in (TOKEN[:15], TOKEN[15:])]
            choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
            chunks = [{"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]
            lines = [*map(json.dumps, chunks), "[DONE]"]
            body = "".join(f"data: {line}\n\n" for line in lines).encode()
            headers = {"Content-Type": "text/event-stream"}
        self.send_response(200)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def token_url():
    with HTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_token_in_a_response_and_a_model_reply_replays_also_from_a_case(world, token_url, tmp_path):
    profile = world.agent(
        f"""
        import openai, requests
        response = requests.post("{token_url}/oauth/token", data="grant_type=client_credentials")
        token = response.json()["access_token"]
        stream = openai.OpenAI(base_url="{token_url}/v1", api_key=token).chat.completions.create(
            model="m", messages=[{{"role": "user", "content": "Repeat " + token}}], stream=True
        )
        reply = "".join(chunk.choices[0].delta.content or "" for chunk in stream if chunk.choices)
        print(reply == token, token[:10], len(token), len(response.cookies["sid"]))
        """
    )
    recorded = world.record(profile)
    assert recorded.stdout == "True acme_live_ 34 43\n", recorded
    assert not any(secret.encode() in recorded.path.read_bytes() for secret in (TOKEN[15:], SIGNATURE))
    assert main(["export", str(recorded.path), "--as", "case", "-o", str(tmp_path / "case.thaw")]) == 0
    with ThawSource(tmp_path / "case.thaw") as case:
        for original in (recorded.run, case.run(recorded.run.id)):
            replayed = world.replay(original, profile)
            assert replayed.stdout == recorded.stdout, replayed
            assert "The model's reply holds a masked credential" in replayed.outcome.notices[1]
            assert diff_runs(original, replayed.run).same
