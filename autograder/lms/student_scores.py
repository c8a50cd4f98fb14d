"""Each student's final score: that of their own submission, or else that of their group's."""

from dataclasses import dataclass

from autograder.assignments.status import AssignmentStatus
from autograder.classroom.receipts import load_receipts
from autograder.gradebook.grades import SubmissionGrades


@dataclass
class StudentScores:
    """By student, and not by group: the `final` grades, and the reason for each `withheld` one."""

    final: dict[str, SubmissionGrades]
    withheld: dict[str, str]
    submitters: dict[str, str]  # the id in submitted/ that each of those students is graded under


def get_student_scores(status: AssignmentStatus) -> StudentScores:
    """Give each group's score in `status` to its members."""
    final_grades, withheld = status.final_grades, status.withheld_reasons
    submitted = final_grades.keys() | withheld.keys()
    receipts = load_receipts(status.assignment.classroom.paths, status.assignment.name)
    groups = {
        student: receipt.group
        for student, receipt in receipts.items()
        if receipt.group and receipt.group in submitted and student not in submitted
    }
    # A group with no members stays under its own id, so that its score is reported.
    submitters = {student: student for student in sorted(submitted - set(groups.values()))} | groups
    return StudentScores(
        {
            s: final_grades[submitter]
            for s, submitter in submitters.items()
            if submitter in final_grades
        },
        {s: withheld[submitter] for s, submitter in submitters.items() if submitter in withheld},
        submitters,
    )
