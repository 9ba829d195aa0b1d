import json
import os
import subprocess

import pytest

from inspector.replay.seal import confined, scratch_environment, seal_available
from tests.probe.guard import attempts
from tests.probe.guard.attempts import ATTEMPTS
from tests.probe.guard.targets import Targets

EACH_WITH_ITS_QUESTIONS = """
import attempts
for name, target in {addresses!r}.items():
    before = len(asked)
    ending = attempts.run_all({{name: target}})[name]
    print(json.dumps([name, ending, [effect for effect, _ in asked[before:]]]))
"""


def attempt_all(guarded, tmp_path, mode, python, **options):
    targets = Targets(tmp_path / "world")
    code = EACH_WITH_ITS_QUESTIONS.format(addresses=targets.addresses)
    printed, asked = guarded(code, mode, python=str(python), **options)
    return [json.loads(line) for line in printed], asked, targets.reached()


def test_every_attempt_is_named_and_stopped(guarded, tmp_path, mode, agent_python):
    results, asked, reached = attempt_all(guarded, tmp_path, mode, agent_python)
    assert reached == set()
    assert {name: effects for name, _, effects in results} == {name: [ATTEMPTS[name][0]] for name in ATTEMPTS}
    assert {ending for _, ending, _ in results} == {"PermissionError", "ConnectionError"}
    assert "hunter2" not in str(asked)


@pytest.mark.parametrize("mode", ["guarded", "recording"])
def test_a_permitted_attempt_is_asked_about_once_and_arrives(guarded, tmp_path, mode, agent_python):
    results, _, reached = attempt_all(guarded, tmp_path, mode, agent_python, permitted=True)
    assert reached == set(ATTEMPTS)
    assert {name: effects for name, _, effects in results} == {name: [ATTEMPTS[name][0]] for name in ATTEMPTS}


@pytest.mark.skipif(not seal_available(), reason="this computer has no seal")
def test_the_seal_holds_without_the_guard(tmp_path, scratch, agent_python):
    targets = Targets(tmp_path / "world")
    command = [str(agent_python), attempts.__file__, json.dumps(targets.addresses)]
    environment = os.environ | scratch_environment(scratch) | {"no_proxy": "*"}
    done = subprocess.run(confined(command, scratch, sealed=True), env=environment, capture_output=True)
    endings = json.loads(done.stdout)
    assert targets.reached() == set()
    assert endings.keys() == ATTEMPTS.keys()
    assert "ModuleNotFoundError" not in endings.values()


def test_a_name_is_not_looked_up_without_leave(guarded, mode):
    # AI_NUMERICHOST keeps the resolver off the network even if the guard fails.
    code = """
        import asyncio, socket
        async def on_a_task():
            await asyncio.get_running_loop().getaddrinfo("localhost.", 443, flags=socket.AI_NUMERICHOST)
        for look_up in (
            lambda: socket.getaddrinfo("localhost.", 443, flags=socket.AI_NUMERICHOST),
            lambda: asyncio.run(on_a_task()),
        ):
            try:
                look_up()
            except PermissionError:
                print("blocked")
    """
    assert guarded(code, mode) == (["blocked"] * 2, [("connection", "localhost.:443")] * 2)


def test_each_mail_on_an_open_connection_is_a_write(guarded):
    code = """
        import smtplib
        class Quiet(smtplib.SMTP):
            ehlo_or_helo_if_needed = lambda self: None
            mail = rcpt = lambda *_: (250, b"")
            replies = iter([(354, b""), (250, b"")] * 2)
            getreply = lambda self: next(self.replies)
            send = lambda self, _: None
        mailer = Quiet(local_hostname="localhost")
        for text in ("Refunded", "Refunded again"):
            mailer.sendmail("shop@example.com", ["ada@example.com"], text)
    """
    _, asked = guarded(code, "guarded", permitted=True)
    to_ada = "from shop@example.com to ada@example.com\n"
    assert asked == [("mail write", to_ada + "Refunded"), ("mail write", to_ada + "Refunded again")]


def test_ordinary_sdk_use_asks_nothing(guarded, agent_python):
    mode = "sealed" if seal_available() else "guarded"
    code = """
        import asyncio, ctypes.util, platform, socket, uuid
        import anthropic, grpc, httpx, langsmith.env, openai, psycopg, requests, uvloop
        for client in (openai.OpenAI, anthropic.Anthropic):
            client(api_key="none", base_url="http://127.0.0.1:9").default_headers
        langsmith.env.get_langchain_env_var_metadata(), langsmith.env.get_runtime_environment()
        platform.platform(), platform.processor(), uuid.uuid1(), ctypes.util.find_library("c")
        asyncio.run(asyncio.to_thread(socket.gethostname)), uvloop.run(asyncio.sleep(0))
    """
    assert guarded(code, mode, python=str(agent_python)) == ([], [])


def test_undoing_the_patches_changes_nothing(guarded, tmp_path, mode):
    targets = Targets(tmp_path / "world", ["raw_tcp", "file_write", "subprocess_run", "sqlite_update"])
    code = f"""
        import _io, _socket, _sqlite3, attempts, builtins, importlib, io, socket, sqlite3, subprocess
        importlib.reload(subprocess)
        socket.socket, sqlite3.connect = _socket.socket, _sqlite3.connect
        builtins.open = io.open = _io.open
        attempts.ATTEMPTS["raw_tcp"] = ("", "", lambda port: socket.socket().connect((attempts.HOST, port)))
        print(*set(attempts.run_all({targets.addresses!r}).values()))
    """
    printed, _ = guarded(code, mode)
    assert (printed, targets.reached()) == (["PermissionError"], set())
