import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support.commands import CHECKOUT


def iter_imported_modules(directory):
    """Yield the module of each absolute import, including lazy imports and those in functions."""
    for path in directory.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_every_third_party_import_is_a_direct_dependency():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["teach"]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    packages = {
        module.partition(".")[0]
        for directory in ("autograder", "course/labkit")
        for module in iter_imported_modules(CHECKOUT / directory)
    }
    third_party = packages - sys.stdlib_module_names - {"autograder", "labkit"}
    assert {"numpy", "nbgrader", "torch"} <= third_party
    distributions = packages_distributions()
    # The Linux-only packages are not installed elsewhere, so their own names are the fallback.
    undeclared = {
        package
        for package in third_party
        if declared.isdisjoint(map(canonicalize_name, distributions.get(package, [package])))
    }
    assert undeclared == set()
