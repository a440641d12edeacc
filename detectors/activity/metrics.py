"""The paper's four measures of a detector."""

from typing import Any

import numpy as np


def activity_scores(labels: Any, p_fishing: Any) -> dict[str, float]:
    """Accuracy, sensitivity, specificity and MCC over the labelled `positions`. Over 0.5 is fishing, on either side.

    A share of nothing is NaN. MCC is 0 if the labels, or the verdicts, are all alike.
    """
    label, p = np.asarray(labels, float), np.asarray(p_fishing, float)
    known = ~np.isnan(label)
    tn, fp, fn, tp = map(float, np.bincount(2 * (label[known] > 0.5) + (p[known] > 0.5), minlength=4))
    margins = (tp + fn) * (tp + fp) * (tn + fp) * (tn + fn)
    shares = {"accuracy": (tp + tn, known.sum()), "sensitivity": (tp, tp + fn), "specificity": (tn, tn + fp)}
    scores = {name: float(part / whole) if whole else np.nan for name, (part, whole) in shares.items()}
    return scores | {"mcc": (tp * tn - fp * fn) / margins**0.5 if margins else 0.0, "positions": int(known.sum())}
