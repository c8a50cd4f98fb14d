"""Lesson 12's reference cells, compared with independent oracles, and its checks."""

from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
import torch
from torch import Tensor, nn

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import Master
from autograder.evaluation.case_result import Failure
from autograder.evaluation.environment import use_standard_numerics
from autograder.evaluation.key import KEY_FILE, LessonKey

MASTER = Master(Path(__file__).parents[2] / "source" / "12-parallel-scan")

SERIAL_SCAN = """
def scan(op, m, u):
    prefixes = [(m[:, 0], u[:, 0])]
    for t in range(1, m.shape[1]):
        (a, b), c, d = prefixes[-1], m[:, t], u[:, t]
        prefixes.append({step})
    return [torch.stack(half, 1) for half in zip(*prefixes)]
"""
SERIAL_LOG_STATES = """
def log_states(log_m, log_u, log_h0):
    return serial_states(log_m.exp(), log_u.exp(), log_h0.exp())
"""
RAISING_SCAN = "def scan(op, m, u): return 1 / 0"


@pytest.fixture
def ref() -> Iterator[SimpleNamespace]:
    with use_standard_numerics():
        yield SimpleNamespace(**MASTER.namespace)


def assert_close(actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual, expected, rtol=1e-10, atol=1e-10)


def compute_states_by_scan(ref: SimpleNamespace, m: Tensor, u: Tensor, h0: Tensor) -> Tensor:
    return ref.apply_prefixes(*ref.scan(ref.combine, m, u), h0)


def make_random_params(blocks: str) -> dict[str, Tensor]:
    shapes = {"W": (4, 3), "b": (4,)}
    return {f"{kind}_{k}": torch.randn(shape) for kind, shape in shapes.items() for k in blocks}


def test_serial_states_matches_linear_system_solution(ref: SimpleNamespace) -> None:
    m, u, h0 = torch.rand(9), torch.randn(9), torch.randn(1)
    hs = torch.linalg.solve(torch.eye(10) - m.diag(-1), torch.cat([h0, u]))[1:]
    assert_close(ref.serial_states(m.view(1, 9, 1), u.view(1, 9, 1), h0[None]).flatten(), hs)


@pytest.mark.parametrize("steps", [1, 2, 7, 65, 4096])
def test_scan_and_log_states_match_serial_values_and_gradients(
    ref: SimpleNamespace, steps: int
) -> None:
    shapes = [(2, steps, 3), (2, steps, 3), (2, 3)]
    inputs = [torch.empty(shape).uniform_(0.5, 1).requires_grad_() for shape in shapes]

    def append_gradients(hs: Tensor) -> list[Tensor]:
        return [hs, *torch.autograd.grad(hs.mean(1).sin().sum(), inputs)]

    expected = append_gradients(ref.serial_states(*inputs))
    assert_close(append_gradients(compute_states_by_scan(ref, *inputs)), expected)
    assert_close(append_gradients(ref.log_states(*map(torch.log, inputs))), expected)


def test_scan_is_accurate_in_float32_over_4096_steps(ref: SimpleNamespace) -> None:
    inputs = torch.rand(1, 4096, 4), torch.rand(1, 4096, 4), torch.rand(1, 4)
    hs = compute_states_by_scan(ref, *(tensor.float() for tensor in inputs))
    torch.testing.assert_close(hs.double(), ref.serial_states(*inputs), rtol=1e-6, atol=0)


def test_min_gru_terms_match_selective_ssm_terms(ref: SimpleNamespace) -> None:
    xs, params = torch.randn(2, 5, 3), make_random_params("zh")
    a, v = (nn.functional.linear(xs, params[f"W_{k}"], params[f"b_{k}"]) for k in "zh")
    terms = ref.ssm_terms(v, nn.functional.softplus(a), torch.ones(4))
    assert_close(ref.min_gru_terms(xs, params), terms)


def test_min_lstm_terms_use_normalized_gates(ref: SimpleNamespace) -> None:
    xs, params = torch.randn(2, 5, 3), make_random_params("fih")
    a_f, a_i, v = (nn.functional.linear(xs, params[f"W_{k}"], params[f"b_{k}"]) for k in "fih")
    f, i = a_f.sigmoid(), a_i.sigmoid()
    assert_close(ref.min_lstm_terms(xs, params), (f / (f + i), i / (f + i) * v))


def test_ssm_terms_match_matrix_exponential(ref: SimpleNamespace) -> None:
    v, delta, rate = torch.tensor([1.7, 0.6, 2.3])
    transition = torch.linalg.matrix_exp(delta * torch.tensor([[-rate, v], [0, 0]]))
    assert_close(torch.stack(ref.ssm_terms(v, delta, rate)), transition[0])


@pytest.mark.parametrize(
    ("exercise", "source"),
    [
        ("scan", SERIAL_SCAN.format(step="op((a, b), (c, d))")),
        ("scan", SERIAL_SCAN.format(step="(a * c, c * b + d)")),
        ("log_states", SERIAL_LOG_STATES),
    ],
    ids=["calling op", "ignoring op", "in log space"],
)
def test_serial_loop_scores_zero(exercise: str, source: str) -> None:
    key = generate_validated_key(MASTER, exercise, seed=0)
    assert MASTER.evaluate_answer(key, source).credit == 0
    assert {result.failure for result in MASTER.run_cases(key, source)} <= {None, Failure.FAULT}


def test_raising_scan_fails_with_an_exception_not_a_fault() -> None:
    """Positive control: `test_serial_loop_scores_zero` would detect a loop that only crashes."""
    key = generate_validated_key(MASTER, "scan", seed=0)
    assert {result.failure for result in MASTER.run_cases(key, RAISING_SCAN)} == {Failure.EXCEPTION}


@pytest.mark.parametrize("exp", ["torch.exp(log_m)", "torch.exp(log_m / 2) ** 2"])
def test_cancellation_is_diagnosed_regardless_of_exp_rounding(exp: str) -> None:
    key = LessonKey.read(MASTER.directory.parents[1] / "course" / MASTER.name / KEY_FILE)
    source = MASTER.answers["ssm_terms"].source.replace("-torch.expm1(log_m)", f"(1 - {exp})")
    mistake = MASTER.evaluate_answer(key.exercises["ssm_terms"], source).mistake
    assert mistake and mistake.name == "cancellation"
