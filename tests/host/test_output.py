import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from inspector.databases.detection import open_library
from inspector.databases.locations import library_location
from inspector.host import output as output_module
from inspector.host.errors import ThawpointError
from inspector.host.folders import config_folder
from inspector.host.output import replace_files, write_output
from inspector.replay.agent_files import list_agent_files
from inspector.replay.profile import NamedFunction, Profile


def write_content(path, inputs=(), force=True):
    with write_output(path, inputs, force=force) as file:
        file.write(b"new")


def create_file(path, text="old"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_replacement_is_atomic_and_private(tmp_path):
    path = create_file(tmp_path / "report.html")
    path.chmod(0o644)
    with write_output(path) as file:
        file.write(b"new")
        file.flush()
        assert path.read_text() == "old"
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o600)
    assert list(tmp_path.iterdir()) == [path]


def test_failure_keeps_the_existing_file(tmp_path):
    path = create_file(tmp_path / "report.html")
    with pytest.raises(KeyboardInterrupt), write_output(path):
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_no_file_of_a_group_is_replaced_if_one_fails(tmp_path):
    path = create_file(tmp_path / "test_case.py")
    with pytest.raises(ThawpointError, match="cannot be written"):
        replace_files({path: b"new", tmp_path / "missing" / "case.thaw": b"new"})
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_symlink_is_followed(tmp_path):
    target, link = create_file(tmp_path / "reports" / "target"), tmp_path / "latest"
    link.symlink_to(target)
    write_content(link)
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_descriptor_is_appended_to(tmp_path):
    log = create_file(tmp_path / "log")
    with log.open("ab") as file:
        write_content(Path(f"/dev/fd/{file.fileno()}"))
    assert log.read_text() == "oldnew"


def test_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_content(pipe)
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


def test_windows_rename_keeps_the_file_open_for_appending(tmp_path, monkeypatch):
    with output_module.StagedFile(path := tmp_path / "run.thaw") as staged:
        staged.file.write(b"first ")
        with monkeypatch.context() as patch:
            patch.setattr(output_module.sys, "platform", "win32")
            staged.publish(keep_open=True)
        staged.file.write(b"second")
    assert path.read_text() == "first second"


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
@pytest.mark.parametrize("input_name", ["traces", "traces/deep/chat.json"])
def test_link_to_an_input_is_refused(tmp_path, create_link, input_name):
    source = create_file(tmp_path / "traces/deep/chat.json")
    create_link(source, tmp_path / "output")
    with pytest.raises(ThawpointError, match="input"):
        write_content(tmp_path / "output", [tmp_path / input_name])
    assert source.read_text() == "old"


def test_file_linked_from_a_source_directory_is_refused(tmp_path):
    source, directory = create_file(tmp_path / "chat.json"), tmp_path / "traces"
    directory.mkdir()
    (directory / "chat.json").symlink_to(source)
    with pytest.raises(ThawpointError, match="input"):
        write_content(source, [directory])
    write_content(directory / "report.html", [directory])
    assert (source.read_text(), (directory / "report.html").read_text()) == ("old", "new")


def test_libraries_sidecars_and_settings_are_refused_without_being_inputs(tmp_path):
    open_library(str(tmp_path / "team.db")).close()
    with closing(sqlite3.connect(tmp_path / "other.db")) as database:
        database.execute("CREATE TABLE spans (id)")
    protected = {
        tmp_path / "team.db": "library",
        Path(library_location()): "library",
        tmp_path / "other.db-wal": "part of the database",
        tmp_path / "team.db-journal": "part of the database",
        config_folder() / "redaction.json": "settings",
        tmp_path: "is a directory",
    }
    for path, message in protected.items():
        with pytest.raises(ThawpointError, match=message):
            write_content(path)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"command": ["python", "-m", "desk"]}, "desk/__main__.py"),
        ({"command": ["python", "-m", "desk"]}, "desk/billing.py"),
        ({"command": ["uvicorn", "desk.billing:app"]}, "desk/__init__.py"),
        ({"command": ["python", "agent.py", "--prompt=prompt.txt", "x" * 5000]}, "prompt.txt"),
        ({"function": "agent:main"}, "tools.py"),
        ({"functions": {"refund": NamedFunction("desk.billing:refund")}}, "desk/billing.py"),
        ({"script": "agent.py", "state_files": ["state.db"]}, "state.db"),
    ],
)
def test_agent_files_are_refused(tmp_path, fields, name):
    create_file(tmp_path / "agent.py", "def main():\n    from tools import refund")
    create_file(tmp_path / "desk/__main__.py", "from . import billing")
    for other in ("tools.py", "desk/__init__.py", "desk/billing.py", "prompt.txt", "test_agent.py"):
        create_file(tmp_path / other)
    profile = Profile(folder=str(tmp_path), **fields)
    with pytest.raises(ThawpointError, match="input"):
        write_content(tmp_path / name, list_agent_files(profile, tmp_path / name))
    write_content(test := tmp_path / "test_agent.py", list_agent_files(profile, test))
    assert test.read_text() == "new"
