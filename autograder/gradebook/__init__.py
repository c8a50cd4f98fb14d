"""All access to nbgrader's gradebook, in SQLAlchemy Core."""
