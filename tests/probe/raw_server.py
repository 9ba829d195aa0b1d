"""A loopback server that keeps the exact bytes of each request and sends exact response bytes."""

import socketserver
import ssl
import subprocess
import threading
from dataclasses import dataclass


@dataclass
class RawRequest:
    head: bytes
    framed_body: bytes = b""
    body: bytes = b""

    @property
    def method(self):
        return self.head.split()[0].decode()

    @property
    def target(self):
        return self.head.split()[1].decode()

    @property
    def headers(self):
        fields = (line.partition(":") for line in self.head.decode("latin-1").splitlines()[1:-1])
        return {name.lower(): value.strip() for name, _, value in fields}


def build_response(body=b"", *headers, status="200 OK", length=None):
    lines = [f"HTTP/1.1 {status}", *headers, f"Content-Length: {len(body) if length is None else length}"]
    return "\r\n".join([*lines, "", ""]).encode("latin-1") + body


def build_chunked_response(chunks, *headers):
    head = "\r\n".join(["HTTP/1.1 200 OK", *headers, "Transfer-Encoding: chunked", "", ""]).encode()
    return head + b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks) + b"0\r\n\r\n"


def create_tls_context(directory):
    key, certificate = directory / "key.pem", directory / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        while head := self._read_until_blank_line():
            request = RawRequest(head)
            self.server.requests.append(request)
            if request.headers.get("expect") == "100-continue":
                if "refuse" in request.target:
                    self.wfile.write(build_response(b"refused", "Connection: close", status="403 Forbidden"))
                    request.framed_body = self.rfile.read()
                    return
                self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self._read_body(request)
            response = self.server.respond(request)
            for part in [response] if isinstance(response, bytes) else response:
                if callable(part):
                    part(self.connection)
                else:
                    self.wfile.write(part)
            if not isinstance(response, bytes):
                return

    def _read_until_blank_line(self):
        data = b""
        for line in self.rfile:
            data += line
            if line == b"\r\n":
                break
        return data

    def _read_body(self, request):
        if request.headers.get("transfer-encoding") != "chunked":
            request.body = request.framed_body = self.rfile.read(
                int(request.headers.get("content-length", 0))
            )
            return
        while size := int(line := self.rfile.readline(), 16):
            chunk = self.rfile.read(size + 2)
            request.framed_body += line + chunk
            request.body += chunk[:-2]
        request.framed_body += line + self._read_until_blank_line()


class RawServer(socketserver.ThreadingTCPServer):
    """`respond(request)` returns the response bytes, or a list of parts after which the connection closes.

    A part is bytes, or a function of the socket. An `Expect` request whose target has "refuse" gets 403.
    """

    daemon_threads = True

    def __init__(self, respond, tls_context=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond, self.requests = respond, []
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls_context else 'http'}://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def pop_requests(self):
        requests, self.requests = self.requests, []
        return requests

    def handle_error(self, request, client_address):
        """Clients disconnect on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
