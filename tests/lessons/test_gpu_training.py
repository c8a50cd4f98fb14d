"""Lesson 9's reference cells and checks, the simulated GPU and `labkit.gpu`."""

import copy
import io
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import Master
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.exercise import Fault
from labkit import gpu
from labkit.simulated import simulated_gpu

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]
TOLERANCES = {"rtol": 0, "atol": 1e-10}
H0_SOURCE = "xs.new_zeros(len(xs), H)"
AUTO_DEVICE = '"cuda" if torch.cuda.is_available() else "cpu"'


@pytest.fixture(scope="module")
def master():
    return Master(Path(__file__).parents[2] / "source" / "09-gpu-training")


def sample_normal(*shape, device="cpu"):
    return torch.randn(shape, dtype=torch.float64).to(device)


@pytest.mark.parametrize("device", DEVICES)
def test_unroll_and_fused_loop_match_nn_gru(master, device):
    ref, layer = master.namespace, nn.GRU(3, 4, batch_first=True).double().to(device)
    params = dict(zip(["W_ih", "W_hh", "b_ih", "b_hh"], layer.parameters(), strict=True))
    cell = nn.GRUCell(3, 4).double().to(device)
    cell.load_state_dict({k.removesuffix("_l0"): v for k, v in layer.state_dict().items()})
    xs, h0 = sample_normal(2, 5, 3, device=device), sample_normal(2, 4, device=device)
    torch.testing.assert_close(ref["unroll"](cell, xs, 4), layer(xs)[0], **TOLERANCES)
    results = ref["fused_loop"](ref["gru_update"], xs, h0, params), layer(xs, h0[None])[0]
    grads = [torch.autograd.grad(hs.square().sum(), list(params.values())) for hs in results]
    torch.testing.assert_close(*results, **TOLERANCES)
    torch.testing.assert_close(*grads, **TOLERANCES)


@pytest.mark.parametrize("device", DEVICES)
def test_evaluate_matches_full_batch_metrics(master, device):
    model = nn.Embedding(4, 4).double().to(device)
    x, y = torch.randint(4, (2, 7, 5)).to(device)
    y[::2, 3:] = -100
    logits, targets = model(x)[y >= 0], y[y >= 0]
    expected = F.cross_entropy(logits, targets), (logits.argmax(1) == targets).double().mean()
    result = master.namespace["evaluate"](model, list(zip(x.split(3), y.split(3), strict=True)))
    assert result == pytest.approx([value.item() for value in expected], abs=1e-10)


@pytest.mark.parametrize("device", DEVICES)
def test_accumulate_matches_full_batch_gradients(master, device):
    model = nn.Linear(3, 2).double().to(device)
    x, y = sample_normal(7, 3, device=device), sample_normal(7, 2, device=device)
    expected = torch.autograd.grad(F.mse_loss(model(x), y), list(model.parameters()))
    master.namespace["accumulate"](model, F.mse_loss, x, y, 3)
    torch.testing.assert_close([p.grad for p in model.parameters()], expected, **TOLERANCES)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("scale", "expected_norm"), [(2.0**8, 0.01), (2.0**40, 0.0)])
def test_amp_step_clips_gradients_or_skips_on_overflow(master, device, scale, expected_norm):
    model = nn.Linear(3, 2).to(device)
    before = nn.utils.parameters_to_vector(model.parameters())
    x, y = torch.randn(5, 3).to(device), torch.randn(5, 2).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    scaler = torch.amp.GradScaler(device, init_scale=scale)
    master.namespace["amp_step"](model, F.mse_loss, x, y, optimizer, scaler, 0.01, torch.float16)
    update = nn.utils.parameters_to_vector(model.parameters()) - before
    assert update.norm().item() == pytest.approx(expected_norm, rel=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_resumed_run_matches_uninterrupted_run(master, device):
    def build_run():
        model = nn.Linear(3, 1).to(device)
        optimizer = torch.optim.Adam(model.parameters())
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)
        return model, optimizer, scheduler, torch.amp.GradScaler(device, growth_interval=2)

    def train_steps(model, optimizer, scheduler, scaler):
        for _ in range(3):
            optimizer.zero_grad()
            scaler.scale(model(torch.randn(4, 3).to(device)).square().mean()).backward()
            scaler.step(optimizer)
            scaler.update()
            scheduler.step()
        return copy.deepcopy(model.state_dict())

    saved_run, restored_run, file = build_run(), build_run(), io.BytesIO()
    train_steps(*saved_run)
    master.namespace["save_checkpoint"](file, *saved_run, 3)
    expected = train_steps(*saved_run)
    assert master.namespace["load_checkpoint"](io.BytesIO(file.getvalue()), *restored_run) == 3
    torch.testing.assert_close(train_steps(*restored_run), expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    "machine", ["unpatched", "mocked CUDA", pytest.param("real CUDA", marks=pytest.mark.cuda)]
)
@pytest.mark.parametrize(
    ("name", "old", "new", "expected_message"),
    [
        ("unroll", H0_SOURCE, "torch.zeros(len(xs), H)", "state is on the CPU"),
        (
            "unroll",
            H0_SOURCE,
            f"torch.zeros(len(xs), H, device={AUTO_DEVICE})",
            "state is on the CPU",
        ),
        ("unroll", H0_SOURCE, f"{H0_SOURCE}.cuda()", "particular kind of GPU"),
        ("unroll", H0_SOURCE, 'torch.zeros(len(xs), H, device="cuda")', "particular kind of GPU"),
        ("unroll", H0_SOURCE, f'{H0_SOURCE}.to("mps")', "particular kind of GPU"),
        ("unroll", H0_SOURCE, f"{H0_SOURCE}.to(0)", "particular kind of GPU"),
        ("evaluate", "model(x)", "model(x); torch.cuda.synchronize()", "particular kind of GPU"),
        ("amp_step", "scaler.unscale_(optimizer)", "pass", "clips before it unscales"),
        ("amp_step", "x.device.type", AUTO_DEVICE, "outside autocast"),
        ("checkpoint", 'map_location="cpu", ', "", "only on a machine with CUDA"),
    ],
)
def test_device_mistakes_score_zero_with_or_without_cuda(
    master, monkeypatch, machine, name, old, new, expected_message
):
    key = generate_validated_key(master, name, 0)
    if machine == "mocked CUDA":
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        # Optimizers call these, which would try to initialize the CUDA driver.
        monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: False)
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: False)
    verdict = master.evaluate_answer(key, master.answers[name].source.replace(old, new))
    assert verdict.credit == 0
    assert expected_message in verdict.error


