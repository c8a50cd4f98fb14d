"""Grades notebook exercises against an answer key. See docs/architecture.md for the packages."""
