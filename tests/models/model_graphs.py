"""Small awkward graphs, and a comparison of two layers' outputs and gradients."""

import torch


def awkward_edges(targets=13, sources=13, seed=0):
    """Directed and unsorted, with duplicates, self-loops, a hub and an isolated last vertex."""
    random = torch.Generator().manual_seed(seed)
    drawn = torch.stack([torch.randint(n - 1, (40,), generator=random) for n in (sources, targets)])
    hub = torch.stack([torch.arange(sources - 1), torch.full((sources - 1,), 2)])
    drawn = drawn[:, drawn[0] != drawn[1]]
    return torch.cat([drawn, hub, drawn[:, :3], torch.tensor([[0, 4], [0, 4]])], 1)


def features(*shape, seed=1):
    random = torch.Generator().manual_seed(seed)
    return torch.randn(*shape, generator=random, dtype=torch.float64).requires_grad_()


def randomised(module):
    module = module.double()
    with torch.no_grad():
        for seed, parameter in enumerate(module.parameters(), 2):
            parameter.copy_(features(*parameter.shape, seed=seed) / 2)
    return module


def assert_same_with_gradients(got, inputs, wanted, their_inputs=None, tolerance=1e-9):
    upstream = features(*wanted.shape, seed=99).to(wanted.dtype)
    sides = (got, inputs), (wanted, their_inputs or inputs)
    ours, theirs = (
        [out, *torch.autograd.grad(out, leaves, upstream, materialize_grads=True)]
        for out, leaves in sides
    )
    assert wanted.abs().max() > 0
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)