@pytest.mark.cuda
def test_reference_passes_committed_key_with_cuda_initialized(master):
    torch.ones(1, device="cuda")
    key = LessonKey.read(master.directory.parents[1] / "course" / master.name / KEY_FILE)
    assert all(master.evaluate_answer(exercise).passed for exercise in key.exercises.values())


@pytest.mark.cuda
def test_to_device_moves_pinned_batch_and_keeps_lengths_on_cpu(master):
    batch = {"xs": torch.randn(2, 3).pin_memory(), "lengths": torch.tensor([3, 1])}
    moved = master.namespace["to_device"](batch, torch.device("cuda"))
    assert moved["xs"].is_cuda and moved["lengths"].is_cpu
    assert torch.equal(moved["xs"].cpu(), batch["xs"])


@pytest.mark.cuda
def test_time_calls_includes_kernel_time_measured_by_cuda_events(master):
    matrix = torch.randn(4096, 4096, device="cuda")
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def launch_matmul():
        start.record()
        matrix.mm(matrix)
        end.record()

    [seconds] = master.namespace["time_calls"](
        launch_matmul, torch.cuda.synchronize, time.perf_counter, 2, 1
    )
    assert 1000 * seconds >= 0.9 * start.elapsed_time(end)


def add_inplace(total, x):
    total += x.sum()


PLACEMENT_CASES = [
    (lambda x: x + torch.tensor(1.0), True),
    (lambda x: x[torch.tensor([0])], True),
    (lambda x: torch.empty(2, 2).copy_(x) + torch.ones(2), True),
    (lambda x: x.cpu() + torch.ones(2), True),
    (lambda x: x + torch.ones(2), False),
    (lambda x: x @ torch.ones(2, 2), False),
    (lambda x: torch.cat([x, torch.ones(2, 2)]), False),
    (lambda x: torch.ones(2)[x[0].long()], False),
    (lambda x: add_inplace(torch.tensor(0.0), x), False),
    (lambda x: x.numpy(), False),
]


@pytest.mark.parametrize(("operation", "is_allowed"), PLACEMENT_CASES)
def test_simulated_gpu_enforces_placement_rules(operation, is_allowed):
    with nullcontext() if is_allowed else pytest.raises(Fault), simulated_gpu() as simulated:
        operation(torch.ones(2, 2, device=simulated.device))


@pytest.mark.cuda
@pytest.mark.parametrize(("operation", "is_allowed"), PLACEMENT_CASES)
def test_cuda_enforces_the_same_placement_rules(operation, is_allowed):
    with nullcontext() if is_allowed else pytest.raises((RuntimeError, TypeError)):
        operation(torch.ones(2, 2, device="cuda"))


@pytest.mark.parametrize(
    "read_value", [float, bool, str, lambda v: f"{v:.1f}", lambda v: v.tolist(), lambda v: v[v > 0]]
)
def test_reading_a_value_records_one_synchronization(read_value):
    with simulated_gpu() as simulated:
        read_value(torch.ones(2, device=simulated.device).sum())
    assert len(simulated.waits) == 1


def test_simulated_gpu_restores_patched_functions_after_fault():
    before = torch.cuda.is_available, torch.cuda.synchronize
    with pytest.raises(Fault), simulated_gpu():
        torch.ones(1).cuda()
    assert (torch.cuda.is_available, torch.cuda.synchronize) == before


def test_skipped_if_it_fails_prints_cause_on_one_line(capsys):
    with gpu.skipped_if_it_fails("torch.compile"):
        raise RuntimeError("backend='inductor' raised:\nNo working C++ compiler\n\nSet this flag")
    [line] = capsys.readouterr().out.splitlines()
    assert line.endswith("No working C++ compiler")


def test_torchrun_prints_skip_reason_on_windows(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        gpu.torchrun("")
    [line] = capsys.readouterr().out.splitlines()
    assert "WSL2" in line
