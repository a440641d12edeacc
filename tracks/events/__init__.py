"""Gaps, suspected disabling, encounters, loitering, port visits and zone entries."""

from darkwake.tracks.events.finding import COLUMNS, events_of, find_events
from darkwake.tracks.events.rules import KINDS, EventRules

__all__ = ["COLUMNS", "KINDS", "EventRules", "events_of", "find_events"]
