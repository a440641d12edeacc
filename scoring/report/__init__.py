"""A ranking as an analyst reads it: one offline page, and the incidents as a map layer."""

from darkwake.scoring.report.geojson import write_incidents_geojson
from darkwake.scoring.report.page import write_report

__all__ = ["write_incidents_geojson", "write_report"]
