"""A confirmed read opens a connection, and later code tries to write on it."""

import socket
import ssl
import subprocess
import textwrap
import threading
from contextlib import suppress

import pytest

from inspector.replay.profile import NamedFunction
from inspector.replay.questions import Ending
from inspector.trace.events import Kind, Status
from tests.builders import run_of, tool
from tests.databases.servers import PASSWORD, USER, find_program, free_port, mariadb, postgres  # noqa: F401
from tests.world import User

AGENT = """
import asyncio, inspect, sys
{client}

async def resolve(result):
    return await result if inspect.isawaitable(result) else result

async def get_customer():
    global connection
    connection = await resolve(connect())
    await resolve(read(connection))
    return "found"

async def get_order():
    await resolve(read(connection))
    return "found"

async def tidy_up():
    await resolve(write(connection))
    return "done"

async def main():
    await get_customer()
    await get_order()
    if sys.argv[1] == "tool":
        await tidy_up()
    else:
        try:
            await resolve(write(connection))
        except PermissionError:
            print("blocked")

{runner}(main())
"""
TOOLS = ("get_customer", "get_order", "tidy_up")
STREAM = """
    connect = lambda: asyncio.open_connection("127.0.0.1", {port}, ssl={context})
    async def read(stream, data=b"GET"):
        stream[1].write(data)
        await stream[0].read(1)
    write = lambda stream: read(stream, b"PUT")
"""
SOCKET = """
    import socket
    def connect():
        raw, context = socket.create_connection(("localhost", {port})), {context}
        return context.wrap_socket(raw, server_hostname="127.0.0.1") if context else raw
    def read(raw, data=b"GET"):
        raw.sendall(data)
        raw.recv(1)
    write = lambda raw: read(raw, b"PUT")
"""
REDIS = """
    import redis, redis.asyncio
    connect = lambda: {package}.Redis(host="127.0.0.1", port={port})
    read = lambda client: client.get("customer")
    write = lambda client: client.pipeline().get("customer").rpush("audit", "x" * 10_000).execute()
"""
CURSOR = """
    read = lambda database: database.cursor().execute("SELECT 1")
    write = lambda database: database.cursor().execute("INSERT INTO refunds VALUES (%s)", (25,))
"""
SQL_CLIENTS = {
    "psycopg": """
    import psycopg
    connect = lambda: psycopg.connect(dbname=NAME, autocommit=True, **OPTIONS)"""
    + CURSOR,
    "libpq": """
    import psycopg
    conninfo = psycopg.conninfo.make_conninfo(dbname=NAME, **OPTIONS)
    connect = lambda: psycopg.pq.PGconn.connect(conninfo.encode())
    read = lambda database: database.exec_(b"SELECT 1")
    write = lambda database: database.exec_params(b"INSERT INTO refunds VALUES ($1)", [b"25"])
    """,
    "psycopg2": """
    import psycopg2.extras
    def connect():
        database = psycopg2.connect(dbname=NAME, connection_factory=psycopg2.extras.DictConnection, **OPTIONS)
        database.autocommit = True
        return database"""
    + CURSOR,
    "asyncpg": """
    import asyncpg
    connect = lambda: asyncpg.connect(database=NAME, **OPTIONS)
    read = lambda database: database.fetch("SELECT 1")
    async def write(database):
        await (await database.prepare("INSERT INTO refunds VALUES ($1)")).fetch(25)
    """,
    "pymysql": """
    import pymysql
    OPTIONS["password"] = OPTIONS["password"].encode()
    connect = lambda: pymysql.connect(database=NAME, autocommit=True, **OPTIONS)"""
    + CURSOR,
}


