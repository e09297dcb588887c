"""Publish EEG to an EEGStream pipeline, and read its features and models."""

from ._features import Feature, features
from ._kafka import BrokerError, Config
from ._model import Model, ModelError, load_model
from ._publish import Publisher, Stream

__all__ = [
    "BrokerError",
    "Config",
    "Feature",
    "Model",
    "ModelError",
    "Publisher",
    "Stream",
    "features",
    "load_model",
]
