import pytest
from nbgrader.api import Base
from sqlalchemy import Table

from autograder.gradebook import schema

TABLES = [value for value in vars(schema).values() if isinstance(value, Table)]


def describe_column(column):
    references = {key.column.table.name for key in column.foreign_keys if not column.primary_key}
    return column.type.python_type, column.primary_key, references


@pytest.mark.parametrize("table", TABLES, ids=str)
def test_columns_exist_in_nbgrader_with_the_same_types_and_keys(table):
    nbgrader_table = Base.metadata.tables[table.name]
    actual = {column.name: describe_column(column) for column in table.c}
    assert actual == {name: describe_column(nbgrader_table.c[name]) for name in actual}
