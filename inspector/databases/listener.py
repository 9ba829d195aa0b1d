"""Accepts OTLP over HTTP from agents on this computer."""

import gzip
import io
import logging
import socket
import socketserver
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import Status

from inspector.databases.library.batches import InvalidBatchError, Rejection
from inspector.databases.library.schema import storable
from inspector.formats.spans.containers import otlp_protobuf
from inspector.host.errors import ThawpointError
from inspector.trace.exact_json import Json, dumps, loads

LARGEST_BATCH = 64 * 2**20  # Bytes, both as sent and unpacked.
_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_OWN_NAMES = ("localhost", "127.0.0.1", "::1")
_MAX_DRAIN_SECONDS = 30
_MAX_LINE_LENGTH = 8192

Store = Callable[[Json], Rejection | None]


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


_TOO_LARGE = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A batch may hold at most {LARGEST_BATCH >> 20} MB.")


class Listener:
    """Listens on loopback from the moment it is made.

    `store` is given each request's document, one at a time, and the sender hears of success only once it
    has returned. `refused` is given the reason for each request that was rejected, wholly or in part.
    """

    def __init__(
        self,
        store: Store,
        port: int,
        refused: Callable[[str], object] = lambda reason: None,
    ) -> None:
        try:
            self._server = _Server(port, store, refused)
        except OSError as error:
            raise ThawpointError(
                f"Thawpoint cannot listen on port {port}: {error.strerror}. "
                "Close the program that uses it, or choose another port in Preferences."
            ) from None
        self.address = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        """A batch that is being stored is still finished and answered."""
        self._server.open = False
        self._server.shutdown()
        self._server.server_close()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = hasattr(socketserver, "ForkingMixIn")  # On Windows it would share a port in use.
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int, store: Store, refused: Callable[[str], object]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.store, self.refused = store, refused
        self.turn = threading.Lock()  # Also bounds memory: one batch is unpacked at a time.
        self.open = True


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = 30

    def do_POST(self) -> None:
        try:
            self._check_sender()
            body = self._read_body()
            with self.server.turn:
                rejection = self._store(self._decode(body))
        except _Refusal as refusal:
            self.server.refused(str(refusal))
            self._send_failure(refusal.status, str(refusal))
        else:
            if rejection:
                self.server.refused(rejection.message)
            self._send_success(rejection)

    def handle(self) -> None:
        with suppress(ConnectionError):  # The exporter's timeout has passed, or its process has ended.
            super().handle()

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """The base class calls this for an unknown method or a malformed request, and would send HTML."""
        if code == HTTPStatus.NOT_IMPLEMENTED:
            self._send_failure(HTTPStatus.METHOD_NOT_ALLOWED, "Send traces with POST.")
        else:
            self._send_failure(HTTPStatus(code), f"{HTTPStatus(code).description}.")

    def log_message(self, format: str, *args: object) -> None:
        """A request line may hold a token, so nothing is logged."""

    def _check_sender(self) -> None:
        # Browsers add Origin to every POST, and a page that rebinds its name to loopback keeps that name.
        host = self.headers.get("Host", "localhost").lower().rsplit(":", 1)[0].strip("[]")
        if "Origin" in self.headers or "Sec-Fetch-Site" in self.headers or host not in _OWN_NAMES:
            raise _Refusal(HTTPStatus.FORBIDDEN, "Requests from web pages and other hosts are refused.")
        if urlsplit(self.path).path.rstrip("/") != "/v1/traces":
            raise _Refusal(HTTPStatus.NOT_FOUND, "Only traces are accepted, at /v1/traces.")
        if self.headers.get_content_type() not in (_PROTOBUF, _JSON):
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, f"Send {_PROTOBUF} or {_JSON}.")
        if self._encoding not in ("identity", "gzip"):
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "The only compression accepted is gzip.")

    @property
    def _encoding(self) -> str:
        return self.headers.get("Content-Encoding", "identity").strip().lower()

    def _read_body(self) -> bytes:
        try:
            if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
                return self._read(int(self.headers.get("Content-Length", "")), LARGEST_BATCH)
            body = bytearray()  # The JavaScript exporter sends chunks.
            while size := int(self.rfile.readline(100).partition(b";")[0], 16):
                body += self._read(size, LARGEST_BATCH - len(body))
                self.rfile.readline(2)
            while self.rfile.readline(_MAX_LINE_LENGTH).strip():  # Trailer fields.
                pass
        except ValueError:
            raise _Refusal(HTTPStatus.BAD_REQUEST, "The request is not as long as it says.") from None
        return bytes(body)

    def _read(self, size: int, room: int) -> bytes:
        if size > room:
            raise _Refusal(*_TOO_LARGE)
        if size < 0 or len(data := self.rfile.read(size)) < size:
            raise ValueError
        return data

    def _decode(self, body: bytes) -> Json:
        try:
            if self._encoding == "gzip":
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(LARGEST_BATCH + 1)
                if len(body) > LARGEST_BATCH:
                    raise _Refusal(*_TOO_LARGE)
            document = loads(body) if self.headers.get_content_type() == _JSON else otlp_protobuf.decode(body)
        except (ValueError, OSError, EOFError, zlib.error):
            raise _Refusal(HTTPStatus.BAD_REQUEST, "The request is not OTLP, or is damaged.") from None
        if document is None:
            raise _Refusal(HTTPStatus.BAD_REQUEST, "The request must be a JSON object.")
        return document

    def _store(self, document: Json) -> Rejection | None:
        """Exporters retry after 503, and discard the batch after 400 or 500."""
        if not self.server.open:
            raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "Thawpoint has stopped listening.")
        try:
            return self.server.store(document)
        except InvalidBatchError as error:
            raise _Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
        except ThawpointError as error:
            raise _Refusal(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None
        except Exception as error:
            logging.getLogger(__name__).exception("A batch of spans could not be stored")
            message = f"The batch was not stored because of an unexpected {type(error).__name__}."
            raise _Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, message) from None

    def _send_success(self, rejection: Rejection | None) -> None:
        response, fields = ExportTraceServiceResponse(), {}
        if rejection:
            count, message = rejection.span_count, storable(rejection.message)
            response.partial_success.CopyFrom(
                ExportTracePartialSuccess(rejected_spans=count, error_message=message)
            )
            fields = {"partialSuccess": {"rejectedSpans": str(count), "errorMessage": message}}
        self._send(HTTPStatus.OK, fields, response.SerializeToString())

    def _send_failure(self, status: HTTPStatus, message: str) -> None:
        # OTLP requires google.rpc.Status, whose `message` has the same field number as this one's.
        self._send(status, {"message": message}, Status(message=storable(message)).SerializeToString())
        self._drain_request()

    def _send(self, status: HTTPStatus, json_fields: Json, protobuf_body: bytes) -> None:
        """The response has the request's encoding. A malformed request line leaves `headers` unset."""
        is_protobuf = hasattr(self, "headers") and self.headers.get_content_type() == _PROTOBUF
        body = protobuf_body if is_protobuf else dumps(json_fields)
        self.send_response(status)
        self.send_header("Content-Type", _PROTOBUF if is_protobuf else _JSON)
        self.send_header("Content-Length", str(len(body)))
        if status is HTTPStatus.METHOD_NOT_ALLOWED:
            self.send_header("Allow", "POST")
        if status is not HTTPStatus.OK:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def _drain_request(self) -> None:
        """Discard the unread body. Closing on it resets the connection before the client reads the status."""
        deadline = time.monotonic() + _MAX_DRAIN_SECONDS
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
            while time.monotonic() < deadline and self.connection.recv(1 << 20):
                pass
