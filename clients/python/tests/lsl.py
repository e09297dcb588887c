"""Sends synthetic EEG from an LSL outlet through the bridge and the services.

Usage, in a network namespace with nothing but loopback: lsl.py BINARIES MODEL
"""

import ctypes
import socket
import subprocess
import sys
import tempfile
import time
from ctypes import c_char_p, c_double, c_int32, c_ulong, c_void_p
from itertools import islice
from pathlib import Path
from typing import Any

import eegstream
import numpy as np
from numpy.typing import NDArray

# LSL discovers by multicast, which must not reach a real network.
if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("run this in a network namespace with nothing but loopback")

EXAMPLES = Path(__file__).parents[3] / "examples"
sys.path.append(str(EXAMPLES))
import lsl_bridge

RATE = 256
lsl = lsl_bridge.load_liblsl()
started: list["subprocess.Popen[str]"] = []


def call(name: str, *arguments: object, result: Any = c_void_p) -> Any:
    function = lsl[f"lsl_{name}"]
    function.restype = result
    return function(*arguments)


def start(*command: object, **options: Any) -> "subprocess.Popen[str]":
    started.append(subprocess.Popen(list(map(str, command)), text=True, **options))
    return started[-1]


def outlet(name: str, kind: str, channels: list[dict[str, str]]) -> c_void_p:
    label = c_char_p(name.encode())
    info = c_void_p(
        call(
            "create_streaminfo",
            label,
            kind.encode(),
            len(channels),
            c_double(RATE),
            2,
            label,
        )
    )
    parent = c_void_p(
        call("append_child", c_void_p(call("get_desc", info)), b"channels")
    )
    for channel in channels:
        node = c_void_p(call("append_child", parent, b"channel"))
        for key, value in channel.items():
            call("append_child_value", node, key.encode(), value.encode())
    return c_void_p(call("create_outlet", info, 0, 360))


def push(out: c_void_p, microvolts: NDArray[np.float64], first_stamp: float) -> None:
    """Push millivolts, after a channel that is not EEG."""
    assert call("wait_for_consumers", out, c_double(20), result=c_int32)
    n = microvolts.shape[1]
    data = np.vstack([np.arange(n), microvolts / 1000]).T.copy()
    stamps = first_stamp + np.arange(n) / RATE
    pointers = [a.ctypes.data_as(ctypes.POINTER(c_double)) for a in (data, stamps)]
    call("push_chunk_dtn", out, pointers[0], c_ulong(data.size), pointers[1])


def main(binaries: Path, model: str) -> None:
    start(binaries / "eegctl", "broker", "--log-level=error")
    publisher = eegstream.Publisher()
    start(binaries / "ingest", "--http=127.0.0.1:0", "--log-level=error")
    start(
        binaries / "encoder",
        "--http=127.0.0.1:0",
        "--log-level=error",
        "--model",
        model,
    )

    names = eegstream.load_model(model).channels
    channels = [{"label": "counter", "type": "MISC"}]
    channels += [{"label": name, "type": "EEG", "unit": "millivolts"} for name in names]
    rng = np.random.default_rng(0)
    # Spliced together, runs of 2.5 s would give other epochs.
    runs = [rng.normal(0, 10 * (i + 1), (len(names), 640)) for i in range(3)]
    for i, run in enumerate(runs):
        publisher.publish(f"direct-{i}", run, channels=names, rate=RATE)

    out = outlet("amplifier", "EEG", channels)
    outlet("counts", "other", [{"label": "Cz", "unit": "counts"}])
    script = (sys.executable, EXAMPLES / "lsl_bridge.py")
    with tempfile.NamedTemporaryFile("w+") as log:
        bridge = start(*script, "bed-3", "--subject", "s01", stderr=log)
        refused = start(*script, "bed-4", "--name", "counts", stderr=subprocess.PIPE)
        now, wall = lsl.lsl_local_clock(), time.time()
        push(out, runs[0], now)
        push(out, runs[1], now + 2.5 + 10 / RATE)  # Ten samples are dropped.
        features = eegstream.features(idle=30)
        got = list(islice(features, 10))
        call("destroy_outlet", out)
        # The time stamps carry straight on, so only the connection shows this break.
        push(outlet("amplifier", "EEG", channels), runs[2], now + 5 + 10 / RATE)
        got += islice(features, 2)
        features.close()
        # That outlet stays open but silent, as one behind a pulled cable does.
        deadline = time.monotonic() + 30
        while Path(log.name).read_text().count("lost the LSL") < 2:
            assert time.monotonic() < deadline, "the bridge did not notice the silence"
            time.sleep(0.05)
        bridge.terminate()
        assert bridge.wait(30) == 0
        log.seek(0)
        said = log.read()
    assert (
        said.count("(+10 samples)") == said.count("jump") == 1
        and "lost the LSL" in said
    ), said
    assert (
        "set --unit" in refused.communicate(timeout=30)[1] and refused.returncode == 1
    )

    direct = sorted(
        (f for f in got if f.stream != "bed-3"), key=lambda f: (f.stream, f.onset)
    )
    bridged = sorted((f for f in got if f.stream == "bed-3"), key=lambda f: str(f.time))
    assert len(bridged) == 6 and len({f.segment for f in bridged}) == 3
    assert bridged[0].time and abs(bridged[0].time.timestamp() - wall) < 0.5
    assert np.ptp([f.posteriors for f in direct], axis=0).max() > 0.01
    for b, d in zip(bridged, direct, strict=True):
        assert (b.onset, b.subject, b.quality) == (d.onset, "s01", ())
        np.testing.assert_allclose(b.posteriors, d.posteriors, atol=1e-5)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2])
    finally:
        for process in started:
            process.kill()
            process.wait()
