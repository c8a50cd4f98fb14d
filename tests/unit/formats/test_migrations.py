import math

import pytest

from autograder.formats.migrations import DocumentKind, migrate_document


def migrate_result(fingerprint):
    lists = dict.fromkeys(["items", "repairs", "doubts", "cell_errors"], [])
    result = {"student": "ada", "assignment": "toy", "fingerprint": fingerprint, "problem": ""}
    return migrate_document(result | lists, DocumentKind.RESULT, 1)


@pytest.mark.parametrize(
    ("text", "limits"),
    [("[10, 300, 1024]", [10, 300, 1024]), ("[0.5, inf, 9]", [0.5, math.inf, 9])],
)
def test_a_version_1_fingerprint_is_split_into_fields(text, limits):
    expected = {"source": "abc", "limits": limits, "submission": "def", "code": None}
    assert migrate_result(f"abc {text} def")["fingerprint"] == expected


def test_empty_strings_of_version_1_become_none():
    result = migrate_result("")
    assert (result["fingerprint"], result["error"]) == (None, None)


def test_a_version_1_receipt_keeps_every_field():
    receipt = {"lms": "", "prefix": "p", "late": True, "attachment": 5, "replaced": ["digest"]}
    assert migrate_document({"ada": receipt}, DocumentKind.RECEIPTS, 1)["students"]["ada"] == {
        "platform": None,
        "feedback_prefix": "p",
        "late": True,
        "upload_id": 5,
        "replaced_digests": ["digest"],
    }
