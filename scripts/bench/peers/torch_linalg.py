"""The step of examples/gaussian-process in PyTorch, as cases/linalg.mjs runs it."""

import torch
from timing import Job


def gaussian_process() -> Job:
    points, steps = 200, 5
    x = 8 * torch.rand(points) - 4
    y = (2 * x).sin() + 0.6 * torch.rand(points) - 0.3
    parameters = [torch.tensor(start, requires_grad=True) for start in [0.0, 0.0, -1.0]]
    identity = torch.eye(points)
    adam = torch.optim.Adam(parameters, lr=0.05, fused=True)

    def run() -> float:
        for _ in range(steps):
            squared_length, signal, noise = ((2 * parameter).exp() for parameter in parameters)
            covariance = ((x[:, None] - x).square() * (-0.5 / squared_length)).exp() * signal
            factor = torch.linalg.cholesky(covariance + identity * noise)
            whitened = torch.linalg.solve_triangular(factor, y[:, None], upper=False)
            loss = 0.5 * whitened.square().sum() + factor.diagonal().log().sum()
            adam.zero_grad()
            loss.backward()
            adam.step()
            value = loss.item()
        return value

    return Job(run, steps)
