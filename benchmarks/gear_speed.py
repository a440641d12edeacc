"""How fast gear features, predictions and the running model are on one core, on the Tianchi tracks that move.

No library works out these features, so each figure stands beside the project's target.
"""

import time

import numpy as np
from gear_data import moving_tianchi, parser_for

from darkwake.detectors.gear import GearSettings, Method, TripRules, load_gear
from darkwake.detectors.gear.examples import examples_of
from darkwake.detectors.gear.paper import paper_features
from darkwake.detectors.gear.training import fit_gear
from darkwake.detectors.gear.trips import find_pieces

BOATS, STEPS = 4096, 200


def report(what, count, work, target):
    began = time.process_time()
    work()
    rate = count / (time.process_time() - began)
    print(f"{what}: {rate:,.0f} a second; target {target:,}; ratio {rate / target:.1f}")


def main():
    batch, labels = moving_tianchi(parser_for(__doc__).parse_args().data)
    positions, bundled, some = len(batch.time_s), load_gear(), batch.select(range(1000))
    settings = GearSettings(folds=0)
    trained = fit_gear(examples_of(some, labels.iloc[: len(some.time_s)], settings), settings).model

    def trips():
        return find_pieces(batch, TripRules()).query("trip and cause == ''")

    def global_features():
        return paper_features(batch, trips(), 600.0, Method.rf)

    def sail():
        running, heard = bundled.running(BOATS), np.ones(BOATS, bool)
        for step in range(STEPS):
            rows = np.arange(BOATS) * (positions // BOATS) + 2 * step
            running.update(
                heard, 1200.0 * step, batch.lon[rows], batch.lat[rows], batch.speed_kn[rows], batch.course_deg[rows]
            )

    found = trips()
    samples = (found["end"] - found["first"]).mean()
    report(f"Trips of {samples:.0f} positions cut, resampled and given 100 features", len(found), global_features, 2000)
    report("Positions predicted, default method", positions, lambda: trained.predict(batch), 250_000)
    report("Positions predicted, bundled model", positions, lambda: bundled.predict(batch), 250_000)
    report(f"Running updates of {BOATS:,} boats", BOATS * STEPS, sail, 200_000)


if __name__ == "__main__":
    main()
