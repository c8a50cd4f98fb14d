"""Lesson 11's case generators and call adapters."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault, Forbid, Sizes
from labkit.simulated import call_on_gpu

PAD, BOS, EOS = 0, 1, 2
FILL_VALUE = -1  # pads variable-length results into one array for comparison
Weights = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]
Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]

NO_BUILT_IN_ATTENTION = Forbid(
    (
        "torch.nn.functional.scaled_dot_product_attention",
        "torch.nn.functional.multi_head_attention_forward",
    ),
    "Your answer calls PyTorch's own attention. This exercise is about building it from its "
    "equations, so the built-in one earns no points here.",
)


def draw_lengths(draw: Draw, N: int, max_length: int) -> Array:
    """Draw N unsorted lengths. The first is about half of `max_length`, and the last equals it."""
    lengths = draw.rng.integers(1, max_length + 1, N)
    lengths[0], lengths[-1] = max(1, max_length // 2), max_length
    return lengths


def draw_mask(draw: Draw, N: int, steps: int) -> Array:
    """Draw a boolean mask (N, steps) that is False at the padding."""
    return np.arange(steps) < draw_lengths(draw, N, steps)[:, None]


def make_gru_weights(draw: Draw, D: int, H: int, *suffixes: str) -> Weights:
    """Draw an `nn.GRU` state dict, with one layer or direction per suffix, such as `_l0`."""
    shapes = {
        "weight_ih": (3 * H, D),
        "weight_hh": (3 * H, H),
        "bias_ih": (3 * H,),
        "bias_hh": (3 * H,),
    }
    return {
        name + suffix: draw.normal(*shape, scale=0.6)
        for suffix in suffixes
        for name, shape in shapes.items()
    }


def make_linear_weights(draw: Draw, in_features: int, out_features: int) -> Weights:
    """Draw an `nn.Linear` state dict."""
    return {
        "weight": draw.normal(out_features, in_features, scale=0.6),
        "bias": draw.normal(out_features),
    }


def describe_shape_mismatch(
    layer_type: type[nn.Module], expected: Shapes, actual: list[Shapes]
) -> str:
    """Describe the first parameter whose shape in `actual` differs from that in `expected`."""
    layer_name = f"`nn.{layer_type.__name__}`"
    for name, shape in expected.items():
        actual_shapes = [shapes[name] for shapes in actual if name in shapes]
        if actual_shapes and shape not in actual_shapes:
            return (
                f"Check the sizes of your {layer_name}. This case needs a `{name}` of shape "
                f"{shape}, and you have {' and '.join(map(str, actual_shapes))}."
            )
    return f"Check the options of your {layer_name}. Its parameters must be {', '.join(expected)}."


def load_weights(model: nn.Module, layer_type: type[nn.Module], *all_weights: Weights) -> None:
    """Load each of `all_weights` into the `layer_type` submodule with matching shapes."""
    layers = [layer for layer in model.modules() if isinstance(layer, layer_type)]
    if len(layers) != len(all_weights):
        raise Fault(
            f"Use {len(all_weights)} `nn.{layer_type.__name__}`. Your model has {len(layers)}."
        )
    actual = [{name: tuple(p.shape) for name, p in layer.state_dict().items()} for layer in layers]
    for weights in all_weights:
        expected = {name: value.shape for name, value in weights.items()}
        if expected not in actual:
            raise Fault(describe_shape_mismatch(layer_type, expected, actual))
        tensors = {name: torch.tensor(value) for name, value in weights.items()}
        layers[actual.index(expected)].load_state_dict(tensors)


def get_embedding_weight(model: nn.Module) -> dict[str, Tensor]:
    """Return the weight of the model's `nn.Embedding`, labelled for `require_gradients`."""
    return {"the embedding": next(m for m in model.modules() if isinstance(m, nn.Embedding)).weight}


def require_gradients(output: Any, name: str, inputs: dict[str, Tensor]) -> None:
    """Raise a Fault unless the autograd graph connects `output` to each of `inputs`."""
    if not isinstance(output, Tensor) or not output.requires_grad:
        raise Fault(f"Return {name} as a tensor that a gradient can flow back from.")
    for input_name, tensor in inputs.items():
        [grad] = torch.autograd.grad(output.sum(), tensor, allow_unused=True, retain_graph=True)
        if grad is None:
            raise Fault(f"No gradient flows from {name} back to {input_name}.")


