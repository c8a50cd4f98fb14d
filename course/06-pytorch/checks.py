"""Lesson 6's exercises. Expected values come from PyTorch's built-in layer where one exists."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault, Reference
from labkit.rules import NO_AUTOGRAD, NO_BUILT_IN_CELL, NO_FINITE_DIFFERENCES

Arrays = dict[str, Array]
Outputs = dict[str, Any]

NO_TORCH_FINITE_DIFFERENCES = replace(NO_FINITE_DIFFERENCES, functions=("torch.tanh",))
# `bi_stack` receives built-in cells, so it forbids only the multi-step layer kernels.
NO_BUILT_IN_LAYER = replace(
    NO_BUILT_IN_CELL,
    functions=tuple(name for name in NO_BUILT_IN_CELL.functions if not name.endswith("_cell")),
)


def make_leaf(array: Array) -> Tensor:
    """A tensor that shares memory with `array` and requires a gradient."""
    return torch.from_numpy(array).requires_grad_()


def validate_tensors(result: Any, **shapes: tuple[int, ...]) -> dict[str, Tensor]:
    """Return `result` keyed by name; raise a Fault unless it holds tensors of these `shapes`."""
    values = [result] if len(shapes) == 1 else result
    if not isinstance(values, tuple | list) or len(values) != len(shapes):
        raise Fault(f"Return {len(shapes)} values: `{', '.join(shapes)}`.")
    for (name, shape), value in zip(shapes.items(), values, strict=True):
        if not isinstance(value, Tensor):
            raise Fault(f"`{name}` should be a tensor, but its type is {type(value).__name__}.")
        if value.shape != shape:
            raise Fault(f"`{name}` should have shape {shape}, but it has {tuple(value.shape)}.")
    return dict(zip(shapes, values, strict=True))


def compute_outputs_and_gradients(result: Any, upstream: Arrays, wrt: dict[str, Tensor]) -> Outputs:
    """Backpropagate `upstream` through `result`; each gradient is keyed "d" + its `wrt` name."""
    outputs = validate_tensors(result, **{name: array.shape for name, array in upstream.items()})
    for name, value in outputs.items():
        if not value.requires_grad:
            raise Fault(
                f"`{name}` is detached from the autograd graph, so it has no gradient. Look for "
                "`detach`, `.data`, `no_grad`, NumPy, or `torch.tensor` around a result."
            )
    loss = torch.stack([(outputs[n] * torch.from_numpy(upstream[n])).sum() for n in outputs]).sum()
    grads = torch.autograd.grad(loss, list(wrt.values()), materialize_grads=True)
    return outputs | {f"d{name}": grad for name, grad in zip(wrt, grads, strict=True)}


def load_weights(module: nn.Module, weights: Arrays) -> nn.Module:
    """Copy the NumPy `weights` into `module` by parameter name, and return `module`."""
    module.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    return module


def make_weights(module: nn.Module, draw: Draw) -> Arrays:
    """Arrays for the parameters of `module`, from `draw` so that its seed determines them."""
    return {name: draw.normal(*p.shape, scale=0.6) for name, p in module.named_parameters()}


def require_registered(model: nn.Module, submodules: Iterable[nn.Module]) -> None:
    """Raise a Fault unless `model.parameters()` includes every parameter of `submodules`."""
    registered = {id(p) for p in model.parameters()}
    if any(id(p) not in registered for submodule in submodules for p in submodule.parameters()):
        raise Fault(
            "Some parameters of the modules passed to your constructor are missing from your "
            "module's `parameters()`, so an optimiser would never update them."
        )


def make_lengths(draw: Draw, batch_size: int, max_length: int) -> Array:
    """Unsorted lengths that include 1 and `max_length`; a batch of one gets a shorter length."""
    lengths = draw.rng.integers(1, max_length + 1, batch_size)
    lengths[:2] = [1, max_length] if batch_size > 1 else max(max_length - 1, 1)
    return lengths


def generate_loss_and_grads_cases(draw: Draw) -> Cases:
    """Two parameters of different ranks; `x` is a constant of the loss function."""
    for size in draw.sizes("DH"):
        params = {"W": draw.normal(size.H, size.D), "b": draw.normal(size.H)}
        yield Case(size, params=params, x=draw.normal(size.D))


def call_loss_and_grads(answer: Answer, params: Arrays, x: Array) -> Any:
    """Pass a `loss_fn` that requires float64 tensors, and validate the returned types."""

    def compute_loss(params: dict[str, Tensor]) -> Tensor:
        if not all(isinstance(value, Tensor) for value in params.values()):
            raise Fault("`loss_fn` takes a dict of tensors. Autograd cannot record NumPy arrays.")
        if any(value.dtype != torch.float64 for value in params.values()):
            raise Fault("The arrays were float64, but the tensors given to `loss_fn` are not.")
        return torch.sin(params["W"] @ torch.from_numpy(x) + params["b"]).square().sum()

    try:
        result = answer(compute_loss, params)
    except RuntimeError as error:
        if "does not require grad" not in str(error):
            raise
        raise Fault(
            "The loss has no autograd graph to backpropagate through. Autograd records only "
            "operations on tensors with `requires_grad=True`, so set it before you call `loss_fn`."
        ) from error
    match result:
        case (loss, _) if isinstance(loss, Tensor):
            raise Fault("`loss` is still a tensor. Return a Python float.")
        case (_, dict(grads)) if not all(isinstance(g, np.ndarray) for g in grads.values()):
            raise Fault("Each entry of `grads` should be a NumPy array.")
    return result


def generate_cell_cases(
    cell_class: Callable[..., nn.Module], state_names: str, draw: Draw
) -> Cases:
    """`state_names` is "h" or "hc"; each state gets an initial value and an upstream gradient."""
    for size in draw.sizes("NDH"):
        yield Case(
            size,
            weights=make_weights(cell_class(size.D, size.H), draw),
            x=draw.normal(size.N, size.D),
            state={f"{name}_prev": draw.normal(size.N, size.H) for name in state_names},
            upstream={name: draw.normal(size.N, size.H) for name in state_names},
        )


def require_parameters(cell: nn.Module, weights: Arrays) -> None:
    """Raise a Fault unless `cell` registers exactly the names and shapes in `weights`."""
    registered = cell.state_dict(keep_vars=True)
    for name, array in weights.items():
        if not isinstance(registered.get(name), nn.Parameter):
            if isinstance(getattr(cell, name, None), Tensor):
                raise Fault(f"`{name}` is a plain tensor, so your cell has not registered it.")
            raise Fault(f"Your cell has no parameter `{name}`. Weights are loaded by name.")
        if (shape := tuple(registered[name].shape)) != array.shape:
            raise Fault(f"`{name}` should have shape {array.shape}, but it has {shape}.")
    if unexpected := sorted(registered.keys() - weights.keys()):
        raise Fault(f"Your cell registers `{unexpected[0]}`, which the built-in cell lacks.")


def call_cell(answer: Answer, weights: Arrays, x: Array, state: Arrays, upstream: Arrays) -> Any:
    """Load `weights` into a new cell, run one step, and differentiate inputs and parameters."""
    cell = answer(x.shape[1], state["h_prev"].shape[1])
    require_parameters(cell, weights)
    inputs = {name: make_leaf(array) for name, array in ({"x": x} | state).items()}
    state_tensors = tuple(inputs[name] for name in state)
    load_weights(cell, weights)
    result = cell(inputs["x"], state_tensors if len(state) > 1 else state_tensors[0])
    parameters = {name: getattr(cell, name) for name in weights}
    return compute_outputs_and_gradients(result, upstream, inputs | parameters)


def build_cell_exercise(name: str, cell_class: Any, state_names: str, row_axis: str) -> Exercise:
    """Compare an answer with `cell_class`; `row_axis` labels the gate blocks of its weights."""
    axes = {"dx": "N D", "dweight_ih": f"{row_axis} D", "dweight_hh": f"{row_axis} H"}
    axes |= {"dbias_ih": row_axis, "dbias_hh": row_axis}
    axes |= {output: "N H" for state in state_names for output in (state, f"d{state}_prev")}

    def compute_expected_outputs(ref: Reference, **inputs: Any) -> Any:
        return call_cell(cell_class, **inputs)

    return Exercise(
        name,
        partial(generate_cell_cases, cell_class, state_names),
        call=call_cell,
        expected=compute_expected_outputs,
        axes=axes,
        forbid=(NO_BUILT_IN_CELL,),
    )


def generate_rnn_step_function_cases(draw: Draw) -> Cases:
    """`inputs` is in the argument order of `forward`, and `dh` is the upstream gradient."""
    for size in draw.sizes("NDH"):
        inputs = {
            "x": draw.normal(size.N, size.D),
            "h_prev": draw.normal(size.N, size.H),
            "W": draw.normal(size.H, size.H + size.D, scale=0.5),
            "b_h": draw.normal(size.H),
        }
        yield Case(size, inputs=inputs, dh=draw.normal(size.N, size.H))


def call_rnn_step_function(answer: Any, inputs: Arrays, dh: Array) -> Outputs:
    """Run the answer's `forward` and `backward`, and name each gradient after its input."""
    h = answer.apply(*map(make_leaf, inputs.values()))
    outputs = validate_tensors(h, h=dh.shape)
    # NO_AUTOGRAD forbids the autograd engine here, so call the backward node directly.
    with torch.no_grad():
        grads = h.grad_fn.apply(torch.from_numpy(dh))
    if not isinstance(grads, tuple) or len(grads) != len(inputs):
        raise Fault("`backward` must return four gradients: `dx, dh_prev, dW, db_h`.")
    return outputs | {f"d{name}": grad for name, grad in zip(inputs, grads, strict=True)}


