"""The life cycle of a class's assignments: creation, preparation, handouts and grading status."""
