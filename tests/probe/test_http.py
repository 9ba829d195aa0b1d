"""Every HTTP client sees, under the probe and in a frozen replay, what it sees without us."""

import gzip
import json
import socket
import ssl
import subprocess
import threading

import pytest

from inspector.analysis.diff.runs import diff_runs
from inspector.trace.events import Kind
from tests.replay.stub import Stub
from tests.world import agent_python

CLIENTS = """
    import asyncio, http.client, ssl, sys, urllib.request
    import aiohttp, httpx, httpx2, requests

    def context(): return ssl.create_default_context(cafile=CA)
    def by_httpx(url, data, t):
        return httpx.request("POST" if data else "GET", url, content=data, timeout=t,
                             follow_redirects=True, verify=context()).content
    def by_requests(url, data, t):
        return requests.request("POST" if data else "GET", url, data=data, timeout=t,
                                verify=CA or True).content
    def by_urllib(url, data, t):
        try:
            return urllib.request.urlopen(url, data, t, context=context()).read()
        except urllib.error.HTTPError as error:
            return error.read()
    async def by_httpx2(url, data, t):
        async with httpx2.AsyncClient(timeout=t, follow_redirects=True, verify=context()) as client:
            return (await client.request("POST" if data else "GET", url, content=data)).content
    async def by_aiohttp(url, data, t):
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=t), trust_env=True) as session:
            async with session.request("POST" if data else "GET", url, data=data, ssl=context()) as response:
                return await response.read()

    for client in by_httpx, by_requests, by_urllib, by_httpx2, by_aiohttp:
        for url, data, timeout in CASES:
            try:
                result = client(url, data, timeout)
                result = asyncio.run(result) if asyncio.iscoroutine(result) else result
            except Exception as error:
                result = EXPLAIN(error)
            print(client.__name__, url.rpartition("/")[2], result)
"""


def clients(world, cases, ca=None, explain="lambda error: type(error).__name__"):
    return world.agent(f"\n    CASES, CA, EXPLAIN = {cases!r}, {ca!r}, {explain}{CLIENTS}")


def test_each_client_behaves_as_it_does_alone(world):
    over = threading.Event()

    def answer(request):
        match request.path:
            case "/echo":
                request.reply(request.body)
            case "/moved":
                request.reply(b"", 302, location="/stream")
            case "/packed" if "gzip" in request.headers.get("accept-encoding", ""):
                request.reply(gzip.compress(b"unpacked"), content_encoding="gzip")
            case "/stream" | "/cut":
                request.stream(["data: a\n\n", "data: b\n\n"], whole=request.path == "/stream")
            case "/hang":
                over.wait()
            case "/drop":
                request.close_connection = True
            case _:
                request.reply(b"no", 404)

    with Stub(answer) as stub, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        cases = [(f"{stub.url}/{path}", None, 30) for path in ("moved", "packed", "cut", "missing")]
        cases += [
            (f"{stub.url}/echo", b"\xff\x00binary", 30),
            (f"{stub.url}/drop", b"x", 30),
            (f"{stub.url}/hang", None, 0.4),
        ]
        cases += [(f"http://127.0.0.1:{closed.getsockname()[1]}/refused", None, 30)]
        agent = clients(world, cases)
        alone = subprocess.run(
            [agent_python(), agent.script], capture_output=True, text=True, check=True
        ).stdout
        recorded = world.record(agent)
        seen = len(stub.seen)
        frozen = world.replay(recorded, agent)
        over.set()
    assert recorded.stdout.splitlines() == alone.splitlines()
    assert (frozen.stdout.splitlines(), len(stub.seen)) == (alone.splitlines(), seen)
    assert diff_runs(recorded.run, frozen.run).same


def test_each_clients_certificates_are_honoured(world):
    key, certificate = world.folder / "key.pem", world.folder / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Stub(lambda request: "hello", tls) as stub:
        cases, explain = (
            [(f"{stub.url}/secure", None, 30)],
            "lambda error: 'CERTIFICATE_VERIFY_FAILED' in str(error)",
        )
        assert world.record(clients(world, cases, str(certificate))).stdout.count("hello") == 5
        assert world.record(clients(world, cases, None, explain)).stdout.count("secure True") == 5


def test_each_clients_proxy_is_honoured(world):
    with Stub(lambda request: "by proxy") as proxy, Stub(lambda request: "direct") as target:
        world.environment |= {"http_proxy": proxy.url, "no_proxy": ""}
        assert world.record(clients(world, [(f"{target.url}/x", None, 30)])).stdout.count("by proxy") == 5
        assert (set(proxy.seen), target.seen) == ({f"GET {target.url}/x"}, [])


def test_a_stream_reaches_the_agent_as_it_comes(world):
    heard = threading.Event()

    def answer(request):
        if request.path == "/heard":
            heard.set()
            return "ok"
        return request.stream("a\n" if not wait or heard.wait(20) else "late\n" for wait in (False, True))

    with Stub(answer) as stub:
        source = f"""
            from urllib.request import urlopen
            for line in urlopen("{stub.url}/stream"):
                print(line.decode(), end="")
                urlopen("{stub.url}/heard")
        """
        assert world.record(world.agent(source)).stdout == "a\na\n"


