"""Effort grids, the footprint of untracked fleets, and catch forecasts. Each ends in a layer for a chart."""
