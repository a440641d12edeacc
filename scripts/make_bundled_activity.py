"""Train the bundled fishing detector on the openly licensed sets. It takes about half a minute."""

import argparse
from dataclasses import replace
from pathlib import Path

from darkwake.detectors.activity import fit_activity
from darkwake.detectors.activity.bundling import OPEN_SETS, SHARES, open_corpus
from darkwake.detectors.activity.labelled_sets import SETS
from darkwake.detectors.activity.model import BUNDLED

CREDITS = {
    "gfw": "Global Fishing Watch's anonymised AIS training data, CC BY 4.0, labelled by Global Fishing Watch's "
    "crowd and by Kristina Boerder (Dalhousie University). We rebuilt the tracks' shapes from its features.",
    "italy": "CNR-IRBIM, from the repository of the ICES workshop WKSSFGEO2, MIT licence.",
    "scotland": "Mendo et al. 2019, doi:10.5061/dryad.k80bp46, from the repository of the ICES workshop WKSSFGEO, MIT "
    "licence.",
    "ireland": "The Marine Institute, from the repository of the ICES workshop WKSSFGEO2, MIT licence.",
    "simulated": "Boats that darkwake simulates, lying, on passage or towing, labelled by the simulation.",
}
CARD = {
    "method": "context",
    "purpose": "Apparent fishing by a fishing boat, from times, positions and speeds. A lead, never a verdict.",
    "inputs": "Speeds, and the shape of the track. No place, shore, port, depth, date, time of day or identity.",
    "limits": "It takes each boat for a fishing boat. Work near the gear often passes for fishing. It misses fishing "
    "that stays within 370 m for 3 hours. None of its labels are known to be from West Africa. See docs/activity.md.",
    "trained_on": {name: {"share": share, "credit": CREDITS[name]} for name, share in SHARES.items()},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder = parser.parse_args().data / "tracks" / "fishing_labels"
    corpus = open_corpus({name: SETS[name](folder) for name in OPEN_SETS})
    model = fit_activity(corpus.batch, corpus.labels, corpus.weights)
    replace(model, card=CARD | dict(model.card)).save(BUNDLED, overwrite=True)
    print(f"Wrote {BUNDLED}")


if __name__ == "__main__":
    main()
