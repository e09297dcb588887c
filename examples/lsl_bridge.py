"""Publish a Lab Streaming Layer stream to EEGStream, until interrupted.

LSL does not number its samples, so a loss shows only as a jump in their time
stamps. At a jump or a lost connection the bridge warns and begins a new
segment, which no epoch spans. It needs liblsl: set LSL_LIBRARY if that is not
in this Python's environment or on the system's path.
"""

import argparse
import ctypes
import ctypes.util
import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_ulong, c_void_p
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import eegstream
import numpy as np
from numpy.typing import NDArray

log = logging.getLogger("lsl_bridge")

Doubles = NDArray[np.float64]

MICROVOLTS = {
    **dict.fromkeys(("v", "volt"), 1e6),
    **dict.fromkeys(("mv", "millivolt"), 1e3),
    **dict.fromkeys(("uv", "µv", "μv", "microvolt"), 1.0),
    **dict.fromkeys(("nv", "nanovolt"), 1e-3),
}
TIMEOUT_ERROR, LOST_ERROR = -1, -2
PATIENCE = 10.0  # Seconds for an outlet to answer.
BUFFER_SECONDS = 360  # What the inlet holds while Kafka is slow.
PULL_SECONDS = 0.05
SILENCE_SECONDS = 3  # After which a connection counts as lost; liblsl may never say so.


def load_liblsl() -> ctypes.CDLL:
    """Load liblsl, and declare the calls that the bridge makes."""
    bundled = (
        Path(sys.prefix, name)
        for name in ("lib/liblsl.so", "lib/liblsl.dylib", "Library/bin/lsl.dll")
    )
    path = (
        os.environ.get("LSL_LIBRARY")
        or next((str(p) for p in bundled if p.exists()), None)
        or ctypes.util.find_library("lsl")
    )
    if not path:
        raise OSError(
            "liblsl was not found; install it, or set LSL_LIBRARY to its file"
        )
    lsl = ctypes.CDLL(path)
    code, doubles = POINTER(c_int32), np.ctypeslib.ndpointer(np.float64, flags="C")
    calls: dict[str, tuple[Any, ...]] = {  # The result, then the arguments.
        "resolve_byprop": (
            c_int32,
            POINTER(c_void_p),
            ctypes.c_uint32,
            c_char_p,
            c_char_p,
            c_int32,
            c_double,
        ),
        "create_inlet": (c_void_p, c_void_p, c_int32, c_int32, c_int32),
        "get_fullinfo": (c_void_p, c_void_p, c_double, code),
        "get_xml": (c_void_p, c_void_p),
        "open_stream": (None, c_void_p, c_double, code),
        "time_correction": (c_double, c_void_p, c_double, code),
        "local_clock": (c_double,),
        "pull_chunk_d": (
            c_ulong,
            c_void_p,
            doubles,
            doubles,
            c_ulong,
            c_ulong,
            c_double,
            code,
        ),
        "destroy_string": (None, c_void_p),
        "destroy_streaminfo": (None, c_void_p),
        "destroy_inlet": (None, c_void_p),
    }
    for name, (result, *arguments) in calls.items():
        function = getattr(lsl, f"lsl_{name}")
        function.restype, function.argtypes = result, arguments
    return lsl


class Inlet:
    """A connection to an outlet. Once it is lost, methods raise ConnectionError."""

    def __init__(self, lsl: ctypes.CDLL, info: int | None) -> None:
        self.lsl = lsl
        # liblsl's own recovery is off: it would join the two sides of an outage.
        self.handle = lsl.lsl_create_inlet(info, BUFFER_SECONDS, 0, False)
        if not self.handle:
            raise OSError("liblsl could not create an inlet")

    @staticmethod
    def find(lsl: ctypes.CDLL, key: str, value: str) -> "Inlet | None":
        """Look for a second for the one outlet with a property."""
        infos = (c_void_p * 16)()
        n = lsl.lsl_resolve_byprop(
            infos, len(infos), key.encode(), value.encode(), 2, 1.0
        )
        if n < 0:
            raise OSError(f"liblsl could not search for streams (error {n})")
        try:
            if n > 1:
                raise ValueError(
                    f"several LSL streams have {key} {value!r}; choose with --name or --source-id"
                )
            return Inlet(lsl, infos[0]) if n else None
        finally:
            for info in infos[:n]:
                lsl.lsl_destroy_streaminfo(info)

    def close(self) -> None:
        self.lsl.lsl_destroy_inlet(self.handle)

    def call(self, name: str, *arguments: object) -> Any:
        code = c_int32()
        result = getattr(self.lsl, f"lsl_{name}")(self.handle, *arguments, byref(code))
        if code.value in (TIMEOUT_ERROR, LOST_ERROR):
            raise ConnectionError
        if code.value:
            raise OSError(f"lsl_{name} failed with error {code.value}")
        return result

    def description(self) -> ElementTree.Element:
        info = self.call("get_fullinfo", PATIENCE)
        text = self.lsl.lsl_get_xml(info)
        try:
            return ElementTree.fromstring(
                ctypes.string_at(text).decode(errors="replace")
            )
        finally:
            self.lsl.lsl_destroy_string(text)
            self.lsl.lsl_destroy_streaminfo(info)

    def wall_time(self, stamp: float) -> datetime:
        """Convert a time stamp of the outlet's clock."""
        local = stamp + self.call("time_correction", PATIENCE)
        return datetime.now(UTC) + timedelta(seconds=local - self.lsl.lsl_local_clock())

    def pull(
        self, width: int, rate: float, stop: threading.Event
    ) -> Iterator[tuple[Doubles, Doubles]]:
        """Yield samples × channels, with their time stamps."""
        self.call("time_correction", PATIENCE)  # The first is slow.
        self.call("open_stream", PATIENCE)
        stamps = np.empty(int(rate) + 1)
        samples = np.empty((len(stamps), width))
        empty_pulls = 0
        while True:
            n = (
                self.call(
                    "pull_chunk_d",
                    samples,
                    stamps,
                    samples.size,
                    stamps.size,
                    PULL_SECONDS,
                )
                // width
            )
            if n:
                yield samples[:n], stamps[:n]
            empty_pulls = 0 if n else empty_pulls + 1
            if empty_pulls * PULL_SECONDS > SILENCE_SECONDS:
                raise ConnectionError
            if stop.is_set() and n < len(stamps):  # Nothing is left waiting.
                return


