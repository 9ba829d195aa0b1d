"""A live request takes the client's route, is sent once, and gets its own response."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import closing

import pytest

from inspector.replay.conducting.outgoing import Broken, Outgoing
from tests.replay.stub import Stub

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture
def post(tmp_path):
    def post(url, body=b"x", method="POST", headers=(), **route):
        route |= {"tls": {}} if url.startswith("https") else {}
        headers = [("Host", url.split("/")[2]), *headers]
        question = {"method": method, "headers": headers, "timeout": [30, 30], "route": route}
        with outgoing.send(question, url, body) as response:
            return response.status, response.read()

    with closing(Outgoing(str(tmp_path))) as outgoing:
        yield post


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, whose certificate the system trusts."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


def saying(data, close=False):
    def answer(request):
        request.wfile.write(data)
        request.close_connection = close

    return answer


def port_of_client(request):
    return request.client_address[1]


@pytest.mark.parametrize("secure", [False, True])
def test_a_connection_serves_again_until_the_server_closes_it(post, tls, secure):
    closed = threading.Event()

    def answer(request):
        request.reply(b"%d" % port_of_client(request))
        if request.path == "/last":
            request.connection.shutdown(socket.SHUT_RDWR)
            closed.set()

    with Stub(answer, tls if secure else None) as stub:
        first, last = post(stub.url), post(f"{stub.url}/last")
        assert closed.wait(30)
        assert first == last != post(stub.url)


def test_a_request_that_a_kept_connection_drops_is_not_sent_again(post):
    with Stub(lambda request: {} if request.path == "/" else saying(b"", close=True)(request)) as stub:
        post(stub.url)
        with pytest.raises(Broken, match="without sending a response"):
            post(f"{stub.url}/refund")
        assert stub.seen == ["POST /", "POST /refund"]


@pytest.mark.parametrize(
    "response",
    [
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: <a>\r\n\r\n" + OK,
        b"HTTP/1.0 200 OK\r\n\r\nok",
    ],
    ids=["interim", "until closed"],
)
def test_each_framing_is_read(post, response):
    with Stub(saying(response, close=True)) as stub:
        assert post(stub.url) == (200, b"ok")


@pytest.mark.parametrize("response", [OK[:-1], OK[:20], b"nonsense\r\n\r\n"])
def test_a_damaged_response_is_a_lost_connection(post, response):
    with Stub(saying(response, close=True)) as stub, pytest.raises(Broken) as broken:
        post(stub.url)
    assert broken.value.failure.type == "ConnectionLost"


def test_one_request_cannot_carry_a_second(post):
    second = "\r\n\r\nPOST /refund HTTP/1.1\r\nHost: h"
    with Stub(lambda request: {}) as stub:
        for smuggling in {"headers": [("a", f"b{second}")]}, {"method": f"GET / HTTP/1.1{second}"}:
            with pytest.raises(Broken):
                post(stub.url, **smuggling)
        post(f"{stub.url}/a%2fb/../?c=%41#part", headers=[("Content-Length", "0")], body=second.encode())
        post(f"{stub.url}/?")
        assert stub.seen == ["POST /a%2fb/../?c=%41", "POST /?"]


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_a_proxy_tunnels_for_its_own_user_and_the_server_never_sees_the_login(post, tls, secure_proxy):
    def tunnel(request):
        if request.headers["Proxy-Authorization"] != "Basic bWU6cEBzcw==":
            return request.reply(b"", 407)
        with socket.create_connection(("127.0.0.1", int(request.path.rpartition(":")[2]))) as server:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: request.connection, request.connection: server}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(1 << 16):
                other[ready].sendall(data)
        return None

    def answer(request):
        return [port_of_client(request), request.headers["Proxy-Authorization"], len(request.body)]

    with Stub(tunnel, tls if secure_proxy else None) as proxy, Stub(answer, tls) as stub:
        route = {"proxy": proxy.url.replace("//", "//me:p%40ss@"), "proxy_headers": []}
        first, second = (post(stub.url, b"x" * 300_000, **route) for _ in range(2))
        assert first == second and first[1].endswith(b"null, 300000]")
        with pytest.raises(Broken, match="407"):
            post(stub.url, proxy=proxy.url, proxy_headers=[])
        assert (len(proxy.seen), len(stub.seen)) == (2, 2)


def test_a_proxy_that_cannot_be_used_is_not_passed_by(post):
    with Stub(lambda request: {}) as stub:
        with pytest.raises(Broken, match="socks5"):
            post(stub.url, proxy=stub.url.replace("http", "socks5"), proxy_headers=[])
        assert stub.seen == []


@pytest.mark.skipif(not hasattr(socket, "AF_UNIX"), reason="Unix sockets")
def test_a_refusal_is_heard_before_the_request_has_gone_out(post, tmp_path):
    def refuse():
        with server.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(OK.replace(b"200", b"413"))

    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / "s"))
        server.listen()
        threading.Thread(target=refuse, daemon=True).start()
        assert post("http://localhost/", b"x" * 8_000_000, socket="s") == (413, b"ok")
