"""Which gear does a track show? Trips, their features, the classifiers, and their validation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from darkwake.detectors.gear.settings import UNKNOWN, GearSettings, Method, TripRules

if TYPE_CHECKING:
    from darkwake.detectors.gear.model import GearModel, load_gear
    from darkwake.detectors.gear.predicting import predict_gear
    from darkwake.detectors.gear.profile import RunningGear
    from darkwake.detectors.gear.training import train_gear

__all__ = [
    "UNKNOWN",
    "GearModel",
    "GearSettings",
    "Method",
    "RunningGear",
    "TripRules",
    "load_gear",
    "predict_gear",
    "train_gear",
]
_MODULES = {"RunningGear": "profile", "predict_gear": "predicting", "train_gear": "training"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command's help need not wait for pandas and Numba."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'model')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
