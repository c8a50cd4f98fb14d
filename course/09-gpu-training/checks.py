"""Lesson 9's checks. Every answer runs with a simulated GPU, and with any real GPU hidden."""

import io
import itertools
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault
from labkit.rules import NO_BUILT_IN_CELL
from labkit.simulated import CPU, SimulatedGPU, simulated_gpu

PAD = -100
MAX_SYNCHRONIZATIONS = 3
FLOAT16_MAX = 65504.0


def make_gpu_tensor(gpu: SimulatedGPU, array: Array, requires_grad: bool = False) -> Tensor:
    """Wrap `array` without copying it, so that in-place modifications are detected."""
    return gpu.adopt(torch.from_numpy(array).requires_grad_(requires_grad))


def require_gpu_tensor(gpu: SimulatedGPU, name: str, value: Any) -> None:
    """Raise a Fault that names `name` unless `value` is a tensor on `gpu`."""
    if not isinstance(value, Tensor):
        raise Fault(f"`{name}` must be a single tensor, but its type is {type(value).__name__}.")
    if not gpu.holds(value):
        raise Fault(f"`{name}` is on the CPU, but it must be on the GPU with the other tensors.")


def compute_input_gradient(gpu: SimulatedGPU, hs: Any, dhs: Array, inputs: Tensor) -> Tensor:
    """Validate `hs`, then backpropagate the upstream gradient `dhs` from it to `inputs`."""
    require_gpu_tensor(gpu, "hs", hs)
    if hs.shape != dhs.shape:
        raise Fault(f"`hs` must have shape (N, T, H) = {dhs.shape}, not {tuple(hs.shape)}.")
    if not hs.requires_grad:
        raise Fault("No gradient can flow back from `hs`: it is detached from the autograd graph.")
    loss = (hs * make_gpu_tensor(gpu, dhs)).sum()
    return torch.autograd.grad(loss, inputs, materialize_grads=True)[0]


def build_linear(params: dict[str, Array]) -> nn.Linear:
    """Load `params` into an `nn.Linear` on the CPU, regardless of the default device."""
    layer = nn.Linear(params["W"].shape[1], params["W"].shape[0], device=CPU)
    weight, bias = torch.from_numpy(params["W"]), torch.from_numpy(params["b"])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def make_linear_params(draw: Draw, out_features: int, in_features: int) -> dict[str, Array]:
    """Draw W (out_features, in_features) and b (out_features,) from a standard normal."""
    return {"W": draw.normal(out_features, in_features), "b": draw.normal(out_features)}


def generate_unroll_cases(draw: Draw) -> Cases:
    """Yield inputs, the toy step's input weights and an upstream gradient."""
    for s in draw.sizes("NTDH"):
        xs, dhs = draw.normal(s.N, s.T, s.D), draw.normal(s.N, s.T, s.H)
        yield Case(s, xs=xs, W_x=draw.normal(s.D, s.H), dhs=dhs)


def call_unroll(answer: Answer, xs: Array, W_x: Array, dhs: Array) -> Any:
    """Run a toy step on the GPU in float64, then on the CPU in float32. Return hs and dxs."""

    def compute_next_state(x: Tensor, h_prev: Tensor) -> Tensor:
        if x.is_cpu != inputs.is_cpu:
            raise Fault("Your code moves `xs` to another device. Compute on the device of `xs`.")
        if h_prev.is_cpu and not x.is_cpu:
            raise Fault(
                "Your state is on the CPU while `xs` is on the GPU. A new tensor is created on "
                "the CPU by default, and the initial state must be on the device of `xs`."
            )
        if h_prev.dtype != inputs.dtype:
            raise Fault("The dtype of your state differs from the dtype of `xs`. They must match.")
        if h_prev.shape != (len(xs), W_x.shape[1]):
            raise Fault(f"`step` takes a state of shape (N, H), and got {tuple(h_prev.shape)}.")
        return torch.sin(x @ torch.from_numpy(W_x).to(x) + 0.7 * h_prev.roll(1, 1))

    with simulated_gpu() as gpu:
        inputs = make_gpu_tensor(gpu, xs, requires_grad=True)
        hs = answer(compute_next_state, inputs, W_x.shape[1])
        dxs = compute_input_gradient(gpu, hs, dhs, inputs)
        inputs = torch.from_numpy(xs).float()
        cpu_hs = answer(compute_next_state, inputs, W_x.shape[1])
        if cpu_hs.dtype != inputs.dtype or not cpu_hs.is_cpu:
            raise Fault("`hs` must have the device and dtype of `xs`, for any device and dtype.")
    return hs, dxs


