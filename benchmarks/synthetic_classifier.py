"""Run the classifier example of docs/generate.md on the semi-synthetic border benchmark, beside the best fixed rule."""

import argparse
import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from darkwake import scoring
from darkwake.scoring.labels import average_precision, read_labels

PAGE = Path(__file__).resolve().parents[1] / "docs" / "generate.md"


def example_scores(tracks):
    """The example's score for each vessel, exactly as the page has it."""
    (code,), names = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL), {}
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(tracks, Path(folder) / "tracks.parquet")
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
            exec(code, names)
    return names["scores"]


def precision_of(scores, labels):
    """A vessel without a score comes last."""
    rogue, _ = read_labels(labels)
    return average_precision(rogue.to_numpy(), scores.reindex(rogue.index).fillna(-float("inf")).to_numpy())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="study dev, and only report test")
    arguments = parser.parse_args()
    tracks, labels = (arguments.data / f"ranking/border_{arguments.split}{end}" for end in (".parquet", "_labels.csv"))
    with tempfile.TemporaryDirectory() as folder:
        ruled = scoring.rank([tracks], Path(folder) / "rules", None, scoring.RankOptions("rules"), report=False)
    ours = precision_of(example_scores(tracks), labels)
    rule = precision_of(pd.Series(ruled.vessels["score"].to_numpy(), ruled.vessels["vessel_id"]), labels)
    print(f"Average precision on border_{arguments.split} (semi-synthetic), with the bundled chart")
    print(f"forest trained on generated tracks {ours:.3f}, best fixed rule {rule:.3f}, ratio {ours / rule:.2f}")


if __name__ == "__main__":
    main()
