import json

import numpy as np
import pytest

from autograder.errors import UserError
from autograder.formats.documents import UnreadableDocumentError, read_document, write_document
from autograder.formats.migrations import FORMAT_VERSION, DocumentKind


@pytest.fixture
def path(tmp_path):
    return tmp_path / "document.json"


def test_a_document_round_trips_with_its_version(path):
    write_document(path, {"values": np.arange(3.0)})
    assert json.loads(path.read_bytes())["format"] == FORMAT_VERSION
    [(name, values)] = read_document(path, DocumentKind.KEY).items()
    assert (name, values.tolist()) == ("values", [0, 1, 2])


def test_reading_migrates_without_writing(path):
    content = json.dumps({"toy/toy.ipynb": "digest"})
    path.write_text(content)
    assert read_document(path, DocumentKind.MANIFEST) == {"digests": {"toy/toy.ipynb": "digest"}}
    assert path.read_text() == content


@pytest.mark.parametrize("student", ["format", "students", "$array"])
def test_a_student_id_is_never_read_as_a_field_name(path, student):
    path.write_text(json.dumps({student: ["canvas:1"]}))
    assert read_document(path, DocumentKind.IDENTITIES) == {"students": {student: ["canvas:1"]}}


def test_a_later_version_is_refused_and_is_not_treated_as_corrupt(path):
    path.write_text(json.dumps({"format": FORMAT_VERSION + 1}))
    with pytest.raises(UserError, match="Upgrade rnn-course") as caught:
        read_document(path, DocumentKind.RESULT)
    assert type(caught.value) is UserError


@pytest.mark.parametrize("content", ["", "{", "[]"])
def test_a_corrupt_document_is_named(path, content):
    path.write_text(content)
    with pytest.raises(UnreadableDocumentError, match=r"upload receipts .*document\.json"):
        read_document(path, DocumentKind.RECEIPTS)
