"""The rounds of a calibration: simulate a fleet, hear it as the real one was heard, and close the gaps between them."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.agents.episodes import roll_out
from darkwake.agents.policy import Policy
from darkwake.agents.recipes import Recipe
from darkwake.agents.sailing import sampling
from darkwake.agents.synthetic_fleet import ILLICIT_H, Boats, Simulator, clear_of_coast, fleet_batches, sail_boats
from darkwake.agents.synthetic_motion import blur, locate
from darkwake.agents.synthetic_reports import Feed, reports_of
from darkwake.envs import ROGUE_ROLES, ROLES, Gear, TripSettings
from darkwake.envs.sea import sea_of
from darkwake.envs.trip_settings import PASSAGE
from darkwake.envs.waters import waters_of
from darkwake.files import InputError
from darkwake.maps import Chart
from darkwake.maps.geodesy import NM_PER_DEG, wrap_deg
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.coast import Coast
from darkwake.tracks.reception import Reception
from darkwake.tracks.reception_fit import usual_interval_h
from darkwake.workflows.calibration import traits
from darkwake.workflows.calibration.habits import Conduct, Gauge
from darkwake.workflows.calibration.legs import fleet_top_kn, legs_of
from darkwake.workflows.calibration.realism import apart
from darkwake.workflows.calibration.reward import ROGUE, Gap, Reward, ascend, movement_gaps, span_gaps
from darkwake.workflows.calibration.sample import SPAN_DAYS, Sample, track_of, with_rows
from darkwake.workflows.calibration.shapes import fit_shapes

_CLOSEST_S = 240.0
"""Reports closer together than this add nothing to steps of twenty minutes."""
_SHAPE_BOATS = 2.5
"""For each gear, of a round's boats: it takes many to tell one trait's effect from another's."""
_TOP_KN = 3.0, 25.0
"""A fleet whose top speed is outside this range is not one of fishing boats, or its speeds are misread."""


def _thinned(spans: TrackBatch) -> TrackBatch:
    return with_rows(spans, apart(spans.starts, spans.time_s, _CLOSEST_S))


def _lineage(spans: TrackBatch) -> pd.DataFrame:
    """Each span's `vessel`, and whether it `resumes` the record of that vessel, after a day or more without one."""
    first_s, last_s = spans.time_s[spans.starts[:-1]], spans.time_s[spans.starts[1:] - 1]
    order = spans.tracks.sort_values("span").index
    before_s = pd.Series(last_s)[order].groupby(spans.tracks["vessel_id"]).shift().sort_index()
    return pd.DataFrame({"vessel": spans.tracks["vessel_id"], "resumes": ~(first_s - before_s).between(0, 86400)})


def _heard_as(chart: Chart, boats: Boats, real: TrackBatch, noise_m: float, random: np.random.Generator) -> TrackBatch:
    """Each boat at the times when one real span was heard, so that no flaw of the reception model can bias a habit."""
    sea, boat = sea_of(chart), track_of(real)
    time_s = real.time_s - real.time_s[real.starts[boat]]
    fixes, kept = locate(sea, boats.paths, real.starts, time_s), np.empty(len(time_s), bool)
    east_deg, north_deg = random.normal(0, noise_m / 1852 / NM_PER_DEG, (2, len(time_s)))
    blur(sea, boats.paths.helms.copy(), real.starts, time_s, (east_deg, north_deg), fixes, kept)
    states = boats.paths.states[boat, fixes["leg"]]
    made = replace(real, lon=wrap_deg(fixes["lon"]), lat=fixes["lat"], speed_kn=fixes["speed_kn"])
    return with_rows(made, kept & states["ais_on"] & (states["in_port"] | ~states["laid_up"]))


