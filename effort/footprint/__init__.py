"""The footprint of a whole fleet, predicted from the sea's features, its harbours and the boats that are tracked."""

from darkwake.effort.footprint.predicting import Footprint, predict_footprint
from darkwake.effort.footprint.report import save_footprint, summary
from darkwake.effort.footprint.settings import FootprintSettings, Layers

__all__ = ["Footprint", "FootprintSettings", "Layers", "predict_footprint", "save_footprint", "summary"]
