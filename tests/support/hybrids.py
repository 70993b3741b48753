"""Comparing a Torch module before and after `accelerate`."""

import torch

from qreferee import accelerate


def step(net, x):
    x = x.clone().requires_grad_()
    outputs = net(x)
    total = (outputs * torch.arange(outputs.numel()).reshape(outputs.shape).sin()).sum()
    return outputs, *torch.autograd.grad(total, [x, *net.parameters()], materialize_grads=True)


def assert_same_steps(net, batches):
    expected, names = [step(net, x) for x in batches], list(net.state_dict())
    assert accelerate(net) is net and list(net.state_dict()) == names
    for x, values in zip(batches, expected, strict=True):
        torch.testing.assert_close(step(net, x), values, atol=2e-5, rtol=1e-4)
