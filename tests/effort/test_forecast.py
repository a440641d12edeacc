"""Made-up logbooks from the empty South Pacific: the fish are where the water is warm, and luck follows Poisson."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from scipy.io import netcdf_file

from darkwake.effort.forecast import ForecastSettings, forecast_catch
from darkwake.effort.forecast.catches import Catches, grid_catches, split_in_time
from darkwake.effort.forecast.classes import boosted_trees, class_cuts, clear_gain, find_noise, measures, noise_table
from darkwake.effort.forecast.environment import read_environment
from darkwake.effort.forecast.logbooks import read_logbooks
from darkwake.effort.forecast.rates import climatology
from darkwake.effort.forecast.screening import screen, variance_inflation
from darkwake.files import InputError
from darkwake.maps import Grid
from darkwake.maps.effort import read_effort


def rate(lat):
    return 0.1 + 2 * (lat + 40) ** 2


@pytest.fixture
def logbooks():
    chance, count = np.random.default_rng(0), 800
    lon, lat = chance.uniform(-132, -130, count), chance.uniform(-40, -38, count)
    hooks = chance.choice([100, 400, 2000], count)
    dates = pd.to_datetime(
        {"year": chance.integers(2018, 2022, count), "month": chance.integers(1, 4, count), "day": 15}
    )
    table = {"date": dates, "lon": lon, "lat": lat, "hooks": hooks, "catch": chance.poisson(rate(lat) * hooks / 1000)}
    return pd.DataFrame(table | {"sst": 20 + 2 * (lat + 40) + chance.normal(0, 1, count)})


def gridded(table, **settings):
    return grid_catches(read_logbooks(table, ForecastSettings(**settings)), settings.get("cell_deg"), {})


def test_the_command_maps_the_true_rate_and_lists_bad_records(darkwake, logbooks, tmp_path):
    logbooks["note"] = [f"=set{number}" for number in range(len(logbooks))]
    logbooks.loc[10, ["hooks", "catch"]] = 0, 5
    logbooks.loc[20, "catch"] = 5000
    logbooks.loc[30, ["lon", "lat"]] = -65.0, -35.0
    logbooks.loc[40, ["lat", "hooks", "catch", "sst"]] = -38.01, 9000, 0, 24
    logbooks.to_csv(path := tmp_path / "logbooks.csv", index=False)
    before = path.read_bytes()
    ran = darkwake("effort", "forecast", path, "--out", tmp_path / "out")
    assert ran.status == 0, ran.err
    assert path.read_bytes() == before
    assert "Covariates: sst." in ran.out

    predicted = pd.read_csv(tmp_path / "out/forecast.csv")
    assert set(zip(predicted["year"], predicted["month"], strict=True)) == {(2022, 1), (2022, 2), (2022, 3)}
    assert predicted["lon"].max() < -130
    assert np.median(np.abs(np.log(predicted["cpue"] / rate(predicted["lat"])))) < 0.35
    assert predicted.groupby("cpue_class")["lat"].mean().diff().iloc[1] > 0.7
    mapped = read_effort([tmp_path / "out/forecast.tif"], Grid(-132, -40, 1, 2, 2))
    assert mapped.rates
    assert list(mapped.monthly_hours.any(axis=(1, 2))) == [True] * 3 + [False] * 9
    assert (mapped.hours[1] > 3 * mapped.hours[0]).all()

    suspects = pd.read_csv(tmp_path / "out/suspects.csv", index_col="record")
    assert list(suspects["reason"][[11, 21, 31, 41]]) == [
        "a catch with zero effort",
        "a far higher catch rate than other records",
        "on land",
        "no catch where a good one is expected",
    ]
    assert (suspects["note"][11], suspects["lat"][31]) == ("'=set10", -35)
    report = json.loads((tmp_path / "out/report.json").read_text())
    model, usual = report["rate_scores"]
    assert model["zero_brier"] < 0.9 * usual["zero_brier"]
    assert report["zeros_by_effort"][0]["model"] > report["zeros_by_effort"][-1]["model"] + 0.2


def test_later_labels_are_scored_as_recorded_and_teach_nothing(logbooks):
    """In the last year the fish move south, so a model that learned from it, or mended it, would score well."""
    last = logbooks["date"].dt.year == 2021
    logbooks.loc[last, "catch"] = (rate(-78 - logbooks["lat"]) * logbooks["hooks"] / 1000).round()
    result = forecast_catch(logbooks, settings=ForecastSettings(repair="always", quantiles=[0.4, 0.7]))
    recorded = result.gridded.query("year == 2021")["cpue"]
    assert list(result.test_labels) == list((recorded > result.cuts[0]) * 1 + (recorded > result.cuts[1]))
    assert result.choice[1]
    assert result.class_scores["accuracy"].max() < 0.45


def test_catch_and_effort_are_added_up_before_they_are_divided():
    sets = pd.DataFrame({"Lon": [0.11, 0.42, 0.73], "Lat": 0.2, "Date": "2020-03-31", "Hooks (n)": [1000, 3000, 0]})
    table = gridded(sets.assign(Catch=[4, 0, 0]), cell_deg=0.5).catches.table
    assert table[["lon", "lat", "month", "cpue", "records"]].to_numpy().tolist() == [[0.25, 0.25, 3, 1, 2]]


def test_a_set_with_a_row_for_each_species_counts_once():
    rows = {"lon": [0.11, 0.11, 0.42], "lat": 0.2, "year": 2020, "hooks": 1000, "species": ["BET", "ALB", "BET"]}
    table = pd.DataFrame(rows | {"catch": [9, 4, 7]})
    assert gridded(table, species="alb", cell_deg=0.5).catches.cpue.tolist() == [2]
    with pytest.raises(InputError, match=r"BET, ALB\. Choose one with --species"):
        gridded(table)


def test_records_on_two_grids_are_pooled_on_the_coarser():
    coarse, fine = ((np.mgrid[:6, :6].reshape(2, -1) + 0.5) * size - 150 * np.array([[1], [0]]) for size in (5, 1))
    lon, lat = np.hstack([coarse, fine])
    table = pd.DataFrame({"lon": lon, "lat": lat, "year": 2020, "catch": 1, "grid": ["5x5"] * 36 + ["1x1"] * 36})
    result = gridded(table)
    assert result.cell_deg == 5
    assert result.catches.table["records"].max() == 25


def test_other_outcomes_of_a_set_are_no_covariates(logbooks):
    chance = np.random.default_rng(0)
    others = {"bait_returned": logbooks["lat"], "bet_kg": 1.0, "SWO": chance.poisson(9, len(logbooks))}
    books = read_logbooks(logbooks.assign(**others, T100=logbooks["lat"] + 55), ForecastSettings())
    assert list(books.covariates) == ["sst", "T100"]
    assert set(books.left_out) == set(others)


def test_vif_uses_r_squared():
    chance = np.random.default_rng(0)
    x = chance.normal(size=(200, 3)) @ [[1, 0.8, 0], [0, 0.5, 0.3], [0, 0, 1]]
    unexplained = np.linalg.lstsq(np.column_stack([np.ones(200), x[:, 1:]]), x[:, 0])[1][0] / (200 * x[:, 0].var())
    assert variance_inflation(x)[0] == pytest.approx(1 / unexplained)


def test_screening_drops_the_unrelated_and_one_of_two_twins():
    signal, twin, lon, lat = np.random.default_rng(0).random((4, 400))
    table = pd.DataFrame({"lon": lon, "lat": lat, "year": 2020, "cpue": signal})
    found = screen(Catches(table, pd.DataFrame({"a": signal, "b": signal + twin / 50, "c": (signal - 0.5) ** 2 * 0})))
    assert (found["kept"][:2].sum(), found["kept"][2]) == (1, False)
    assert sorted(found["vif"][:2]) == [pytest.approx(1, abs=0.1), pytest.approx(2500, rel=0.3)]
    unrelated = np.tile([0.0, 1, 1, 0], 100)[signal.argsort().argsort()]
    assert not screen(Catches(table, pd.DataFrame({"d": unrelated})))["kept"][0]


def test_flipped_labels_are_found_and_repairing_them_helps():
    chance = np.random.default_rng(0)
    x = chance.random((3000, 3))
    truth, flipped = (x[:, 0] + x[:, 1] > 1) * 1, chance.random(2000) < 0.2
    noise = find_noise(x[:2000], truth[:2000] ^ flipped, 2)
    assert noise.suspect[flipped].mean() > 0.5
    assert flipped[noise.suspect].mean() > 0.9
    right = [
        boosted_trees(x[:2000], labels, 2, 0)(x[2000:]).argmax(axis=1) == truth[2000:]
        for labels in (truth[:2000] ^ flipped, noise.repaired)
    ]
    assert right[1].mean() > right[0].mean()


def test_a_gain_must_be_clear_to_count():
    before, cell = np.arange(400) >= 100, np.arange(400) % 50
    assert clear_gain(before, np.arange(400) >= 60, cell)
    assert not clear_gain(before, np.arange(400) >= 98, cell)
    assert not clear_gain(before, np.arange(400) >= 60, np.arange(400) // 100)


def test_measures_and_tables_of_a_known_case():
    high = np.array([0.9, 0.8, 0.3, 0.6, 0.1])
    found = measures(np.array([1, 1, 1, 0, 0]), np.column_stack([1 - high, high]))
    assert found == pytest.approx({"accuracy": 0.6, "precision": 2 / 3, "recall": 2 / 3, "f1": 2 / 3, "auc": 5 / 6})
    cpue = np.array([0, 0, 0, 1.0, 2])
    assert list(class_cuts(cpue, np.array([0.25, 0.5, 0.75]))) == [0, 1]
    table = noise_table(cpue, np.array([True, False, False, True, False]))
    assert list(table["suspect_share"]) == pytest.approx([1 / 3, 1 / 2, 2 / 5])


def test_the_climatology_falls_back_from_month_to_cell_to_all():
    def rows(lon, month):
        return Catches(pd.DataFrame({"lon": lon, "lat": 0, "month": month}), pd.DataFrame())

    means = climatology(rows([0, 0, 1], [1, 2, 1]), np.array([9.0, 3, 0]), rows([0, 0, 2], [1, 3, 1]))
    assert means == pytest.approx([(9 + 16 / 3) / 2, 16 / 3, 4])


def test_one_year_is_split_by_its_months_and_one_month_is_refused(logbooks):
    catches = gridded(logbooks.assign(date=logbooks["date"].dt.strftime("2020-%m-%d"))).catches
    assert [catches.table["month"][row] for row in split_in_time(catches, None, "")] == [2, 3]
    with pytest.raises(InputError, match="Give records of more"):
        forecast_catch(logbooks.assign(date="2020-01-15"))


def test_layers_are_joined_by_place_and_month(tmp_path):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(1, 0, 0, 0, -1, 2)}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 2, 2, 12, dtype="float32", **place) as raster:
        raster.write(np.arange(1, 13, dtype="float32")[:, None, None] * np.ones((2, 2), "float32"))
    with netcdf_file(tmp_path / "b.nc", "w") as file:
        axes = {
            "time": ([70, 435], "days since 2020-01-01"),
            "lat": ([0.5, 1.5], "degrees_north"),
            "lon": ([0.5, 1.5], "degrees_east"),
        }
        for name, (values, units) in axes.items():
            file.createDimension(name, 2)
            axis = file.createVariable(name, "d", (name,))
            axis[:], axis.units = values, units
        file.createVariable("sst", "f", tuple(axes))[:] = np.array([10, 20])[:, None, None]
    (tmp_path / "c.csv").write_text("lon,lat,month,sst\n0.5,0.5,Mar,7\n0.5,0.5,Jul,9\n1.5,0.5,Mar,1\n")
    lon, lat, place = np.array([0.6, 50]), np.array([0.6, 0.6]), np.array([0, 0, 0, 1])
    years, months = np.array([2020, 2021, 2022, 2020]), np.array([3, 3, 7, 3])
    for name, expected in {"a.tif": [3, 3, 7], "b.nc": [10, 20, 15], "c.csv": [7, 7, 9]}.items():
        values = read_environment("sst", tmp_path / name, lon, lat).at(place, years, months)
        assert values == pytest.approx([*expected, np.nan], nan_ok=True)
    with pytest.raises(InputError, match="covers 0%"):
        read_environment("sst", tmp_path / "a.tif", lon + 20, lat)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.rename(columns={"catch": "alb_mt"}).assign(bet_mt=1), "alb_mt, bet_mt. Name the one"),
        (lambda table: table.drop(columns="date"), "no column date or year"),
        (lambda table: table.assign(hooks=0), "no record with a date, effort and some catch"),
        (lambda table: table.assign(date="03/04/2020"), "day/month or month/day"),
    ],
)
def test_bad_logbooks_are_refused_with_the_cause(darkwake, logbooks, tmp_path, change, message):
    change(logbooks).to_csv(tmp_path / "logbooks.csv", index=False)
    ran = darkwake("effort", "forecast", tmp_path / "logbooks.csv", "--out", tmp_path / "out")
    assert (ran.status, message in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_real_surveys_are_read_without_options(data):
    books = read_logbooks(data / "catch/dfo_yelloweye_longline.csv", ForecastSettings())
    assert (books.unit, list(books.covariates)) == ("catch_count per 1,000 hooks", ["depth"])


def test_a_mistyped_year_is_left_out_but_a_late_survey_is_not(logbooks):
    years = logbooks["date"].dt.year
    typed = logbooks.drop(columns="date").assign(year=years.mask(years.index == 7, 2201).mask(years.index == 8, 2022))
    faults = read_logbooks(typed, ForecastSettings()).faults
    assert faults[faults != ""].to_dict() == {7: "a date long after all the others"}
    assert (read_logbooks(typed.assign(year=years.replace(2021, 2026)), ForecastSettings()).faults == "").all()


def test_effort_in_several_units_is_refused_until_one_is_chosen(logbooks):
    mixed = logbooks.rename(columns={"hooks": "effort"}).assign(EffortUnit=np.tile(["Hooks", "hooks", "days", ""], 200))
    with pytest.raises(InputError, match="mixes units in its column EffortUnit: hooks, days"):
        gridded(mixed)
    assert gridded(mixed, where=["EffortUnit=hooks"]).catches.table["records"].sum() == 400
    assert gridded(mixed, ignore=["EffortUnit"]).catches.table["records"].sum() == 800


def test_a_tows_time_is_its_effort(logbooks):
    books = read_logbooks(logbooks.rename(columns={"hooks": "Tow time (min)"}), ForecastSettings())
    assert books.unit == "catch per Tow time (min)"


def test_a_species_blank_catch_is_unknown_and_no_zero():
    rows = {"lon": [0.11, 0.21, 0.31], "lat": 0.2, "year": 2020, "hooks": 1000, "species": ["ALB", "ALB", "BET"]}
    table = pd.DataFrame(rows | {"catch": [4, None, None]})
    assert gridded(table, species="ALB", cell_deg=0.5, blank="unknown").catches.cpue.tolist() == [2]


def test_zeros_are_no_position_unless_the_fleet_fishes_there(logbooks):
    for east, north, faults in (0, 0, ["0, 0 for a position"]), (131, 39, []):
        moved = logbooks.assign(lon=logbooks["lon"] + east, lat=logbooks["lat"] + north)
        moved.loc[3, ["lon", "lat"]] = 0
        assert list(filter(None, read_logbooks(moved, ForecastSettings()).faults)) == faults