def generate_time_calls_cases(draw: Draw) -> Cases:
    """Yield kernel durations with a slow first call, behind work that is already queued."""
    for warmup, repeats in [(2, 4), (3, 1), (0, 3)]:
        durations = draw.rng.uniform(1, 2, warmup + repeats)
        durations[0] += 20
        yield Case(
            f"warmup={warmup}, repeats={repeats}",
            durations=durations,
            queued_seconds=draw.rng.uniform(5, 9),
            warmup=warmup,
            repeats=repeats,
        )


def call_time_calls(
    answer: Answer, durations: Array, queued_seconds: float, warmup: int, repeats: int
) -> Any:
    """Simulate a device queue and a clock. Call i takes 0.01 s to launch, then `durations[i]`."""
    now, busy_until, call_count = 100.0, 100.0 + queued_seconds, 0
    call_count_hint = "`fn` must be called `warmup` times untimed, then `repeats` times timed."

    def launch_kernel() -> None:
        nonlocal now, busy_until, call_count
        if call_count == len(durations):
            raise Fault(f"Your code makes too many calls. {call_count_hint}")
        now += 0.01
        busy_until = max(now, busy_until) + float(durations[call_count])
        call_count += 1

    def synchronize() -> None:
        nonlocal now
        now = max(now, busy_until)

    with simulated_gpu():
        seconds = answer(launch_kernel, synchronize, lambda: now, warmup, repeats)
    if call_count < len(durations):
        raise Fault(f"Your code makes too few calls. {call_count_hint}")
    return seconds


def generate_to_device_cases(draw: Draw) -> Cases:
    """Yield batches whose keys vary. The last one has no `lengths`."""
    for s, extra_key in zip(draw.sizes("NTD"), ["y", "mask", "weights", "h0"], strict=True):
        arrays = {"xs": draw.normal(s.N, s.T, s.D), extra_key: draw.rng.integers(0, 99, s.N)}
        if extra_key != "h0":
            arrays["lengths"] = draw.rng.integers(1, s.T + 1, s.N)
        yield Case(s, arrays=arrays)


def call_to_device(answer: Answer, arrays: dict[str, Array]) -> Any:
    """Check each value's device and dtype, and return all tensors as one flat array."""
    batch: dict[str, Any] = {name: torch.from_numpy(array) for name, array in arrays.items()}
    batch |= {"words": ["a", "truth"], "index": 7}
    original = dict(batch)
    with simulated_gpu() as gpu:
        moved = answer(batch, gpu.device)
        if batch.keys() != original.keys() or any(batch[k] is not original[k] for k in original):
            raise Fault("Your code modified `batch` in place. Return a new dict.")
        if not isinstance(moved, dict) or moved.keys() != batch.keys():
            raise Fault("Return a dict with every key of `batch`, moved or not.")
        if (moved["words"], moved["index"]) != (["a", "truth"], 7):
            raise Fault("Values of `batch` that are not tensors must be returned unchanged.")
        for name in arrays:
            if name != "lengths":
                require_gpu_tensor(gpu, name, moved[name])
            elif gpu.holds(moved[name]):
                raise Fault("`lengths` is on the GPU, but packing reads it on the CPU.")
            if moved[name].dtype != batch[name].dtype:
                raise Fault(f"The dtype of `{name}` changed. Only its device should change.")
        if gpu.blocking_copies:
            raise Fault("Your copies are blocking: the host waits for each of them to finish.")
    return np.concatenate([moved[name].numpy().ravel() for name in arrays])


