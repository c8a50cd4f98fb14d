"""Parsing a lesson's notebook into cells with roles."""

import ast
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from autograder.errors import UserError

Cell = dict[str, Any]
Notebook = dict[str, Any]

EXPERIMENT_TAG = "experiment"


class Role(Enum):
    """The function of a cell in a lesson."""

    TEXT = auto()
    GIVEN = auto()  # code that the lesson supplies, which runs in grading
    EXPERIMENT = auto()  # code that does not run in grading
    ANSWER = auto()  # nbgrader's autograded answer
    CHECK = auto()  # nbgrader's test cell
    WRITTEN = auto()  # nbgrader's manually graded answer


@dataclass(frozen=True)
class LessonCell:
    """One cell of a lesson. `raw` is its JSON object."""

    role: Role
    raw: Cell
    source: str
    grade_id: str
    points: float
    exercise: str = ""  # of an answer or a check
    expression: str = ""  # of a check: the code that evaluates to the answer


@dataclass(frozen=True)
class ReleasedSource:
    """The source that the cell `cell_id` had in some release. Students may still have it."""

    cell_id: str
    source: str


def parse_lesson(notebook: Notebook) -> list[LessonCell]:
    """Assign a role to each cell of a master or released notebook."""
    cells = []
    next_exercise = ""
    for raw in reversed(notebook["cells"]):  # an answer belongs to the next check below it
        role, source = _classify_cell(raw), get_source(raw)
        metadata = raw["metadata"].get("nbgrader", {})
        exercise = expression = ""
        if role is Role.CHECK:
            next_exercise, expression = _parse_check(source)
        if role in (Role.CHECK, Role.ANSWER):
            exercise = next_exercise
        grade_id, points = metadata.get("grade_id", ""), float(metadata.get("points", 0))
        cells.append(LessonCell(role, raw, source, grade_id, points, exercise, expression))
    return cells[::-1]


def filter_by_role(cells: list[LessonCell], *roles: Role) -> list[LessonCell]:
    """Return the `cells` that have one of `roles`, in order."""
    return [cell for cell in cells if cell.role in roles]


def get_source(cell: Cell) -> str:
    """Return a cell's source, which nbformat stores as a string or as a list of lines."""
    return "".join(cell["source"])


def make_cell(source: str, is_code: bool) -> Cell:
    """Return the JSON object of a new code or Markdown cell."""
    cell: Cell = {"cell_type": "code" if is_code else "markdown", "metadata": {}, "source": source}
    return cell | {"outputs": [], "execution_count": None} if is_code else cell


def format_question_name(index: int) -> str:
    """Return the name that students use for a written question. Its id may reveal the answer."""
    return f"question-{index + 1}"


def _classify_cell(cell: Cell) -> Role:
    metadata = cell["metadata"].get("nbgrader", {})
    if metadata.get("solution"):
        return Role.WRITTEN if metadata.get("grade") or cell["cell_type"] != "code" else Role.ANSWER
    if cell["cell_type"] != "code":
        return Role.TEXT
    if metadata.get("grade"):
        return Role.CHECK
    return Role.EXPERIMENT if EXPERIMENT_TAG in cell["metadata"].get("tags", []) else Role.GIVEN


def _parse_check(source: str) -> tuple[str, str]:
    """Return the exercise name and the answer expression of a test cell."""
    try:
        statements = ast.parse(source).body
    except SyntaxError:
        statements = []
    match statements:
        case [ast.Expr(ast.Call(ast.Name("check"), [ast.Constant(str(name)), answer]))]:
            return name, ast.unparse(answer)
    raise UserError(f'A test cell must be one line, check("name", answer). Found: {source!r}')
