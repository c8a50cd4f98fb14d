"""Helpers for the notebooks: data loading, plots and devices. Nothing here solves an exercise.

Students' edited notebooks and instructors' copies of checks.py run against the installed package,
so the names that a released lesson uses cannot change.
"""
