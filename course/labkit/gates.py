"""Helpers for the experiments on gated cells. The student implements the cells."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Params = dict[str, Array]

FINITE_DIFFERENCE_STEP = 1e-5
FLAG_INDEX_LIMIT = 5  # exclusive upper bound on the flagged time step


def random_params(blocks: str, D: int, H: int, rng: np.random.Generator, gain: float = 1) -> Params:
    """Initialize concatenated weights (H, H + D) and a zero bias per letter of `blocks`.

    `blocks="rzh"` gives W_r, b_r, W_z, b_z, W_h and b_h. The recurrent submatrix of each weight
    matrix has a spectral radius of about `gain`.
    """
    params: Params = {}
    for block in blocks:
        W_recurrent = gain * rng.standard_normal((H, H)) / np.sqrt(H)
        params[f"W_{block}"] = np.hstack([W_recurrent, rng.standard_normal((H, D)) / np.sqrt(D)])
        params[f"b_{block}"] = np.zeros(H)
    return params


def gradient_by_distance(step: Callable[[Array, Array], Array], xs: Array, dlast: Array) -> Array:
    """Compute the gradient norm 0, 1, ..., T steps before the end, from a zero initial state.

    `step(x, state)` returns the next state for a batch, `xs` is one sequence (T, D), and `dlast`
    is the gradient with respect to the final state. Central differences estimate each step's
    Jacobian and autograd differentiates their product, so `step` needs no backward pass. A single
    finite difference across many steps would lose small gradients to rounding error.
    """
    import torch  # lazy import: grading imports this module but never calls this function

    state_size = len(dlast)
    identity = np.eye(state_size)
    perturbations = FINITE_DIFFERENCE_STEP * np.vstack([identity, -identity, np.zeros(state_size)])
    state = np.zeros(state_size)
    state_deltas = [torch.tensor(state, requires_grad=True)]
    for x in xs:
        x_batch = np.tile(x, (len(perturbations), 1))
        next_states = np.asarray(step(x_batch, state + perturbations), dtype=np.float64)
        differences = next_states[:state_size] - next_states[state_size:-1]
        transposed_jacobian = differences / (2 * FINITE_DIFFERENCE_STEP)
        state_deltas.append(state_deltas[-1] @ torch.from_numpy(transposed_jacobian))
        state = next_states[-1]
    gradients = torch.autograd.grad(state_deltas[-1], state_deltas[::-1], torch.tensor(dlast))
    return np.array([gradient.norm().item() for gradient in gradients])


def recall_task(N: int, T: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sample sequences (N, T, 2) of (value, flag), and the flagged value of each as target, (N,).

    One of the first FLAG_INDEX_LIMIT steps is flagged. Values have mean 0 and variance 1, so
    predicting 0 has a mean squared error of 1.
    """
    xs = np.zeros((N, T, 2))
    xs[:, :, 0] = rng.uniform(-np.sqrt(3), np.sqrt(3), (N, T))
    rows, flag_indices = np.arange(N), rng.integers(FLAG_INDEX_LIMIT, size=N)
    xs[rows, flag_indices, 1] = 1
    return xs, xs[rows, flag_indices, 0]


class Adam:
    """The Adam optimizer for NumPy arrays, with betas (0.9, 0.999) and learning rate `rate`."""

    def __init__(self, params: Params, rate: float) -> None:
        self.params, self.rate, self.step_count = params, rate, 0
        self.first_moment = {name: np.zeros_like(value) for name, value in params.items()}
        self.second_moment = {name: np.zeros_like(value) for name, value in params.items()}

    def update(self, grads: Params) -> None:
        """Apply one step, in place, to each parameter that `grads` names."""
        self.step_count += 1
        for name, grad in grads.items():
            self.first_moment[name] += 0.1 * (grad - self.first_moment[name])
            self.second_moment[name] += 0.001 * (np.square(grad) - self.second_moment[name])
            m_hat = self.first_moment[name] / (1 - 0.9**self.step_count)
            v_hat = self.second_moment[name] / (1 - 0.999**self.step_count)
            self.params[name] -= self.rate * m_hat / (np.sqrt(v_hat) + 1e-8)
