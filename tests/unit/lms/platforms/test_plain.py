import pytest

from autograder.lms.platforms import PLAIN
from autograder.lms.spreadsheet import Row
from support.downloads import make_context, make_files

ROSTER = {"login:ann": "Ann Lee", "login:bo": "Bo Sample", "login:cy": "Cy Sample"}


def list_owners(paths, roster=()):
    """Return each path's student: "?" if it is in doubt, and "-" if there is none."""
    files = make_files(paths.split())
    results = {str(r.file): r for r in PLAIN.attribute_files(files, make_context(roster))}
    owners = {path: "?" if r.doubt else r.identity.proposed_id for path, r in results.items()}
    return " ".join(owners.get(str(file), "-") for file in files)


@pytest.mark.parametrize("roster", [{}, ROSTER], ids=["no roster", "roster"])
@pytest.mark.parametrize(
    "paths, expected",
    [
        ("ann/gru.ipynb bo/a/gru.ipynb", "ann bo"),
        ("ann.ipynb bo.zip/gru.ipynb cy.ipynb.txt", "ann bo cy"),
        ("ann_gru.ipynb 04-gru-bo.ipynb cy(1).ipynb", "ann bo cy"),
        ("ann_2027_10_15.ipynb bo-15.10.2027.ipynb", "ann bo"),
        ("ann.ipynb gru(1).ipynb hw4_final.ipynb", "ann - -"),
        ("hw2034.ipynb my/gru.ipynb 12.ipynb gru_2.ipynb", "hw2034 my 12 -"),
        ("sec1/01/gru.ipynb sec1/02/gru.ipynb sec2/03/gru.ipynb", "01 02 03"),
        ("week4/all/ann/gru.ipynb week4/all/bo/gru.ipynb", "ann bo"),
        ("stuff/all/ann.ipynb stuff/all/bo.ipynb", "ann bo"),
        ("submitted/ann/04-gru/gru.ipynb", "ann"),
        ("download/ann/gru.ipynb", "ann"),
        ("ann/draft.ipynb ann/final.ipynb", "ann ann"),
        ("ann/draft/gru.ipynb ann/final/gru.ipynb bo/gru.ipynb", "ann ann bo"),
        ("ann/gru.ipynb ann/bo.ipynb cy/gru.ipynb", "ann ann cy"),
        ("ann/gru.ipynb late/bo.ipynb late/cy.ipynb", "ann bo cy"),
        ("ann/gru_final.ipynb ann/plots.ipynb bo/mywork.ipynb bo/notes.ipynb", "ann ann bo bo"),
        ("ann/x/a.ipynb ann/y/a.ipynb bo/x/a.ipynb bo/y/a.ipynb", "ann ann bo bo"),
        ("A/ann/gru.ipynb A/bo/gru.ipynb B/cy/gru.ipynb", "ann bo cy"),
        ("A.zip/ann/gru.ipynb A.zip/bo/gru.ipynb B.zip/cy.zip/gru.ipynb", "ann bo cy"),
        ("section-1/ann.ipynb section-1/bo.ipynb section-2/cy.ipynb", "ann bo cy"),
        ("Section_A/ann/gru.ipynb Section_B/bo/gru.ipynb cy/gru.ipynb", "ann bo cy"),
        ("all/lab1/ann/gru.ipynb all/lab2/bo/gru.ipynb", "ann bo"),
        ("sec1/ann/gru.ipynb sec1/bo/gru.ipynb sec2/ann/gru.ipynb", "? bo ?"),
    ],
)
def test_layout_is_recognized(paths, expected, roster):
    assert list_owners(paths, roster) == expected


@pytest.mark.parametrize(
    "paths, without_roster, with_roster",
    [
        ("A/ann.ipynb A/bo.ipynb B/cy.ipynb", "? ? ?", "ann bo cy"),
        ("A/ann/gru.ipynb A/bo/gru.ipynb cy/gru.ipynb", "? ? cy", "ann bo cy"),
        ("A/x/gru.ipynb A/bo/gru.ipynb B/x/gru.ipynb B/cy/gru.ipynb", "? ? ? ?", "? bo ? cy"),
        ("Spring/ann/gru.ipynb Spring/bo/gru.ipynb Spring/gru.ipynb", "? ? ?", "ann bo -"),
        ("ann/gru.ipynb extra/bo.ipynb extra/cy.ipynb", "ann ? ?", "ann bo cy"),
        ("ann/x/gru.ipynb ann/y/gru.ipynb bo/gru.ipynb", "? ? bo", "ann ann bo"),
        ("ann_2027_1_5.ipynb ann_2027_1_6.ipynb", "ann_2027_1_5 ann_2027_1_6", "ann ann"),
    ],
)
def test_roster_decides_an_ambiguous_layout(paths, without_roster, with_roster):
    assert (list_owners(paths), list_owners(paths, ROSTER)) == (without_roster, with_roster)


@pytest.mark.parametrize(
    "title, expected", [("Student_ID", True), ("E-mail", True), ("Surname", True), ("Score", False)]
)
def test_is_header(title, expected):
    assert PLAIN.is_header(Row(1, title, [title]), []) is expected
