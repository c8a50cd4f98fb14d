"""`labkit.runs`: concurrent jobs are reproducible, and a failure cancels the pending ones."""

import time

import pytest
import torch

from labkit.runs import run_all, seeded

CPU = torch.device("cpu")


def sample_with_seed(seed):
    with seeded(seed):
        time.sleep(0.02)  # without the lock, the other thread would reseed here
        return torch.rand(3).tolist()


def test_concurrent_jobs_match_sequential_random_draws():
    jobs = [(seed,) for seed in range(4)]
    assert run_all(sample_with_seed, jobs, CPU, "") == {job: sample_with_seed(*job) for job in jobs}


def test_job_exception_propagates_and_cancels_pending_jobs():
    started_jobs = []

    def run_job(n):
        started_jobs.append(n)
        time.sleep(0.05 * bool(n))
        return 1 / n

    with pytest.raises(ZeroDivisionError):
        run_all(run_job, [(n,) for n in range(100)], CPU, "")
    assert len(started_jobs) < 100
