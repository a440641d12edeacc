"""How likely the trip policy is to go dark at a real position, under each hypothesis about the boat."""

import numpy as np

from darkwake.agents.policy import Policy, mass_between
from darkwake.envs import TripSettings
from darkwake.envs.replay import Fixes, Traits, trip_observations
from darkwake.envs.waters import waters_of
from darkwake.maps import Chart

FLOOR = 0.02
"""No policy is trusted to be surer than this that the switch is on, or that it is off."""
_NEAR_NM = 25.0
_CHUNK = 4096
_LAWFUL = Traits(licensed=True)


class Switch:
    """`hypotheses` has, for each kind of rogue, the traits that a track can't show and that are averaged over."""

    def __init__(self, chart: Chart, settings: TripSettings, policy: Policy) -> None:
        self.chart, self.policy, self.step_h = chart, policy, settings.step_h
        self.waters = waters_of(chart, settings, sailing=False)
        cautions_nm = [settings.caution_nm * times for times in (0.3, 1.3, 5.0)]
        self.hypotheses = {
            "border": [Traits(poacher=True, caution_nm=nm) for nm in cautions_nm],
            "fishing": [Traits(licensed=True, secret=True)],
        }
        if any(area.kind == "closed" for area in chart.areas):
            self.hypotheses["closed"] = [Traits(licensed=True, poacher=True, caution_nm=nm) for nm in cautions_nm]

    def _off(self, fixes: Fixes, rows: np.ndarray, traits: Traits, elsewhere: np.ndarray) -> np.ndarray:
        chance = elsewhere.copy()
        for first in range(0, len(rows), _CHUNK):
            chunk = rows[first : first + _CHUNK]
            seen = trip_observations(self.chart, self.waters, Fixes(*(values[chunk] for values in fixes)), traits)
            mean, std = self.policy.gaussian(seen)
            chance[chunk] = FLOOR + (1 - 2 * FLOOR) * mass_between(mean[:, 2], std[:, 2], -1, 0)
        return chance

    def chances_off(
        self, fixes: Fixes, border_nm: np.ndarray, closed_nm: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The lawful boat's chance at each fix, and each kind of rogue's as (traits, fixes).

        Far from the waters that it wants, a rogue behaves as a lawful boat does, and the policy is not asked.
        """
        wanted = {"border": border_nm < _NEAR_NM, "fishing": border_nm < 0, "closed": closed_nm < _NEAR_NM}
        lawful = self._off(
            fixes, np.flatnonzero(wanted["border"] | wanted["closed"]), _LAWFUL, np.full(len(border_nm), FLOOR)
        )
        return lawful, {
            kind: np.array([self._off(fixes, np.flatnonzero(wanted[kind]), traits, lawful) for traits in each])
            for kind, each in self.hypotheses.items()
        }
