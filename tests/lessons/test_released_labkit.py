"""The part of labkit that released lessons depend on.

Students' edited notebooks, and instructors' copies of checks.py and key.json, run against the
installed labkit. Add an entry when a release uses something new. Never change or remove one.
"""

import dataclasses
import inspect
import pkgutil

import numpy as np
import pytest
import torch

from autograder.exercise import Fault, Forbid
from labkit import datasets, gates, plots, rules
from labkit.simulated import CPU, SimulatedGPU, call_on_gpu, simulated_gpu

NAMES_BY_MODULE = {
    "datasets": ["DATA", "novel", "pronunciations", "weather"],
    "devices": ["pick_device", "synchronize"],
    "gates": ["Adam", "gradient_by_distance", "random_params", "recall_task"],
    "gpu": ["SlowDataset", "cores", "skipped_if_it_fails", "torchrun"],
    "plots": ["COLOURS", "figure", "progress"],
    "rules": ["BY_HAND", "NO_AUTOGRAD", "NO_BUILT_IN_CELL", "NO_FINITE_DIFFERENCES"],
    "runs": ["run_all", "seeded"],
    "simulated": ["CPU", "SimulatedGPU", "call_on_gpu", "simulated_gpu"],
    "sliders": ["explore"],
}
# (callable, positional argument count, keywords). A method's count includes self.
CALLS = [
    ("datasets:novel", 0, []),
    ("datasets:pronunciations", 0, []),
    ("datasets:weather", 0, []),
    ("devices:pick_device", 0, []),
    ("devices:synchronize", 1, []),
    ("gates:Adam", 1, ["rate"]),
    ("gates:Adam.update", 2, []),
    ("gates:gradient_by_distance", 3, []),
    ("gates:random_params", 4, []),
    ("gates:random_params", 5, []),
    ("gates:recall_task", 3, []),
    ("gpu:SlowDataset", 2, []),
    ("gpu:cores", 0, []),
    ("gpu:skipped_if_it_fails", 1, []),
    ("gpu:torchrun", 1, []),
    ("plots:figure", 0, []),
    ("plots:figure", 0, ["columns", "sharey", "width_ratios"]),
    ("plots:figure", 0, ["rows", "sharex", "figsize", "height_ratios"]),
    ("plots:figure", 1, ["sharey"]),
    ("plots:figure", 2, ["figsize"]),
    ("plots:progress", 2, []),
    ("runs:run_all", 4, []),
    ("runs:seeded", 1, []),
    ("simulated:SimulatedGPU.adopt", 2, []),
    ("simulated:SimulatedGPU.holds", 2, []),
    ("simulated:call_on_gpu", 2, []),
    ("simulated:call_on_gpu", 5, []),
    ("simulated:simulated_gpu", 0, []),
    ("sliders:explore", 1, ["forget_gate", "input_gate", "output_gate"]),
    ("sliders:explore", 1, ["forget_gate_bias", "update_bias", "gain"]),
    ("sliders:explore", 1, ["radius", "input_scale", "usual_z", "z_at_step_5"]),
]
COLOUR_KEYS = {"RNN", "GRU", "LSTM", "baseline", "accent", "other"}
WEATHER_COLUMNS = {"temp", "dewp", "humid", "wind_dir", "wind_speed", "precip", "pressure", "visib"}

# Known mistakes in lesson 9's released key.json match on these texts exactly.
HARD_CODED_DEVICE_MESSAGE = (
    'Your code names a particular kind of GPU, as `.cuda()`, `"cuda"` or `torch.cuda` does, so '
    "it fails on every machine without one. Let the arguments decide the device."
)
# Its checks.py quotes an entry of `waits` in a Fault of its own.
WAIT_ENTRIES = [
    (lambda x: x.sum().item(), "`item`"),
    (lambda x: x[x > 0], "indexing with a boolean mask"),
    (lambda x: x.cpu(), "a copy to the CPU"),
]


