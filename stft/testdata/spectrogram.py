"""Write epochs with their SciPy spectrograms, for the Go tests to compare against.

    spectrogram.py synthetic CONFIG CHANNELS SAMPLES
    spectrogram.py uci CONFIG TRIAL.gz...

For each epoch, stdout gets the sample-major epoch and then the full tensor,
both as little-endian float32.
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal  # type: ignore[import-untyped]

Epoch = NDArray[np.float32]  # channels × samples


def tensor(epoch: Epoch, config: dict[str, Any]) -> NDArray[np.float64]:
    window = signal.get_window("hamming", config["window"], fftbins=False)
    _, _, x = signal.spectrogram(
        epoch.astype(np.float64),
        window=window,
        noverlap=config["window"] - config["hop"],
        nfft=config["fft"],
        detrend=False,
        scaling="spectrum",
        mode="magnitude",
    )
    columns = config["columns"]
    frames = (2 * np.arange(columns) + 1) * x.shape[-1] // (2 * columns)
    x = x[:, : config["bins"], frames].transpose(0, 2, 1) * window.sum()
    return np.asarray(np.log(x**2 + config["floor"]))


def synthetic(channels: int, samples: int) -> list[Epoch]:
    t = np.arange(samples) / 256
    noise = np.random.default_rng(1).normal(0, 10, (channels, samples))
    tones = 50 * np.sin(2 * np.pi * np.linspace(1, 127, channels)[:, None] * t)
    chirp = np.tile(50 * signal.chirp(t, 1, t[-1], 120), (channels, 1))
    return [x.astype(np.float32) for x in (noise, noise.cumsum(1), tones, chirp)]


def trial(path: Path) -> Epoch:
    lines = gzip.decompress(path.read_bytes()).splitlines()
    values = [line.split()[3] for line in lines if line and not line.startswith(b"#")]
    return np.array(values, dtype=np.float32).reshape(-1, 256)


def main() -> None:
    source, config, *args = sys.argv[1:]
    if source == "synthetic":
        epochs = synthetic(*map(int, args))
    else:
        epochs = [trial(Path(name)) for name in args]
    for epoch in epochs:
        sys.stdout.buffer.write(epoch.T.astype("<f4").tobytes())
        sys.stdout.buffer.write(
            tensor(epoch, json.loads(config)).astype("<f4").tobytes()
        )


if __name__ == "__main__":
    main()
