"""A child process under the warden, and the channel to the probe inside it."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from inspector.host.errors import ThawpointError
from inspector.probe import frames
from inspector.replay.launch import with_probe
from inspector.replay.seal import confined
from inspector.trace.exact_json import Json, dumps, loads

Message = dict[str, Json]


class ProbedProcess:
    def __init__(
        self,
        command: list[str],
        folder: str,
        environment: dict[str, str],
        scratch: Path,
        *,
        sealed: bool,
        stdin: int | None,
    ) -> None:
        its_read, our_write = os.pipe()
        our_read, its_write = os.pipe()
        _widen(our_read)
        _widen(our_write)
        self._reader, self._writer = os.fdopen(our_read, "rb"), os.fdopen(our_write, "wb")
        self._writing = threading.Lock()
        ends, options = _inheritable(its_read, its_write)
        try:
            self.child = subprocess.Popen(
                confined(command, scratch, sealed=sealed),
                cwd=folder,
                env=with_probe(environment) | {frames.CHANNEL_VARIABLE: ",".join(map(str, ends))},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **options,
            )
        except (OSError, ValueError) as error:
            self._reader.close()
            self._writer.close()
            raise ThawpointError(f"{command[0]} could not be started: {error}.") from error
        finally:
            os.close(its_read)
            os.close(its_write)

    def messages(self) -> Iterator[Message]:
        """Until the process and all of its children have gone. Raw bytes come under `blob`."""
        with self._reader:
            while frame := frames.read(self._reader):
                message: Message = loads(frame[0])
                message["blob"] = frame[1]
                yield message

    def send(self, message: Message, blob: bytes = b"") -> None:
        with self._writing, suppress(OSError, ValueError):  # It has ended, which its exit will tell.
            self._writer.write(frames.pack(dumps(message), blob))
            self._writer.flush()

    def feed(self, data: bytes, *, last: bool = False) -> None:
        if stdin := self.child.stdin:
            with suppress(OSError, ValueError):
                stdin.write(data)
                stdin.close() if last else stdin.flush()

    def end(self) -> None:
        """The warden ends the whole tree."""
        self.child.terminate()

    def close(self) -> None:
        self.end()
        self.child.wait()
        self.feed(b"", last=True)
        with self._writing, suppress(OSError):
            self._writer.close()


def in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def drain(stream: IO[bytes] | None, take: Callable[[bytes], None]) -> None:
    assert stream
    with stream:
        while data := os.read(stream.fileno(), 65536):
            take(data)


def _widen(pipe: int) -> None:
    """A long request then crosses in one turn of each process, and not in one for each 64 KB."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # The user's allowance may be spent.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)


def _inheritable(*descriptors: int) -> tuple[list[int], dict[str, Any]]:
    if sys.platform == "win32":
        import msvcrt

        handles = [msvcrt.get_osfhandle(descriptor) for descriptor in descriptors]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return handles, {"startupinfo": startup, "creationflags": subprocess.CREATE_NO_WINDOW}
    return list(descriptors), {"pass_fds": descriptors, "start_new_session": True}
