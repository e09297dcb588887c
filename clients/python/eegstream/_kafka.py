"""Reaching Kafka: settings, and making sure of a topic."""

import logging
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    NewTopic,
)

log = logging.getLogger("eegstream")

_DEFAULT_MESSAGE_BYTES = 1 << 20


class BrokerError(Exception):
    """Kafka could not be reached, or refused a request or a record."""


@dataclass(frozen=True, kw_only=True)
class Config:
    """How to reach Kafka."""

    brokers: str = field(
        default_factory=lambda: os.environ.get("EEG_BROKERS") or "127.0.0.1:9092"
    )
    """host:port addresses, separated by commas."""
    topic_prefix: str = field(
        default_factory=lambda: os.environ.get("EEG_TOPIC_PREFIX") or "eeg"
    )
    partitions: int = 8
    """Of a topic that has to be created."""
    timeout: float = 30
    """Seconds for which a failing request is retried."""
    kafka: Mapping[str, str | int | float | bool] = field(
        default_factory=dict, repr=False
    )
    """Further librdkafka properties, such as those of TLS and SASL."""


def settings(config: Config, fixed: Mapping[str, object]) -> dict[str, Any]:
    """Return librdkafka's properties. Users may not change the fixed ones."""
    if clash := sorted(fixed.keys() & config.kafka.keys()):
        raise ValueError(f"eegstream sets {clash} itself; remove from Config.kafka")
    return {
        "bootstrap.servers": config.brokers,
        "allow.auto.create.topics": False,
        "socket.nagle.disable": True,
        "logger": log,
        "log_level": 3,
        **config.kafka,
        **fixed,
    }


class Topic:
    """One of the pipeline's topics, created if it is missing."""

    def __init__(self, config: Config, suffix: str) -> None:
        self.name = f"{config.topic_prefix}.{suffix}"
        self._config = config
        self._faults: list[KafkaError] = []
        try:
            self._admin = AdminClient(
                settings(config, {"error_cb": self._faults.append})
            )
        except KafkaException as e:
            raise ValueError(f"Config.kafka: {e.args[0].str()}") from None
        deadline = time.monotonic() + config.timeout
        while cause := self._prepare():
            self._admin.poll(0.1)
            faults = [
                f for f in self._faults if f.code() != KafkaError._ALL_BROKERS_DOWN
            ]
            refused = any(f.code() == KafkaError._AUTHENTICATION for f in faults)
            if refused or time.monotonic() > deadline:
                raise BrokerError(
                    f"preparing topic {self.name} at {config.brokers}: "
                    f"{faults[-1].str() if faults else cause}; check that a broker runs "
                    "there (eegctl broker), and that Config.kafka suits its TLS and SASL"
                )

    def _prepare(self) -> str | None:
        """Return why the topic is not ready yet, if it is not."""
        timeout = min(self._config.timeout, 5)
        try:
            error = self._admin.list_topics(self.name, timeout).topics[self.name].error
            if error is None:
                return None
            if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                new = NewTopic(self.name, self._config.partitions)
                self._admin.create_topics([new], request_timeout=timeout)[
                    self.name
                ].result()
        except KafkaException as e:
            error = e.args[0]
        if error.code() in (
            KafkaError.TOPIC_AUTHORIZATION_FAILED,
            KafkaError.CLUSTER_AUTHORIZATION_FAILED,
        ):
            raise BrokerError(
                f"this user may not see or create topic {self.name}; ask an administrator"
            )
        return str(error.str())

    def max_message_bytes(self) -> int:
        """Return the topic's size limit, or Kafka's default if it may not be read."""
        resource = ConfigResource(ConfigResource.Type.TOPIC, self.name)
        asked = self._admin.describe_configs(
            [resource], request_timeout=self._config.timeout
        )
        try:
            entry = asked[resource].result().get("max.message.bytes")
        except KafkaException as e:
            if e.args[0].code() != KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise BrokerError(
                    f"reading the settings of {self.name}: {e.args[0].str()}"
                ) from e
            entry = None
        return int(entry.value) if entry else _DEFAULT_MESSAGE_BYTES