class Layout:
    """The EEG channels of a stream, from its description and the flags."""

    def __init__(
        self, info: ElementTree.Element, labels: str | None, unit: str | None
    ) -> None:
        self.rate = float(info.findtext("nominal_srate", "0"))
        self.width = int(info.findtext("channel_count", "0"))
        if not self.rate or info.findtext("channel_format") == "string":
            raise ValueError(
                "the LSL stream holds text or has no regular rate; choose another with --name"
            )
        described = info.findall("desc/channels/channel")
        if len(described) != self.width:
            described = [ElementTree.Element("channel")] * self.width
        names = (
            labels.split(",")
            if labels
            else [c.findtext("label", "") for c in described]
        )
        names = [name.strip() for name in names]
        if len(names) != self.width or not all(names):
            raise ValueError(
                f"name all {self.width} channels with --channels, using - for any to leave out"
            )
        self.columns = [
            i
            for i, c in enumerate(described)
            if names[i] != "-"
            and (labels or (c.findtext("type") or "EEG").strip().upper() == "EEG")
        ]
        if not self.columns:
            raise ValueError(
                "no channel has the type EEG; name those to publish with --channels"
            )
        self.names = [names[i] for i in self.columns]
        self.gains = np.empty(len(self.columns))
        for j, i in enumerate(self.columns):
            stated = unit or described[i].findtext("unit", "").strip()
            if (gain := MICROVOLTS.get(stated.lower().removesuffix("s"))) is None:
                raise ValueError(
                    f"channel {names[i]!r} has unit {stated!r}, not a voltage; "
                    "set --unit, or leave it out with --channels"
                )
            self.gains[j] = gain


def relay(
    inlet: Inlet,
    publisher: eegstream.Publisher,
    args: argparse.Namespace,
    stop: threading.Event,
) -> None:
    """Publish an inlet's samples, as one segment for each unbroken run."""
    layout = Layout(inlet.description(), args.channels, args.unit)
    log.info(
        "publishing %d channels at %g Hz as %r",
        len(layout.names),
        layout.rate,
        args.stream,
    )
    period = 1 / layout.rate
    stream, last = None, None
    try:
        for samples, stamps in inlet.pull(layout.width, layout.rate, stop):
            microvolts = (samples[:, layout.columns] * layout.gains).T
            jumps = (
                np.diff(stamps, prepend=stamps[0] - period if last is None else last)
                - period
            )
            broken = np.abs(jumps) > max(args.jitter, period / 2)
            last = stamps[-1]
            starts = sorted({0, *np.flatnonzero(broken)})
            for start, end in zip(starts, [*starts[1:], len(stamps)], strict=True):
                if stream is not None and broken[start]:
                    log.warning(
                        "time stamps jump by %+.3f s (%+.0f samples); beginning a new segment. "
                        "If no sample was lost, raise --jitter",
                        jumps[start],
                        jumps[start] * layout.rate,
                    )
                    stream.end()
                    stream = None
                stream = stream or publisher.stream(
                    args.stream,
                    channels=layout.names,
                    rate=layout.rate,
                    subject=args.subject,
                    start=inlet.wall_time(stamps[start]),
                )
                stream.write(microvolts[:, start:end])
    except ConnectionError:
        log.warning("lost the LSL stream; it will resume as a new segment")
    if stream is not None:
        stream.end()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", help="the name to publish under")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--name", help="of the LSL stream; by default, the only one of type EEG"
    )
    source.add_argument("--source-id", help="of the LSL stream")
    parser.add_argument("--subject", default="", help="a pseudonym, never a name")
    parser.add_argument(
        "--channels",
        help="labels in place of the stream's, as in C3,C4,-; - leaves one out",
    )
    parser.add_argument(
        "--unit", choices=["V", "mV", "uV", "nV"], help="in place of the stream's"
    )
    parser.add_argument(
        "--jitter",
        type=float,
        default=0.02,
        help="seconds by which time stamps may stray (0.02); a shorter loss goes unseen",
    )
    args = parser.parse_args()
    logging.basicConfig(
        level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s"
    )
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    key, value = "type", "EEG"
    if args.name or args.source_id:
        key, value = ("name", args.name) if args.name else ("source_id", args.source_id)
    lsl = load_liblsl()
    with eegstream.Publisher() as publisher:
        log.info("looking for an LSL stream with %s %r", key, value)
        while not stop.is_set():
            if (inlet := Inlet.find(lsl, key, value)) is None:
                continue
            with closing(inlet):
                try:
                    # After a loss, wait for this device, never for another person's.
                    info = inlet.description()
                    key = "source_id" if info.findtext("source_id") else "name"
                    value = info.findtext(key, "")
                    relay(inlet, publisher, args, stop)
                except ConnectionError:
                    log.warning("the LSL stream did not answer; looking again")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, eegstream.BrokerError) as error:
        sys.exit(f"lsl_bridge: {error}")