def require_pair(result: Any, names: str) -> Any:
    """Return `result` if it has two elements. Otherwise raise a Fault that lists `names`."""
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Fault(f"Return two values, `{names}`.")
    return result


def pad_sequences(sequences: Any, column_count: int) -> Array:
    """Validate lists of ints, and pad them with FILL_VALUE to at least `column_count`."""
    if not isinstance(sequences, list | tuple) or not all(
        isinstance(row, list | tuple) and all(isinstance(i, int | np.integer) for i in row)
        for row in sequences
    ):
        raise Fault("Return the sequences as lists of Python ints. `tolist` converts a tensor.")
    column_count = max([column_count, *map(len, sequences)])
    return np.array([[*row, *[FILL_VALUE] * (column_count - len(row))] for row in sequences])


def generate_teacher_batch_cases(draw: Draw) -> Cases:
    """Yield variable-length id lists without special tokens."""
    for s in draw.sizes("NT"):
        lengths = draw_lengths(draw, s.N, s.T)
        sequences = [draw.rng.integers(3, 42, length).tolist() for length in lengths]
        yield Case(Sizes(s.label, N=s.N, T=s.T + 1), sequences=sequences)


def call_teacher_batch(answer: Answer, sequences: list[list[int]]) -> Any:
    """Require two tensors of dtype `torch.long`."""
    result = require_pair(answer(sequences), "y_in, y_out")
    if not all(isinstance(ids, Tensor) and ids.dtype == torch.long for ids in result):
        raise Fault("Both results must be tensors of dtype `torch.long`, which the loss requires.")
    return result


def generate_encoder_cases(draw: Draw) -> Cases:
    """Yield padded batches, some of them padded beyond their longest sequence."""
    for s, padding_steps in zip(draw.sizes("NSDH"), (0, 1, 2), strict=True):
        mask = np.pad(draw_mask(draw, s.N, s.S), ((0, 0), (0, padding_steps)))
        yield Case(
            Sizes(s.label, N=s.N, S=s.S + padding_steps, D=s.D, H=2 * s.H),
            embedding={"weight": draw.normal(7, s.D)},
            gru=make_gru_weights(draw, s.D, s.H, "_l0", "_l0_reverse"),
            x=draw.rng.integers(1, 7, mask.shape) * mask,
        )


def call_encoder(answer: Answer, embedding: Weights, gru: Weights, x: Array) -> Any:
    """Construct the encoder, load the case's weights, and check its gradient flow."""
    model = answer(*embedding["weight"].shape, 2 * gru["weight_hh_l0"].shape[1])
    load_weights(model, nn.Embedding, embedding)
    load_weights(model, nn.GRU, gru)
    ids = torch.from_numpy(x)
    result = require_pair(model(ids, (ids != PAD).sum(dim=1)), "memory, summary")
    for output, name in zip(result, ("the memory", "the summary"), strict=True):
        require_gradients(output, name, get_embedding_weight(model))
    return result


def generate_decoder_cases(draw: Draw) -> Cases:
    """Yield weights, inputs, and an offset that makes each row's context different."""
    for s in draw.sizes("NTVDH"):
        yield Case(
            s,
            embedding={"weight": draw.normal(s.V, s.D)},
            gru=make_gru_weights(draw, s.D, s.H, "_l0"),
            linear_layers=[
                make_linear_weights(draw, 2 * s.H, s.H),
                make_linear_weights(draw, s.H, s.V),
            ],
            y_in=draw.rng.integers(s.V, size=(s.N, s.T)),
            h0=draw.normal(s.N, s.H),
            context_offset=draw.normal(s.N, 1, s.H),
        )


def call_decoder(
    answer: Answer,
    embedding: Weights,
    gru: Weights,
    linear_layers: list[Weights],
    y_in: Array,
    h0: Array,
    context_offset: Array,
) -> Any:
    """Construct the decoder, load the case's weights, and run it with a toy `read`."""
    model = answer(*embedding["weight"].shape, h0.shape[1])
    load_weights(model, nn.Embedding, embedding)
    load_weights(model, nn.GRU, gru)
    load_weights(model, nn.Linear, *linear_layers)

    def read_context(hs: Tensor) -> Tensor:
        if hs.ndim != 3 or (len(hs), hs.shape[2]) != h0.shape:
            raise Fault(f"`read` takes states of shape (N, T, H), and got {tuple(hs.shape)}.")
        return torch.sin(2 * hs + torch.from_numpy(context_offset))

    initial_state = torch.from_numpy(h0).requires_grad_()
    logits, h = require_pair(
        model(torch.from_numpy(y_in), initial_state, read_context), "logits, h"
    )
    require_gradients(logits, "the logits", {"`h0`": initial_state, **get_embedding_weight(model)})
    return logits, h


