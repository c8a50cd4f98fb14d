"""Step 4: run the statements that an answer needs from skipped and later cells."""

import textwrap
from collections import defaultdict
from pathlib import PurePath

from autograder.notebook.code_analysis import dump_node
from autograder.notebook.lesson import Role
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.dependencies import (
    Code,
    Dependencies,
    Site,
    list_sites,
    resolve_answers,
)
from autograder.notebook.reconstruction.model import ReconstructedCell, RepairLog
from autograder.notebook.statements import IMPORTS


def hoist_definitions(
    alignment: Alignment, cells: list[ReconstructedCell], log: RepairLog
) -> list[ReconstructedCell]:
    """Return `cells`, with an excerpt of each other cell that an answer depends on."""
    skipped = _list_skipped_code(alignment, cells)
    sites = [site for i, cell in enumerate(cells) for site in list_sites(alignment, i, cell)]
    sites += (site for code in skipped for site in _list_skipped_sites(alignment, cells, code))
    sites.sort(key=lambda site: site.code.index)
    insertions: dict[int, dict[Code, list[Site]]] = defaultdict(lambda: defaultdict(list))
    inserted: set[Site] = set()
    early_sites: list[Site] = []
    for check_index, found in resolve_answers(alignment, cells, sites):
        for site in found.sites:
            index, is_below = site.code.index, site.code.index > check_index
            if site not in inserted and (is_below or not site.code.is_executed):
                inserted.add(site)
                early_sites += [site] if is_below else []
                # An addition to a given cell may use the released code, but must not shadow it.
                is_import = isinstance(site.statement.node, IMPORTS)
                original_index = index + 1 if cells[index].is_executed and not is_import else index
                anchor = found.anchors[site] if is_below else original_index
                insertions[anchor][site.code].append(site)
                log.add_repair(_describe_insertion(site, found.names[site], is_below))
        early_sites = [site for site in early_sites if site.code.index > check_index]
        reason = _find_review_reason(found, early_sites, check_index)
        if reason and (check := cells[check_index].lesson_cell):
            log.review_reasons.setdefault(check.exercise, reason)
    ordered = _list_early_file_cells(alignment, cells, skipped)
    for index, cell in enumerate(cells):
        ordered += (_make_excerpt(code, needed) for code, needed in insertions[index].items())
        ordered.append(cell)
    return ordered


def _find_review_reason(
    found: Dependencies, early_sites: list[Site], check_index: int
) -> str | None:
    """Explain how a name may differ from the kernel's, once `early_sites` run before the check."""
    if found.restored_names:
        return (
            f"It uses `{min(found.restored_names)}`, which was changed in a locked cell. "
            "Grading used the released definition."
        )
    bound_above = {name for site, name in found.names.items() if site.code.index <= check_index}
    for site in early_sites:
        if site.statement.names.has_star_import or site.statement.names.bound & bound_above:
            return "A later statement was run early, and may have rebound a name that it uses."
    return None


def _list_skipped_code(alignment: Alignment, cells: list[ReconstructedCell]) -> list[Code]:
    """List the experiments, as released and as edited, and the edited locked cells."""
    executed_numbers = {cell.number for cell in cells if cell.is_executed}
    lesson_cells = ((index, cell) for index, cell in enumerate(cells) if cell.lesson_cell)
    skipped = []
    for lesson_index, (index, cell) in enumerate(lesson_cells):
        if cell.role is Role.EXPERIMENT:
            skipped.append(Code(index, alignment.lesson[lesson_index].source, None, False))
        if cell.role in (Role.EXPERIMENT, Role.GIVEN, Role.CHECK):
            skipped += (
                Code(index, match.source, match.number, is_executed=False)
                for match in alignment.matches[lesson_index]
                if match.is_code and match.number not in executed_numbers
                if match.source != alignment.lesson[lesson_index].source
            )
    return skipped


def _list_skipped_sites(
    alignment: Alignment, cells: list[ReconstructedCell], code: Code
) -> list[Site]:
    statements, cell = alignment.analyze(code.source).statements, cells[code.index]
    if code.number is None or cell.lesson_cell is None:
        return [Site(code, statement) for statement in statements]
    released = {
        dump_node(statement.node)
        for source in alignment.releases[alignment.lesson.index(cell.lesson_cell)]
        for statement in alignment.analyze(source).statements
    }
    sites = [Site(code, s, dump_node(s.node) not in released) for s in statements]
    return [site for site in sites if site.is_added or cell.role is Role.EXPERIMENT]


def _list_early_file_cells(
    alignment: Alignment, cells: list[ReconstructedCell], skipped: list[Code]
) -> list[ReconstructedCell]:
    """List the `%%writefile` cells to run first, since a student's file outlasts the kernel."""
    executed = [Code(i, c.source, c.number, True) for i, c in enumerate(cells) if c.is_executed]
    early = []
    for code in sorted(executed + skipped, key=lambda code: code.index):
        if file_name := alignment.analyze(code.source).written_file:
            above = (other for other in executed + skipped if other.index < code.index)
            is_used_above = any(PurePath(file_name).stem in other.source for other in above)
            if is_used_above or not code.is_executed:
                early.append(ReconstructedCell(None, code.source, True, number=code.number))
    return early


def _make_excerpt(code: Code, sites: list[Site]) -> ReconstructedCell:
    lines = textwrap.dedent(code.source).split("\n")
    indices = sorted({index for site in sites for index in site.statement.line_indices})
    source = "\n".join(lines[index] for index in indices)
    return ReconstructedCell(None, source, True, number=code.number, is_excerpt=True)


def _describe_insertion(site: Site, name: str, is_below: bool) -> str:
    defined = "the names of an `import *`" if site.statement.names.has_star_import else f"`{name}`"
    if is_below and site.code.is_executed and site.code.number:
        return f"Cell {site.code.number} was run early, since it defines {defined}."
    origin = f"cell {site.code.number}" if site.code.number else "one of the lesson's cells"
    return f"An answer needs {defined} from {origin}, so that part of the cell was run."