def generate_evaluate_cases(draw: Draw) -> Cases:
    """Yield padded batches of unequal sizes, so that a mean of batch means is wrong."""
    for s in draw.sizes("NTV"):
        logit_table, batches = draw.normal(s.V, s.V, scale=2), []
        for n in [s.N, s.N + 2, s.N, s.N + 1, s.N, 1]:
            x, y = draw.rng.integers(0, s.V, (2, n, s.T))
            y = np.where(draw.rng.random(y.shape) < 0.4, logit_table[x].argmax(-1), y)
            mask = np.arange(s.T) < draw.rng.integers(1, s.T + 1, (n, 1))
            batches.append([x, np.where(mask, y, PAD)])
        yield Case(s, logit_table=logit_table, batches=batches)


def call_evaluate(answer: Answer, logit_table: Array, batches: list[list[Array]]) -> Any:
    """Evaluate an embedding used as a bigram model, and count the synchronizations."""

    def require_grad_disabled(*_: Any) -> None:
        if torch.is_grad_enabled():
            raise Fault("The model runs with gradients enabled, so each batch builds a graph.")

    model = nn.Embedding.from_pretrained(torch.from_numpy(logit_table), freeze=False).eval()
    model.register_forward_pre_hook(require_grad_disabled)
    with simulated_gpu() as gpu:
        gpu.adopt(model.weight)
        gpu_batches = [(make_gpu_tensor(gpu, x), make_gpu_tensor(gpu, y)) for x, y in batches]
        result = answer(model, gpu_batches)
    if len(gpu.waits) > MAX_SYNCHRONIZATIONS:
        most_frequent_cause = max(gpu.waits, key=gpu.waits.count)
        raise Fault(
            "Your code makes the host wait for the GPU (a synchronization) more than "
            f"{MAX_SYNCHRONIZATIONS} times, most often through {most_frequent_cause}. Keep the "
            "totals on the device, and read them after the loop."
        )
    if isinstance(result, tuple | list) and any(isinstance(v, Tensor) for v in result):
        raise Fault("Return Python floats. A tensor defers the synchronization to the caller.")
    return result


def generate_amp_step_cases(draw: Draw) -> Cases:
    """Yield six batches per case, each with a weight that multiplies its loss."""
    for s, dtype in zip(draw.sizes("NDC"), ["float16", "bfloat16", "float16"], strict=True):
        # The third batch overflows. The second and fifth have gradients too small to be clipped.
        weights = np.array([1, 1e-3, 1e7, 1, 1e-3, 1])
        yield Case(
            s,
            params=make_linear_params(draw, s.C, s.D),
            xs=draw.normal(len(weights), s.N, s.D),
            ys=draw.normal(len(weights), s.N, s.C),
            weights=weights,
            max_norm=draw.rng.uniform(0.2, 0.4),
            dtype=dtype,
        )