def generate_masked_loss_cases(draw: Draw) -> Cases:
    """Yield padded targets that end in EOS. One case has logits that overflow `exp`."""
    for s, scale in zip(draw.sizes("NT"), (1, 1, 900, 1), strict=True):
        mask = np.pad(draw_mask(draw, s.N, s.T), ((0, 0), (0, 1)))
        y_out = draw.rng.integers(3, 7, mask.shape) * mask
        y_out[np.arange(s.N), mask.sum(axis=1)] = EOS
        sizes = Sizes(s.label, N=s.N, T=s.T + 1, V=7)
        yield Case(sizes, logits=draw.normal(*mask.shape, 7, scale=scale), y_out=y_out)


def call_masked_loss(answer: Answer, logits: Array, y_out: Array) -> Any:
    """Require a loss that is differentiable with respect to the logits."""
    logits_tensor = torch.from_numpy(logits).requires_grad_()
    loss = answer(logits_tensor, torch.from_numpy(y_out))
    require_gradients(loss, "the loss", {"the logits": logits_tensor})
    return loss


def make_toy_weights(draw: Draw, V: int, H: int) -> Weights:
    """Draw the embedding (V, H) and readout (H, V) for `make_toy_step`."""
    return {"embedding": draw.normal(V, H), "readout": draw.normal(H, V, scale=0.8)}


def make_toy_step(weights: Weights, batch_size: int | None = None) -> Step:
    """Build a decoder step that depends on every previous token and rarely emits PAD or BOS."""
    embedding, readout = weights["embedding"], weights["readout"]
    bias = np.zeros(len(embedding))
    bias[[PAD, BOS]] = -20

    def decode_step(tokens: Tensor, h: Tensor) -> tuple[Tensor, Tensor]:
        if not isinstance(tokens, Tensor) or tokens.ndim != 1 or tokens.is_floating_point():
            raise Fault("`step` takes its tokens as a 1-D tensor of integers.")
        if h.shape != (len(tokens), embedding.shape[1]):
            raise Fault(f"`step` needs a row of `h` for each token, and got {tuple(h.shape)}.")
        if batch_size and len(tokens) != batch_size:
            raise Fault("Call `step` with all N rows, including the finished ones.")
        if tokens.is_cpu or h.is_cpu:
            raise Fault(
                f"You pass `step` its {'tokens' if tokens.is_cpu else 'state'} on the CPU, but "
                "the model is on the GPU, as `h0` is. A new tensor is created on the CPU by "
                "default."
            )
        h = torch.sin(2 * h.roll(1, dims=1) + h.new_tensor(embedding)[tokens])
        return (h @ h.new_tensor(readout) + h.new_tensor(bias)).log_softmax(dim=1), h

    return decode_step


def generate_greedy_search_cases(draw: Draw) -> Cases:
    """Yield toy decoders whose sequences end at EOS or at `max_steps`."""
    for label, N, V, max_steps in (
        ("a large batch", 12, 6, 7),
        ("sequences that end early", 10, 5, 9),
        ("sequences truncated at max_steps", 8, 9, 3),
        ("a batch of one", 1, 8, 5),
        ("a single step", 4, 7, 1),
    ):
        yield Case(
            label, weights=make_toy_weights(draw, V, 6), h0=draw.normal(N, 6), max_steps=max_steps
        )


def call_greedy_search(answer: Answer, weights: Weights, h0: Array, max_steps: int) -> Any:
    """Search on the simulated GPU, and return the sequences as a padded array."""
    result = call_on_gpu(answer, make_toy_step(weights, len(h0)), torch.from_numpy(h0), max_steps)
    return pad_sequences(result, max_steps)