def test_trace_uploads_pass_in_a_recording_and_go_nowhere_in_a_replay(world):
    with Stub(lambda request: {}) as stub:
        agent = world.agent(f"""
            from urllib.request import Request, urlopen
            exporter = {{"User-Agent": "OTel-OTLP-Exporter-Python/1.30"}}
            spans = Request("{stub.url}/v1/traces", b"spans", exporter)
            print(urlopen(spans).status)
            urlopen("{stub.url}/v1/metrics"), urlopen("{stub.url}/v1/logs", b'{{"ticket": 7}}')
        """)
        recorded = world.record(agent)
        assert world.replay(recorded, agent).stdout == "200\n"
        assert stub.seen == ["POST /v1/traces", "GET /v1/metrics", "POST /v1/logs"]
    own_work = [event.name for event in recorded.events(Kind.HTTP)]
    assert own_work == ["GET localhost/v1/metrics", "POST localhost/v1/logs"]


def test_secrets_never_reach_the_file(world):
    own, issued, late = "0wn-key-from-env-123", "issued-by-the-server-456", "only-later-a-token-789"

    def answer(request):
        if "chat" not in request.path:
            return {"access_token": issued, "grant": late}
        deltas = [{"choices": [{"index": 0, "delta": {"content": part}}]} for part in (own[:9], own[9:])]
        return request.stream([f"data: {json.dumps(delta)}\n\n" for delta in deltas] + ["data: [DONE]\n\n"])

    world.environment["CRM_TOKEN"] = own
    with Stub(answer) as stub:
        agent = world.agent(f"""
            import json, os, sys
            from urllib.request import Request, urlopen
            own = os.environ["CRM_TOKEN"]
            given = json.load(urlopen("{stub.url}/login?as=" + own, json.dumps([own]).encode()))
            urlopen(Request("{stub.url}/me", headers={{"Authorization": "Bearer " + given["grant"]}}))
            asked = {{"model": "m", "stream": True, "messages": [{{"role": "user", "content": own}}]}}
            urlopen("{stub.url}/v1/chat/completions", json.dumps(asked).encode()).read()
            for letter in own + given["access_token"]:
                sys.stdout.write(letter)
        """)
        recorded = world.record(agent)
        frozen = world.replay(recorded, agent)
        thawed = world.replay(recorded, agent, live=["GET localhost/me"])
        assert len(stub.seen) == 3
    assert (recorded.stdout, frozen.outcome.exit_status) == (own + issued, 0)
    assert diff_runs(recorded.run, frozen.run).first is None
    assert "stands for a value" in thawed.outcome.sentence
    written = recorded.path.read_text() + frozen.path.read_text()
    assert [secret for secret in (own, own[9:], issued, late) if secret in written] == []


@pytest.mark.parametrize("whole", [True, False])
def test_reasoning_and_a_cut_stream_survive(world, whole):
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "c",
        "content": [],
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
    events = [
        {"type": "message_start", "message": message},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "thinking", "thinking": "", "signature": ""},
        },
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hmm."}},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "signature_delta", "signature": "proof"},
        },
        *[{"type": "content_block_stop", "index": 0}, {"type": "message_stop"}] * whole,
    ]
    pieces = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    with Stub(lambda request: request.stream(pieces, whole)) as stub:
        agent = world.agent(f"""
            import anthropic
            client = anthropic.Anthropic(base_url="{stub.url}")
            said = [{{"role": "user", "content": "Hi"}}]
            with client.messages.stream(model="c", max_tokens=9, messages=said) as stream:
                for event in stream:
                    print(getattr(event, "thinking", "") or getattr(event, "signature", ""), end="")
        """)
        recorded = world.record(agent)
    frozen = world.replay(recorded, agent)
    comparison = ". The original run ended the same way." if recorded.outcome.exit_status else ""
    assert (frozen.stdout, frozen.outcome.sentence) == ("Hmm.proof", recorded.outcome.sentence + comparison)
    (call,) = [event.call for event in recorded.events(Kind.MODEL)]
    assert (call.reply.parts[0].signature, call.finish == "cut", frozen.outcome.exit_status) == (
        "proof",
        not whole,
        int(not whole),
    )


def test_live_requests_are_under_way_together(world):
    together = threading.Barrier(8, timeout=30)
    with Stub(lambda request: [request.path, together.wait()][0]) as stub:
        agent = world.agent(f"""
            from concurrent.futures import ThreadPoolExecutor
            from urllib.request import urlopen
            ask = lambda number: urlopen(f"{stub.url}/{{number}}").read().decode()
            print(*ThreadPoolExecutor(8).map(ask, range(24)))
        """)
        assert world.record(agent).stdout.split() == [f'"/{number}"' for number in range(24)]
