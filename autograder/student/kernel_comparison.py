"""A notebook's last cell: a dry run of its saved file, compared with the running kernel."""

from pathlib import Path

from autograder.errors import UserError
from autograder.evaluation.formatting import format_heading, format_text, summarize_verdict
from autograder.evaluation.verdict import Verdict
from autograder.student import kernel_session, notebook_lookup
from autograder.student.code_comparison import CodeComparison, KernelCode
from autograder.student.dry_run import grade_saved_notebook
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.notebook_lookup import NotebookCopy


def compare_with_kernel(
    lesson: LessonDirectory, kernel_directory: Path, kernel_verdicts: dict[str, Verdict]
) -> str:
    """Dry-run the running notebook's saved file, and report how it differs from this kernel."""
    lesson.validate_support_files()
    kernel_code = KernelCode(kernel_session.get_executed_sources())
    copy, notes = _find_running_notebook(lesson, kernel_directory, kernel_code)
    dry_run = grade_saved_notebook(copy.path, lesson.path)
    dry_run.notes[:0] = notes
    file_name = notebook_lookup.format_notebook_path(copy.path, lesson)
    lines = [f"The saved {file_name}, as grading will run it:"]
    for name, verdict in dry_run.verdicts.items():
        differs = name in kernel_verdicts and kernel_verdicts[name].credit != verdict.credit
        lines.append(format_text(verdict) if differs or verdict.stdout else format_heading(verdict))
    lines.append(dry_run.format_summary())
    comparison = kernel_code.compare_with_copy(lesson.cells, copy)
    if differences := _describe_differences(kernel_verdicts, dry_run.verdicts, comparison):
        lines += [
            f"\nWarning: this kernel and the saved {file_name} differ. Only the file is graded.",
            *(f"  {difference}" for difference in differences),
            "Save the notebook, restart the kernel and run all cells.",
        ]
    return "\n".join(lines)


def _find_running_notebook(
    lesson: LessonDirectory, kernel_directory: Path, kernel_code: KernelCode
) -> tuple[NotebookCopy, list[str]]:
    """Return the copy that the server names, or else the one closest to `kernel_code`."""
    session_paths = [path for path in kernel_session.query_session_paths() if path.is_file()]
    launch_path = kernel_session.get_launch_path(kernel_directory)
    launch_paths = [launch_path.resolve()] if launch_path else []
    nearby_paths = notebook_lookup.list_notebooks([kernel_directory])
    copies = notebook_lookup.find_copies(lesson, [*session_paths, *launch_paths, *nearby_paths])

    def rank_copy(copy: NotebookCopy) -> tuple[int, ...]:
        comparison = kernel_code.compare_with_copy(lesson.cells, copy)
        similarity = (len(comparison.equal), -len(comparison.different))
        return (*similarity, copy.path in launch_paths, *notebook_lookup.rank_copy(copy))

    if session_copies := [copy for copy in copies if copy.path in session_paths]:
        return max(session_copies, key=rank_copy), []
    if session_paths:
        raise UserError(notebook_lookup.describe_unusable_notebook(session_paths[0], lesson))
    if not copies:
        raise UserError(
            f"For a dry run of grading, save a copy of this notebook as {lesson.released_path}, "
            "and run this again. On Colab: File > Download > .ipynb, then upload the file."
        )
    selected = max(copies, key=rank_copy)
    return selected, notebook_lookup.describe_other_copies(lesson, selected, copies)


def _describe_differences(
    kernel_verdicts: dict[str, Verdict], saved_verdicts: dict[str, Verdict], code: CodeComparison
) -> list[str]:
    differences = []
    for name, saved in saved_verdicts.items():
        kernel = kernel_verdicts.get(name, saved)
        if kernel.passed and not saved.passed:
            differences.append(f"{name} passes in this kernel, but would not in grading.")
        elif kernel.credit != saved.credit:
            differences.append(
                f'{name} is "{summarize_verdict(kernel)}" in this kernel, and '
                f'"{summarize_verdict(saved)}" in the file.'
            )
        elif name in code.different:
            names = ", ".join(f"`{n}`" for n in code.different[name])
            differences.append(f"{name}: the code of {names} is not the same.")
    if code.not_run:
        differences.append(f"Answered in the file, but not run here: {', '.join(code.not_run)}.")
    return differences
