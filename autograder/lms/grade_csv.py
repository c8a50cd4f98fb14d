"""Grades as a plain CSV. A cell is empty, and never zero, where there is no final score."""

from autograder.assignments.status import AssignmentStatus
from autograder.classroom.receipts import Receipt, load_receipts
from autograder.lms.spreadsheet import CellValue, format_csv
from autograder.lms.student_registry import StudentRegistry
from autograder.lms.student_scores import get_student_scores

STUDENT_COLUMNS = ["student", "name", "email", "canvas id"]
TOTAL_COLUMNS = ["total", "out of", "late penalty"]


def format_assignment_csv(registry: StudentRegistry, status: AssignmentStatus) -> str:
    """Return one row per student, with the total and the score of each exercise and question."""
    assignment, student_scores = status.assignment, get_student_scores(status)
    final_grades, withheld = student_scores.final, student_scores.withheld
    receipts = load_receipts(assignment.classroom.paths, assignment.name)
    graded_ids = {grade_id for grades in final_grades.values() for grade_id in grades.cells}
    master_cells = assignment.classroom.load_master(assignment.name).cells
    grade_ids = [cell.grade_id for cell in master_cells if cell.grade_id in graded_ids]
    rows: list[list[CellValue]] = [[*STUDENT_COLUMNS, *TOTAL_COLUMNS, *grade_ids, "note"]]
    for student in registry.list_students(student_scores.submitters):
        scores: list[CellValue] = [None] * (len(TOTAL_COLUMNS) + len(grade_ids))
        note = withheld.get(student, "no submission")
        if grades := final_grades.get(student):
            scores = [grades.score, grades.max_score, grades.late_penalty]
            scores += [grades.cells[grade_id].score for grade_id in grade_ids]
            submitter = student_scores.submitters[student]
            notes = [f"submitted by {submitter}"] if submitter != student else []
            notes += ["late in the LMS"] if receipts.get(submitter, Receipt()).is_late else []
            note = "; ".join(notes)
        rows.append([*_get_student_cells(registry, student), *scores, note])
    return format_csv(rows)


def format_term_csv(registry: StudentRegistry, statuses: list[AssignmentStatus]) -> str:
    """Return one row per student, with the total of each assignment."""
    scores = {status.assignment.name: get_student_scores(status) for status in statuses}
    final_grades = {name: scores[name].final for name in scores}
    withheld = {name: scores[name].withheld for name in scores}
    submitters = {student for name in scores for student in scores[name].submitters}
    rows: list[list[CellValue]] = [[*STUDENT_COLUMNS, *final_grades, "note"]]
    for student in registry.list_students(submitters):
        totals = [g[student].score if student in g else None for g in final_grades.values()]
        notes = [f"{name}: {r[student]}" for name, r in withheld.items() if student in r]
        rows.append([*_get_student_cells(registry, student), *totals, ". ".join(notes)])
    return format_csv(rows)


def _get_student_cells(registry: StudentRegistry, student_id: str) -> list[str]:
    student = registry.students[student_id]
    return [student_id, student.name, *map(student.get_identifier, ("email", "canvas"))]
