"""Lesson 8's exercises: case generators and call adapters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault, Sizes

State = tuple[Tensor, Tensor]
Weights = dict[str, Array]


class ToyModel(nn.Module):
    """A stand-in for `CharModel` that validates each call, and depends on both `h` and `c`."""

    def __init__(
        self, weights: Weights, expect_training: bool, max_steps: int | None = None
    ) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.tensor(weights["embedding"]))
        self.readout = nn.Parameter(torch.tensor(weights["readout"]))
        self.expect_training, self.max_steps = expect_training, max_steps
        self.train(not expect_training)  # start in the wrong mode: the answer must set it

    def forward(self, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        self._validate_call(x, state)
        zeros = torch.zeros(1, len(x), self.embedding.shape[1])
        h, c = (zeros, zeros) if state is None else state
        hs = []
        for token in x.T:
            c = 0.8 * c + self.embedding[token] - 0.5 * h.roll(1, dims=2)
            h = c.sin()
            hs.append(h[0])
        return torch.stack(hs, dim=1) @ self.readout, (h, c)

    def _validate_call(self, x: Tensor, state: State | None) -> None:
        if x.ndim != 2:
            raise Fault(f"The model takes ids of shape (N, T), but got {tuple(x.shape)}.")
        if self.max_steps and x.shape[1] > self.max_steps:
            raise Fault(f"The model got {x.shape[1]} steps in one call; `T` is {self.max_steps}.")
        if self.training != self.expect_training:
            mode = "training" if self.expect_training else "evaluation"
            raise Fault(f"The model must be in {mode} mode when it is called.")
        if not self.expect_training and torch.is_grad_enabled():
            raise Fault("The model was called with gradient tracking enabled.")
        if state is not None and not (isinstance(state, tuple | list) and len(state) == 2):
            type_name = type(state).__name__
            raise Fault(f"`state` must be `None` or a pair `(h, c)`, but got a `{type_name}`.")
        if state is not None and any(tensor.grad_fn for tensor in state):
            raise Fault("`state` is still attached to the autograd graph of the previous chunk.")


def make_toy_weights(draw: Draw, V: int, H: int) -> Weights:
    """The parameters of a `ToyModel` with vocabulary size V and hidden size H."""
    return {"embedding": draw.normal(V, H), "readout": draw.normal(H, V)}


def make_lstm_weights(draw: Draw, D: int, H: int) -> Weights:
    """Arrays with the names and shapes of a one-layer `nn.LSTM`'s state dict."""
    return {
        "weight_ih_l0": draw.normal(4 * H, D, scale=0.6),
        "weight_hh_l0": draw.normal(4 * H, H, scale=0.6),
        "bias_ih_l0": draw.normal(4 * H, scale=0.6),
        "bias_hh_l0": draw.normal(4 * H, scale=0.6),
    }


def load_weights(layer: nn.Module, weights: Weights) -> None:
    """Copy `weights` into `layer`; raise a Fault if its parameter names or shapes differ."""
    actual = {name: tuple(value.shape) for name, value in layer.state_dict().items()}
    expected = {name: value.shape for name, value in weights.items()}
    if actual != expected:
        raise Fault(
            f"Your `nn.{type(layer).__name__}` has parameters {actual}. Expected {expected}."
        )
    layer.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def generate_scores_cases(draw: Draw) -> Cases:
    """The product of `p` underflows on the long text; a tiny `p` exposes an added epsilon."""
    for label, T in (("a few tokens", 5), ("one token", 1), ("a long text", 1200)):
        yield Case(label, p=draw.rng.uniform(0.001, 1, T))
    yield Case("a token of very low probability", p=draw.rng.uniform(0.1, 1, 3) * [1, 1e-6, 1])


def generate_ngram_probability_cases(draw: Draw) -> Cases:
    """Seen and unseen contexts and characters, on the 4-gram counts of a random text."""
    for V in (4, 7):
        text = "".join(draw.rng.choice(list("abc"), 40 + draw.rng.integers(20)))
        followers: dict[str, dict[str, int]] = {}
        for t, char in enumerate(text):
            for start in range(max(0, t - 3), t + 1):
                counts = followers.setdefault(text[start:t], {})
                counts[char] = counts.get(char, 0) + 1
        t = next(t for t in range(3, len(text)) if text[t - 3] != text[t - 1])
        context, char = text[t - 3 : t], text[t]
        for label, u, x in (
            ("a seen context", context, char),
            ("an empty context", "", char),
            ("one character of context", context[-1], char),
            ("an unseen character", context, "d"),
            ("an unseen context", "d" + context[1:], char),
            ("a context that ends in an unseen character", context[1:] + "d", char),
        ):
            yield Case(label, followers=followers, context=u, char=x, V=V)


