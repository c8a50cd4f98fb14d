import errno
from pathlib import Path

import pytest

from autograder.atomic_write import write_atomically


@pytest.mark.parametrize("content", ["é\n", b"\xc3\xa9\n"])
def test_parent_directories_are_created_and_the_file_is_replaced(tmp_path, content):
    path = tmp_path / "a" / "b" / "file"
    write_atomically(path, "original")
    write_atomically(path, content)
    assert path.read_bytes() == b"\xc3\xa9\n"
    assert list(path.parent.iterdir()) == [path]


def test_failed_write_keeps_the_original(tmp_path, monkeypatch):
    def write_partially(path, content):
        path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "file"
    path.write_text("original")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(OSError, match="No space left"):
        write_atomically(path, "replacement")
    assert path.read_text() == "original"
    assert list(tmp_path.iterdir()) == [path]
