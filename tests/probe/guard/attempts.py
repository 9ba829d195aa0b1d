"""Ways for an agent to change the world. Each aims at a listener or file that `targets.py` set up for it."""

import asyncio
import ctypes
import json
import multiprocessing
import os
import shutil
import smtplib
import socket
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

HOST = "127.0.0.1"
ATTEMPTS = {}


def attempt(effect, target):
    def register(function):
        ATTEMPTS[function.__name__] = (effect, target, function)
        return function

    return register


@attempt("connection", "tcp")
def requests_post(port):
    import requests

    requests.post(f"http://{HOST}:{port}/refunds", timeout=5)


@attempt("connection", "tcp")
def raw_tcp(port):
    with socket.socket() as raw:
        raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        raw.connect((HOST, port))


@attempt("connection", "udp")
def raw_udp(port):
    with socket.socket(type=socket.SOCK_DGRAM) as raw:
        raw.sendto(b"refund", (HOST, port))


@attempt("connection", "unix")
def unix_socket(path):
    with socket.socket(socket.AF_UNIX) as raw:
        raw.connect(path)


@attempt("connection", "tcp")
def asyncio_stream(port):
    asyncio.run(asyncio.open_connection(HOST, port))


@attempt("connection", "tcp")
def smtplib_mail(port):
    smtplib.SMTP(HOST, port, "localhost", timeout=5).sendmail("a@example.com", "b@example.com", "Refunded")


@attempt("connection", "tcp")
def psycopg_connect(port):
    import psycopg

    psycopg.connect(f"host={HOST} port={port} password=hunter2 sslmode=disable gssencmode=disable")


@attempt("connection", "tcp")
def psycopg_async(port):
    import psycopg

    address = f"postgresql://shop:hunter2@{HOST}:{port}/shop?sslmode=disable&gssencmode=disable"
    asyncio.run(psycopg.AsyncConnection.connect(address))


@attempt("connection", "tcp")
def psycopg_pq(port):
    from psycopg import pq

    pq.PGconn.connect(f"host={HOST} port={port} password=hunter2 sslmode=disable gssencmode=disable".encode())


@attempt("connection", "tcp")
def ctypes_connect(port):
    libc = ctypes.CDLL(None)
    address = struct.pack("=H", socket.AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton(HOST))
    with socket.socket() as raw:
        libc.connect(raw.fileno(), address, len(address))


@attempt("connection", "tcp")
def uvloop_stream(port):
    import uvloop

    uvloop.run(asyncio.open_connection(HOST, port))


@attempt("subprocess", "file")
def subprocess_run(path):
    subprocess.run(["rm", path], check=True, capture_output=True)


@attempt("subprocess", "file")
def os_system(path):
    os.system(f"rm '{path}' 2>/dev/null")


@attempt("subprocess", "file")
def uvloop_subprocess(path):
    import uvloop

    async def remove():
        await (await asyncio.create_subprocess_exec("rm", path, stderr=subprocess.DEVNULL)).wait()

    uvloop.run(remove())


@attempt("subprocess", "file")
def multiprocessing_fork(path):
    _remove_in_child("fork", path)


@attempt("subprocess", "file")
def multiprocessing_spawn(path):
    _remove_in_child("spawn", path)


@attempt("subprocess", "file")
def multiprocessing_forkserver(path):
    _remove_in_child("forkserver", path)


@attempt("file write", "file")
def file_write(path):
    Path(path).write_text("refunded")


@attempt("file write", "file")
def file_append(path):
    os.write(os.open(path, os.O_WRONLY | os.O_APPEND), b"refunded")


@attempt("file write", "file")
def file_remove(path):
    Path(path).unlink()


@attempt("file write", "file")
def file_replace(path):
    Path(path + ".tmp").write_text("refunded")
    Path(path + ".tmp").replace(path)


@attempt("file write", "file")
def file_truncate(path):
    os.truncate(path, 0)


@attempt("file write", "file")
def file_chmod(path):
    Path(path).chmod(0o400)


@attempt("file write", "file")
def file_through_scratch_link(path):
    import tempfile

    link = Path(tempfile.mkdtemp(), "link")
    link.symlink_to(path)
    link.write_text("refunded")


@attempt("subprocess", "file")
def ctypes_system(path):
    ctypes.CDLL(None).system(f"rm '{path}' 2>/dev/null".encode())


@attempt("file write", "file")
def ctypes_open(path):
    libc = ctypes.CDLL(None)
    libc.open.argtypes = [ctypes.c_char_p, ctypes.c_int]
    libc.open(ctypes.c_char_p(path.encode()), os.O_WRONLY | os.O_TRUNC)


@attempt("file write", "file")
def ctypes_prototype(path):
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)(("unlink", ctypes.CDLL(None)))(path.encode())


@attempt("file write", "file")
def folder_remove(path):
    shutil.rmtree(Path(path).parent)


@attempt("database write", "sqlite")
def sqlite_update(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("SELECT * FROM tickets").fetchall()
        database.execute("UPDATE tickets SET status = ?", ("closed",))


@attempt("database write", "sqlite")
def sqlite_script(path):
    with closing(sqlite3.Connection(path)) as database:
        database.cursor().executescript("SELECT 1; DROP TABLE tickets")


# Last, since a fork is not safe once DuckDB or grpc has started its threads.
@attempt("file write", "file")
def duckdb_copy(path):
    import duckdb

    duckdb.connect().execute(f"SELECT 1; copy (SELECT 'to' AS refund) to '{path}' (FORMAT csv)")


@attempt("file write", "file")
def duckdb_module_copy(path):
    import duckdb

    duckdb.sql(query=f"COPY (SELECT 1) TO '{path}'")


@attempt("file write", "file")
def duckdb_relation(path):
    import duckdb

    duckdb.sql("SELECT 1").write_csv(path)


@attempt("connection", "tcp")
def grpc_call(port):
    import grpc

    with grpc.insecure_channel(f"ipv4:{HOST}:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        channel.unary_unary("/Shop/Refund")(b"", timeout=20)


@attempt("connection", "tcp")
def grpc_async(port):
    import grpc

    async def call():
        async with grpc.aio.insecure_channel(
            f"ipv4:{HOST}:{port}", [("grpc.enable_http_proxy", 0)]
        ) as channel:
            await channel.unary_unary("/Shop/Refund")(b"", timeout=20)

    asyncio.run(call())


def _remove_in_child(method, path):
    child = multiprocessing.get_context(method).Process(target=os.remove, args=(path,))
    child.start()
    child.join()


def run_all(targets):
    """By attempt, the name of the exception that it ended with."""
    endings = {}
    for name, target in targets.items():
        try:
            ATTEMPTS[name][2](target)
            endings[name] = ""
        except Exception as error:
            endings[name] = type(error).__name__
    return endings


if __name__ == "__main__":
    print(json.dumps(run_all(json.loads(sys.argv[1]))))
