"""HTTP/1.1 as bytes, for clients that are hooked at their connection and so keep all of their own logic."""

from __future__ import annotations

from ..channel import Message

CONTINUE_RESPONSE = b"HTTP/1.1 100 Continue\r\n\r\n"


class RequestParser:
    """Parses one request incrementally, keeping its header case, header order and chunk sizes."""

    def __init__(self) -> None:
        self.request: Message = {}
        self.expects_continue = False
        self.is_complete = False
        self._buffer = bytearray()
        self._chunks: list[bytearray] = []
        self._content_length: int | None = 0  # None for a chunked body.

    def feed(self, data: bytes) -> None:
        self._buffer += data
        if self.is_complete or not (self.request or self._parse_head()):
            return
        if self._content_length is None:
            self.is_complete = self._parse_chunks()
        else:
            self.is_complete = len(self._buffer) >= self._content_length

    def get_body(self) -> bytes:
        if self._content_length is None:
            return b"".join(self._chunks)
        return bytes(memoryview(self._buffer)[: self._content_length])

    def get_url(self, origin: str) -> str:
        target: str = self.request["target"]
        if target.startswith("/"):
            return origin + target
        return target if "://" in target else f"{origin}/{target}"

    def _parse_head(self) -> bool:
        if (end := self._buffer.find(b"\r\n\r\n")) < 0:
            return False
        request_line, *lines = self._buffer[:end].decode("latin-1").split("\r\n")
        del self._buffer[: end + 4]
        method, _, rest = request_line.partition(" ")
        target, _, version = rest.rpartition(" ")
        headers: list[list[str]] = []
        for line in lines:
            if headers and line.startswith((" ", "\t")):  # A folded value.
                headers[-1][1] += "\r\n" + line
            else:
                name, _, value = line.partition(":")
                headers.append([name, value.removeprefix(" ")])
        self.request = {"method": method, "target": target, "version": version, "headers": headers}
        values = {name.lower(): value.strip().lower() for name, value in headers}
        self.expects_continue = values.get("expect") == "100-continue"
        if "chunked" in values.get("transfer-encoding", ""):
            self._content_length, self.request["chunk_sizes"] = None, []
        elif values.get("content-length", "").isdecimal():
            self._content_length = int(values["content-length"])
        return True

    def _parse_chunks(self) -> bool:
        buffer = self._buffer
        while (line_end := buffer.find(b"\r\n")) >= 0:
            size = int(buffer[:line_end].partition(b";")[0], 16)
            if size <= 0:
                if (end := buffer.find(b"\r\n\r\n", line_end)) > line_end:
                    self.request["trailers"] = buffer[line_end + 2 : end].decode("latin-1").split("\r\n")
                return end >= 0
            if len(buffer) < line_end + size + 4:
                break
            self._chunks.append(buffer[line_end + 2 : line_end + 2 + size])
            self.request["chunk_sizes"].append(size)
            del buffer[: line_end + size + 4]
        return False


def split_chunks(body: bytes, chunk_sizes: list[int]) -> list[bytes]:
    """Split `body` into `chunk_sizes`. Return it as one chunk if the sizes do not describe it."""
    if sum(chunk_sizes) != len(body) or min(chunk_sizes, default=0) <= 0:
        return [body]
    chunks, offset = [], 0
    for size in chunk_sizes:
        chunks.append(body[offset : offset + size])
        offset += size
    return chunks


def origin(secure: bool, host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host and not host.startswith("[") else host
    address = name if port in (None, 443 if secure else 80) else f"{name}:{port}"
    return f"{'https' if secure else 'http'}://{address}"


class ResponseFraming:
    """Serializes a response with the framing that its own headers declare."""

    def __init__(self, head: Message) -> None:
        self._chunked = head["chunked"]
        lines = [f"{head['version']} {head['status']} {head['reason']}"]
        lines += [f"{name}: {value}" for name, value in head["headers"]]
        self.head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
        self.end = b"0\r\n\r\n" if self._chunked else b""

    def chunk(self, data: bytes) -> bytes:
        return b"%x\r\n%s\r\n" % (len(data), data) if self._chunked and data else data
