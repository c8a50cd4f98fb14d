"""Lesson 3's exercises: case generators and observers."""

from typing import Any

import numpy as np

from autograder.exercise import Array, Case, Cases, Draw, Exercise, Fault
from labkit.rules import BY_HAND

MAX_CONDITION_NUMBER = 100


def generate_step_jacobian_cases(draw: Draw) -> Cases:
    """`h` is a tanh output, and `W_hh` is asymmetric so that a transposed Jacobian fails."""
    for size in draw.sizes("NH"):
        yield Case(size, h=np.tanh(draw.normal(size.N, size.H)), W_hh=draw.normal(size.H, size.H))


def generate_gradient_norms_cases(draw: Draw) -> Cases:
    """The Jacobians differ by example and by step, so the order of their product matters."""
    for size in draw.sizes("NTH"):
        yield Case(
            size,
            jacobians=draw.normal(size.N, size.T, size.H, size.H, scale=0.6),
            dh=draw.normal(size.N, size.H),
        )


def generate_matrix_sizes_cases(draw: Draw) -> Cases:
    """Random matrices, then ones whose dominant eigenvalue is negative or complex."""
    for size in draw.sizes("H"):
        yield Case(size, W=draw.normal(size.H, size.H))
    a, b = draw.rng.uniform(2, 3, 2)
    noise = draw.normal(3, 3, scale=0.1)
    yield Case("the largest eigenvalue is negative", W=np.diag([1, -a, 0.5]) + noise)
    scaled_rotation = np.array([[1, 0, 0], [0, 0, a], [0, -b, 0]])
    yield Case("the largest eigenvalues are complex", W=scaled_rotation + noise)


def generate_amplifier_cases(draw: Draw) -> Cases:
    """Targets with `radius` < 1 < `norm`, at two orders of magnitude of `norm`."""
    for label, max_norm in {"small amplification": 2, "large amplification": 20}.items():
        radius, norm = draw.rng.uniform([0.3, 0.6 * max_norm], [0.9, max_norm])
        yield Case(label, radius=float(radius), norm=float(norm))


def observe_amplifier(outputs: dict[str, Array], radius: float, norm: float) -> dict[str, Any]:
    """The spectral radius of `W` and the norm of its first row, as one output."""
    W = outputs.get("W")
    if W is None or W.shape != (2, 2) or W.dtype.kind not in "fiu" or not np.isfinite(W).all():
        raise Fault("Return one matrix of shape (2, 2), whose entries are finite real numbers.")
    (a, b), (c, d) = W.astype(float)
    roots = np.roots([1, -(a + d), a * d - b * c])
    return {"spectral radius, then norm after one step": [max(abs(roots)), np.hypot(a, b)]}


def generate_step_factor_cases(draw: Draw) -> Cases:
    """Log-normal `norms`, so that neither end of a row can be assumed to be 1."""
    for size in draw.sizes("NT"):
        yield Case(size, norms=np.exp(draw.normal(size.N, size.T + 1)))


def generate_clip_gradients_cases(draw: Draw) -> Cases:
    """Separates global-norm clipping from per-array clipping, and includes a zero gradient."""
    # Each ratio is max_norm / array_norm. The global norm is sqrt(3) * array_norm.
    ratios = {
        "global norm far above max_norm": 0.3,
        "only the global norm above max_norm": 1.4,
        "global norm below max_norm": 2,
    }
    for size in draw.sizes("DH"):
        shapes = {"W_hh": (size.H, size.H), "W_xh": (size.H, size.D), "b_h": (size.H,)}
        for label, ratio in ratios.items():
            array_norm = draw.rng.uniform(1, 3)
            grads = {name: draw.normal(*shape) for name, shape in shapes.items()}
            grads = {name: array_norm * g / np.linalg.norm(g) for name, g in grads.items()}
            yield Case(label, grads=grads, max_norm=float(ratio * array_norm))
    zeros = {name: np.zeros(shape) for name, shape in shapes.items()}
    yield Case("all zeros", grads=zeros, max_norm=1.0)


def generate_orthogonal_cases(draw: Draw) -> Cases:
    """Each `A` with its negative, which flips the signs on the diagonal of NumPy's R."""
    for size in draw.sizes("H"):
        H = size.H + 1
        # Gram-Schmidt is a valid answer, and loses precision on an ill-conditioned matrix.
        while np.linalg.cond(A := draw.normal(H, H)) > MAX_CONDITION_NUMBER:
            pass
        for label, sign in {"a random matrix": 1, "its negative": -1}.items():
            yield Case(label, A=sign * A, gain=float(draw.rng.uniform(1.1, 2) ** sign))


EXERCISES = [
    Exercise(
        "step_jacobian", generate_step_jacobian_cases, "J", axes={"J": "N H H"}, forbid=BY_HAND
    ),
    Exercise(
        "gradient_norms", generate_gradient_norms_cases, "norms", axes={"norms": "N distance"}
    ),
    Exercise("matrix_sizes", generate_matrix_sizes_cases, "radius, stretch"),
    # One output, because either condition alone is trivial. `rtol` is loose because a repeated
    # eigenvalue is accurate only to the square root of machine epsilon.
    Exercise("amplifier", generate_amplifier_cases, "W", observe=observe_amplifier, rtol=1e-5),
    Exercise("step_factor", generate_step_factor_cases, "factor", axes={"factor": "N"}),
    # `rtol` accepts an answer that adds 1e-6 to the norm before dividing, as PyTorch does.
    Exercise("clip_gradients", generate_clip_gradients_cases, "clipped, norm", rtol=1e-5),
    Exercise("orthogonal", generate_orthogonal_cases, "W"),
]
