import numpy as np
import pandas as pd
import pytest

from darkwake.files import InputError
from darkwake.tracks.labelled import open_labelled, read_labelled


@pytest.fixture
def rows():
    """Three boats, each row labelled with its own boat and minute."""
    boat, minute = np.repeat(["a", "b", "c"], 20), np.tile(np.arange(20) * 10, 3)
    return pd.DataFrame(
        {
            "vessel_id": boat,
            "timestamp": pd.Timestamp("2024-03-15") + pd.to_timedelta(minute, "min"),
            "lon": -17.5 + minute / 1000,
            "lat": 14.0,
            "Seen As": [f"{name} {at}" for name, at in zip(boat, minute, strict=True)],
        }
    )


def expected(batch):
    frame = batch.to_frame()
    return (frame["vessel_id"] + " " + (batch.time_s % 86400 // 60).astype(int).astype(str)).tolist()


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.jsonl"])
def test_cells_follow_their_positions_through_sorting_and_cleaning(rows, tmp_path, name):
    rows.loc[7, "lat"], rows.loc[30, "lat"] = -60, np.nan
    rows, path = rows.assign(type=4).sample(frac=1, random_state=0), tmp_path / name
    {
        "t.csv": rows.to_csv,
        "t.parquet": rows.to_parquet,
        "t.jsonl": lambda path: rows.to_json(path, orient="records", lines=True, date_format="iso"),
    }[name](path)
    labelled, fleet = read_labelled(path, ["seen_as", "type", "vessel_id"])
    assert fleet.account["kept"] == 58
    assert labelled.cells["seen_as"].tolist() == expected(labelled.batch)
    assert set(labelled.cells["type"]) == {"4"}


def test_batches_each_get_their_own_cells(rows):
    with open_labelled(rows, ["Seen As"], batch_rows=20) as labelled:
        parts = list(labelled.batches())
    assert len(parts) == 3
    assert all(part.cells["Seen As"].tolist() == expected(part.batch) for part in parts)


def test_a_repeated_position_takes_its_commonest_label_in_any_order(rows):
    rows["Seen As"] = "NA"
    repeats = rows.iloc[[0, 1, 1, 1, 2, 2]].assign(**{"Seen As": [" yes ", "no", "yes", "yes", "yes", "no"]})
    both = pd.concat([rows, repeats])
    for table in (both, both[::-1]):
        cells = read_labelled(table, ["Seen As"])[0].cells["Seen As"]
        assert cells[:3].tolist() == ["yes", "yes", "no"]
        assert cells[3:].isna().all()


def test_a_missing_column_is_named_with_those_that_exist(rows):
    with pytest.raises(InputError, match=r"no column named fishing.*Seen As"):
        read_labelled(rows, ["fishing"])
