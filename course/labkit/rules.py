"""`Forbid` constraints shared by the exercises of several lessons."""

from autograder.exercise import Forbid

_RECURRENT_KERNELS = [
    f"{cell}{suffix}"
    for cell in ("rnn_tanh", "rnn_relu", "gru", "lstm")
    for suffix in ("", "_cell")
]

NO_BUILT_IN_CELL = Forbid(
    tuple(
        f"{module}.{kernel}" for module in ("torch", "torch._VF") for kernel in _RECURRENT_KERNELS
    ),
    "Your answer calls one of PyTorch's own recurrent layers. This exercise is about building "
    "that computation from its equations, so the built-in one earns no points here.",
)
NO_AUTOGRAD = Forbid(
    ("torch.autograd._engine_run_backward",),
    "Your answer calls autograd. This exercise is about deriving the gradient yourself, so "
    "autograd earns no points here.",
)
NO_FINITE_DIFFERENCES = Forbid(
    ("numpy.tanh", "numpy.exp"),
    "Your answer evaluates the forward pass repeatedly, as finite differences do. This exercise "
    "asks for the analytic gradient, so a numerical estimate earns no points here.",
    allowance=1,
    upstream_gradients=("dscores", "dh", "dhs"),
    logits=("scores",),
    helpers=("numerical_gradient", "finite_differences"),
)
BY_HAND = (NO_AUTOGRAD, NO_FINITE_DIFFERENCES)
