"""Helpers for the GPU training lesson: a slow Dataset, optional features, a local torchrun."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch.utils.data import Dataset


class SlowDataset(Dataset[torch.Tensor]):
    """Simulates I/O latency per row. It is in a module so that spawned workers can import it."""

    def __init__(self, rows: torch.Tensor, delay_seconds: float) -> None:
        self.rows, self.delay_seconds = rows, delay_seconds

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(self.delay_seconds)
        return self.rows[index]


def cores() -> int:
    """Count the CPU cores available to this process. A DataLoader warns if it has more workers."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def skipped_if_it_fails(feature_name: str) -> Iterator[None]:
    """Suppress any exception from an optional feature, and print its cause on one line."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # its type depends on the platform and on torch's version
        lines = [line for line in str(error).splitlines() if line and not line.endswith("raised:")]
        cause = lines[0] if lines else type(error).__name__
        print(f"Skipped {feature_name}, which does not work on this machine. {cause[:200]}")


# torchrun's TCPStore binds to all interfaces, regardless of --master-addr. It reuses a server that
# its process already has on that port, so this script first starts one on the loopback interface.
_LAUNCHER_SOURCE = """
import socket, sys
from torch.distributed import TCPStore, run

socket.getfqdn = lambda name="": "localhost"  # used only in logs, and the DNS lookup can block
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore("127.0.0.1", port, 1, True, multi_tenant=True, master_listen_fd=listener.detach())
run.main([
    "--nnodes=1", "--node-rank=0", "--rdzv-backend=static", "--master-addr=127.0.0.1",
    f"--master-port={port}", "--local-addr=127.0.0.1", *sys.argv[1:],
])
"""


def torchrun(script: str, process_count: int = 2, timeout_seconds: float = 300) -> None:
    """Run the source code `script` under torchrun on 127.0.0.1. Print its stdout and any error."""
    if sys.platform == "win32":
        print("Skipped: torchrun needs libuv, which PyTorch's Windows builds often lack. Use WSL2.")
        return
    if not (torch.distributed.is_available() and torch.distributed.is_gloo_available()):
        print("Skipped: this build of torch has no torch.distributed with the gloo backend.")
        return
    loopback_interface = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": loopback_interface,
        "NCCL_SOCKET_IFNAME": loopback_interface,
        "RES_OPTIONS": "attempts:0",  # disables the store's reverse DNS lookup, used only in logs
        "OMP_NUM_THREADS": "1",
    }
    torchrun_arguments = [f"--nproc-per-node={process_count}", "train.py"]
    with tempfile.TemporaryDirectory() as working_directory:
        Path(working_directory, "train.py").write_text(script, encoding="utf-8")
        with subprocess.Popen(
            [sys.executable, "-c", _LAUNCHER_SOURCE, *torchrun_arguments],
            cwd=working_directory,
            env=environment | {"TMPDIR": working_directory},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as launcher:
            try:
                stdout, stderr = launcher.communicate(timeout=timeout_seconds)
            except subprocess.TimeoutExpired:
                print(f"Stopped: torchrun timed out after {timeout_seconds:g} s.")
                return
            finally:
                launcher.terminate()  # torchrun forwards the signal to its workers
    print(stdout, end="")
    if launcher.returncode:
        causes = [line.strip() for line in stderr.splitlines() if "Error: " in line]
        print(f"torchrun failed: {causes[0] if causes else f'exit status {launcher.returncode}'}")
