"""Real AWS clients against a server that recomputes each request's Signature Version 4."""

import base64
import gzip
import hashlib
import hmac
import json
import re
import zlib
from itertools import repeat

import brotli
import pytest

from inspector.analysis.diff.runs import diff_runs
from inspector.trace.events import Kind
from tests.probe.raw_server import RawServer, build_response, create_tls_context
from tests.probe.test_transparency import run_directly
from tests.world import User

SECRET_KEY = "dummy-signing-secret-0123456789"
AWS_ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": "dummy-key-id",
    "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
OBJECT = gzip.compress(b"order,amount\n" + b"".join(b"O-%d,42\n" % n for n in range(999)), 1, mtime=99)


def has_valid_signature(request):
    headers = request.headers
    pattern = r"Credential=[^/]+/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    scope, signed_names, signature = re.search(pattern, headers["authorization"]).groups()
    path, _, query = request.target.partition("?")
    payload_hash = headers.get("x-amz-content-sha256", hashlib.sha256(request.body).hexdigest())
    if not payload_hash.startswith("STREAMING") and payload_hash != hashlib.sha256(request.body).hexdigest():
        return False
    header_lines = "".join(f"{name}:{headers.get(name)}\n" for name in signed_names.split(";"))
    canonical = "\n".join([request.method, path, query, header_lines, signed_names, payload_hash])
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    key = f"AWS4{SECRET_KEY}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature


def respond_as_s3(request):
    if not has_valid_signature(request):
        return build_response(status="403 Forbidden")
    if request.method == "PUT":
        return build_response(status="200 OK" if OBJECT in request.body else "400 Bad Request")
    checksum = base64.b64encode(zlib.crc32(OBJECT).to_bytes(4)).decode()
    headers = "Content-Encoding: gzip", f"x-amz-checksum-crc32: {checksum}", "x-amz-meta-Owner: billing"
    return build_response(b"" if request.method == "HEAD" else OBJECT, *headers, length=len(OBJECT))


@pytest.mark.parametrize("uses_tls", [False, True], ids=["content-length", "aws-chunked"])
def test_boto3_uploads_a_file_and_downloads_a_stored_gzip(world, uses_tls):
    world.environment |= AWS_ENVIRONMENT
    (world.folder / "orders.csv.gz").write_bytes(OBJECT)
    with RawServer(respond_as_s3, create_tls_context(world.folder) if uses_tls else None) as server:
        agent = world.agent(f"""
            import boto3
            s3 = boto3.client("s3", endpoint_url="{server.url}", verify={uses_tls} and "certificate.pem")
            location = {{"Bucket": "reports", "Key": "a b/../ü+%41.csv"}}
            with open("orders.csv.gz", "rb") as file:
                s3.put_object(Body=file, ContentEncoding="gzip", **location)
            head = s3.head_object(**location)
            body = s3.get_object(ChecksumMode="ENABLED", **location)["Body"]
            body.set_socket_timeout(30)
            print(head["ContentLength"], head["ContentEncoding"], head["Metadata"], body.read().hex())
        """)
        expected = f"{len(OBJECT)} gzip {{'Owner': 'billing'}} {OBJECT.hex()}\n"
        assert run_directly(agent) == expected
        expected_bodies = [request.framed_body for request in server.pop_requests()]
        recorded = world.record(agent)
        assert (recorded.stdout, [r.framed_body for r in server.pop_requests()]) == (
            expected,
            expected_bodies,
        )
        frozen = world.replay(recorded, agent)
        assert (frozen.stdout, server.pop_requests()) == (expected, [])
        events = recorded.events(Kind.HTTP)
        live = world.replay(recorded, agent, User(repeat(True)), live=[event.name for event in events])
        assert (live.stdout, len(server.pop_requests())) == (expected, 3)
    assert diff_runs(recorded.run, frozen.run).same
    assert events[0].exchange.body == events[2].exchange.response == gzip.decompress(OBJECT).decode()


def test_anthropic_bedrock_signs_its_accept_encoding(world):
    def respond(request):
        if not has_valid_signature(request):
            return build_response(status="403 Forbidden")
        message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Verified."}]}
        body = brotli.compress(json.dumps(message).encode())
        return build_response(body, "Content-Type: application/json", "Content-Encoding: br")

    world.environment |= AWS_ENVIRONMENT
    with RawServer(respond) as server:
        agent = world.agent(f"""
            from anthropic import AnthropicBedrock
            messages = [{{"role": "user", "content": "Hi"}}]
            client = AnthropicBedrock(base_url="{server.url}")
            print(client.messages.create(model="claude", max_tokens=9, messages=messages).content[0].text)
        """)
        recorded = world.record(agent)
        frozen = world.replay(recorded, agent)
    (request,) = server.requests
    assert "br" in request.headers["accept-encoding"]
    assert "accept-encoding" in request.headers["authorization"]
    assert recorded.stdout == frozen.stdout == "Verified.\n"
