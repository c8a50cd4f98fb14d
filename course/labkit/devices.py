"""Device selection and synchronization for the experiments."""

import logging
import platform
import shutil

import torch

# Most checks use only the CPU, so an answer that passed can still fail an experiment on a GPU.
DEVICE_MISMATCH_HINT = "If a cell fails with tensors on two devices, look for a missing `device=`."


def pick_device() -> torch.device:
    """Return CUDA, MPS or the CPU, in that priority. Print the choice, and any unusable GPU."""
    if torch.cuda.is_available():
        print(f"Device: cuda ({torch.cuda.get_device_name()})\n{DEVICE_MISMATCH_HINT}")
        return torch.device("cuda")
    if torch.backends.mps.is_available():
        print(f"Device: mps (Apple GPU)\n{DEVICE_MISMATCH_HINT}")
        return torch.device("mps")
    print(f"Device: cpu ({torch.get_num_threads()} threads)")
    # Benchmarking or compiling would log a warning about an unused CUDA toolkit.
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)
    if shutil.which("nvidia-smi"):
        cause = "cannot access the GPU" if torch.version.cuda else "was built without CUDA"
        print(
            f"This machine has an NVIDIA driver, but torch {torch.__version__} {cause}. "
            'See "Using a GPU" in the syllabus.'
        )
    elif (platform.system(), platform.machine()) == ("Darwin", "arm64"):
        print(f"This Mac has a GPU, but torch {torch.__version__} cannot use it. Upgrade macOS.")
    return torch.device("cpu")


def synchronize(device: torch.device) -> None:
    """Block until all kernels queued on `device` have finished. A no-op on the CPU."""
    if device.type != "cpu":
        getattr(torch, device.type).synchronize()
