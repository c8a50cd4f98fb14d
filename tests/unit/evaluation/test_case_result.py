import pytest

from autograder.evaluation.case_result import CaseResult, Failure

RESULT = CaseResult({}, Failure.EXCEPTION, "KeyError: 'W'", "KeyError", stdout="printed")


def test_round_trip():
    assert CaseResult.deserialize(RESULT.serialize()) == RESULT


@pytest.mark.parametrize("forged", [{"outputs": {"h": [1]}}, {"failure": "none"}, {"message": 1}])
def test_one_forged_field_is_rejected(forged):
    with pytest.raises(ValueError):
        CaseResult.deserialize(RESULT.serialize() | forged)
