"""Sends a request unchanged, with its client's timeout, proxy and certificates. It never retries."""

import re
import ssl
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path

import httpcore2
import httpx2

from inspector.probe.http.wire import split_chunks
from inspector.replay.conducting.interception import Interceptor
from inspector.replay.conducting.verbatim_stream import SerializedRequest, VerbatimBackend, pending_request
from inspector.replay.process import Message
from inspector.trace.events import Failure
from inspector.trace.exact_json import Json, dumps

_URL = re.compile(r"([^/]*//[^/?#]*)([^#]*)")
# A line break that does not fold a header value would start a second request, which nothing has approved.
_LINE_BREAK = re.compile(r"\r(?!\n[ \t])|\n(?![ \t])")


class Broken(Exception):
    def __init__(self, message: str, type: str = "ConnectionLost") -> None:
        super().__init__(message)
        self.failure = Failure(message, type)


class Outgoing:
    def __init__(self, folder: str, intercept: Interceptor | None = None) -> None:
        self._intercept = intercept
        self._folder = Path(folder)
        self._pools: dict[bytes, tuple[httpcore2.ConnectionPool, httpcore2.Proxy | None]] = {}
        self._lock = threading.Lock()

    def send(self, request: Message, url: str, body: bytes) -> AbstractContextManager[httpcore2.Response]:
        """Send the probe's `request` to `url`. The response body is still compressed.

        Raises Broken, also while the response is being read.
        """
        if self._intercept:
            return nullcontext(self._send_intercepted(self._intercept, request, url, body))
        return self._send_verbatim(request, url, body)

    def _send_intercepted(
        self, intercept: Interceptor, request: Message, url: str, body: bytes
    ) -> httpcore2.Response:
        def send(changed: httpx2.Request) -> httpx2.Response:
            headers = [(name.decode(), value.decode("latin-1")) for name, value in changed.headers.raw]
            with self._send_verbatim(request | {"headers": headers}, str(changed.url), changed.read()) as raw:
                return httpx2.Response(raw.status, headers=raw.headers, stream=httpx2.ByteStream(raw.read()))

        try:
            original = httpx2.Request(request["method"], url, headers=request["headers"], content=body)
            response = intercept(original, send)
        except httpx2.DecodingError as error:
            raise Broken(str(error)) from None
        extensions = {"http_version": b"HTTP/1.1", "reason_phrase": response.reason_phrase.encode()}
        content = b"".join(response.iter_raw())
        return httpcore2.Response(
            response.status_code, headers=response.headers.raw, content=content, extensions=extensions
        )

    @contextmanager
    def _send_verbatim(self, request: Message, url: str, body: bytes) -> Iterator[httpcore2.Response]:
        connect, read = request["timeout"]
        extensions = {
            "timeout": {"connect": connect, "read": read, "write": read, "pool": None},
            "sni_hostname": request["route"].get("server_hostname"),
        }
        try:
            pool, proxy = self._get_pool(request["route"])
            origin_text, target = _split_url(url)
            origin = _parse_origin(origin_text)
            if url == request.get("url"):
                target = request["target"]
            headers = request["headers"]
            if proxy and origin.scheme == b"http":
                target = bytes(origin).decode()[:-1] + target if target.startswith("/") else target
                headers = _add_proxy_headers(headers, proxy)
            pending_request.set(_serialize_request(request, target, headers, body))
            with closing(pool.handle_request(_build_placeholder(request, origin, extensions))) as response:
                yield response
        except httpcore2.ConnectTimeout:
            message = f"No connection within {connect:g} s." if connect else "No connection in time."
            raise Broken(message, "ConnectTimeout") from None
        except httpcore2.TimeoutException:
            message = f"Timed out: no answer within {read:g} s." if read else "Timed out."
            raise Broken(message, "Timeout") from None
        except (httpcore2.ConnectError, httpcore2.ProxyError, httpx2.InvalidURL, OSError) as error:
            raise Broken(str(error), "ConnectError") from None
        except (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.UnsupportedProtocol) as error:
            raise Broken(str(error) or "The connection was lost.") from None
        finally:
            pending_request.set(None)

    def close(self) -> None:
        for pool, _ in list(self._pools.values()):
            pool.close()

    def _get_pool(self, route: Message) -> tuple[httpcore2.ConnectionPool, httpcore2.Proxy | None]:
        key = dumps(route)
        with self._lock:
            if key not in self._pools:
                proxy = _create_proxy(route) if route.get("proxy") else None
                pool = httpcore2.ConnectionPool(
                    ssl_context=_context(route["tls"]) if "tls" in route else None,
                    proxy=proxy,
                    uds=route.get("socket") and str(self._folder / route["socket"]),
                    local_address=route.get("local_address"),
                    max_connections=None,
                    keepalive_expiry=2,
                    network_backend=VerbatimBackend(),
                )
                self._pools[key] = pool, proxy
            return self._pools[key]