class Matcher:
    """Holds the real fleet's conduct, and the `settings` and `reward` that are fitted to it so far."""

    def __init__(self, sample: Sample, chart: Chart, recipe: Recipe, boats: int, random: np.random.Generator) -> None:
        self.chart, self.boats, self.random = clear_of_coast(chart), boats, random
        self.reception, self.transponder, self.lawful = recipe.reception, recipe.transponder or "A", sample.lawful
        self.noise_m = self.reception.of(self.transponder).noise_m
        self.days = float(np.clip(sample.intervals.groupby("track")["hours"].sum().quantile(0.75) / 24, 1, 15))
        """For how long a generated fleet is heard, to be like the real one."""
        self.spans, self.case_spans = _thinned(sample.lawful), _thinned(sample.cases)
        self.gauge = Gauge(chart, Coast(chart), usual_interval_h(sample.intervals.query("~moored")))
        top_kn = fleet_top_kn(legs_of(self.spans, recipe.trip.step_h, self.gauge.usual_h))
        if not _TOP_KN[0] <= top_kn <= _TOP_KN[1]:
            raise InputError(
                f"The boats' top speed comes out at {top_kn:.1f} kn, which is no fishing fleet's. "
                "Check that the tracks include their passages, and the unit of speed (--speed-unit)."
            )
        settings = replace(recipe.trip, speed_kn=top_kn)
        gears = traits.named_gears(self.spans.tracks["gear"])
        self.named = bool((gears != traits.OTHER).any())
        self.real = self.measure(self.spans, settings, _lineage(self.spans).assign(gear=gears, rogue=False))
        if self.named:
            settings = replace(settings, gears=traits.first_gears(self.real.habits, settings.gears))
        self.first = self.settings = settings
        self.first_reward = self.reward = Reward(settings.weights, recipe.trip_sac.target_entropy)
        self._trip_h: dict[str, float] = {}
        self.history: list[dict[str, float]] = []
        """The weights and the entropy after each round of inverse RL."""
        self.gaps: list[dict[str, Gap]] = []
        """The terms' means in each of those rounds."""

    def measure(self, spans: TrackBatch, settings: TripSettings, about: pd.DataFrame) -> Conduct:
        """`about` has each span's `gear` and `rogue`, and whatever else is known of it better than tracks show."""
        habits, terms = self.gauge(spans, settings, about["rogue"].to_numpy())
        habits = habits.assign(**about)
        return Conduct(habits.assign(kind=traits.kinds_of(habits, named=self.named)), terms)

    def time_trips(self, policy: Policy) -> None:
        """Note the length of each gear's trips, for an endurance of 1. A span is too short to show a simulated one."""
        if np.isfinite(traits.trip_h(self.real.habits)):
            settings = replace(traits.within_an_episode(self.settings), continuous=False, underway_share=0.0)
            episodes = roll_out(
                self.chart, settings, sampling(policy), self.boats // 2, int(self.random.integers(2**31))
            )
            hours = pd.Series(episodes.alive.sum(axis=0) * settings.step_h)[episodes.trips["role"] != PASSAGE]
            means = hours.groupby(episodes.trips["gear"][hours.index]).mean()
            self._trip_h = {settings.gears[k].name: mean / settings.gears[k].endurance for k, mean in means.items()}

    @property
    def trips_h(self) -> dict[str, float]:
        """The mean length of each gear's simulated trips, where the real ones could be timed."""
        timed = (gear for gear in self.settings.gears if gear.name in self._trip_h)
        return {gear.name: self._trip_h[gear.name] * gear.endurance for gear in timed}

    def _twins(self, gears: pd.Series) -> np.ndarray:
        """A real span for each simulated boat, of the same gear where that is known."""
        twins = self.random.integers(len(self.spans.tracks), size=len(gears))
        for gear, spans in self.real.habits.groupby("gear").indices.items() if self.named else ():
            twins[gears == gear] = self.random.choice(spans, (gears == gear).sum())
        return twins

    def simulate(self, policy: Policy, count: int, *, rogue: bool) -> Conduct:
        shares = waters_of(self.chart, self.settings).role_shares * (np.isin(ROLES, ROGUE_ROLES) == rogue)
        if not shares.any():
            raise InputError("The model has no lawful role, or no rogue's, that can sail here. Use another --model.")
        first_s, last_s = self.spans.time_s[self.spans.starts[:-1]], self.spans.time_s[self.spans.starts[1:] - 1]
        days = (last_s - first_s).max() / 86400
        boats = sail_boats(Simulator(Path(), self.chart, self.settings, policy), shares, count, days, self.random)
        heard = _heard_as(
            self.chart, boats, self.spans.select(self._twins(boats.about["gear"])), self.noise_m, self.random
        )
        about = boats.about[["role", "gear", "rogue", "illicit_h"]].assign(vessel=boats.about.index, resumes=False)
        about = about.assign(sea_h=about["gear"].map(self.trips_h), calls=about["gear"].isin(self._trip_h))
        made = self.measure(heard, self.settings, about)
        return made.among(made.habits["illicit_h"] >= ILLICIT_H) if rogue else made

    def generated(self, policy: Policy, settings: TripSettings, reception: Reception, count: int) -> TrackBatch:
        """A lawful fleet as `generate` makes it, with each track's `gear`."""
        jobs = fleet_batches(Simulator(Path(), self.chart, settings, policy), count, 0, self.days, 0.0, self.random)
        boats = Boats.joined([job() for job in jobs])
        feed = Feed(0, round(self.days * 86400), self.transponder, None, reception)
        heard = reports_of(sea_of(self.chart), boats, feed, 0, self.random)
        return replace(heard, tracks=heard.tracks.assign(gear=boats.about["gear"]))

    def _simulate_lawful(self, policy: Policy) -> Conduct:
        made = self.simulate(policy, self.boats, rogue=False)
        if made.habits["kind"].count() < 10:
            raise InputError("The model's boats hardly fish, so they can't be fitted. Use a fully trained --model.")
        return made

    def _cases_and_rogues(self, policy: Policy) -> tuple[Conduct, Conduct]:
        about = pd.DataFrame({"gear": "", "rogue": True}, self.case_spans.tracks.index)
        return self.measure(self.case_spans, self.settings, about), self.simulate(policy, self.boats // 2, rogue=True)

    def fit_traits(self, policy: Policy, step: float, *, slack: bool = False) -> None:
        """Move the traits by this share of a full step. With `slack`, small gaps are left for the reward to explain."""
        real, made, first = self.real.habits, self._simulate_lawful(policy).habits, self.first
        gears = traits.fit_gears(self.settings.gears, first.gears, real, made, step, named=self.named, slack=slack)
        settings = traits.fit_roles(self.settings, first.roles, real, made, step, rogue=False)
        if len(self.case_spans.tracks):
            cases, rogues = (conduct.habits for conduct in self._cases_and_rogues(policy))
            settings = traits.fit_roles(settings, first.roles, cases, rogues, step, rogue=True)
            settings = replace(settings, caution_nm=traits.fit_caution(settings, first.caution_nm, cases, rogues, step))
        self.settings = replace(settings, gears=gears)

    def fit_shapes(self, policy: Policy, rounds: int) -> None:
        """Move the gears until a generated fleet's speeds and turns are spread as the real one's are."""
        count = round(_SHAPE_BOATS * self.boats * min(len(self.settings.gears), 6) * min(1.0, SPAN_DAYS / self.days))
        own, real = self.reception.of(self.transponder), self.lawful
        if own.interval_s < _CLOSEST_S:  # So many boats, heard every few seconds, would fill the memory.
            own, real = replace(own, interval_s=_CLOSEST_S), self.spans

        def hear(gears: tuple[Gear, ...]) -> TrackBatch:
            return self.generated(policy, replace(self.settings, gears=gears), Reception(own, own, own), count)

        names = self.real.habits["gear"] if self.named else None
        gears = fit_shapes(self.settings.gears, real, names, hear, self.gauge.longest_h, rounds, self.random)
        total = sum(gear.share for gear in gears)
        self.settings = replace(self.settings, gears=tuple(replace(gear, share=gear.share / total) for gear in gears))

    def fit_reward(self, policy: Policy, step: float) -> None:
        """Move the logarithm of each weight by at most `step`."""
        made = self._simulate_lawful(policy)
        gaps = movement_gaps(self.real, made) | span_gaps(self.real, made, ("trespass",))
        if len(self.case_spans.tracks):
            gaps |= span_gaps(*self._cases_and_rogues(policy), ROGUE)
        self.reward = ascend(self.reward, self.first_reward, gaps, step)
        self.settings = replace(self.settings, weights=self.reward.weights)
        self.history.append(asdict(self.reward.weights) | {"entropy": self.reward.entropy})
        self.gaps.append(gaps)
