import os
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from inspector.host.temporary import TemporaryDirectory, remove_stale_directories

OWNER_SCRIPT = """
import pathlib, sys
from inspector.host.temporary import TemporaryDirectory
directories = [TemporaryDirectory(), TemporaryDirectory(pathlib.Path(sys.argv[1]))]
for directory in directories:
    (directory.path / "payload").write_text("private")
    print(directory.path, flush=True)
sys.stdin.read()
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    (path := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return path


def start_owner(output_directory):
    command = [sys.executable, "-c", OWNER_SCRIPT, output_directory]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    return process, [Path(process.stdout.readline().strip()) for _ in range(2)]


def test_directory_is_private_and_removed_with_read_only_content(root):
    with TemporaryDirectory() as path:
        assert stat.S_IMODE(path.stat().st_mode) == 0o700
        (path / "cache").mkdir()
        (path / "cache" / "entry").touch()
        (path / "cache").chmod(0o500)
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("is_registry_shared", [False, True])
def test_only_directories_of_a_killed_process_are_removed(root, tmp_path, is_registry_shared):
    unrelated = [root / "thawpoint-0123456789ab"]
    if is_registry_shared:
        unrelated.append(root / f"thawpoint-user-{os.geteuid()}")
    for path in unrelated:
        path.mkdir()
        path.chmod(0o777)
    (killed, killed_paths), (running, running_paths) = start_owner(tmp_path), start_owner(tmp_path)
    with killed, running:
        killed.kill()
        killed.wait()
        assert all(path.exists() for path in killed_paths)
        remove_stale_directories()
        assert not any(path.exists() for path in killed_paths)
        assert all((path / "payload").exists() for path in running_paths)
    assert sorted(tmp_path.rglob("*")) == [root, *unrelated]


def test_lock_file_cannot_name_an_unrelated_directory(root, tmp_path):
    (documents := tmp_path / "documents").mkdir()
    (registry := root / f"thawpoint-user-{os.geteuid()}").mkdir(mode=0o700)
    (registry / "thawpoint-0123456789ab.lock").write_text(str(documents))
    remove_stale_directories()
    assert (documents.exists(), registry.exists()) == (True, False)