def call_amp_step(
    answer: Answer,
    params: dict[str, Array],
    xs: Array,
    ys: Array,
    weights: Array,
    max_norm: float,
    dtype: str,
) -> Any:
    """Run a step per batch in float64, to compare exactly. Only float16 overflow is simulated."""
    model = build_linear(params)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
    # A default GradScaler() is disabled without CUDA, and would hide a wrong call order.
    scaler = torch.amp.GradScaler("cpu", init_scale=256.0, growth_interval=2)
    losses: list[Tensor] = []
    scales = []

    def require_autocast(component: str) -> None:
        if not torch.is_autocast_enabled(gpu.device.type):
            raise Fault(
                f"The {component} runs outside autocast, or under autocast for a device other than "
                "that of `x`. In both cases it is not computed in mixed precision."
            )
        if torch.get_autocast_dtype(gpu.device.type) != getattr(torch, dtype):
            raise Fault("Autocast is enabled, but its dtype differs from the `dtype` argument.")

    def check_backward(dloss: Tensor) -> None:
        if torch.is_autocast_enabled(gpu.device.type):
            raise Fault("The backward pass runs under autocast. Only the forward pass should.")
        if float(dloss) != scale:
            raise Fault("The backward pass starts from a loss that `scaler` has not scaled.")

    def compute_loss(output: Tensor, target: Tensor) -> Tensor:
        require_autocast("loss")
        output.register_hook(lambda g: torch.where(g.abs() > FLOAT16_MAX, g * torch.inf, g))
        loss = weight * ((output - target) ** 2 + output).mean()
        loss.register_hook(check_backward)
        return loss

    def check_gradients(*_: Any) -> None:
        grads = [p.grad.flatten() for p in model.parameters() if p.grad is not None]
        norm = float(torch.cat(grads).norm()) if grads else 0.0
        if not np.isfinite(norm):
            raise Fault("The optimiser applied non-finite gradients instead of skipping the step.")
        if np.isclose(norm * scale, max_norm, rtol=1e-4):
            raise Fault(
                "Your step clips before it unscales. The threshold is applied to gradients that "
                "are still multiplied by the scale, so the update is far too small."
            )

    model.register_forward_pre_hook(lambda *_: require_autocast("model"))
    optimizer.register_step_pre_hook(check_gradients)
    with simulated_gpu() as gpu:
        gpu.adopt(list(model.parameters()))
        for x, y, weight in zip(xs, ys, weights.tolist(), strict=True):
            scale = scaler.get_scale()
            batch = make_gpu_tensor(gpu, x), make_gpu_tensor(gpu, y)
            with translate_scaler_errors(is_first_batch=not losses):
                loss = answer(
                    model, compute_loss, *batch, optimizer, scaler, max_norm, getattr(torch, dtype)
                )
            if not isinstance(loss, Tensor) or loss.requires_grad or not gpu.holds(loss):
                raise Fault("Return the loss as a detached tensor, still on the device.")
            losses.append(loss / weight)
            scales.append(scaler.get_scale())
    return {"W": model.weight, "b": model.bias, "losses": losses, "scales": scales}


@contextmanager
def translate_scaler_errors(is_first_batch: bool) -> Iterator[None]:
    """Convert GradScaler's call-order exceptions into Faults that explain them."""
    not_updated_message = (
        "The scaler is used again without having been updated. It unscales once and steps once, "
        "and must then be updated before the next batch."
    )
    late_unscale_message = (
        "Your step unscales after the optimiser has stepped, so clipping has no effect on "
        "the update."
    )
    # After the first batch, torch's error refers to the previous batch's step.
    after_step_message = late_unscale_message if is_first_batch else not_updated_message
    messages_by_error_text = {
        "since the last update()": not_updated_message,
        "being called after step()": after_step_message,
        "_scale is None": "The scaler is used before it has scaled any loss.",
        "No inf checks were recorded": "The scaler found no gradients to inspect. It unscales "
        "after the backward pass, and is updated after the step.",
    }
    try:
        yield
    except (RuntimeError, AssertionError) as error:
        for error_text, message in messages_by_error_text.items():
            if error_text in str(error):
                raise Fault(message) from None
        raise


def generate_gru_update_cases(draw: Draw) -> Cases:
    """Yield input and recurrent projections `p` and `q`, each (N, 3H), and a state."""
    for s in draw.sizes("NH"):
        p, q = draw.normal(2, s.N, 3 * s.H)
        yield Case(s, p=p, q=q, h_prev=draw.normal(s.N, s.H))


def call_gru_update(answer: Answer, **arrays: Array) -> Any:
    """Require a differentiable result on the GPU."""
    with simulated_gpu() as gpu:
        inputs = [make_gpu_tensor(gpu, array, requires_grad=True) for array in arrays.values()]
        h = answer(*inputs)
        require_gpu_tensor(gpu, "h", h)
        if not h.requires_grad:
            raise Fault(
                "No gradient can flow back from `h`: it is detached from the autograd graph."
            )
        h.sum().backward()  # detects an overwritten activation here, not in an experiment
    return h


def generate_fused_loop_cases(draw: Draw) -> Cases:
    """Yield sequences, parameters in nn.GRU's layout and an upstream gradient."""
    for s in draw.sizes("NTDH"):
        params = {
            "W_ih": draw.normal(3 * s.H, s.D),
            "W_hh": draw.normal(3 * s.H, s.H, scale=0.5),
            "b_ih": draw.normal(3 * s.H),
            "b_hh": draw.normal(3 * s.H),
        }
        xs, dhs = draw.normal(s.N, s.T, s.D), draw.normal(s.N, s.T, s.H)
        yield Case(s, xs=xs, h0=draw.normal(s.N, s.H), params=params, dhs=dhs)


