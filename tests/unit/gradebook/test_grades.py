from dataclasses import replace

from autograder.gradebook.grades import Grade, ManualGrade, read_grades, write_manual_grades
from autograder.gradebook.recording import record_result


def test_read_grades_agrees_with_nbgrader(toy, classroom, result):
    record_result(classroom, result, None, previous=None)
    toy.set_manual_score("ann", "layer", 0)
    with toy.open_gradebook() as gradebook:
        gradebook.find_grade("layer_backward", "toy", "toy", "ann").extra_credit = 0.5
        gradebook.find_comment("why", "toy", "toy", "ann").manual_comment = "Say more."
        gradebook.db.commit()
        nbgrader_score = gradebook.find_submission("toy", "ann").score
    grades = read_grades(classroom, "toy")["ann"]
    assert grades.score == nbgrader_score == 3.5
    assert grades.cells == {
        "layer": Grade(2, 2, 0, None, False),
        "layer_backward": Grade(4, 3, None, 0.5, False),
        "running_total": Grade(1, 0, None, None, False),
        "why": Grade(3, None, None, None, True),
    }
    assert (grades.pending_cells, grades.comments) == (["why"], {"why": "Say more."})


def test_manual_grade_is_written_for_one_student_only(toy, classroom, result):
    for student in ("ann", "bo"):
        record_result(classroom, replace(result, student=student), None, previous=None)
    [grades] = read_grades(classroom, "toy", "bo").values()
    write_manual_grades(classroom, [ManualGrade(grades.notebook_id, "why", 2, "Good.")])
    with toy.open_gradebook() as gradebook:
        submissions = gradebook.assignment_submissions("toy")
        assert {s.student_id: (s.score, s.needs_manual_grade) for s in submissions} == {
            "ann": (5, True),
            "bo": (7, False),
        }
        assert gradebook.find_comment("why", "toy", "toy", "bo").comment == "Good."


def test_manual_score_of_a_dropped_exercise_does_not_count():
    grade = Grade(0, auto_score=0, manual_score=3, extra_credit=1, needs_manual_grade=True)
    assert (grade.score, grade.is_pending) == (1, False)