@pytest.mark.parametrize("module_name", NAMES_BY_MODULE)
def test_module_defines_released_names(module_name):
    module = pkgutil.resolve_name(f"labkit.{module_name}")
    assert [name for name in NAMES_BY_MODULE[module_name] if not hasattr(module, name)] == []


@pytest.mark.parametrize(("name", "positional_count", "keywords"), CALLS)
def test_signature_accepts_released_call(name, positional_count, keywords):
    signature = inspect.signature(pkgutil.resolve_name(f"labkit.{name}"))
    signature.bind(*[None] * positional_count, **dict.fromkeys(keywords))


def test_figure_declares_columns_then_rows():
    # `**options` would accept these keywords even after a rename.
    assert list(inspect.signature(plots.figure).parameters)[:2] == ["columns", "rows"]


def test_dicts_have_released_keys():
    assert plots.COLOURS.keys() >= COLOUR_KEYS
    _, columns = datasets.weather()
    assert columns.keys() == WEATHER_COLUMNS
    params = gates.random_params("rz", 2, 3, np.random.default_rng(0))
    assert params.keys() == {"W_r", "b_r", "W_z", "b_z"}


def test_gates_helpers_accept_released_arguments():
    """Lessons 4 and 5 call these only in experiments, which the default test run skips."""
    rng = np.random.default_rng(0)
    xs, targets = gates.recall_task(4, 6, rng)
    assert (xs.shape, targets.shape) == ((4, 6, 2), (4,))
    norms = gates.gradient_by_distance(lambda x, state: 0.5 * state + x, xs[0], np.array([1.0, 0]))
    np.testing.assert_allclose(norms, 0.5 ** np.arange(7))
    params = {"W": np.zeros(2)}
    gates.Adam(params, rate=0.02).update({"W": np.array([3.0, -1.0])})
    np.testing.assert_allclose(params["W"], [-0.02, 0.02])


def test_rules_have_released_structure():
    assert rules.BY_HAND == (rules.NO_AUTOGRAD, rules.NO_FINITE_DIFFERENCES)
    assert all(isinstance(rule, Forbid) for rule in (rules.NO_BUILT_IN_CELL, *rules.BY_HAND))
    # Lesson 6 derives its rule for whole layers by filtering on this suffix.
    functions = rules.NO_BUILT_IN_CELL.functions
    layers = tuple(name for name in functions if not name.endswith("_cell"))
    assert set(functions) == {*layers, *(f"{name}_cell" for name in layers)}
    assert dataclasses.replace(rules.NO_BUILT_IN_CELL, functions=layers).functions == layers


def test_simulated_gpu_has_released_attributes():
    with simulated_gpu() as gpu:
        on_cpu = torch.ones(2, 2, device=CPU)
        copied, adopted = on_cpu.to(gpu.device), gpu.adopt(torch.ones(2, 2))
        product = copied @ adopted
    assert isinstance(gpu, SimulatedGPU)
    assert gpu.device.type == "ipu"  # lesson 9's text names it
    assert gpu.holds(product) and not gpu.holds(on_cpu)
    assert (gpu.blocking_copies, gpu.products, gpu.waits) == (1, 1, [])


@pytest.mark.parametrize(
    "answer",
    [
        lambda x: x.cuda(),
        lambda x: x.to("cuda"),
        lambda x: torch.zeros(2, device="cuda"),
        lambda x: torch.cuda.synchronize(),
    ],
    ids=["cuda method", "to", "device keyword", "synchronize"],
)
def test_hard_coded_device_raises_released_message(answer):
    with pytest.raises(Fault) as fault:
        call_on_gpu(answer, torch.ones(2))
    assert str(fault.value) == HARD_CODED_DEVICE_MESSAGE


@pytest.mark.parametrize(("operation", "expected"), WAIT_ENTRIES)
def test_waits_records_released_text(operation, expected):
    with simulated_gpu() as gpu:
        operation(torch.ones(2, device=gpu.device))
    assert gpu.waits == [expected]
