"""The statements that an answer depends on, whether or not their cells run in grading."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from autograder.notebook.lesson import Role
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.model import ReconstructedCell, StatementIndex
from autograder.notebook.statements import DEFINITIONS, FUNCTIONS, IMPORTS, Statement

IPYTHON_BUILTINS = ("display", "get_ipython")


@dataclass(frozen=True)
class Code:
    """Source that the student's kernel ran at the position of the reconstructed cell `index`."""

    index: int
    source: str
    number: int | None  # of the submitted cell
    is_executed: bool  # in grading


@dataclass(frozen=True, eq=False)
class Site:
    """One statement of `code`."""

    code: Code
    statement: Statement
    is_added: bool = False  # the student wrote it in a lesson's cell that grading skips or restores


@dataclass
class Dependencies:
    """What the answer to one exercise needs. Each of `sites` follows those that it needs."""

    sites: list[Site] = field(default_factory=list)
    names: dict[Site, str] = field(default_factory=dict)  # the name that each site was needed for
    # For each site, the index of the cell that it must run before.
    anchors: dict[Site, int] = field(default_factory=dict)
    # Names that a locked cell defines, and that the student redefined in that cell.
    restored_names: set[str] = field(default_factory=set)


class DependencyGraph:
    """The statements of `sites`, which are in notebook order, by the names that they affect."""

    def __init__(self, sites: list[Site]) -> None:
        self._binders: dict[str, list[Site]] = defaultdict(list)
        self._modifiers: dict[str, list[Site]] = defaultdict(list)
        self._star_imports = [site for site in sites if site.statement.names.has_star_import]
        call_effects: dict[str, set[str]] = {}
        for site in sites:
            names = site.statement.names
            modified = names.modified.union(*(call_effects.get(name, ()) for name in names.used))
            if isinstance(site.statement.node, DEFINITIONS):
                call_effects[site.statement.node.name], modified = modified, set()
            for name in names.bound:
                self._binders[name].append(site)
            for name in modified:
                self._modifiers[name].append(site)

    def resolve(self, names: set[str], answer_index: int, check_index: int) -> Dependencies:
        """Return the transitive dependencies of `names` at the cell `check_index`."""
        found, visited = Dependencies(), set[str]()

        def iter_sites(used: set[str]) -> Iterator[tuple[Site, str]]:
            for name in sorted(used):
                if name not in visited:
                    visited.add(name)
                    yield from ((site, name) for site in self._select(name, check_index, found))

        # A depth-first search without recursion, since a chain of statements can have any length.
        stack: list[tuple[Site | None, Iterator[tuple[Site, str]]]] = [(None, iter_sites(names))]
        while stack:
            user, needed = stack[-1]
            site, name = next(needed, (None, ""))
            if site is None:
                stack.pop()
                found.sites += [user] if user else []
            elif site not in found.names:
                found.names[site] = name
                found.anchors[site] = _get_anchor(user, found) if user else answer_index
                stack.append((site, iter_sites(site.statement.names.used)))
        return found

    def _select(self, name: str, check_index: int, found: Dependencies) -> list[Site]:
        """Return the sites that give `name` the value that it has in the student's kernel."""
        binders, modifiers = self._binders.get(name, []), self._modifiers.get(name, [])
        above = [site for site in binders if site.code.index <= check_index]
        # A star import can bind any name, and can shadow a builtin such as `sum`.
        star_imports = [site for site in self._star_imports if site.code.index <= check_index]
        if above:
            selected = _select_above(name, above, found)
        elif hasattr(builtins, name) or name in IPYTHON_BUILTINS:
            return star_imports
        elif binders:
            preferred = [site for site in binders if site.code.is_executed or site.is_added]
            preferred = preferred or [site for site in binders if not _is_computed(site)][:1]
            if not (selected := [s for s in binders if preferred and s.code == preferred[-1].code]):
                return star_imports
        else:
            return self._star_imports + modifiers  # a function may bind it with `global`
        if not isinstance(selected[-1].statement.node, (*IMPORTS, *FUNCTIONS)):
            selected += (
                site
                for site in modifiers
                if site.code == selected[-1].code
                or (site.code.index <= check_index and (site.code.is_executed or site.is_added))
            )
        return star_imports + selected


def list_sites(alignment: Alignment, index: int, cell: ReconstructedCell) -> list[Site]:
    """List the statements of `cell` that run in grading."""
    code = Code(index, cell.source, cell.number, is_executed=True)
    statements = alignment.analyze(cell.source).statements if cell.is_executed else []
    return [Site(code, statement) for statement in statements]


def resolve_answers(
    alignment: Alignment, cells: list[ReconstructedCell], sites: list[Site]
) -> Iterator[tuple[int, Dependencies]]:
    """Yield the index of each answered exercise's check in `cells`, with its dependencies."""
    graph, answer_index = DependencyGraph(sites), 0
    for index, cell in enumerate(cells):
        if cell.role is Role.ANSWER:
            answer_index = index
        elif cell.lesson_cell and cell.role is Role.CHECK and cells[answer_index].is_answered:
            names = alignment.analyze(cell.lesson_cell.expression).used_names
            yield index, graph.resolve(names, answer_index, index)


def find_required_statements(
    alignment: Alignment, cells: list[ReconstructedCell]
) -> dict[int, set[StatementIndex]]:
    """Return the statements of `cells` that each answer depends on, by the index of its check."""
    sites = [site for i, cell in enumerate(cells) for site in list_sites(alignment, i, cell)]
    return {
        index: {StatementIndex(site.code.index, site.statement.number) for site in found.sites}
        for index, found in resolve_answers(alignment, cells, sites)
    }


def find_student_statements(
    alignment: Alignment, cells: list[ReconstructedCell]
) -> set[StatementIndex]:
    """Return the statements of `cells` that come from the submission and run in grading."""
    return {
        StatementIndex(index, statement.number)
        for index, cell in enumerate(cells)
        if cell.is_student_code
        for statement in alignment.analyze(cell.source).statements
    }


def _select_above(name: str, above: list[Site], found: Dependencies) -> list[Site]:
    """Select among the statements `above` the check that bind `name`."""
    executed_indices = {site.code.index for site in above if site.code.is_executed}
    last_index = max(executed_indices, default=-1)
    selected = []
    for site in above:
        is_first_import = site is above[0] and isinstance(site.statement.node, IMPORTS)
        if site.code.is_executed or is_first_import:
            selected.append(site)
        elif site.code.index in executed_indices:
            executed = (other for other in above if other.code.is_executed)
            paths = {other.statement.get_import_path(name) for other in executed} - {None}
            if site.statement.get_import_path(name) not in paths:
                found.restored_names.add(name)
        elif site.is_added if executed_indices else site.code == above[-1].code:
            selected += [site] if site.code.index > last_index else []
    return selected


def _is_computed(site: Site) -> bool:
    """A later experiment's results need this answer to pass, unlike its imports and constants."""
    node = site.statement.node
    has_call = any(isinstance(child, ast.Call) for child in ast.walk(node))
    return has_call and not isinstance(node, DEFINITIONS)


def _get_anchor(user: Site, found: Dependencies) -> int:
    """A function reads its globals when it is called, and any other statement when it runs."""
    is_deferred = isinstance(user.statement.node, ast.FunctionDef)
    return found.anchors[user] if is_deferred else min(found.anchors[user], user.code.index)