def call_fused_loop(
    answer: Answer, xs: Array, h0: Array, params: dict[str, Array], dhs: Array
) -> Any:
    """Run a toy update and count the matrix products. Return hs and dxs."""

    def update_state(p: Tensor, q: Tensor, h_prev: Tensor) -> Tensor:
        if gpu.products == 1:
            raise Fault(
                "The inputs need a separate matrix product, for all steps, before the loop."
            )
        blocks = (torch.sin(p) * torch.cos(0.5 * q)).unflatten(-1, (3, -1))
        return 0.5 * h_prev + blocks[:, 0] - 0.6 * blocks[:, 1] + 0.3 * blocks[:, 2]

    with simulated_gpu() as gpu:
        inputs = make_gpu_tensor(gpu, xs, requires_grad=True)
        weights = {name: make_gpu_tensor(gpu, array) for name, array in params.items()}
        hs = answer(update_state, inputs, make_gpu_tensor(gpu, h0), weights)
        if gpu.products > xs.shape[1] + 1:
            raise Fault(
                "Your loop computes more than T + 1 matrix products. Only the product with the "
                "state depends on the previous step."
            )
        return hs, compute_input_gradient(gpu, hs, dhs, inputs)


def generate_accumulate_cases(draw: Draw) -> Cases:
    """Yield micro-batch sizes that leave a remainder, divide N exactly, and exceed N."""
    extra_size = 1 if draw.hidden else 0
    for n, size in [(7 + extra_size, 3), (6 + 2 * extra_size, 2), (3 + extra_size, 5)]:
        yield Case(
            f"N={n}, size={size}",
            params=make_linear_params(draw, 2 + extra_size, 4),
            x=draw.normal(n, 4),
            y=draw.normal(n, 2 + extra_size),
            size=size,
        )


def call_accumulate(answer: Answer, params: dict[str, Array], x: Array, y: Array, size: int) -> Any:
    """Require one micro-batch's graph at a time, and return the accumulated gradients."""
    model = build_linear(params)
    is_backward_pending = False
    for parameter in model.parameters():
        parameter.grad = torch.ones_like(parameter)  # stale gradient from an earlier batch

    def record_backward(_: Tensor) -> None:
        nonlocal is_backward_pending
        is_backward_pending = False

    def check_forward(_: Any, __: Any, output: Tensor) -> None:
        nonlocal is_backward_pending
        if len(output) > size:
            raise Fault(f"The model received {len(output)} examples at once, but `size` is {size}.")
        if is_backward_pending:
            raise Fault(
                "A forward pass began before the previous one's backward pass. Their activations "
                "are then all held at once, and no memory is saved."
            )
        if output.requires_grad:
            is_backward_pending = True
            output.register_hook(record_backward)

    def compute_loss(output: Tensor, target: Tensor) -> Tensor:
        return ((output - target) ** 2 + output).mean()

    model.register_forward_hook(check_forward)
    with simulated_gpu() as gpu:
        gpu.adopt(list(model.parameters()))
        answer(model, compute_loss, make_gpu_tensor(gpu, x), make_gpu_tensor(gpu, y), size)
    if model.weight.grad is None or model.bias.grad is None:
        raise Fault("The parameters have no `.grad` when your function returns.")
    return {"dW": model.weight.grad, "db": model.bias.grad}


def generate_checkpoint_cases(draw: Draw) -> Cases:
    """Yield six batches, and the step at which training is interrupted."""
    for s, checkpoint_step in zip(draw.sizes("DC"), [3, 1], strict=True):
        xs, ys = draw.normal(6, 4, s.D), draw.normal(6, 4, s.C)
        params = make_linear_params(draw, s.C, s.D)
        yield Case(s, params=params, xs=xs, ys=ys, checkpoint_step=checkpoint_step)


@contextmanager
def tag_storages_as_cuda() -> Iterator[None]:
    """Make `torch.save` record every storage as on cuda:0, as it would on a GPU machine."""
    original = torch.serialization.location_tag
    torch.serialization.location_tag = lambda storage: "cuda:0"
    try:
        yield
    finally:
        torch.serialization.location_tag = original