def compute_expected_step_outputs(ref: Reference, inputs: Arrays, dh: Array) -> Outputs:
    """`h` and its gradients, from autograd through PyTorch's tanh cell."""
    leaves = {name: make_leaf(array) for name, array in inputs.items()}
    x, h_prev, W, b_h = leaves.values()
    H = len(W)
    h = torch.rnn_tanh_cell(x, h_prev, W[:, H:], W[:, :H], b_h)
    return compute_outputs_and_gradients(h, {"h": dh}, leaves)


class RNNCellWrapper(nn.Module):
    """An `nn.RNNCell` with the `nn.RNN` weights whose names end in `suffix`."""

    def __init__(self, weights: Arrays, suffix: str) -> None:
        super().__init__()
        cell_weights = {
            name.removesuffix(suffix): array
            for name, array in weights.items()
            if name.endswith(suffix)
        }
        self.hidden_size, self.input_size = cell_weights["weight_ih"].shape
        self.cell = load_weights(nn.RNNCell(self.input_size, self.hidden_size), cell_weights)

    def forward(self, x: Tensor, h_prev: Tensor) -> Tensor:
        return self.cell(x, h_prev)


def generate_bi_stack_cases(draw: Draw) -> Cases:
    """One to three layers, with upstream gradients for both `output` and `h_n`."""
    for size, layer_count in zip(draw.sizes("NTDH"), (3, 2, 1, 2), strict=True):
        N, T, D, H = size.N, size.T, size.D, size.H
        size.by_letter["L"] = layer_count
        yield Case(
            size,
            weights=make_weights(nn.RNN(D, H, layer_count, bidirectional=True), draw),
            xs=draw.normal(N, T, D),
            h0=draw.normal(2 * layer_count, N, H),
            upstream={
                "output": draw.normal(N, T, 2 * H),
                "h_n": draw.normal(2 * layer_count, N, H),
            },
        )


