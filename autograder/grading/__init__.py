"""Grading a class's submissions in parallel, and storing the results."""
