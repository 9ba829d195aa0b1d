"""One database, reached through SQLAlchemy, with its failures put into plain words."""

import logging
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import certifi
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from inspector.databases.connections import System, Tls, safest_tls, secret_name, system_of, usual_port
from inspector.databases.failures import explain
from inspector.databases.locations import is_url, with_escaped_password
from inspector.databases.sqlite_files import ForeignFile, connect_own
from inspector.host.errors import ThawpointError

SQLITE = "sqlite"
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120
_TURN_SECONDS = 60  # How long a writer waits for another.
_WRITERS_LOCK = 0x54484157
_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR")  # Their messages need the path, to identify the disk.
_DRIVERS = {
    System.POSTGRESQL: "postgresql+psycopg",
    System.MYSQL: "mysql+pymysql",
    System.CLICKHOUSE: "clickhousedb",
}

logging.getLogger("clickhouse_connect").addHandler(logging.NullHandler())  # It logs what it also raises.


class Database:
    """Nothing connects until `reading` or `writing`. Only a library is ever opened `writable`."""

    def __init__(self, location: str, *, writable: bool = False) -> None:
        self.location = location
        url = _parse(location)
        options = {name: values[-1] for name, values in url.normalized_query.items()}
        self.table = options.pop("table", "")
        self.schema = options.pop("schema", None)
        self.path: Path | None = None
        self.before_writing: Callable[[sa.Connection], object] = lambda connection: None
        self._password = ""
        if url.get_backend_name() == SQLITE:
            self.system: str = SQLITE
            if not url.database:
                raise ThawpointError("That database address names no file. Write it as sqlite:///PATH.")
            self.path = path = Path(url.database)
            self.label = path.name
            connect = (lambda: connect_own(path)) if writable else ForeignFile(path).connect
            self._engine = sa.create_engine(
                "sqlite://", creator=connect, poolclass=sa.NullPool, hide_parameters=True
            )
        else:
            self.system = system = system_of(url.drivername)
            self.label = f"{url.database or system} on {url.host or 'this computer'}"
            self._engine = self._server_engine(system, url, options)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view, in which the database itself refuses to write."""
        with self._connected() as connection:
            if self.system == SQLITE:
                connection.exec_driver_sql("BEGIN")
            elif self.system == System.POSTGRESQL:
                connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """All or nothing, and one writer at a time across every program that uses the library."""
        with self._connected() as connection:
            if self.system == SQLITE:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_TURN_SECONDS * 1000}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_TURN_SECONDS}s'")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITERS_LOCK)))
            self.before_writing(connection)
            yield connection
            connection.commit()

    def vacuum(self, tables: list[str]) -> None:
        """PostgreSQL keeps deleted rows in its files until this. SQLite has already overwritten them."""
        if self.system == System.POSTGRESQL:
            with self._connected() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                connection.exec_driver_sql(f"VACUUM {', '.join(tables)}")

    def table_names(self) -> list[str]:
        with self.reading() as connection:
            inspector = sa.inspect(connection)
            return sorted({*inspector.get_table_names(), *inspector.get_view_names()})

    def column_types(self, table: str) -> dict[str, sa.types.TypeEngine[Any]]:
        with self.reading() as connection:
            return {column["name"]: column["type"] for column in sa.inspect(connection).get_columns(table)}

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            with self._connect() as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            is_disk_error = getattr(cause, "sqlite_errorname", "").startswith(_DISK_ERRORS)
            label = str(self.path.absolute()) if self.path and is_disk_error else self.label
            raise explain(cause, label, self._password) from None

    def _connect(self) -> sa.Connection:
        try:
            return self._engine.connect()
        except (TypeError, ValueError) as error:  # How drivers refuse an option that they do not know.
            raise explain(error, self.label, self._password) from None

    def _server_engine(self, system: System, url: sa.URL, options: dict[str, str]) -> sa.Engine:
        from inspector.host.keychain import read_secret

        if safest_tls(options.get("host", url.host or "")) is Tls.VERIFY:
            options.setdefault("sslmode", Tls.VERIFY.value)
        mode = options.get("sslmode", "")
        port = url.port or usual_port(system, mode not in ("", Tls.OFF))
        password = options.pop("password", url.password)
        if password is None:
            password = read_secret(secret_name(system, url.username or "", url.host or "", port))
        self._password = password or ""
        if mode.startswith("verify"):
            options.setdefault("sslrootcert", ssl.get_default_verify_paths().cafile or certifi.where())
            if options["sslrootcert"] != "system" and not Path(options["sslrootcert"]).is_file():
                raise ThawpointError(f"The CA certificate {options['sslrootcert']} does not exist.")
        arguments = self._connect_arguments(system, options)
        url = url.set(drivername=_DRIVERS[system], port=port, password=password, query=options)
        engine = sa.create_engine(
            url, connect_args=arguments, pool_pre_ping=True, pool_recycle=600, hide_parameters=True
        )
        if system is System.POSTGRESQL:
            sa.event.listen(engine, "connect", self._prepare_session, insert=True)
        elif system is System.MYSQL:
            sa.event.listen(engine, "connect", lambda raw, _: raw.query("SET time_zone = '+00:00'"))
        return engine

    def _connect_arguments(self, system: System, options: dict[str, str]) -> dict[str, Any]:
        """Takes out of `options` those that the driver would not understand."""
        arguments: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS}
        if system is System.POSTGRESQL:  # Without keepalives a dropped network would hang a query for hours.
            arguments |= {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
            return arguments | {"tcp_user_timeout": 25_000, "client_encoding": "utf8"}
        mode, authority = options.pop("sslmode", ""), options.pop("sslrootcert", None)
        verify = mode.startswith("verify")
        encrypt = verify or mode == Tls.REQUIRE
        if system is System.CLICKHOUSE:
            return arguments | ({"secure": True, "verify": verify, "ca_cert": authority} if encrypt else {})
        arguments |= {"read_timeout": _ANSWER_SECONDS, "ssl_disabled": mode == Tls.OFF}
        arguments["password"] = self._password.encode()  # The driver would take text to be Latin-1.
        arguments["init_command"] = "SET SESSION TRANSACTION READ ONLY"
        if encrypt:
            arguments["ssl"] = {"ca": authority, "check_hostname": verify, "verify_mode": verify}
        return arguments

    def _prepare_session(self, connection: Any, _record: object) -> None:
        connection.execute("SET TIME ZONE 'UTC'")
        if self.schema:
            connection.execute("SELECT set_config('search_path', quote_ident(%s), false)", [self.schema])
        connection.commit()


def _parse(location: str) -> sa.URL:
    if not is_url(location):
        return sa.URL.create(SQLITE, database=location)
    try:
        return sa.make_url(with_escaped_password(location))
    except (ArgumentError, ValueError):
        raise ThawpointError("That database address is not well formed.") from None
