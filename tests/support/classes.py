"""A class directory under test, and the toy lesson."""

import json
import shutil

from autograder.authoring.master import Master
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from support.commands import FIXTURES, run_cli

TOY_CHECKOUT = FIXTURES / "toy"
REFERENCE_ANSWERS = get_reference_answers(Master(TOY_CHECKOUT / "source" / "toy"))
FULL_SCORES = {"layer": 2, "layer_backward": 4, "running_total": 1}


class SampleClass:
    """The class at `root`, and one assignment in it."""

    def __init__(self, root, assignment="toy"):
        self.root, self.assignment = root, assignment
        self.released_notebook = next((root / "release" / assignment).glob("*.ipynb"))

    def copy(self, destination):
        return type(self)(shutil.copytree(self.root, destination, symlinks=True), self.assignment)

    def configure(self, **settings):
        with (self.root / "nbgrader_config.py").open("a") as config:
            config.writelines(f"c.Grading.{name} = {v!r}\n" for name, v in settings.items())

    def read_blank_notebook(self):
        return json.loads(self.released_notebook.read_bytes())

    def make_solved_notebook(self, **answers):
        """Return the toy lesson with the reference answers, except for those in `answers`."""
        return fill_notebook(self.read_blank_notebook(), REFERENCE_ANSWERS | answers)

    def submit(self, student, notebook, name=None):
        directory = self.root / "submitted" / student / self.assignment
        path = directory / (name or self.released_notebook.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(notebook if isinstance(notebook, bytes) else json.dumps(notebook).encode())
        return path

    def run_cli(self, *arguments, **options):
        return run_cli(*arguments, cwd=self.root, **options)

    def open_gradebook(self):
        from nbgrader.api import Gradebook

        from autograder.classroom.gradebook_location import format_gradebook_url
        from autograder.classroom.paths import ClassPaths

        return Gradebook(format_gradebook_url(ClassPaths(self.root)))

    def read_scores(self):
        """Return each student's autograded scores, as nbgrader itself reads them."""
        with self.open_gradebook() as gradebook:
            return {
                submission.student_id: {
                    grade.name: grade.auto_score
                    for grade in submission.notebooks[0].grades
                    if grade.cell.cell_type == "code"
                }
                for submission in gradebook.find_assignment(self.assignment).submissions
            }

    def set_manual_score(self, student, grade_id, score):
        """Save a score as the formgrader does."""
        with self.open_gradebook() as gradebook:
            notebook = self.released_notebook.stem
            grade = gradebook.find_grade(grade_id, notebook, self.assignment, student)
            grade.manual_score, grade.needs_manual_grade = score, False
            gradebook.db.commit()

    def set_extra_credit(self, student, grade_id, points):
        with self.open_gradebook() as gradebook:
            notebook = self.released_notebook.stem
            gradebook.find_grade(grade_id, notebook, self.assignment, student).extra_credit = points
            gradebook.db.commit()

    def set_comment(self, student, answer_id, text):
        with self.open_gradebook() as gradebook:
            notebook = self.released_notebook.stem
            comment = gradebook.find_comment(answer_id, notebook, self.assignment, student)
            comment.manual_comment = text
            gradebook.db.commit()

    def load_result(self, student):
        """Return the stored SubmissionResult."""
        from autograder.classroom.paths import ClassPaths
        from autograder.classroom.results import load_result

        return load_result(ClassPaths(self.root), student, self.assignment)

    def get_feedback_path(self, student):
        directory = self.root / "feedback" / student / self.assignment
        return directory / f"{self.released_notebook.stem}.html"

    def read_feedback(self, student):
        return self.get_feedback_path(student).read_text(encoding="utf-8")
