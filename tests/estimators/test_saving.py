"""Where `save` writes: as `open(path, "w")` would, and without harm to an earlier file."""

import errno
import os
import stat
import subprocess
import sys
import tempfile
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

import stumpwise

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs pipes, links and owners")
NOBODY = 65534
as_root = pytest.mark.skipif(sys.platform == "win32" or os.geteuid(), reason="needs two users")


@pytest.fixture(scope="module")
def model():
    return stumpwise.AdaBoostClassifier().fit([[0], [1]], ["a", "b"])


@pytest.fixture
def folder():
    """Unlike pytest's own, any user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


@contextmanager
def unprivileged():
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def holds_the_model(path):
    return stumpwise.load(path).predict([[1], [0]]).tolist() == ["b", "a"]


def test_a_pipe_gets_the_file_and_stays_a_pipe(model, folder):
    os.mkfifo(pipe := folder / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        model.save(pipe)
        (folder / "copy").write_bytes(reader.read())
    assert pipe.is_fifo() and holds_the_model(folder / "copy")


def test_a_terminal_stays_a_device(model):
    ours, theirs = os.openpty()
    model.save(name := os.ttyname(theirs))
    assert Path(name).is_char_device() and os.read(ours, 10) == b'{"format":'
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("exists", [False, True])
def test_links_are_followed(model, folder, exists):
    (folder / "models").mkdir()
    (folder / "latest").symlink_to("models/current")
    (folder / "models/current").symlink_to("v2.json")
    if exists:
        (folder / "models/v2.json").write_text("earlier")
    model.save(folder / "latest")
    assert (folder / "latest").is_symlink() and (folder / "models/current").is_symlink()
    assert holds_the_model(folder / "models/v2.json")


def test_a_read_only_file_is_refused(model, folder):
    with unprivileged():
        (path := folder / "model.json").write_text("earlier")
        path.chmod(0o444)
        with pytest.raises(PermissionError):
            model.save(path)
    assert path.read_text() == "earlier"


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and extended attributes")
def test_an_open_file_and_extended_attributes_are_kept(model, folder):
    with open(path := folder / "model.json", "w+b") as held:
        model.save(f"/proc/self/fd/{held.fileno()}")
        assert held.read(10) == b'{"format":'
    try:
        os.setxattr(path, "user.origin", b"audit")
    except OSError:
        pytest.skip("the file system has no extended attributes")
    model.save(path)
    assert os.getxattr(path, "user.origin") == b"audit"


@as_root
def test_a_file_keeps_its_owner_and_mode_whoever_saves(model, folder):
    (path := folder / "model.json").write_text("earlier")
    os.chown(path, NOBODY - 1, NOBODY - 2)
    path.chmod(0o646)
    for user in nullcontext(), unprivileged():
        path.write_text("x" * 10_000)
        with user:
            model.save(path)
        found = path.stat()
        assert (found.st_uid, found.st_gid) == (NOBODY - 1, NOBODY - 2)
        assert stat.S_IMODE(found.st_mode) == 0o646 and holds_the_model(path)
    assert list(folder.iterdir()) == [path]


@pytest.mark.parametrize("is_replaceable", [True, False])
def test_a_full_disk_leaves_the_earlier_file(folder, is_replaceable):
    script = f"""
import os, resource, stumpwise
model = stumpwise.AdaBoostClassifier().fit([[0], [1]], [0, 1])
os.seteuid(os.geteuid() or {NOBODY})
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
try:
    model.save({str(path := folder / "model.json")!r})
except OSError as error:
    print(error.errno)
"""
    path.write_text("earlier")
    path.chmod(0o666)
    folder.chmod(0o777 if is_replaceable else 0o555)
    if is_replaceable and not os.geteuid():
        os.chown(path, NOBODY, -1)
    assert int(subprocess.check_output([sys.executable, "-c", script])) == errno.EFBIG
    assert list(folder.iterdir()) == [path] and path.read_text() == "earlier"


def test_errors_are_those_of_open(model, folder):
    (folder / "file").touch()
    (folder / "loop").symlink_to("loop")
    for name in "absent/model.json", "file/model.json", ".", "loop":
        for mode, act in ("w", model.save), ("r", stumpwise.load):
            with pytest.raises(OSError) as expected:
                open(folder / name, mode)  # noqa: SIM115
            with pytest.raises(expected.type) as found:
                act(folder / name)
            for field in "errno", "filename", "strerror":
                assert getattr(found.value, field) == getattr(expected.value, field)


def test_a_byte_order_mark_is_skipped(model, folder):
    model.save(path := folder / "model.json")
    path.write_text(path.read_text(), encoding="utf-8-sig")
    assert holds_the_model(path)
