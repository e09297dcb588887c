"""Time the default model in PyTorch on one thread, and print the figures as JSON.

Install with: micromamba create -p peer -c conda-forge python=3.12 numpy pytorch-cpu
Each figure is per epoch, at whichever batch size is fastest.
"""

import json
import timeit
from collections.abc import Callable
from functools import partial
from statistics import median

import torch
from torch import Tensor

SIDE, FRAMES, FACTORS, HIDDEN = 64, 20, 100, 200


class Model:
    """A TvRBM with random weights, over tensors with a given number of time steps."""

    def __init__(self, steps: int) -> None:
        self.channel, self.time, self.frequency, self.hidden = (
            0.1 * torch.randn(n, FACTORS) for n in (SIDE, steps, SIDE, HIDDEN)
        )
        self.bias = torch.zeros(SIDE, steps, SIDE)
        self.mean, self.gain = torch.zeros_like(self.bias), torch.ones_like(self.bias)
        self.taper = torch.hamming_window(64, periodic=False)
        self.outer = torch.einsum("tf,bf->tbf", self.time, self.frequency).reshape(-1, FACTORS)

    def contract(self, v: Tensor) -> Tensor:
        """Contract time and frequency, which is nearly all the arithmetic."""
        return v.flatten(2) @ self.outer

    def infer(self, partial_sums: Tensor) -> tuple[Tensor, Tensor]:
        """Return the projections and the posteriors."""
        u = (partial_sums * self.channel).sum(1)
        return u, (u @ self.hidden.T).sigmoid_()

    def encode(self, epochs: Tensor) -> Tensor:
        """Go from samples to posteriors, on the distinct frames only."""
        spectra = torch.fft.rfft(epochs.unfold(2, 64, 10) * self.taper, 128)[..., :SIDE]
        power = torch.addcmul(spectra.real.square(), spectra.imag, spectra.imag)
        return self.infer(self.contract(power.add_(0.01).log_().sub_(self.mean).mul_(self.gain)))[1]

    def statistics(self, v: Tensor) -> list[Tensor]:
        """Return the posteriors, then one phase's share of each gradient."""
        z = self.contract(v)
        u, p = self.infer(z)
        gates = (p @ self.hidden)[:, None]
        rest = v.flatten(2).flatten(0, 1).T @ (gates * self.channel).flatten(0, 1)
        rest = rest.view(-1, SIDE, FACTORS)
        modes = [(z * gates).sum(0), (rest * self.frequency).sum(1), (rest * self.time[:, None]).sum(0)]
        return [p, *modes, p.T @ u, p.sum(0), v.sum(0)]

    def cd1(self, v: Tensor) -> list[Tensor]:
        """Return the CD-1 gradient on whole tensors, with a mean-field reconstruction."""
        p, *data = self.statistics(v)
        gated = (p.bernoulli() @ self.hidden)[:, None] * self.channel
        _, *dream = self.statistics((gated @ self.outer.T).view_as(v).add_(self.bias))
        return [a - b for a, b in zip(data, dream, strict=True)]


def milliseconds(job: Callable[[Tensor], object], *shape: int) -> float:
    """Return the median time per input, at the best batch size."""
    return min(
        1e3 * median(timeit.repeat(partial(job, torch.randn(n, *shape)), number=1, repeat=25)) / n
        for n in (1, 2, 4, 8, 16)
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    with torch.no_grad():
        folded, whole = Model(FRAMES), Model(SIDE)
        product_ms = milliseconds(whole.contract, SIDE, SIDE, SIDE)
        figures = {
            "encode_folded_ms": milliseconds(folded.encode, SIDE, 256),
            "cd1_ms": milliseconds(whole.cd1, SIDE, SIDE, SIDE),
            "sgemm_gflops": 2 * SIDE**3 * FACTORS / product_ms / 1e6,
        }
    print(json.dumps(figures))
