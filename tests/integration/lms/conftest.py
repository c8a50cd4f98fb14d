import pytest

from support.lms import LmsClass


@pytest.fixture
def lms_class(toy):
    return LmsClass(toy.root)


@pytest.fixture(scope="session")
def pristine_graded_class(pristine_toy, tmp_path_factory):
    """Ada and Bo submit through Canvas, and two Alexes through Moodle. Only Bo's grade is pending.

    sample-late and sample-absent have extensions. Tests share this class, and must not modify it.
    """
    lms_class = LmsClass(pristine_toy.copy(tmp_path_factory.mktemp("graded") / "class").root)
    make_submission = lms_class.make_submission
    lms_class.collect(
        {
            "sampleada_LATE_11_501_toy.ipynb": make_submission("=1+1 is a sample answer"),
            "samplebo_12_502_toy.ipynb": make_submission(),
        }
    )
    lms_class.collect(
        {
            "Alex Sample_71_assignsubmission_file/toy.ipynb": make_submission(),
            "Alex Sample_72_assignsubmission_file/toy.ipynb": make_submission(layer="pass"),
        }
    )
    lms_class.configure(late_percent_per_day=10)
    lms_class.run_in_process("deadline", "toy", "2027-01-31 17:00")
    lms_class.run_in_process("extend", "toy", "sample-late", "1d", "--new")
    lms_class.run_in_process("extend", "toy", "sample-absent", "1d", "--new")
    lms_class.submit_with_timestamp("sample-late", "2027-02-02T12:00:00Z")
    lms_class.run_cli("grade")
    for student in ("sampleada-11", "alex-sample-71", "alex-sample-72", "sample-late"):
        lms_class.set_manual_score(student, "why", 2.5)
    return lms_class


@pytest.fixture
def graded_class(pristine_graded_class, tmp_path):
    """The test's own copy of `pristine_graded_class`."""
    return pristine_graded_class.copy(tmp_path / "class")
