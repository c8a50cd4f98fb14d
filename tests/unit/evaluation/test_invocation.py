import torch

from support.tiny_exercise import score_answer


def test_call_restores_the_global_state_of_torch():
    def mutate_torch_state(xs):
        torch.set_grad_enabled(False)
        torch.rand(3)

    rng_state, gru_kernel = torch.get_rng_state(), torch._VF.gru
    score_answer(mutate_torch_state)
    assert torch.is_grad_enabled()
    assert torch.get_default_dtype() == torch.float32
    assert torch.equal(torch.get_rng_state(), rng_state)
    assert torch._VF.gru is gru_kernel
