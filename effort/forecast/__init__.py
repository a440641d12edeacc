"""Forecasts of catch per unit effort from logbooks, with a list of the records that look wrong."""

from darkwake.effort.forecast.forecasting import Forecast, forecast_catch
from darkwake.effort.forecast.report import save_forecast, summary
from darkwake.effort.forecast.settings import ForecastSettings

__all__ = ["Forecast", "ForecastSettings", "forecast_catch", "save_forecast", "summary"]
