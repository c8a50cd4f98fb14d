"""Step 2: select the submitted cells that answer each exercise."""

from autograder.notebook.lesson import Role
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.model import RepairLog


def select_answers(alignment: Alignment, log: RepairLog) -> dict[int, SubmittedCell]:
    """Return the cell to grade for each exercise that has one, by its answer's lesson index."""
    return {
        index: answer
        for index, cell in enumerate(alignment.lesson)
        if cell.role is Role.ANSWER and (answer := _select_answer(alignment, index, log))
    }


def _select_answer(alignment: Alignment, index: int, log: RepairLog) -> SubmittedCell | None:
    lesson = alignment.lesson
    check_index = next(i for i in range(index, len(lesson)) if lesson[i].role is Role.CHECK)
    checked_names = alignment.analyze(lesson[check_index].expression).used_names
    names = checked_names & alignment.analyze(lesson[index].source).definitions.keys()
    answer_cells = [cell for cell in alignment.matches[index] if cell.is_code]
    candidates = _find_candidates(alignment, names, answer_cells)
    if not candidates:
        return answer_cells[-1] if answer_cells else None
    # Run All would check the last definition above the check.
    check_number = max((cell.number for cell in alignment.matches[check_index]), default=0)
    selected = ([cell for cell in candidates if cell.number < check_number] or candidates)[-1]
    exercise = lesson[index].exercise
    if len(candidates) > 1 and any(_has_conflict(alignment, candidates, name) for name in names):
        numbers = ", ".join(str(cell.number) for cell in candidates)
        note = (
            f"`{exercise}` is answered differently in cells {numbers}. The answer in "
            f"cell {selected.number} was graded."
        )
        log.ambiguities.append(note)
        log.ambiguous_cells[note] = [lesson[check_index].grade_id]
        log.review_reasons[exercise] = "Another cell has a different answer, which was not graded."
    elif answer_cells != [selected]:
        log.add_repair(f"Your answer to `{exercise}` was taken from cell {selected.number}.")
    return selected


def _find_candidates(
    alignment: Alignment, names: set[str], answer_cells: list[SubmittedCell]
) -> list[SubmittedCell]:
    """Return the cells that implement one of `names`.

    Experiments and the answer cells of other exercises count only if no other cell does.
    """

    def is_implementation(cell: SubmittedCell) -> bool:
        if not cell.is_code or alignment.is_unedited(cell):
            return False
        analysis = alignment.analyze(cell.source)
        return any(name in analysis.definitions and not analysis.is_stub(name) for name in names)

    candidates = list(filter(is_implementation, alignment.cells))
    preferred = [
        cell
        for cell in candidates
        if cell in answer_cells or alignment.get_role(cell) not in (Role.EXPERIMENT, Role.ANSWER)
    ]
    return preferred or candidates


def _has_conflict(alignment: Alignment, cells: list[SubmittedCell], name: str) -> bool:
    analyses = (alignment.analyze(cell.source) for cell in cells)
    return len({a.dump_definition(name) for a in analyses if name in a.definitions}) > 1