def generate_char_model_cases(draw: Draw) -> Cases:
    """Weights for each of the three layers, and a nonzero initial `state`."""
    for size in draw.sizes("NTVDH"):
        yield Case(
            size,
            embedding={"weight": draw.normal(size.V, size.D)},
            lstm=make_lstm_weights(draw, size.D, size.H),
            head={"weight": draw.normal(size.V, size.H), "bias": draw.normal(size.V)},
            x=draw.rng.integers(size.V, size=(size.N, size.T)),
            state=draw.normal(2, 1, size.N, size.H),
        )


def call_char_model(
    answer: Answer, embedding: Weights, lstm: Weights, head: Weights, x: Array, state: Array
) -> dict[str, Any]:
    """Find the layers by type, load their weights, and run the model with and without `state`."""
    (V, D), H = embedding["weight"].shape, state.shape[-1]
    model = answer(V, D, H)
    for layer_type, weights in ((nn.Embedding, embedding), (nn.LSTM, lstm), (nn.Linear, head)):
        layers = [layer for layer in model.modules() if isinstance(layer, layer_type)]
        if len(layers) != 1:
            raise Fault(
                f"Your model has {len(layers)} `nn.{layer_type.__name__}` layers; expected 1."
            )
        load_weights(layers[0], weights)
    result = model(torch.from_numpy(x), tuple(torch.from_numpy(state)))
    match result:
        case (Tensor() as logits, (h, c)):
            zero_state_logits, _ = model(torch.from_numpy(x))
        case _:
            raise Fault("Return 2 values: the logits, and the state as a pair `(h, c)`.")
    grads = torch.autograd.grad(logits.sum(), list(model.parameters()), allow_unused=True)
    if any(grad is None for grad in grads):
        raise Fault("No gradient flows from your logits to some of the model's parameters.")
    return {"logits": logits, "h": h, "c": c, "logits with no state": zero_state_logits}


def generate_make_chunks_cases(draw: Draw) -> Cases:
    """The shortest and the longest text that give exactly K chunks."""
    for size in draw.sizes("KNT"):
        boundary_size = Sizes(f"{size.label}, one token short of another chunk", **size.by_letter)
        for case_size, extra_token_count in ((size, 1), (boundary_size, size.N * size.T)):
            ids = draw.rng.integers(99, size=size.K * size.N * size.T + extra_token_count)
            yield Case(case_size, ids=ids, N=size.N, T=size.T)


def call_make_chunks(answer: Answer, ids: Array, N: int, T: int) -> Any:
    """Convert `ids` to a tensor, because the key stores only NumPy arrays."""
    return answer(torch.from_numpy(ids), N, T)


def generate_train_epoch_cases(draw: Draw) -> Cases:
    """Three chunks each, with values of `max_norm` below and above the gradient norms."""
    for size, max_norm in zip(draw.sizes("NTVH"), (0.2, 50.0, 0.7, 0.4), strict=True):
        xs, ys = draw.rng.integers(size.V, size=(2, 3, size.N, size.T))
        yield Case(
            size, weights=make_toy_weights(draw, size.V, size.H), xs=xs, ys=ys, max_norm=max_norm
        )


def call_train_epoch(
    answer: Answer, weights: Weights, xs: Array, ys: Array, max_norm: float
) -> Any:
    """Train a `ToyModel` with SGD, and append its flattened final weights to the outputs."""
    model = ToyModel(weights, expect_training=True)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.3)
    result = answer(model, optimiser, torch.from_numpy(xs), torch.from_numpy(ys), max_norm)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Fault("Return two lists, `losses, norms`.")
    if any(isinstance(values, list) and any(map(torch.is_tensor, values)) for values in result):
        raise Fault("`losses` or `norms` contains tensors. Store Python floats.")
    return *result, torch.cat([p.flatten() for p in model.parameters()])


def generate_text_loss_cases(draw: Draw) -> Cases:
    """Text lengths that do and do not divide into chunks of `T`, down to a single prediction."""
    T = int(draw.rng.integers(4, 7))
    for label, length, chunk_length in (
        ("a short last piece", 2 * T + 3, T),
        ("whole pieces", 2 * T + 1, T),
        ("one piece", T - 1, T),
        ("pieces of one step", T, 1),
        ("two tokens", 2, T),
    ):
        ids = draw.rng.integers(7, size=length)
        yield Case(label, weights=make_toy_weights(draw, 7, 3), ids=ids, T=chunk_length)


def call_text_loss(answer: Answer, weights: Weights, ids: Array, T: int) -> Any:
    """Pass a `ToyModel` that requires evaluation mode and at most `T` steps in each call."""
    loss = answer(ToyModel(weights, expect_training=False, max_steps=T), torch.from_numpy(ids), T)
    if isinstance(loss, Tensor):
        raise Fault("You returned a tensor. Return a Python float.")
    return loss