def run_stack(stack: nn.Module, xs: Array, h0: Array, upstream: Arrays) -> Outputs:
    """Return `output`, `h_n` and the gradients with respect to `xs` and `h0`."""
    inputs = {"xs": make_leaf(xs), "h0": make_leaf(h0)}
    return compute_outputs_and_gradients(stack(*inputs.values()), upstream, inputs)


def call_bi_stack(
    answer: Answer, weights: Arrays, xs: Array, h0: Array, upstream: Arrays
) -> Outputs:
    """Pass preloaded cells, so that the exercise does not depend on the student's cells."""
    layer_indices = range(len(h0) // 2)
    forward_cells = [RNNCellWrapper(weights, f"_l{index}") for index in layer_indices]
    reverse_cells = [RNNCellWrapper(weights, f"_l{index}_reverse") for index in layer_indices]
    stack = answer(list(forward_cells), list(reverse_cells))
    require_registered(stack, forward_cells + reverse_cells)
    return run_stack(stack, xs, h0, upstream)


def compute_expected_stack_outputs(
    ref: Reference, weights: Arrays, xs: Array, h0: Array, upstream: Arrays
) -> Any:
    """Outputs and gradients of a bidirectional `nn.RNN` with the same `weights`."""
    layer = nn.RNN(xs.shape[2], h0.shape[2], len(h0) // 2, batch_first=True, bidirectional=True)
    return run_stack(load_weights(layer, weights), xs, h0, upstream)


def generate_pad_batch_cases(draw: Draw) -> Cases:
    """Sequences of unequal length, with positive tokens because 0 is the padding index."""
    for size in draw.sizes("NT"):
        lengths = make_lengths(draw, size.N, size.T)
        yield Case(size, sequences=[draw.rng.integers(1, 27, n).tolist() for n in lengths])


def call_pad_batch(answer: Answer, sequences: list[list[int]]) -> Any:
    """Require `torch.long` tensors, because comparing values would not detect a wrong dtype."""
    result = answer(sequences)
    for name, value in zip(("tokens", "lengths"), result or (), strict=False):
        if not isinstance(value, Tensor):
            raise Fault(f"`{name}` should be a tensor, but its type is {type(value).__name__}.")
        if value.dtype != torch.long:
            raise Fault(f"`{name}` should have dtype torch.long, but it has {value.dtype}.")
    return result


def generate_summarise_cases(draw: Draw) -> Cases:
    """The padded steps of `hs` are nonzero, so an unmasked sum fails."""
    for size in draw.sizes("NTH"):
        yield Case(
            size,
            hs=draw.normal(size.N, size.T, size.H),
            lengths=make_lengths(draw, size.N, size.T),
            upstream={name: draw.normal(size.N, size.H) for name in ("last", "mean")},
        )


def call_summarise(answer: Answer, hs: Array, lengths: Array, upstream: Arrays) -> Outputs:
    """Also output the gradient with respect to `hs`, which must be zero at padded steps."""
    states = make_leaf(hs)
    result = answer(states, torch.from_numpy(lengths))
    return compute_outputs_and_gradients(result, upstream, {"hs": states})


def build_classifier_modules(V: int, D: int, H: int, L: int, C: int) -> nn.ModuleDict:
    """The embedding, LSTM and head, in the argument order of `WordClassifier`."""
    lstm = nn.LSTM(D, H, L, batch_first=True, bidirectional=True)
    submodules = {"embedding": nn.Embedding(V, D), "lstm": lstm, "head": nn.Linear(2 * H, C)}
    return nn.ModuleDict(submodules)


def generate_word_classifier_cases(draw: Draw) -> Cases:
    """Padded, unsorted batches, for LSTMs of one to three layers."""
    for size, layer_count in zip(draw.sizes("NTDH"), (2, 3, 1, 1), strict=True):
        size.by_letter |= {"L": layer_count, "V": 7, "C": 3}
        sizes = {letter: size.by_letter[letter] for letter in "VDHLC"}
        lengths = make_lengths(draw, size.N, size.T)
        mask = np.arange(1, size.T + 1) <= lengths.reshape(-1, 1)
        yield Case(
            size,
            sizes=sizes,
            weights=make_weights(build_classifier_modules(**sizes), draw),
            tokens=draw.rng.integers(1, size.V, mask.shape) * mask,
            lengths=lengths,
            upstream={"scores": draw.normal(size.N, size.C)},
        )


def call_word_classifier(
    answer: Answer,
    sizes: dict[str, int],
    weights: Arrays,
    tokens: Array,
    lengths: Array,
    upstream: Arrays,
) -> Outputs:
    """Also output the embedding's gradient, which passes through all three modules."""
    submodules = load_weights(build_classifier_modules(**sizes), weights)
    model = answer(*submodules.children())
    require_registered(model, [submodules])
    scores = model(torch.from_numpy(tokens), torch.from_numpy(lengths))
    return compute_outputs_and_gradients(
        scores, upstream, {"embedding": submodules.get_parameter("embedding.weight")}
    )


EXERCISES = [
    Exercise(
        "loss_and_grads", generate_loss_and_grads_cases, "loss, grads", call=call_loss_and_grads
    ),
    build_cell_exercise("rnn_cell", nn.RNNCell, "h", "H"),
    build_cell_exercise("gru_cell", nn.GRUCell, "h", "r|z|n"),
    build_cell_exercise("lstm_cell", nn.LSTMCell, "hc", "i|f|g|o"),
    Exercise(
        "rnn_step_function",
        generate_rnn_step_function_cases,
        call=call_rnn_step_function,
        expected=compute_expected_step_outputs,
        axes={"h": "N H", "dx": "N D", "dh_prev": "N H"},
        forbid=(NO_AUTOGRAD, NO_BUILT_IN_CELL, NO_TORCH_FINITE_DIFFERENCES),
    ),
    Exercise(
        "bi_stack",
        generate_bi_stack_cases,
        call=call_bi_stack,
        expected=compute_expected_stack_outputs,
        axes={"output": "N T forward|reverse", "h_n": "row N H", "dxs": "N T D", "dh0": "row N H"},
        forbid=(NO_BUILT_IN_LAYER,),
    ),
    Exercise(
        "pad_batch",
        generate_pad_batch_cases,
        "tokens, lengths",
        call=call_pad_batch,
        axes={"tokens": "N T"},
    ),
    Exercise(
        "summarise",
        generate_summarise_cases,
        call=call_summarise,
        axes={"last": "N H", "mean": "N H", "dhs": "N T H"},
    ),
    Exercise(
        "word_classifier",
        generate_word_classifier_cases,
        call=call_word_classifier,
        axes={"scores": "N C"},
    ),
]
