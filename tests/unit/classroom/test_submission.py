import os
from datetime import datetime

import pytest

from autograder.classroom.submission import Submission
from autograder.errors import UserError


@pytest.fixture
def submission(tmp_path):
    (tmp_path / "ann" / "toy").mkdir(parents=True)
    return Submission(tmp_path / "ann" / "toy")


def write_file(submission, name, content="{}"):
    path = submission.directory / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")
    return path


def test_notebooks_are_found_at_any_depth_except_in_ignored_directories(submission):
    expected = [write_file(submission, name) for name in ("a/b/toy.IPYNB", "toy.ipynb.txt")]
    for name in (".ipynb_checkpoints/toy.ipynb", "__MACOSX/toy.ipynb", "notes.pdf"):
        write_file(submission, name)
    assert submission.find_notebooks() == expected


def test_linked_files_are_not_read(submission, tmp_path):
    other = Submission(tmp_path / "bo" / "toy")
    for name in ("toy.ipynb", "timestamp.txt"):
        (submission.directory / name).symlink_to(write_file(other, name, "2027-01-31"))
    (submission.directory / "linked").symlink_to(other.directory)
    assert submission.read_timestamp() is None
    with pytest.raises(UserError, match="holds no notebook"):
        submission.find_notebooks()


def test_linked_student_directory_is_rejected(submission, tmp_path):
    write_file(submission, "toy.ipynb")
    (tmp_path / "bo").symlink_to(tmp_path / "ann")
    with pytest.raises(UserError, match="directory is a link"):
        Submission(tmp_path / "bo" / "toy").find_notebooks()


def test_notebook_count_limit(submission):
    for index in range(40):
        write_file(submission, f"{index}.ipynb")
    assert len(submission.find_notebooks()) == 40
    write_file(submission, "40.ipynb")
    with pytest.raises(UserError, match="more than 40 notebooks"):
        submission.find_notebooks()


@pytest.mark.parametrize(
    "text", ["2027-01-31 22:00:00.000000 UTC", "2027-01-31T17:00-05:00", "\ufeff2027-01-31 22:00\n"]
)
def test_timestamp_is_naive_utc(submission, text):
    write_file(submission, "timestamp.txt", text)
    assert submission.read_timestamp() == datetime(2027, 1, 31, 22)


def test_invalid_timestamp_is_rejected(submission):
    write_file(submission, "timestamp.txt", "Monday")
    with pytest.raises(UserError, match="timestamp.txt contains 'Monday'"):
        submission.read_timestamp()


@pytest.mark.parametrize(
    "name, content, is_changed",
    [
        ("toy.ipynb", "{}", False),
        ("notes.pdf", "", False),
        ("toy.ipynb", "[]", True),
        ("copy.ipynb", "{}", True),
        ("timestamp.txt", "2027-01-31", True),
    ],
)
def test_fingerprint_depends_on_notebooks_and_timestamp(submission, name, content, is_changed):
    os.utime(write_file(submission, "toy.ipynb"), (0, 0))
    original = submission.compute_fingerprint()
    write_file(submission, name, content)
    assert (submission.compute_fingerprint() != original) is is_changed