def call_checkpoint(
    answer: Any, params: dict[str, Array], xs: Array, ys: Array, checkpoint_step: int
) -> Any:
    """Train, save, load into new objects and resume. Return the final parameters."""

    def build_run() -> dict[str, Any]:
        model = build_linear(params)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)
        scaler = torch.amp.GradScaler("cpu", init_scale=4.0, growth_interval=2)
        return {"model": model, "optimizer": optimizer, "scheduler": scheduler, "scaler": scaler}

    def train_steps(run: dict[str, Any], start: int, end: int) -> None:
        for x, y in itertools.islice(zip(xs, ys, strict=True), start, end):
            error = run["model"](torch.from_numpy(x)) - torch.from_numpy(y)
            run["scaler"].scale(error.square().mean()).backward()
            run["scaler"].step(run["optimizer"])
            run["scaler"].update()
            run["scheduler"].step()
            run["optimizer"].zero_grad()

    (save, load), file, saved_run = answer, io.BytesIO(), build_run()
    train_steps(saved_run, 0, checkpoint_step)
    random_state = torch.get_rng_state()
    with simulated_gpu(), tag_storages_as_cuda():
        save(file, *saved_run.values(), checkpoint_step)
    restored_run = build_run()  # also advances the random generator
    if not file.getvalue():
        raise Fault("`save_checkpoint` wrote nothing to `file`.")
    try:
        with simulated_gpu():
            step = load(io.BytesIO(file.getvalue()), *restored_run.values())
    except pickle.UnpicklingError:
        raise Fault(
            "Your checkpoint holds objects or methods, which `torch.load` rejects because "
            "unpickling them could run code. Save the return value of each `state_dict()` call."
        ) from None
    except RuntimeError as error:
        if "deserialize object on a CUDA" not in str(error):
            raise
        raise Fault(
            "Your checkpoint loads only on a machine with CUDA: its tensors are restored to the "
            "GPU that they were saved from. Load them onto the CPU."
        ) from None
    for name in saved_run:
        if not are_states_equal(saved_run[name].state_dict(), restored_run[name].state_dict()):
            raise Fault(f"After loading, the state of `{name}` differs from its saved state.")
    if not torch.equal(torch.get_rng_state(), random_state):
        raise Fault("After loading, the random generator's state differs from its saved state.")
    if not isinstance(step, int) or step != checkpoint_step:
        raise Fault("`load_checkpoint` must return the `step` that was saved, as an int.")
    train_steps(restored_run, step, len(xs))
    return {"W": restored_run["model"].weight, "b": restored_run["model"].bias}


def are_states_equal(a: Any, b: Any) -> bool:
    """Compare nested state dicts exactly, tensors included."""
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(are_states_equal(a[key], b[key]) for key in a)
    return torch.equal(a, b) if isinstance(a, Tensor) else a == b


SEQUENCE_AXES = {"hs": "N T H", "dxs": "N T D"}
EXERCISES = [
    Exercise("unroll", generate_unroll_cases, "hs, dxs", call_unroll, axes=SEQUENCE_AXES),
    Exercise("time_calls", generate_time_calls_cases, "seconds", call_time_calls),
    Exercise("to_device", generate_to_device_cases, "values", call_to_device),
    # A ratio of integer tensors may be computed in float32, which has seven significant digits.
    Exercise("evaluate", generate_evaluate_cases, "loss, accuracy", call_evaluate, rtol=1e-6),
    # clip_grad_norm_ adds 1e-6 to the norm, and a manual implementation need not.
    Exercise(
        "amp_step",
        generate_amp_step_cases,
        call=call_amp_step,
        required=("scales",),
        rtol=1e-4,
        atol=1e-4,
    ),
    Exercise(
        "gru_update",
        generate_gru_update_cases,
        "h",
        call_gru_update,
        axes={"h": "N H"},
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise(
        "fused_loop",
        generate_fused_loop_cases,
        "hs, dxs",
        call_fused_loop,
        axes=SEQUENCE_AXES,
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise("accumulate", generate_accumulate_cases, call=call_accumulate),
    Exercise("checkpoint", generate_checkpoint_cases, call=call_checkpoint),
]
