"""On generated downloads and rosters, no two students are merged and no score moves."""

import random
import shutil
from collections import Counter
from types import SimpleNamespace

import pytest

from autograder.assignments.prepare import open_assignment
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.lms.collect import CollectOptions, collect_download
from autograder.lms.grade_csv import format_assignment_csv
from autograder.lms.grade_file import fill_grade_column
from autograder.lms.roster import read_roster
from autograder.lms.student_registry import load_registry
from support.lms import make_zip
from support.lms_files import (
    POINTS,
    SAMPLE_PLATFORMS,
    SampleTerm,
    format_groups_file,
    generate_term,
)

SEEDS = [*range(30), 73]  # in the last, a group has a student's number
for_each_platform = pytest.mark.parametrize("platform", SAMPLE_PLATFORMS, ids=lambda p: p.name)


class TermRun:
    """Collects and exports a term. Each notebook holds its serial number, which is its score."""

    def __init__(self, lms_class, platform, term):
        self.lms_class, self.platform, self.term = lms_class, platform, term
        self.roster = lms_class.write_input_file("roster.csv", platform.format_grade_file(term))
        self.groups = lms_class.write_input_file("groups.csv", format_groups_file(term))
        for directory in ("submitted", "replaced", "private/lms"):
            shutil.rmtree(lms_class.root / directory, ignore_errors=True)
        lms_class.execute_sql("DELETE FROM student")

    def collect(self, assignment, uploads, has_roster, has_groups):
        term = SampleTerm(self.term.students, uploads, self.term.title, self.term.is_flat)
        files = self.platform.make_download(term, lambda upload: str(upload.serial))
        options = CollectOptions(
            self.roster if has_roster else None,
            self.groups if has_groups and self.platform.needs_groups_file else None,
        )
        download = self.lms_class.write_input_file("download.zip", make_zip(files))
        return collect_download(assignment, download, options)

    def read_serials(self):
        """Return the serial numbers of the notebooks under each id."""
        serials = {}
        for path, content in self.lms_class.read_files().items():
            serials.setdefault(path.split("/")[0], []).append(int(content))
        return serials

    def export(self, assignment):
        grades = {
            owner: SimpleNamespace(score=max(serials), max_score=POINTS, late_penalty=0, cells={})
            for owner, serials in self.read_serials().items()
        }
        status = SimpleNamespace(assignment=assignment, final_grades=grades, withheld_reasons={})
        if self.platform.name == "plain":
            text = format_assignment_csv(load_registry(assignment.classroom), status)
        else:
            roster = read_roster(self.roster)
            fill_grade_column(roster, status, None, None)
            text = roster.table.serialize().decode()
        return self.platform.read_scores(text)

    def get_expected_scores(self):
        uploads = {s.email: self.term.get_expected_upload(s) for s in self.term.students}
        return {email: str(upload.serial) if upload else "" for email, upload in uploads.items()}


@pytest.fixture
def assignment(lms_class):
    with open_assignment(Classroom(lms_class.root), "toy") as assignment:
        yield assignment


@for_each_platform
def test_with_a_roster_each_student_gets_their_own_score(lms_class, assignment, platform):
    for seed in SEEDS:
        term = generate_term(generator := random.Random(seed))
        run = TermRun(lms_class, platform, term)
        early_uploads = term.uploads[: generator.randint(1, len(term.uploads))]
        for uploads in (early_uploads, term.uploads, early_uploads):
            result = run.collect(assignment, uploads, has_roster=True, has_groups=True)
            assert result.platform.name == platform.name, seed
        expected = run.get_expected_scores()
        if platform.name == "Brightspace":  # only names link its downloads to its grade file
            name_counts = Counter(student.name for student in term.students)
            namesakes = [s for s in term.students if name_counts[s.name] > 1 and not s.group]
            expected |= {student.email: "" for student in namesakes}
        assert run.export(assignment) == expected, seed


@for_each_platform
@pytest.mark.parametrize("has_roster", [False, True], ids=["no roster", "no groups file"])
def test_with_less_evidence_a_score_is_right_or_withheld(
    lms_class, assignment, platform, has_roster
):
    score_count = 0
    for seed in SEEDS:
        term = generate_term(random.Random(seed))
        run = TermRun(lms_class, platform, term)
        run.collect(assignment, term.uploads, has_roster, has_groups=False)
        for serials in run.read_serials().values():
            assert len({term.uploads[serial].owner for serial in serials}) == 1, seed
        try:
            scores = run.export(assignment)
        except UserError as error:
            assert "give it to `collect` as --roster" in str(error), seed
        else:
            exported = {email: score for email, score in scores.items() if score}
            assert exported.items() <= run.get_expected_scores().items(), seed
            score_count += len(exported)
        # Collecting again with all the files repairs whatever was withheld.
        run.collect(assignment, term.uploads, has_roster=True, has_groups=True)
        if len({student.name for student in term.students}) == len(term.students):
            assert run.export(assignment) == run.get_expected_scores(), seed
    assert score_count or (platform.name, has_roster) == ("plain", False)  # that has no emails
