"""Print how far NumPy's posteriors and scaling are from those in a folder."""

import sys
from pathlib import Path

import numpy as np
from safetensors import safe_open

folder = Path(sys.argv[1])
with safe_open(folder / "model.safetensors", "numpy") as file:
    w = {name: file.get_tensor(name).astype(float) for name in file.keys()}  # noqa: SIM118
    sigma = float(file.metadata()["sigma"])

v = np.load(folder / "model.npy") / sigma
u = np.einsum("nctb,cf,tf,bf->nf", v, w["mode.0"], w["mode.1"], w["mode.2"], optimize=True)
posteriors = 1 / (1 + np.exp(-(w["hidden_bias"] + u @ w["hidden_factor"].T)))
print("posteriors:", np.abs(posteriors - np.load(folder / "features.npy")).max())

raw, scaled = np.load(folder / "raw.npy").astype(float), np.load(folder / "scaled.npy")
print("scaled tensors:", np.abs((raw - raw.mean(0)) / raw.std(0) - scaled).max())
