import pytest

from autograder.errors import UserError
from autograder.lms.roster import read_roster


@pytest.fixture
def parse_roster(tmp_path):
    def parse(text):
        (tmp_path / "roster.csv").write_text(text)
        return read_roster(tmp_path / "roster.csv").parse_entries("04-gru")

    return parse


@pytest.mark.parametrize(
    "text, expected",
    [
        ("id,name,advisor,email\nada,A,x@example.org,a@example.org", ["a@example.org"]),
        ("id,advisor email,Campus E-mail\nada,x@example.org,a@example.org", ["a@example.org"]),
        ("id,name,advisor,email\nada,A,x@example.org,", []),
        ("id,name,parent\nada,A,x@example.org", []),
        ("Student,ID,SIS Login ID,Section\nA,11,a@example.org,x@example.org", ["a@example.org"]),
    ],
)
def test_only_the_students_own_email_is_read(parse_roster, text, expected):
    [entry] = parse_roster(text)
    emails = [i for i in entry.identity.identifiers if i.startswith("email:")]
    assert emails == [f"email:{address}" for address in expected]


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n1.23E+08,Ada\n1.23E+08,Bo",
        "id;name\n1,23E+08;Ada",
        "Student,ID,Section\nAda,1.23E+08,A",
        "Username,Last Access\n1.23457E+11,",
        "OrgDefinedId,End-of-Line Indicator\n1E+08,#",
    ],
)
def test_rounded_id_is_refused(parse_roster, text):
    with pytest.raises(UserError, match="row 2: a spreadsheet has rounded the id to 1"):
        parse_roster(text)


def test_id_with_two_names_is_refused(parse_roster):
    with pytest.raises(UserError, match="rows 2 and 3 give one id to 'Ada' and 'Bo'"):
        parse_roster("id,name\n7,Ada\n7,Bo")


def test_login_outranks_the_local_part_of_another_students_email(parse_roster):
    ada, bo = parse_roster("id,email\nada,a@example.org\nbo,ada@example.com")
    assert "login:ada" in set(ada.identity.identifiers) - set(bo.identity.identifiers)


def test_added_total_row_is_not_a_brightspace_student(parse_roster):
    [entry] = parse_roster("Username,End-of-Line Indicator\n#ada,#\nTotal,")
    assert entry.identity.proposed_id == "ada"
