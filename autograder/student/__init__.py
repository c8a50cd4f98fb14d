"""The student's side: in-notebook checks, dry runs, progress and the course workspace."""

from autograder.student.checker import Checker

__all__ = ["Checker"]
