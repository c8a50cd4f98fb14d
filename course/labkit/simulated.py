"""A simulated GPU, so that device placement errors are detected on every machine."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_device

from autograder.exercise import Fault

CPU = torch.device("cpu")
# A device type that torch and autocast accept, but that no student's machine has.
SIMULATED_DEVICE = torch.device("ipu", 0)

# Released key.json files identify known mistakes by this exact text, so it must not change.
HARD_CODED_DEVICE_MESSAGE = (
    'Your code names a particular kind of GPU, as `.cuda()`, `"cuda"` or `torch.cuda` does, so '
    "it fails on every machine without one. Let the arguments decide the device."
)
MIXED_DEVICES_MESSAGE = (
    "An operation received both CPU and GPU tensors, which is an error on a real GPU too. A new "
    "tensor is created on the CPU by default: give it the device of the inputs."
)
CPU_RESULT_MESSAGE = (
    "The inputs were on the GPU, but your result is on the CPU. A new tensor is created on the "
    "CPU by default: give it the device of the inputs."
)
NUMPY_CONVERSION_MESSAGE = "NumPy cannot read GPU memory. Copy the tensor to the CPU first."

# Entries of `SimulatedGPU.waits`. Released checks.py files quote an entry in a Fault, which their
# key.json matches exactly, so these and the "`item`" format must not change.
COPY_TO_CPU_WAIT = "a copy to the CPU"
BOOLEAN_MASK_WAIT = "indexing with a boolean mask"

HOST_READ_OPS = {"item", "tolist", "bool", "float", "int", "index", "format", "repr", "contains"}
DATA_DEPENDENT_OPS = {"nonzero", "argwhere", "masked_select", "unique", "bincount", "equal"}
MATMUL_OPS = {"matmul", "rmatmul", "mm", "addmm", "bmm", "baddbmm", "mv", "addmv", "linear"}
MATMUL_OPS |= {"linalg_matmul", "einsum", "tensordot", "inner"}
# For these, the device of the result depends only on the first argument.
CROSS_DEVICE_OPS = {"expand_as", "view_as", "reshape_as", "new_tensor", "copy_", "__setitem__"}
PASSTHROUGH_OPS = {"__set__", "_parse_to", "_has_compatible_shallow_copy_type", "device"}


def _iter_tensors(value: Any) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _iter_tensors(entry)


class SimulatedGPU(TorchFunctionMode):
    """A device backed by CPU memory that enforces a GPU's placement rules.

    It intercepts torch calls made from Python, and models the common ones. Create one with
    `simulated_gpu`.
    """

    device = SIMULATED_DEVICE

    def __init__(self) -> None:
        super().__init__()
        self.waits: list[str] = []  # the cause of each host-device synchronization
        self.blocking_copies = 0  # host-to-device copies without non_blocking
        self.products = 0  # matrix multiplications on the device
        self.first_fault_message: str | None = None
        self._storages: dict[int, Any] = {}  # strong references, so that no id is reused
        self._outer_default_device = default_device.CURRENT_DEVICE

    def holds(self, tensor: torch.Tensor) -> bool:
        """Return whether the storage of `tensor` is on this device."""
        return id(tensor.untyped_storage()) in self._storages

    def adopt(self, value: Any) -> Any:
        """Register the tensors nested in `value`, and their views, as on the device. Return it."""
        for tensor in _iter_tensors(value):
            storage = tensor.untyped_storage()
            self._storages[id(storage)] = storage
        return value

    def raise_fault(self, message: str) -> NoReturn:
        """Raise a Fault, and record the first one in case the answer catches it."""
        if self.first_fault_message is None:
            self.first_fault_message = message
        raise Fault(message)

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name in PASSTHROUGH_OPS:
            return func(*args, **kwargs)
        tensors = list(_iter_tensors((args, kwargs)))
        if name == "cuda" or not all(tensor.is_cpu for tensor in tensors):
            self.raise_fault(HARD_CODED_DEVICE_MESSAGE)
        if name == "pin_memory":
            return args[0].clone()
        if name in ("to", "cpu", "type_as"):
            return self._move_tensor(name, args[0], args[1:], kwargs)
        if kwargs.get("device") is not None or func in default_device._device_constructors():
            return self._create_tensor(func, args, kwargs, tensors)
        if not any(map(self.holds, tensors)):
            return func(*args, **kwargs)
        if name == "__get__" and func.__self__.__name__ in ("device", "is_cpu"):
            return self.device if func.__self__.__name__ == "device" else False
        self._check_operation(name, args, kwargs, tensors)
        result = func(*args, **kwargs)
        if name in CROSS_DEVICE_OPS and not self.holds(args[0]):
            return result
        return self.adopt(result)

    def _is_simulated_device(self, target: Any) -> bool:
        if isinstance(target, torch.Tensor):
            return self.holds(target)
        allowed_types = (CPU.type, SIMULATED_DEVICE.type)
        if isinstance(target, int) or torch.device(target).type not in allowed_types:
            self.raise_fault(HARD_CODED_DEVICE_MESSAGE)
        return torch.device(target).type == SIMULATED_DEVICE.type

    def _move_tensor(
        self, name: str, tensor: torch.Tensor, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if name == "cpu":
            args, kwargs = (CPU,), {}
        elif name == "type_as":
            args, kwargs = (*args, *kwargs.values()), {}
        copy = kwargs.pop("copy", False)
        target = args[0] if args and not isinstance(args[0], torch.dtype) else kwargs.get("device")
        source_on_device = self.holds(tensor)
        target_on_device = source_on_device if target is None else self._is_simulated_device(target)
        _, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        if source_on_device and not target_on_device:
            self.waits.append(COPY_TO_CPU_WAIT)
        if target_on_device and not source_on_device and not non_blocking:
            self.blocking_copies += 1
        moved = tensor.to(dtype or tensor.dtype, copy=copy or target_on_device != source_on_device)
        return self.adopt(moved) if target_on_device else moved

    def _create_tensor(
        self, func: Any, args: Any, kwargs: dict[str, Any], tensors: list[Any]
    ) -> Any:
        target = kwargs.get("device")
        if target is None and default_device.CURRENT_DEVICE is not self._outer_default_device:
            target = default_device.CURRENT_DEVICE  # inside `with torch.device(...)`
        template = args[0] if args and isinstance(args[0], torch.Tensor) else None
        target_on_device = self._is_simulated_device(
            next(t for t in (target, template, CPU) if t is not None)
        )
        if func in (torch.tensor, torch.as_tensor) and (template is None or not target_on_device):
            self.waits += [COPY_TO_CPU_WAIT for tensor in tensors if self.holds(tensor)]
        kwargs.pop("pin_memory", None)
        created = func(*args, **kwargs | {"device": CPU})
        if template is not None and created is template and self.holds(created) != target_on_device:
            created = created.clone()
        return self.adopt(created) if target_on_device else created

    def _check_operation(self, name: str, args: Any, kwargs: Any, tensors: list[Any]) -> None:
        """Validate devices and update the counters, for a call with a tensor on the device."""
        if name.strip("_") in MATMUL_OPS:
            self.products += 1
        if name in ("numpy", "__array__") and not kwargs.get("force"):
            self.raise_fault(NUMPY_CONVERSION_MESSAGE)
        reads_value = name in ("item", "tolist", "numpy") or name[2:-2] in HOST_READ_OPS
        is_unary_where = name == "where" and len(args) + len(kwargs) == 1  # same as nonzero
        if reads_value or name in DATA_DEPENDENT_OPS or is_unary_where:
            self.waits.append(f"`{name.strip('_')}`")
        if name == "__getitem__" and self.holds(args[0]):  # the indices may be on either device
            if any(index.dtype == torch.bool and self.holds(index) for index in tensors[1:]):
                self.waits.append(BOOLEAN_MASK_WAIT)
        elif name in CROSS_DEVICE_OPS:
            if not self.holds(args[0]):
                if name not in ("copy_", "__setitem__", "new_tensor"):
                    self.raise_fault(MIXED_DEVICES_MESSAGE)
                self.waits.append(COPY_TO_CPU_WAIT)
            elif name == "copy_" and not self.holds(tensors[1]):
                non_blocking = any(args[2:]) or kwargs.get("non_blocking")
                if not non_blocking:
                    self.blocking_copies += 1
        else:
            # A 0-dimensional CPU tensor is accepted as a scalar operand, but not as the output.
            inplace = (name.endswith("_") and not name.endswith("__")) or name.startswith("__i")
            for index, tensor in enumerate(tensors):
                is_output = inplace and index == 0
                is_scalar_operand = tensor.ndim == 0 and name not in ("cat", "stack")
                if (is_output or not is_scalar_operand) and not self.holds(tensor):
                    self.raise_fault(MIXED_DEVICES_MESSAGE)


@contextmanager
def simulated_gpu() -> Iterator[SimulatedGPU]:
    """Simulate a GPU and hide the real ones, so that results are machine-independent."""
    gpu = SimulatedGPU()

    def reject_call(*_: Any, **__: Any) -> None:
        gpu.raise_fault(HARD_CODED_DEVICE_MESSAGE)

    patches: list[tuple[Any, str, Callable[..., Any]]] = [
        *((m, "is_available", lambda: False) for m in (torch.cuda, torch.mps, torch.backends.mps)),
        (torch.accelerator, "is_available", lambda: False),
        (torch.accelerator, "current_accelerator", lambda *_, **__: None),
        *((m, "synchronize", reject_call) for m in (torch.cuda, torch.mps, torch.accelerator)),
        (torch.cuda, "_lazy_init", reject_call),
    ]
    with ExitStack() as stack:
        for module, name, replacement in patches:
            stack.callback(setattr, module, name, getattr(module, name))
            setattr(module, name, replacement)
        with gpu:
            yield gpu
    if gpu.first_fault_message is not None:  # the block caught the Fault
        raise Fault(gpu.first_fault_message)


def call_on_gpu(answer: Callable[..., Any], *args: Any) -> Any:
    """Call `answer` with `args` on the simulated GPU. Raise a Fault if it returns a CPU tensor."""
    with simulated_gpu() as gpu:
        result = answer(*gpu.adopt(args))
    if not all(map(gpu.holds, _iter_tensors(result))):
        raise Fault(CPU_RESULT_MESSAGE)
    return result