def generate_draw_token_cases(draw: Draw) -> Cases:
    """Includes a temperature that overflows an unshifted exp, and the boundary `u` = 0."""
    for size, temperature in zip(draw.sizes("NV"), (0.6, 1.7, 1.0), strict=True):
        yield Case(
            size,
            logits=draw.normal(size.N, size.V),
            temperature=temperature,
            u=draw.rng.random(size.N),
        )
    u = draw.rng.permutation(np.linspace(0.01, 0.99, 24))
    yield Case("many draws", logits=draw.normal(24, 5), temperature=2.5, u=u)
    logits = 20 + draw.normal(3, 4, scale=0.02)
    yield Case("a low temperature", logits=logits, temperature=0.01, u=draw.rng.random(3))
    logits = np.array([[-1e4, *draw.normal(3)]])
    yield Case("u = 0, and a token of probability 0", logits=logits, temperature=0.8, u=np.zeros(1))


def call_draw_token(answer: Answer, logits: Array, temperature: float, u: Array) -> Any:
    """Reject floating-point `ids`, because comparing values would not detect a wrong dtype."""
    result = answer(torch.from_numpy(logits), temperature, torch.from_numpy(u))
    match result:
        case (_, Tensor() as ids) if ids.is_floating_point():
            raise Fault(f"`ids` has dtype {ids.dtype}. An embedding requires integer indices.")
    return result


def generate_generate_cases(draw: Draw) -> Cases:
    """`noise` has one (N, V) array for each new token, so its first axis sets `length`."""
    for size, length in zip(draw.sizes("NT"), (6, 5, 7, 1), strict=True):
        yield Case(
            size,
            weights=make_toy_weights(draw, 11, 4),
            prompt=draw.rng.integers(11, size=(size.N, size.T)),
            noise=draw.normal(length, size.N, 11),
        )


def call_generate(answer: Answer, weights: Weights, prompt: Array, noise: Array) -> Any:
    """Pass a `pick` that adds the next entry of `noise` to the logits and takes the argmax."""
    remaining_noise = list(torch.from_numpy(noise))

    def select_token(logits: Tensor) -> Tensor:
        if logits.shape != noise.shape[1:]:
            raise Fault(f"`pick` takes one step's logits, (N, V), but got {tuple(logits.shape)}.")
        if not remaining_noise:
            raise Fault(f"`pick` was called more than `length` = {len(noise)} times.")
        return (logits + remaining_noise.pop(0)).argmax(dim=1)

    model = ToyModel(weights, expect_training=False)
    return answer(model, torch.from_numpy(prompt), len(noise), select_token)


def make_lstm(weights: Weights) -> nn.LSTM:
    """A one-layer, batch-first LSTM whose sizes are inferred from `weights`."""
    D, H = weights["weight_ih_l0"].shape[1], weights["weight_hh_l0"].shape[1]
    lstm = nn.LSTM(D, H, batch_first=True)
    load_weights(lstm, weights)
    return lstm


def generate_recover_gates_cases(draw: Draw) -> Cases:
    """`hs` is the output of `nn.LSTM` from a nonzero initial state."""
    for size in draw.sizes("NTDH"):
        weights, es = make_lstm_weights(draw, size.D, size.H), draw.normal(size.N, size.T, size.D)
        h0, c0 = torch.tensor(draw.normal(2, 1, size.N, size.H))
        hs, _ = make_lstm(weights)(torch.tensor(es), (h0, c0))
        yield Case(size, weights=weights, es=es, hs=hs.numpy(force=True), h0=h0[0].numpy())


def call_recover_gates(answer: Answer, weights: Weights, es: Array, hs: Array, h0: Array) -> Any:
    """Rebuild the LSTM that produced `hs`, and pass the arrays as tensors."""
    return answer(make_lstm(weights), *map(torch.from_numpy, (es, hs, h0)))


EXERCISES = [
    Exercise("scores", generate_scores_cases, "nats, bits, perplexity"),
    Exercise("ngram_probability", generate_ngram_probability_cases, "p"),
    Exercise(
        "char_model",
        generate_char_model_cases,
        call=call_char_model,
        axes={"logits": "N T V", "logits with no state": "N T V", "h": "L N H", "c": "L N H"},
    ),
    Exercise(
        "make_chunks",
        generate_make_chunks_cases,
        "xs, ys",
        call_make_chunks,
        axes={"xs": "K N T", "ys": "K N T"},
    ),
    # The tolerances accept clipping with or without the 1e-6 that PyTorch adds to the norm.
    Exercise(
        "train_epoch",
        generate_train_epoch_cases,
        "losses, norms, weights",
        call_train_epoch,
        rtol=1e-4,
        atol=1e-4,
    ),
    Exercise("text_loss", generate_text_loss_cases, "loss", call_text_loss),
    Exercise(
        "draw_token",
        generate_draw_token_cases,
        "probs, ids",
        call_draw_token,
        axes={"probs": "N V", "ids": "N"},
    ),
    Exercise("generate", generate_generate_cases, "ids", call_generate, axes={"ids": "N T"}),
    Exercise(
        "recover_gates",
        generate_recover_gates_cases,
        call=call_recover_gates,
        axes=dict.fromkeys("ifgo", "N T H"),
    ),
]
