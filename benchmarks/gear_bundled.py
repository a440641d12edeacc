"""The bundled gear model on a fleet from another sea and another kind of transponder: the Tianchi tracks that move."""

import pandas as pd
from gear_data import moving_tianchi, parser_for
from sklearn.metrics import roc_auc_score

from darkwake.detectors.gear import UNKNOWN, load_gear
from darkwake.detectors.gear.examples import OTHER


def main():
    batch, _ = moving_tianchi(parser_for(__doc__).parse_args().data)
    table, label = load_gear().predict(batch), batch.tracks["gear"].astype("str").replace("gillnet", OTHER)
    print(pd.crosstab(label.rename("label"), table["gear"].rename("said")))
    named = table["gear"] != UNKNOWN
    ours, commonest = (table["gear"] == label)[named].mean(), label[named].value_counts(normalize=True).max()
    print(
        f"Named {named.mean():.0%}. Right {ours:.3f}; the commonest gear {commonest:.3f}; ratio {ours / commonest:.2f}"
    )
    judged = table["p_trawl"].notna()
    print(f"Trawl against the rest: ROC AUC {roc_auc_score(label[judged] == 'trawl', table['p_trawl'][judged]):.3f}")


if __name__ == "__main__":
    main()