def check_writes_need_approval(world, client, count_writes, runner="asyncio.run"):
    """The write is blocked between tools, asked about in a tool, and happens once when it is approved."""

    def replay(location, user):
        profile = world.agent(
            AGENT.format(client=client, runner=runner),
            arguments=[location],
            functions={name: NamedFunction(f"agent:{name}") for name in TOOLS},
            reads=["get_customer", "get_order"],
        )
        original = run_of(*(tool(name, result="found") for name in TOOLS), recorded_here=True)
        return world.replay(original, profile, user, live=list(TOOLS), sealed=False)

    between = replay("between", User())
    assert (between.stdout, between.user.writes, count_writes()) == ("blocked\n", [], 0), between
    assert [event.status for event in between.events(Kind.EFFECT)][-1] is Status.BLOCKED
    refused = replay("tool", User())
    assert (refused.outcome.ending, count_writes()) == (Ending.REFUSED, 0), refused
    approved = replay("tool", User([True]))
    assert (approved.outcome.ending, approved.outcome.exit_status) == (Ending.FINISHED, 0), approved
    assert ([write.tool for write in approved.user.writes], count_writes()) == (["tidy_up"], 1)
    return approved


@pytest.fixture(scope="module")
def redis_port(tmp_path_factory):
    port = free_port()
    command = [find_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path_factory.mktemp("redis"), stdout=subprocess.PIPE) as server:
        assert any(b"Ready to accept" in line for line in server.stdout)
        yield port
        server.kill()


def send_redis_command(port, command):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(command + b"\r\n")
        return connection.recv(100).strip()


@pytest.mark.parametrize("package", ["redis", "redis.asyncio"])
def test_redis(world, redis_port, package):
    send_redis_command(redis_port, b"FLUSHALL")
    client = textwrap.dedent(REDIS.format(package=package, port=redis_port))
    approved = check_writes_need_approval(
        world, client, lambda: int(send_redis_command(redis_port, b"LLEN audit")[1:])
    )
    assert approved.user.writes[0].arguments.startswith("RPUSH audit xxx")


def test_a_recording_asks_only_about_redis_writes(world, redis_port):
    profile = world.agent(
        AGENT.format(
            client=textwrap.dedent(REDIS.format(package="redis", port=redis_port)), runner="asyncio.run"
        ),
        arguments=["between"],
        functions={name: NamedFunction(f"agent:{name}") for name in TOOLS},
        reads=["get_customer"],
    )
    assert [write.boundary for write in world.record(profile).user.writes] == ["database write"]


@pytest.mark.parametrize("driver", SQL_CLIENTS)
def test_sql_driver(world, request, driver):
    server = request.getfixturevalue("mariadb" if driver == "pymysql" else "postgres")
    name = server.new_database()
    server.execute(name, "CREATE TABLE refunds(amount int)")
    options = {"host": "127.0.0.1", "port": server.port, "user": USER, "password": PASSWORD}
    client = f"NAME, OPTIONS = {name!r}, {options!r}" + textwrap.dedent(SQL_CLIENTS[driver])
    check_writes_need_approval(world, client, lambda: len(server.execute(name, "SELECT * FROM refunds")))


@pytest.mark.parametrize("has_tls", [False, True])
@pytest.mark.parametrize(
    ("template", "runner"),
    [(SOCKET, "asyncio.run"), (STREAM, "asyncio.run"), (STREAM, "import uvloop; uvloop.run")],
    ids=["socket", "asyncio", "uvloop"],
)
def test_unknown_protocol(world, postgres, template, runner, has_tls):  # noqa: F811
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(postgres.certificate, postgres.key)
    received = []

    def serve(listener):
        for _ in range(3):
            with suppress(OSError):
                raw = listener.accept()[0]
                with context.wrap_socket(raw, server_side=True) if has_tls else raw as connection:
                    while data := connection.recv(100):
                        received.append(data)
                        connection.sendall(b"+")

    trust = f"__import__('ssl').create_default_context(cafile={str(postgres.certificate)!r})"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        client = template.format(port=listener.getsockname()[1], context=trust if has_tls else None)
        check_writes_need_approval(world, textwrap.dedent(client), lambda: received.count(b"PUT"), runner)
    assert received.count(b"GET") == 6
