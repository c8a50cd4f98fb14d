"""Creating the gradebook, and opening transactions on it."""

import functools
import os
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, Table, bindparam, create_engine
from sqlalchemy.exc import DatabaseError
lazy from nbgrader.api import Gradebook

from autograder.classroom.directory import Classroom
from autograder.errors import UserError


def create_gradebook(classroom: Classroom) -> None:
    """Have nbgrader create the tables and the course, unless they exist."""
    # nbgrader runs `alembic`, which is not on PATH unless the environment is activated.
    original_path = os.environ.get("PATH", "")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), original_path])
    try:
        with _translate_database_errors():
            Gradebook(classroom.db_url, classroom.course_id).close()
    finally:
        os.environ["PATH"] = original_path


@contextmanager
def begin_transaction(classroom: Classroom) -> Iterator[Connection]:
    """Commit when the block succeeds, and roll back when it raises."""
    with _translate_database_errors(), _get_engine(classroom.db_url).begin() as connection:
        yield connection


def insert_rows(connection: Connection, table: Table, rows: list[dict[str, Any]]) -> None:
    """Insert `rows`, which may be empty, in one batch."""
    if rows:
        connection.execute(table.insert(), rows)


def update_rows(connection: Connection, table: Table, rows: dict[str, dict[str, Any]]) -> None:
    """Set the same columns in each of `rows`, by primary key, in one batch."""
    if rows:
        statement = table.update().where(table.c.id == bindparam("row_id"))
        connection.execute(statement, [{"row_id": key, **row} for key, row in rows.items()])


@functools.cache
def _get_engine(url: str) -> Engine:
    """The engine caches compiled statements. Without a pool, it keeps no file open."""
    return create_engine(url, poolclass=NullPool)


@contextmanager
def _translate_database_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise UserError(f"The gradebook cannot be used: {error.orig}") from error
