"""What a recording stores of compressed, streamed and oversized bodies, and how a frozen replay serves it."""

import gzip
import json
import threading
import zlib

import pytest
from msgspec.structs import replace

from inspector.analysis.diff.runs import diff_runs
from inspector.replay.conducting import response_relay
from inspector.replay.questions import Ending
from inspector.trace.events import Event, Exchange, Kind
from inspector.trace.redaction.redactor import Redactor
from inspector.trace.redaction.rules import RedactionRules
from inspector.trace.redaction.runs import redact_runs
from tests.builders import run_of
from tests.probe.raw_server import RawServer, build_chunked_response, build_response

GZIP_HEADER = "Content-Encoding: gzip"


def list_exchanges(run):
    return [event.exchange for _, event in run.events([Kind.HTTP])]


def test_compressed_bytes_are_dropped_when_masking_or_redaction_changes_the_text(world):
    issued, late, sent = "issued-by-the-server-456", "only-later-a-token-789", "0wn-key-from-env-123"
    bodies = {
        "/issued": gzip.compress(json.dumps({"access_token": issued}).encode()),
        "/late": gzip.compress(json.dumps({"grant": late}).encode()),
        "/personal": gzip.compress(b'{"email": "zoe@example.com"}'),
        "/me": gzip.compress(b"{}"),
    }
    world.environment["CRM_TOKEN"] = sent
    with RawServer(lambda r: build_response(bodies[r.target], GZIP_HEADER, "x-amz-crc32: 1")) as server:
        agent = world.agent(f"""
            import gzip, json, os
            from urllib.request import Request, urlopen
            def fetch(path, data=None, headers={{}}):
                response = urlopen(Request("{server.url}" + path, data, headers))
                value = json.loads(gzip.decompress(response.read()))
                print(*value, response.headers["x-amz-crc32"])
                return value
            headers = {{"Content-Encoding": "gzip", "Content-Type": "text/plain"}}
            fetch("/issued", gzip.compress(os.environ["CRM_TOKEN"].encode()), headers)
            fetch("/me", headers={{"Authorization": "Bearer " + fetch("/late")["grant"]}})
            fetch("/personal")
        """)
        recorded = world.record(agent)
    exchanges = list_exchanges(recorded.run)
    assert [bool(exchange.encoded_response) for exchange in exchanges] == [False, False, True, True]
    assert exchanges[0].body.startswith("REDACTED_SECRET_")
    assert [secret for secret in (issued, late, sent) if secret in recorded.path.read_text()] == []
    assert world.replay(recorded, agent).stdout == "access_token None\ngrant None\n1\nemail 1\n"

    (redacted,) = redact_runs([recorded.run], Redactor(RedactionRules()))
    assert [exchange.encoded_response for exchange in list_exchanges(redacted)] == [""] * 4
    assert world.replay(redacted, agent).stdout == "access_token None\ngrant None\nNone\nemail None\n"


def test_a_compressed_request_matches_on_its_content(world):
    with RawServer(lambda request: build_response(b"ok")) as server:
        agent = world.agent(f"""
            import gzip, time
            from urllib.request import Request, urlopen
            body = gzip.compress(b'{{"order": 7}}', mtime=time.monotonic_ns() % 2**32)
            print(urlopen(Request("{server.url}", body, {{"Content-Encoding": "gzip"}})).read())
        """)
        recorded = world.record(agent)
    assert list_exchanges(recorded.run)[0].body == {"order": 7}
    assert diff_runs(recorded.run, world.replay(recorded, agent).run).same


def test_a_recording_without_wire_format_replays(world):
    exchange = Exchange(
        method="POST",
        url=f"{world.url}/orders",
        headers=[("content-encoding", "gzip"), ("content-type", "application/json")],
        body=gzip.compress(b"[7]", mtime=0).decode(errors="surrogateescape"),
        status=201,
        response_headers=[("x-request", "1")],
        response="created",
    )
    agent = world.agent(f"""
        import gzip
        from urllib.request import Request, urlopen
        body = gzip.compress(b"[7]", mtime=0)
        response = urlopen(Request("{exchange.url}", body, dict({exchange.headers})))
        print(response.reason, response.headers.items(), response.read())
    """)
    frozen = world.replay(
        run_of(Event(kind=Kind.HTTP, name="POST localhost/orders", exchange=exchange)), agent
    )
    assert frozen.stdout == "Created [('x-request', '1'), ('content-length', '7')] b'created'\n"


