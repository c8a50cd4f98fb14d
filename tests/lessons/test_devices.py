"""Exercises with a device requirement score the same on the simulated GPU and on CUDA."""

from functools import cache

import pytest
import torch

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import AUDIT_FILE, Master
from autograder.exercise import Fault
from support.commands import CHECKOUT

LESSON_BY_EXERCISE = {
    "adding_batch": "10-lstm-vs-gru",
    "greedy_search": "11-seq2seq",
    "beam_search": "11-seq2seq",
    "serial_states": "12-parallel-scan",
    "scan": "12-parallel-scan",
    "apply_prefixes": "12-parallel-scan",
}
# (exercise, old, new): edits to the reference that are correct only on the CPU.
DEVICE_MISTAKES = [
    ("adding_batch", "torch.zeros_like(values)", "torch.zeros(values.shape, dtype=values.dtype)"),
    ("greedy_search", "h0.new_full(", "torch.full("),
    ("greedy_search", "dim=1).tolist()", "dim=1).numpy().tolist()"),
    ("greedy_search", "step(tokens, h)", "step(tokens, h.cpu())"),
    ("beam_search", "h0.new_tensor(", "torch.tensor("),
    ("serial_states", "h0, []", "torch.zeros(h0.shape) + h0, []"),
    (
        "serial_states",
        "torch.stack(states, dim=1)",
        "torch.empty(u.shape).copy_(torch.stack(states, 1))",
    ),
    ("scan", "[m[:, :d], new_m]", "[m[:, :d] * torch.ones(1), new_m]"),
]


@cache
def load_master(lesson_id):
    return Master(CHECKOUT / "source" / lesson_id)


def call_on_cuda(answer, *args):
    """Replace `call_on_gpu`: run `answer` on CUDA and copy its result back to the CPU."""
    result = answer(*(arg.cuda() if torch.is_tensor(arg) else arg for arg in args))

    def copy_to_cpu(value):
        if not torch.is_tensor(value):
            is_sequence = isinstance(value, tuple | list)
            return type(value)(map(copy_to_cpu, value)) if is_sequence else value
        if value.is_cpu:
            raise Fault("The result is on the CPU.")
        return value.cpu()

    return copy_to_cpu(result)


@pytest.fixture(params=["simulated", pytest.param("real", marks=pytest.mark.cuda)])
def gpu_backend(request):
    return request.param


@pytest.fixture
def judge_source(gpu_backend, name, monkeypatch):
    """A function from an answer's source code to its verdict for the exercise `name`."""
    master = load_master(LESSON_BY_EXERCISE[name])
    key = generate_validated_key(master, name, seed=0)
    if gpu_backend == "real":
        monkeypatch.setitem(master.exercises[name].call.__globals__, "call_on_gpu", call_on_cuda)
    return lambda source: master.evaluate_answer(key, source)


@pytest.mark.parametrize("name", LESSON_BY_EXERCISE)
def test_correct_answers_pass(judge_source, name):
    master = load_master(LESSON_BY_EXERCISE[name])
    alternatives = [
        e["code"] for e in master.read_entries(AUDIT_FILE, "right") if e["exercise"] == name
    ]
    assert alternatives
    for source in (master.answers[name].source, *alternatives):
        assert judge_source(source).passed, source


@pytest.mark.parametrize(("name", "old", "new"), DEVICE_MISTAKES)
def test_tensor_on_wrong_device_scores_zero(judge_source, name, old, new):
    reference_source = load_master(LESSON_BY_EXERCISE[name]).answers[name].source
    verdict = judge_source(reference_source.replace(old, new))
    assert verdict.credit == 0
    assert "cpu" in verdict.error.lower()