def generate_edit_distance_cases(draw: Draw) -> Cases:
    """Yield empty lists, insertions, deletions, a transposition and random pairs."""

    def draw_tokens(min_length: int, max_length: int) -> list[int]:
        return draw.rng.integers(3, 8, draw.rng.integers(min_length, max_length + 1)).tolist()

    common, extra = [11, 12, 13, *draw_tokens(1, 2)], draw_tokens(1, 3)
    yield Case("equal lists", a=common, b=common)
    yield Case("two empty lists", a=[], b=[])
    yield Case("a is empty", a=[], b=draw_tokens(2, 6))
    yield Case("b is empty", a=draw_tokens(2, 6), b=[])
    yield Case("a has extra tokens at the start", a=extra + common, b=common)
    yield Case("b has extra tokens at the start", a=common, b=extra + common)
    yield Case("a has extra tokens in the middle", a=common[:2] + extra + common[2:], b=common)
    yield Case("b has extra tokens in the middle", a=common, b=common[:2] + extra + common[2:])
    yield Case("two tokens swapped", a=common, b=[12, 11, *common[2:]])
    for _ in range(4):
        yield Case("unrelated lists", a=draw_tokens(3, 7), b=draw_tokens(3, 7))


def generate_beam_search_cases(draw: Draw) -> Cases:
    """Yield beam widths from one to more than the vocabulary size."""
    for label, V, width, max_steps in (
        ("a beam of three", 6, 3, 5),
        ("a beam of four", 5, 4, 6),
        ("hypotheses truncated at max_steps", 9, 3, 3),
        ("a beam of one", 7, 1, 5),
        ("a beam wider than the vocabulary", 5, 7, 3),
        ("a single step", 5, 6, 1),
    ):
        weights, h0 = make_toy_weights(draw, V, 4), draw.normal(1, 4)
        yield Case(label, weights=weights, h0=h0, width=width, max_steps=max_steps)


def call_beam_search(
    answer: Answer, weights: Weights, h0: Array, width: int, max_steps: int
) -> Any:
    """Search on the simulated GPU, and return the padded sequences and their scores."""
    result = call_on_gpu(answer, make_toy_step(weights), torch.from_numpy(h0), width, max_steps)
    sequences, scores = require_pair(result, "sequences, scores")
    if isinstance(scores, Tensor) or any(map(torch.is_tensor, scores)):
        raise Fault("Return the scores as a list of Python floats, not as tensors.")
    return pad_sequences(sequences, max_steps), scores


def generate_attend_cases(draw: Draw) -> Cases:
    """Yield masked batches, and one whose scores overflow a naive softmax."""
    for s in draw.sizes("NTSH"):
        hs, memory = draw.normal(s.N, s.T, s.H), draw.normal(s.N, s.S, s.H)
        yield Case(s, hs=hs, memory=memory, mask=draw_mask(draw, s.N, s.S))
    hs, memory = 25 + draw.normal(2, 2, 4), 25 + draw.normal(2, 3, 4, scale=0.05)
    yield Case("large scores", hs=hs, memory=memory, mask=draw_mask(draw, 2, 3))


def call_attend(answer: Answer, hs: Array, memory: Array, mask: Array) -> Any:
    """Require contexts that are differentiable with respect to `hs` and `memory`."""
    queries, keys = (torch.from_numpy(array).requires_grad_() for array in (hs, memory))
    contexts, weights = require_pair(
        answer(queries, keys, torch.from_numpy(mask)), "contexts, weights"
    )
    require_gradients(contexts, "the contexts", {"`hs`": queries, "`memory`": keys})
    return contexts, weights


EXERCISES = [
    Exercise(
        "teacher_batch",
        generate_teacher_batch_cases,
        "y_in, y_out",
        call_teacher_batch,
        axes={"y_in": "N T", "y_out": "N T"},
    ),
    Exercise(
        "encoder",
        generate_encoder_cases,
        "memory, summary",
        call_encoder,
        axes={"memory": "N S H", "summary": "N H"},
    ),
    Exercise(
        "decoder",
        generate_decoder_cases,
        "logits, h",
        call_decoder,
        axes={"logits": "N T V", "h": "N H"},
    ),
    Exercise("masked_loss", generate_masked_loss_cases, "loss", call_masked_loss),
    Exercise(
        "greedy_search",
        generate_greedy_search_cases,
        "sequences",
        call_greedy_search,
        axes={"sequences": "N T"},
    ),
    Exercise("edit_distance", generate_edit_distance_cases, "distance"),
    Exercise("beam_search", generate_beam_search_cases, "sequences, scores", call_beam_search),
    Exercise(
        "attend",
        generate_attend_cases,
        "contexts, weights",
        call_attend,
        axes={"contexts": "N T H", "weights": "N T S"},
        forbid=(NO_BUILT_IN_ATTENTION,),
    ),
]
