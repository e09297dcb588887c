"""Reading the features topic."""

import hashlib
import json
import math
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from . import _schema
from ._kafka import BrokerError, Config, Topic, log, settings

_METADATA_SECONDS = 5  # Between looks for new partitions.


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Feature:
    """A model's reading of one epoch."""

    id: str
    """The epoch's ID."""
    model: str
    """The model's ID. Units mean different things in different models."""
    stream: str
    segment: str
    subject: str
    tags: dict[str, str]
    start_sample: int
    """The first sample's index, at the epoch's rate."""
    onset: float
    """Seconds from sample 0."""
    duration: float
    time: datetime | None
    event: str
    quality: tuple[str, ...]
    """Flags; empty for a clean epoch."""
    posteriors: NDArray[np.float32]
    reconstruction_error: float
    free_energy: float
    class_probabilities: dict[str, float] | None
    """By class, from a model that has classes."""

    @staticmethod
    def decode(value: bytes | str) -> "Feature":
        """Parse a record, as protobuf or JSON, or a line of a .jsonl file."""
        if isinstance(value, str):
            value = value.encode()
        try:
            try:
                row = json.loads(value.decode())
            except ValueError:
                if value.startswith(b"{"):
                    raise
                feature = _from_protobuf(value)
            else:
                feature = _from_json(row)
        except (
            DecodeError,
            ValueError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as e:
            raise ValueError(f"not a feature: {e}") from e
        if not all(
            isinstance(s, str) and s
            for s in (feature.id, feature.model, feature.stream)
        ):
            raise ValueError("not a feature: it lacks an ID, a model or a stream")
        p = feature.posteriors
        if p.ndim != 1 or not p.size or not np.isfinite(p).all():
            raise ValueError("not a feature: its posteriors are missing or not finite")
        return feature


def _from_protobuf(value: bytes) -> Feature:
    f = _schema.Feature.FromString(value)
    o = f.origin
    classes = zip(
        getattr(f, "classes", ()), getattr(f, "class_probabilities", ()), strict=True
    )
    return Feature(
        id=f.id,
        model=f.model,
        stream=o.stream,
        segment=o.segment,
        subject=o.subject,
        tags=dict(o.tags),
        start_sample=o.start_sample,
        onset=o.onset,
        duration=o.duration,
        time=o.time.ToDatetime(UTC) if o.HasField("time") else None,
        event=o.event,
        quality=tuple(f.quality),
        posteriors=np.array(f.posteriors, np.float32),
        reconstruction_error=f.reconstruction_error,
        free_energy=f.free_energy,
        class_probabilities=dict(classes) or None,
    )


def _float32(value: float | None) -> float:
    """Read a JSON number as the value that protobuf would have carried."""
    return math.nan if value is None else float(np.float32(value))


def _from_json(row: dict[str, Any]) -> Feature:
    classes = row.get("class_probabilities") or {}
    return Feature(
        id=row.get("id", ""),
        model=row.get("model", ""),
        stream=row.get("stream", ""),
        segment=row.get("segment", ""),
        subject=row.get("subject", ""),
        tags=dict(row.get("tags") or {}),
        start_sample=int(row.get("start_sample", 0)),
        onset=float(row.get("onset", 0)),
        duration=float(row.get("duration", 0)),
        time=datetime.fromisoformat(row["time"]) if row.get("time") else None,
        event=row.get("event", ""),
        quality=tuple(row.get("quality") or ()),
        posteriors=np.array(row.get("posteriors", ()), np.float32),
        reconstruction_error=_float32(row.get("reconstruction_error")),
        free_energy=_float32(row.get("free_energy")),
        class_probabilities={name: _float32(p) for name, p in classes.items()} or None,
    )


class _Recent:
    """Remembers at least its last n keys, and at most twice as many."""

    def __init__(self, n: int) -> None:
        self._n = n
        self._newer: set[bytes] = set()
        self._older: set[bytes] = set()

    def repeat(self, *parts: str) -> bool:
        key = hashlib.blake2b(repr(parts).encode(), digest_size=12).digest()
        if key in self._newer:
            return True
        repeat = key in self._older
        if len(self._newer) >= self._n:
            self._older, self._newer = self._newer, set()
        self._newer.add(key)
        return repeat


def features(
    config: Config | None = None,
    *,
    idle: float | None = None,
    since: datetime | None = None,
    remember: int = 1_000_000,
) -> Generator[Feature, None, None]:
    """Yield the topic's features from its start, or those written since a time.

    It follows the topic for ever, through outages. Given idle, it ends once it
    has read everything and nothing has come for that many seconds; an outage
    then raises BrokerError, so a partial result never passes for a whole one.

    A feature is dropped if its epoch and model are among the last `remember`;
    0 keeps repeats. A record that is not a feature is logged and passed over.
    No consumer group is joined, so every caller sees every feature.
    """
    if remember < 0 or (idle is not None and not idle >= 0):
        raise ValueError("remember and idle cannot be negative")
    recent = _Recent(remember)
    with closing(_Reader(config or Config(), since)) as reader:
        for record in reader.follow(idle):
            try:
                feature = Feature.decode(record.value() or b"")
            except ValueError as e:
                log.warning(
                    "passing over offset %s of partition %s: %s",
                    record.offset(),
                    record.partition(),
                    e,
                )
                continue
            if not (remember and recent.repeat(feature.id, feature.model)):
                yield feature


class _Reader:
    """Reads every partition of the features topic, and those that are added."""

    def __init__(self, config: Config, since: datetime | None) -> None:
        self._topic = Topic(config, "features").name
        self._timeout = config.timeout
        self._since = since
        self._next: dict[int, int] = {}  # By partition, the offset reached.
        defaults = {
            "group.id": f"{config.topic_prefix}.python",  # Required, but never joined.
            "queued.max.messages.kbytes": 16 << 10,
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 100,
        }
        fixed = {
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
        }
        self._consumer = Consumer(defaults | settings(config, fixed))

    def close(self) -> None:
        self._consumer.close()

    def follow(self, idle: float | None) -> Iterator[Message]:
        active, looked = time.monotonic(), -math.inf
        while True:
            try:
                if time.monotonic() - looked > _METADATA_SECONDS:
                    looked = time.monotonic()
                    self._add_partitions()
                if (record := self._poll()) is not None:
                    yield record
                    active = time.monotonic()
                elif (
                    idle is not None
                    and time.monotonic() - active >= idle
                    and self._caught_up()
                ):
                    return
            except KafkaException as e:
                problem = f"reading {self._topic}: {e.args[0].str()}"
                if idle is not None or not self._next:
                    raise BrokerError(problem) from e
                log.warning("%s; still trying", problem)
                looked = time.monotonic()

    def _poll(self) -> Message | None:
        while (record := self._consumer.poll(0.05)) is not None:
            error, partition, offset = (
                record.error(),
                record.partition() or 0,
                record.offset() or 0,
            )
            if error is None:
                self._next[partition] = offset + 1
                return record
            if error.code() == KafkaError._PARTITION_EOF:
                self._next[partition] = offset
            elif error.code() != KafkaError.GROUP_AUTHORIZATION_FAILED:
                raise BrokerError(f"reading {self._topic}: {error.str()}")
        return None

    def _add_partitions(self) -> None:
        topic = self._consumer.list_topics(self._topic, self._timeout).topics[
            self._topic
        ]
        if topic.error is not None:
            raise KafkaException(topic.error)
        start = (
            OFFSET_BEGINNING
            if self._since is None
            else max(0, int(self._since.timestamp() * 1000))
        )
        if new := [
            TopicPartition(self._topic, p, start)
            for p in topic.partitions
            if p not in self._next
        ]:
            if self._since is not None:
                new = self._consumer.offsets_for_times(new, self._timeout)
            self._consumer.incremental_assign(new)
            self._next |= {p.partition: -1 for p in new}

    def _caught_up(self) -> bool:
        """Ask the broker, since silence may also be an outage."""
        self._add_partitions()
        for partition, offset in self._next.items():
            ends = self._consumer.get_watermark_offsets(
                TopicPartition(self._topic, partition), self._timeout
            )
            if ends is None or offset < ends[1]:
                return False
        return True
