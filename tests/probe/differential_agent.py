"""Sends the same requests through every HTTP client, and prints all that it observes of each response.

Usage: differential_agent.py, with SERVER_URL and RESPONSE_NAMES in the environment.
"""

import asyncio
import gzip
import hashlib
import http.client
import io
import os
import urllib.request

import aiohttp
import httpx
import httpx2
import requests
import urllib3
import yarl
from botocore.awsrequest import AWSRequest
from botocore.httpsession import URLLib3Session

SERVER_URL = os.environ["SERVER_URL"]
BINARY = bytes(range(256)) * 300
MULTIPART_TYPE = {"Content-Type": "multipart/form-data; boundary=fixed"}
UNSORTED_HEADERS = [
    ("x-lower", "a  b"),
    ("X-UPPER", "1"),
    ("Accept-Encoding", "br;q=1, zstd"),
    ("X-Empty", ""),
]


def build_cases():
    """Yield (method, target, headers, body)."""
    yield (
        "GET",
        "/headers",
        [*UNSORTED_HEADERS, ("X-Twice", "1"), ("X-Twice", "2"), ("Host", "localhost")],
        None,
    )
    yield "GET", "/a%2fb/%7E/./c/..//d;e?x=%2b+%zz&y[]=|&", [], None
    yield "GET", "/close", [("Connection", "close")], None
    yield "DELETE", "/no-body", [], None
    yield "POST", "/empty", [], b""
    yield "POST", "/binary", [], BINARY
    yield "PUT", "/file", [("Content-Length", str(len(BINARY)))], io.BytesIO(BINARY)
    yield "POST", "/iterator", [], iter([b"one", b"0\r\n\r\n", b"three"])
    yield "POST", "/gzip", [("Content-Encoding", "gzip")], gzip.compress(b'{"order": 7}', mtime=0)
    yield "PUT", "/expect", [("Expect", "100-continue")], b"body"
    yield "HEAD", "/response/gzip", [], None
    for name in os.environ["RESPONSE_NAMES"].split():
        yield "GET", f"/response/{name}", [], None


async def to_async(chunks):
    for chunk in chunks:
        yield chunk


def describe_httpx(response, body):
    return response.http_version, response.status_code, response.reason_phrase, response.headers.raw, body


def create_httpx_sender(module):
    client = module.Client()

    def send(method, url, headers, body):
        with client.stream(method, url, headers=headers, content=body) as response:
            return describe_httpx(response, b"".join(response.iter_raw()))

    return send


def create_async_httpx_sender(module):
    client = module.AsyncClient()

    async def send(method, url, headers, body):
        content = body if body is None or isinstance(body, bytes) else to_async(body)
        async with client.stream(method, url, headers=headers, content=content) as response:
            return describe_httpx(response, await response.aread())

    return send


def send_with_requests(method, url, headers, body, session=requests.Session()):  # noqa: B008
    response = session.request(method, url, headers=dict(headers), data=body)
    cookies = response.cookies.items()
    session.cookies.clear()
    return response.status_code, response.reason, list(response.headers.items()), cookies, response.content


def send_with_urllib3(method, url, headers, body, pool=urllib3.PoolManager(retries=False)):  # noqa: B008
    response = pool.request(
        method, url, headers=urllib3.HTTPHeaderDict(headers), body=body, decode_content=False
    )
    return response.version, response.status, response.reason, list(response.headers.items()), response.data


def send_with_urllib(method, url, headers, body):
    try:
        response = urllib.request.urlopen(urllib.request.Request(url, body, dict(headers), method=method))
    except urllib.error.HTTPError as error:
        response = error
    return response.status, response.reason, response.headers.items(), response.read()


def create_http_client_sender():
    connection = http.client.HTTPConnection(SERVER_URL.removeprefix("http://"))

    def send(method, url, headers, body):
        if "/response/" in url:  # The server may have closed the connection.
            connection.close()
        connection.request(method, url.removeprefix(SERVER_URL), body, dict(headers))
        response = connection.getresponse()
        return response.version, response.reason, response.getheaders(), response.will_close, response.read()

    return send


def send_with_botocore(method, url, headers, body, session=URLLib3Session()):  # noqa: B008
    response = session.send(AWSRequest(method, url, dict(headers), body, stream_output=True).prepare())
    return response.status_code, list(response.headers.items()), response.raw.read()


def create_aiohttp_sender(session):
    async def send(method, url, headers, body):
        data = body if body is None or isinstance(body, (bytes, io.BytesIO)) else to_async(body)
        async with session.request(
            method, yarl.URL(url, encoded=True), headers=headers, data=data
        ) as response:
            return (
                response.version,
                response.status,
                response.reason,
                response.raw_headers,
                await response.read(),
            )

    return send


async def report(label, send, *arguments, **options):
    try:
        result = send(*arguments, **options)
        *head, body = await result if asyncio.iscoroutine(result) else result
        print(label, head, len(body), hashlib.sha256(body).hexdigest()[:12])
    except Exception as error:
        print(label, "raised", type(error).__name__)


async def main():
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
        session._retry_connection = False  # It retries only on a reused connection, which is a race.
        senders = {
            "httpx": create_httpx_sender(httpx),
            "httpx-async": create_async_httpx_sender(httpx),
            "httpx2": create_httpx_sender(httpx2),
            "httpx2-async": create_async_httpx_sender(httpx2),
            "requests": send_with_requests,
            "urllib3": send_with_urllib3,
            "urllib": send_with_urllib,
            "http.client": create_http_client_sender(),
            "botocore": send_with_botocore,
            "aiohttp": create_aiohttp_sender(session),
        }
        for name, send in senders.items():
            for method, target, headers, body in build_cases():
                await report(f"{name} {method} {target}", send, method, SERVER_URL + target, headers, body)
        for name in "botocore", "aiohttp":  # The clients that wait for 100 Continue.
            await report(
                name, senders[name], "PUT", f"{SERVER_URL}/refuse", [("Expect", "100-continue")], b"x"
            )
        await report("invalid header", senders["httpx2"], "GET", SERVER_URL, [("X-Key", "value\n")], None)
        form = aiohttp.MultipartWriter("form-data", boundary="fixed")
        form.append(io.BytesIO(BINARY)).set_content_disposition("form-data", name="file")
        print((await session.post(f"{SERVER_URL}/multipart", data=form)).status)
    print(httpx2.post(f"{SERVER_URL}/multipart", files={"file": io.BytesIO(BINARY)}, headers=MULTIPART_TYPE))
    fields = {"file": ("name.bin", BINARY)}
    print(
        urllib3.PoolManager()
        .request("POST", f"{SERVER_URL}/multipart", fields=fields, multipart_boundary="b")
        .status
    )
    print(list(requests.get(f"{SERVER_URL}/response/chunked", stream=True).iter_content(None)))


asyncio.run(main())
