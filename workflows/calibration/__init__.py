"""Fit the simulator, its rewards and the ranking to a fleet's own tracks, and export tracks as demonstrations."""

from darkwake.workflows.calibration.calibrating import Calibrated, Fit, calibrate, fit_fleet
from darkwake.workflows.calibration.pairs import demonstrations, write_demonstrations
from darkwake.workflows.calibration.settings import CalibrationSettings

__all__ = [
    "Calibrated",
    "CalibrationSettings",
    "Fit",
    "calibrate",
    "demonstrations",
    "fit_fleet",
    "write_demonstrations",
]
