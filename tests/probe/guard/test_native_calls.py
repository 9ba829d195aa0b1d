import sysconfig

import pytest

CALL_OWN_LIBRARY = """
    import ctypes, ctypes.util
    library = ctypes.CDLL(ctypes.util.find_library("z"))
    try:
        print(library.crc32(0, b"refund", 6) == library.crc32(0, b"refund", 6))
    except PermissionError:
        print("blocked")
"""
pytestmark = pytest.mark.skipif(
    not sysconfig.get_platform().startswith("linux"), reason="uses Linux libraries"
)


def test_an_unknown_c_function_is_blocked_only_without_the_seal(guarded, mode):
    printed, asked = guarded(CALL_OWN_LIBRARY, mode)
    assert (printed, [effect for effect, _ in asked]) == (
        (["True"], []) if mode == "sealed" else (["blocked"], ["native call"])
    )


def test_a_permitted_library_is_asked_about_once(guarded):
    printed, asked = guarded(CALL_OWN_LIBRARY, "guarded", permitted=True)
    assert (printed, asked) == (["True"], [("native call", "crc32('refund') in libz.so.1 through ctypes")])


def test_c_functions_that_compute_or_read_ask_nothing(guarded, project, mode):
    (project / "policy.txt").write_text("30 days")
    code = """
        import ctypes, ctypes.util, os, tempfile
        libc, libm = ctypes.CDLL(None), ctypes.CDLL(ctypes.util.find_library("m"))
        libm.sqrt.restype = ctypes.c_double
        print(libc.strlen(b"refund"), libc.getpid() == os.getpid(), libm.sqrt(ctypes.c_double(9)))
        print(os.read(libc.open(b"policy.txt", os.O_RDONLY), 100))
        print(libc.unlink(tempfile.mkstemp()[1].encode()))
    """
    assert guarded(code, mode) == (["6 True 3.0", "b'30 days'", "0"], [])


def test_duckdb_reads_and_scratch_files_ask_nothing(guarded, project, mode, agent_python):
    (project / "orders.csv").write_text("note\ncopy to\n")
    code = """
        import duckdb, tempfile
        database = duckdb.connect()
        database.execute("CREATE TABLE orders(note text); COPY orders FROM 'orders.csv' (HEADER)")
        database.execute("INSERT INTO orders VALUES (?)", ["COPY orders TO 'x'"])
        database.execute("ATTACH ':memory:' AS other")
        path = tempfile.mkdtemp() + "/copy.csv"
        database.execute(f"COPY (SELECT * FROM orders WHERE note SIMILAR TO 'copy.*') TO '{path}'")
        print(open(path).read().splitlines())
    """
    assert guarded(code, mode, python=agent_python) == (["['note', 'copy to']"], [])


def test_each_duckdb_statement_that_writes_a_file_is_blocked(guarded, project, agent_python):
    code = """
        import duckdb
        database = duckdb.connect()
        for write in (
            lambda: database.execute("EXPORT DATABASE 'backup'"),
            lambda: database.execute("ATTACH 'shop.duckdb'"),
            lambda: database.execute("/* plan */ EXPLAIN ANALYZE COPY (SELECT 1) TO 'a.csv'"),
            lambda: database.execute("COPY (SELECT 1) TO ?", ["b.csv"]),
            lambda: database.execute(database.extract_statements("COPY (SELECT 1) TO 'c.csv'")[0]),
            lambda: database.cursor().sql("COPY (SELECT 1) TO 'd.csv'"),
            lambda: database.sql("SELECT 1").query("one", "COPY one TO 'e.csv'"),
            lambda: database.sql("SELECT 1").to_parquet(file_name="f.parquet"),
        ):
            try:
                write()
            except PermissionError:
                print("blocked")
    """
    printed, _ = guarded(code, "guarded", python=agent_python)
    assert (printed, list(project.iterdir())) == (["blocked"] * 8, [])
