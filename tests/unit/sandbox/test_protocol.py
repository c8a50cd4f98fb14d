from autograder.sandbox.protocol import CellStep, CheckStep, Job, Position


def test_job_round_trips_as_one_line():
    steps = {
        7: CellStep('print("é")\n\ud800'),
        2: CheckStep("layer", "layer", '[{"x": 1}]', case_count=1, check_own_forward=True),
    }
    job = Job(steps, skipped={Position(7, 1), Position(2, 0)}, scratch_directory="scratch")
    line = job.encode()
    assert line.index(b"\n") == len(line) - 1
    decoded = Job.decode(line)
    assert decoded == job
    assert list(decoded.steps) == [7, 2]
    assert {position.step for position in decoded.skipped} == {2, 7}