def test_a_body_with_content_length_is_delivered_as_it_arrives(world):
    acknowledged = threading.Event()

    def respond(request):
        if request.target == "/acknowledge":
            acknowledged.set()
            return build_response()
        return [
            build_response(b"a\n", length=4),
            lambda s: s.sendall(b"b\n" if acknowledged.wait(20) else b""),
        ]

    with RawServer(respond) as server:
        agent = world.agent(f"""
            from urllib.request import urlopen
            for line in urlopen("{server.url}/slow"):
                print(line.decode(), end="")
                urlopen("{server.url}/acknowledge")
        """)
        recorded = world.record(agent)
    assert recorded.stdout == world.replay(recorded, agent).stdout == "a\nb\n"


def test_a_response_that_the_agent_timed_out_on_does_not_replay_as_complete(world):
    with RawServer(lambda _: [build_chunked_response([b"a\n"])[:-5], lambda sock: sock.recv(1)]) as server:
        agent = world.agent(f"""
            import aiohttp, asyncio
            async def main():
                async with aiohttp.ClientSession() as session, session.get("{server.url}") as response:
                    print(await response.content.readline())
                    try:
                        print(await asyncio.wait_for(response.content.readline(), 0.2))
                    except asyncio.TimeoutError:
                        print("timeout")
            asyncio.run(main())
        """)
        recorded = world.record(agent)
    frozen = world.replay(recorded, agent)
    assert recorded.stdout == frozen.stdout == "b'a\\n'\ntimeout\n"
    assert diff_runs(recorded.run, frozen.run).same


def test_an_oversized_body_reaches_the_agent_and_stops_a_frozen_replay(world, monkeypatch):
    monkeypatch.setattr(response_relay, "MAX_BODY_SIZE", 1000)
    with RawServer(lambda request: build_response(bytes(300_000))) as server:
        agent = world.agent(f"import urllib.request as r; print(len(r.urlopen('{server.url}').read()))")
        recorded = world.record(agent)
    frozen = world.replay(recorded, agent)
    assert (recorded.stdout, frozen.stdout, frozen.outcome.ending) == ("300000\n", "", Ending.MISSED)
    assert any("was not recorded" in notice for notice in recorded.outcome.notices)
    assert "lacks the body" in frozen.outcome.sentence


def test_compressed_bytes_that_differ_from_the_displayed_text_are_not_served(world):
    with RawServer(lambda request: build_response(gzip.compress(b"refund"), GZIP_HEADER)) as server:
        agent = world.agent(f"""
            import gzip, urllib.request
            print(gzip.decompress(urllib.request.urlopen("{server.url}").read()))
        """)
        (event,) = world.record(agent).events(Kind.HTTP)
    edited = run_of(replace(event, exchange=replace(event.exchange, response="decline")))
    assert world.replay(edited, agent).stdout == "b'decline'\n"


@pytest.mark.parametrize("live_coding", ["gzip", "unknown"])
def test_a_compressed_model_stream_is_parsed_and_held_for_an_unhooked_tool(world, live_coding):
    def build_stream(delta, coding):
        events = [{"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}]
        compressor = zlib.compressobj(wbits=31)
        chunks = [
            compressor.compress(f"data: {data}\n\n".encode()) + compressor.flush(zlib.Z_SYNC_FLUSH)
            for data in [*map(json.dumps, events), "[DONE]"]
        ]
        return build_chunked_response([*chunks, compressor.flush()], f"Content-Encoding: {coding}")

    tool_call = {"index": 0, "id": "c1", "function": {"name": "issue_refund", "arguments": "{}"}}
    responses = [
        build_stream({"content": "Hello"}, "gzip"),
        build_stream({"tool_calls": [tool_call]}, live_coding),
    ]
    with RawServer(lambda request: responses.pop(0)) as server:
        agent = world.agent(f"""
            import json, urllib.request
            tools = [{{"type": "function", "function": {{"name": "issue_refund"}}}}]
            messages = [{{"role": "user", "content": "Hi"}}]
            body = {{"model": "m", "stream": True, "tools": tools, "messages": messages}}
            response = urllib.request.urlopen("{server.url}/v1/chat/completions", json.dumps(body).encode())
            print(response.read(2), flush=True)
            response.read()
        """)
        recorded = world.record(agent)
        live = world.replay(recorded, agent, live=["model"])
    assert (recorded.stdout, recorded.events(Kind.MODEL)[0].call.reply.text) == ("b'\\x1f\\x8b'\n", "Hello")
    assert (live.stdout, live.outcome.ending) == ("", Ending.UNHOOKED)
