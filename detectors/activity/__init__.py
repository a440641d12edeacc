"""Is a boat fishing? A probability for each position, with hindsight or as the positions arrive."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from darkwake.detectors.activity.jobs import predict_activity, train_activity
    from darkwake.detectors.activity.metrics import activity_scores
    from darkwake.detectors.activity.model import ActivityModel, Running, load_activity
    from darkwake.detectors.activity.slime_mould import SlimeMouldSampler
    from darkwake.detectors.activity.training import QUICK, ActivitySettings, fit_activity

__all__ = [
    "QUICK",
    "ActivityModel",
    "ActivitySettings",
    "Running",
    "SlimeMouldSampler",
    "activity_scores",
    "fit_activity",
    "load_activity",
    "predict_activity",
    "train_activity",
]
_MODULES = {"activity_scores": "metrics", "SlimeMouldSampler": "slime_mould"}
_MODULES |= dict.fromkeys(("predict_activity", "train_activity"), "jobs")
_MODULES |= dict.fromkeys(("ActivityModel", "Running", "load_activity"), "model")
_MODULES |= dict.fromkeys(("QUICK", "ActivitySettings", "fit_activity"), "training")


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command's help need not wait for pandas and Numba."""
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
