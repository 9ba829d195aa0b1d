"""The server receives and the agent observes the same bytes directly, while recording and in a replay."""

import gzip
import os
import socket
import struct
import subprocess
import zlib
from itertools import repeat
from pathlib import Path

import brotli
import zstandard

from inspector.analysis.diff.runs import diff_runs
from inspector.trace.events import Kind
from tests.probe.raw_server import RawServer, build_chunked_response, build_response, create_tls_context
from tests.probe.test_http import clients
from tests.world import User

TEXT = "".join(f"Order {number} für Zoë. " for number in range(300)).encode()
GZIP = gzip.compress(TEXT, compresslevel=1, mtime=1234)


def reset_connection(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    os.close(connection.detach())


RESPONSES = {
    "headers": build_response(
        b"ok",
        "Set-Cookie: a=1",
        "x-MiXed: caf\xe9",
        "set-cookie: b=2",
        "Connection: keep-alive",
        "Keep-Alive: timeout=5",
        status="201 Made It",
    ),
    "no-reason": build_response(b"ok", status="299 "),
    "204": build_response(status="204 No Content"),
    "204-no-length": b"HTTP/1.1 204 No Content\r\n\r\n",
    "304": build_response(b"", "Content-Encoding: gzip", status="304 Not Modified", length=77),
    "binary": build_response(bytes(range(256)) * 400),
    "gzip": build_response(GZIP, "Content-Encoding: gzip"),
    "gzip-members": build_response(GZIP + GZIP, "Content-Encoding: GZIP"),
    "gzip-chunked": build_chunked_response([GZIP[:9], GZIP[9:]], "Content-Encoding: gzip"),
    "deflate": build_response(zlib.compress(TEXT, 1), "Content-Encoding: deflate"),
    "raw-deflate": build_response(zlib.compress(TEXT, wbits=-15), "Content-Encoding: deflate"),
    "br": build_response(brotli.compress(TEXT), "Content-Encoding: br"),
    "zstd": build_response(zstandard.compress(TEXT, 9), "Content-Encoding: zstd"),
    "gzip-br": build_response(brotli.compress(GZIP), "Content-Encoding: gzip, br"),
    "unknown": build_response(b"\x1f\x9d\x90\xff", "Content-Encoding: compress"),
    "mislabelled": build_response(b"plain text", "Content-Encoding: gzip"),
    "bad-crc": build_response(GZIP[:-8] + bytes(8), "Content-Encoding: gzip"),
    "chunked": build_chunked_response([b'{"a": 1}', b'{"b": 2}']),
    "until-close": [b"HTTP/1.0 200 OK\r\nServer: old\r\n\r\nthe end"],
    "truncated": [build_response(b"short", length=100)],
    "truncated-gzip": [build_response(GZIP, "Content-Encoding: gzip")[:-40]],
    "truncated-chunked": [build_chunked_response([b"one", b"two"])[:-5]],
    "reset": [reset_connection],
}


def get_response(request):
    response = RESPONSES.get(request.target.removeprefix("/response/"), build_response(b"ok"))
    if request.method == "HEAD":
        return response.partition(b"\r\n\r\n")[0] + b"\r\n\r\n"
    return [build_response(b"ok", "Connection: close")] if request.target == "/close" else response


def run_directly(profile):
    command, environment = [profile.interpreter, profile.script], os.environ | profile.environment
    result = subprocess.run(command, env=environment, cwd=profile.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def list_differences(expected, actual):
    assert len(actual) == len(expected)
    return [pair for pair in zip(expected, actual, strict=True) if pair[0] != pair[1]]


def test_every_client_sends_and_receives_the_same_bytes(world):
    with RawServer(get_response) as server:
        world.environment |= {"SERVER_URL": server.url, "RESPONSE_NAMES": " ".join(RESPONSES)}
        agent = world.profile(Path(__file__).with_name("differential_agent.py"))
        expected_lines, expected_requests = run_directly(agent).splitlines(), server.pop_requests()
        assert len(expected_requests) > 300

        recorded = world.record(agent)
        assert list_differences(expected_lines, recorded.stdout.splitlines()) == []
        assert list_differences(expected_requests, server.pop_requests()) == []

        frozen = world.replay(recorded, agent)
        assert list_differences(expected_lines, frozen.stdout.splitlines()) == []
        assert server.pop_requests() == []

        endpoints = sorted({event.name for event in recorded.events(Kind.HTTP)})
        live = world.replay(recorded, agent, User(repeat(True)), live=endpoints)
        assert list_differences(expected_lines, live.stdout.splitlines()) == []
        assert list_differences(expected_requests, server.pop_requests()) == []

    assert diff_runs(recorded.run, frozen.run).first is None
    exchanges = {
        event.exchange.url.rpartition("/")[2]: event.exchange for event in recorded.events(Kind.HTTP)
    }
    for name in "gzip-chunked", "deflate", "raw-deflate", "br", "zstd", "gzip-br", "bad-crc":
        assert exchanges[name].response == TEXT.decode()


def test_forwarded_requests_and_certificate_errors_are_the_same_as_without_the_probe(world):
    with (
        RawServer(get_response) as proxy,
        RawServer(get_response) as server,
        RawServer(get_response, create_tls_context(world.folder)) as untrusted,
    ):
        world.environment |= {"http_proxy": proxy.url.replace("//", "//user:pass@"), "no_proxy": ""}
        cases = [(f"{server.url}/a%2Fb?c", b"body", 30), (f"{untrusted.url}/tls", None, 30)]
        agent = clients(world, cases)
        expected_output, expected_requests = run_directly(agent), proxy.pop_requests()
        assert world.record(agent).stdout == expected_output
        assert list_differences(expected_requests, proxy.pop_requests()) == []
    assert (len(expected_requests), server.requests) == (5, [])
