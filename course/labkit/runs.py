"""Concurrent training runs that give the same results as sequential ones."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

from labkit.plots import progress

_GENERATOR_LOCK = threading.Lock()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global generator, and lock out other threads' `seeded` blocks until exit."""
    with _GENERATOR_LOCK:
        torch.manual_seed(seed)
        yield


def run_all[Job: tuple[Any, ...], T](
    run: Callable[..., T], jobs: Sequence[Job], device: torch.device, label: str
) -> dict[Job, T]:
    """Map each job to `run(*job)`, with a progress bar.

    A small model cannot saturate two cores, so on the CPU two single-threaded jobs run at a time.
    """
    original_thread_count = torch.get_num_threads()
    worker_count = 2 if device.type == "cpu" else 1
    pool = ThreadPoolExecutor(worker_count, initializer=torch.set_num_threads, initargs=(1,))
    try:
        futures = {job: pool.submit(run, *job) for job in jobs}
        return {job: futures[job].result() for job in progress(jobs, label)}
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(original_thread_count)
