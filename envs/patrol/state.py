"""What the patrol kernel reads and keeps."""

from typing import NamedTuple

import numpy as np

from darkwake.envs.patrol.settings import CONTACTS
from darkwake.envs.records import record_type
from darkwake.envs.routes import Routes

WAY = record_type(
    lon="f8",  # of the goal
    lat="f8",
    steer_lon="f8",  # the goal, or a mark on the way
    steer_lat="f8",
    east="f4",  # the direction to that
    north="f4",
    turn_nm="f4",  # the distance to that
    left_nm="f4",  # to the goal, by sea
    mark="i2",  # -1 while the goal is in sight
    last_mark="i2",
)
DUTY = record_type(
    way=WAY,  # to its ground, station or base
    detour=WAY,  # to any other goal that it has chosen
    from_lon="f8",  # where the step began
    from_lat="f8",
    role="i1",
    absent="?",  # at its base, under arrest, or a replayed vessel between two tracks
    fresh="?",  # has just come into the world
    switch="?",  # as last ordered: AIS in a fisher, boarding in a patrol
    outage="?",
    closed="?",  # at its position, as are the next four
    here="i2",
    limit_nm="f4",
    exit_lon="f4",
    exit_lat="f4",
    patch="i2",  # the one that it is bound for
    held_h="f4",  # left of an inspection
    away_h="f4",  # left of a stay at its base, or of a detention
    top_kn="f4",
    work_kn="f4",  # at a throttle of 0: its gear's speed, or a patrol's cruising speed
    fuel_h="f4",  # a patrol's, in hours at top speed
    homebound="?",
    plotted_deg="f4",  # the course that the last step's helm was counted from
    # A fisher.
    work_h="f4",  # fishing done in the last step
    aboard="f4",  # illegal catch that has not left the policed waters yet
    alarm="f4",  # 1 while it sees a patrol, and fading after
    # What the monitoring centre knows of it.
    heard_lon="f4",
    heard_lat="f4",
    silent_h="f4",
    dark_share="f4",  # of the last hours
    gap_open="?",  # it is silent, and no patrol has been to where it was last heard
    cleared_h="f4",
)
LOOKOUT = record_type(
    radar_nm="f4",
    gap="i4",  # the vessel whose gap is listed, or -1
    target="i4",  # the vessel that it makes for, or -1
    contacts=("i4", CONTACTS),  # vessels, or -1
    scores=("f4", CONTACTS),  # the lowest is listed first
    lon=("f8", CONTACTS),  # where each was last heard or seen
    lat=("f8", CONTACTS),
)
TALLY = record_type(
    steps="i4",
    skipped="i4",  # steps by which this episode is cut short
    ended="?",
    draws="i4",  # a patrol's next station is the best of this many
    traffic_h="f8",  # where in the replay the episode began
    taken="f4",  # the episode's illegal catch so far
    seized="f4",
    lawful_catch="f4",
    arrests="f4",
    wrong_stops="f4",
)
PATROL_BOAT = record_type(lon="f8", lat="f8", base="i4", speed_kn="f4", endurance_h="f4", radar_nm="f4")


class Theatre(NamedTuple):
    """What all worlds share."""

    rules: np.ndarray
    """One record of `PatrolSettings`."""
    routes: Routes
    hops: np.ndarray
    places: np.ndarray
    patches: np.ndarray
    spots: np.ndarray
    fleet: np.ndarray
    """A `PATROL_BOAT` for each patrol."""
    home_nm: np.ndarray
    """(bases, patches): the way by sea."""
    traffic: np.ndarray
    """(hours, vessels, 2): replayed longitudes and latitudes, NaN while absent."""


class Fleets(NamedTuple):
    """Every world's state. Each array's first axis is the world."""

    tallies: np.ndarray
    boats: np.ndarray
    """Of agents and replayed vessels, as is `duties`."""
    duties: np.ndarray
    lookouts: np.ndarray
    """Of patrols."""
    stocks: np.ndarray
    """The share that is left in each patch."""
    visits_h: np.ndarray
    """When a patrol was last in each patch, or set out for it."""
    likings: np.ndarray
    """(worlds, roles, patches): the cumulative chance of being drawn as a ground or a station."""