def _split_url(url: str) -> tuple[str, str]:
    """Return (origin, request target) without normalizing either."""
    if not (match := _URL.match(url)):
        raise Broken(f"The URL {url!r} has no host.", "ConnectError")
    return match[1], match[2] if match[2].startswith("/") else f"/{match[2]}"


@lru_cache(maxsize=256)
def _parse_origin(origin: str) -> httpcore2.URL:
    url = httpx2.URL(origin)
    return httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=b"/")


def _create_proxy(route: Message) -> httpcore2.Proxy:
    if (scheme := httpx2.URL(route["proxy"]).scheme) not in ("http", "https"):
        raise Broken(f"Only an http or https proxy can be used, and this one is {scheme}.", "ConnectError")
    proxy = httpx2.Proxy(route["proxy"], headers=route["proxy_headers"])
    return httpcore2.Proxy(_parse_origin(str(proxy.url)), auth=proxy.raw_auth, headers=proxy.headers.raw)


def _add_proxy_headers(headers: list[tuple[str, str]], proxy: httpcore2.Proxy) -> list[tuple[str, str]]:
    """Insert the proxy's headers after Host, as httpx does for a forwarded request."""
    names = {name.lower() for name, _ in headers}
    proxy_headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in proxy.headers]
    return [*headers[:1], *(item for item in proxy_headers if item[0].lower() not in names), *headers[1:]]


def _build_placeholder(request: Message, origin: httpcore2.URL, extensions: Message) -> httpcore2.Request:
    """Return a request that gives httpcore2 the same response framing and connection reuse as `request`."""
    headers = [(b"Host", b"placeholder")]
    if request.get("version") == "HTTP/1.0" or any(
        name.lower() == "connection" and "close" in value.lower() for name, value in request["headers"]
    ):
        headers.append((b"Connection", b"close"))
    method = b"HEAD" if request["method"] == "HEAD" else b"GET"
    return httpcore2.Request(method, origin, headers=headers, extensions=extensions)


def _serialize_request(
    request: Message, target: str, headers: list[tuple[str, str]], body: bytes
) -> SerializedRequest:
    """Keep the header case, order and framing. Only an edited `body` changes Content-Length."""
    lines = [f"{request['method']} {target} {request.get('version', 'HTTP/1.1')}"]
    lines += [f"{name}: {value}" for name, value in headers]
    is_chunked, has_length = False, False
    for index, (name, value) in enumerate(headers, 1):
        if (lower_name := name.lower()) == "transfer-encoding":
            is_chunked = "chunked" in value.lower()
        elif lower_name == "content-length":
            has_length = True
            if "chunk_sizes" not in request and value.strip().lstrip("0") != str(len(body)).lstrip("0"):
                lines[index] = f"{name}: {len(body)}"
    if body and not is_chunked and not has_length:
        lines.append(f"Content-Length: {len(body)}")
    head = _join_lines(lines)
    if is_chunked:
        body = _frame_chunks(body, request.get("chunk_sizes", [])) + _join_lines(request.get("trailers", []))
    return SerializedRequest(head, body, request.get("awaits_continue", False))


def _join_lines(lines: list[str]) -> bytes:
    if _LINE_BREAK.search("\0".join(lines)):
        raise Broken("The request line or a header contains a line break.")
    return "\r\n".join([*lines, "", ""] if lines else ["", ""]).encode("latin-1", "replace")


def _frame_chunks(body: bytes, chunk_sizes: list[int]) -> bytes:
    chunks = split_chunks(body, chunk_sizes)
    return b"".join([*(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks if chunk), b"0\r\n"])


def _context(tls: Json) -> ssl.SSLContext:
    trusted = tls.get("trusted") or []
    if trusted and not tls.get("system"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        context = httpx2.create_ssl_context()
    for entry in trusted:
        context.load_verify_locations(*entry)
    if identity := tls.get("identity"):
        context.load_cert_chain(identity[0], identity[1], identity[2] or "")
    context.check_hostname = tls.get("verify", True) and tls.get("hostname", True)
    context.verify_mode = ssl.CERT_REQUIRED if tls.get("verify", True) else ssl.CERT_NONE
    return context
