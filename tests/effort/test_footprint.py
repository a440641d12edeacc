"""A made-up sea in the empty South Pacific: 20 by 16 cells of 0.1 degrees, which deepen away from a western shore."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

from darkwake.effort.footprint import FootprintSettings, Layers, predict_footprint
from darkwake.effort.footprint.cells import _lattice_beside, read_cells
from darkwake.effort.footprint.harbours import read_harbours
from darkwake.effort.footprint.inputs import Inputs
from darkwake.effort.footprint.sea_distance import sea_distance_nm
from darkwake.effort.footprint.validation import agreement, blocks_of, deal
from darkwake.effort.lattice import Lattice, lattice_of
from darkwake.files import InputError
from darkwake.maps import Grid
from darkwake.maps.effort import read_effort

QUICK = {"folds": 2, "repeats": 1, "block_deg": (0.4, 0.4)}
NO_LAND = shapely.MultiPolygon()
HARBOURS = pd.DataFrame({"lon": -132.0, "lat": [-39.8, -38.6]})


def sea(size=0.1):
    lon, lat = np.meshgrid(np.arange(-132 + size / 2, -130, size), np.arange(-40 + size / 2, -38.4, size))
    return pd.DataFrame({"lon": lon.ravel(), "lat": lat.ravel(), "depth_m": 100 * (lon.ravel() + 132)}).round(6)


@pytest.fixture
def cells():
    """Small boats fish the shallows near the southern harbour, and large ones the deep."""
    table, chance = sea(), np.random.default_rng(0)
    home_nm = 60 * np.hypot((table["lon"] + 132) * 0.77, table["lat"] + 39.8)
    small = 400 * np.exp(-home_nm / 15) * (table["depth_m"] < 80)
    large = np.maximum(table["depth_m"] - 90, 0) * chance.lognormal(0, 0.2, len(table))
    return table.assign(frac_mud=chance.random(len(table)), hours_small=small, hours_large=large)


def footprint(cells, targets="hours_small", settings=None, **options):
    return predict_footprint(cells, targets, settings=FootprintSettings(**QUICK | (settings or {})), **options)


def table_of(cells, *targets, layers=None, **settings):
    return read_cells(cells, targets, layers or Layers(), NO_LAND, FootprintSettings(**settings))


def shapes(path, *features):
    rows = [{"type": "Feature", "properties": p, "geometry": json.loads(shapely.to_geojson(g))} for g, p in features]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": rows}))
    return path


def raster(path, values, west, north, size):
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(size, 0, west, 0, -size, north)}
    with rasterio.open(path, "w", "GTiff", *values.shape[::-1], 1, dtype="float32", **place) as file:
        file.write(values.astype("float32"), 1)
    return path


def test_the_command_predicts_other_cells_and_writes_a_map_of_them(darkwake, cells, tmp_path):
    held = (cells["lat"] + 39.4).between(0, 0.2) | (cells["lon"] + 130.6).between(0, 0.2)
    cells[~held].to_csv(tmp_path / "cells.csv", index=False, sep=";", decimal=",")
    cells[held].assign(hours_small=1e6).to_parquet(tmp_path / "new.parquet")
    cells[["lon", "lat"]].assign(hours=cells["hours_small"] + cells["hours_large"]).to_csv(tmp_path / "other.csv")
    ran = darkwake(
        *("effort", "footprint", "--target", "hours_small", "hours_large", tmp_path / "cells.csv"),
        *("--predict", tmp_path / "new.parquet", "--compare", tmp_path / "other.csv"),
        *("--folds", 2, "--repeats", 1, "--out", tmp_path / "out"),
    )
    assert ran.status == 0, ran.err
    assert "Covariates: depth_m, frac_mud." in ran.out
    assert "of which 0 leave the training range" in ran.out
    predicted, truth = pd.read_csv(tmp_path / "out/predicted.csv"), cells[held].reset_index(drop=True)
    pd.testing.assert_frame_equal(predicted[["lon", "lat"]], truth[["lon", "lat"]])
    for name in ("hours_small", "hours_large"):
        assert np.mean((np.log1p(predicted[name]) - np.log1p(truth[name])) ** 2) < 0.1 * np.log1p(truth[name]).var()
    mapped = read_effort([tmp_path / "out/footprint.tif"], Grid(-132, -40, 0.1, 20, 16))
    on_map = Grid(-132, -40, 0.1, 20, 16).at(mapped.hours, truth["lon"], truth["lat"])
    np.testing.assert_allclose(on_map, predicted["hours_small"] + predicted["hours_large"], rtol=1e-4, atol=1e-4)

    report = json.loads((tmp_path / "out/report.json").read_text())
    observed = cells[~held]
    assert report["correlations"][0]["hours_large"] == pytest.approx(
        observed["hours_small"].corr(observed["hours_large"])
    )
    assert report["kappa"] > 0.7
    rises = pd.DataFrame(report["sensitivity"]).query("target == 'hours_large'").groupby("input")["mse_increase"].sum()
    assert rises["depth_m"] > 5 * rises["frac_mud"]


def test_columns_of_effort_are_never_covariates_whatever_their_names(cells):
    chance = np.random.default_rng(1)
    target, noise = cells["hours_small"], chance.lognormal(0, 0.1, len(cells))
    leaks = {
        "kW_Hours": noise,
        "landingsKg": noise,
        "OTB": cells["hours_large"],
        "sandeel": cells["hours_large"] / 1000,
        "z1": np.log1p(target) - 3,
        "v2": np.where(target > 0, noise, np.nan),
        "kind": np.where(target > 0, "a", "b"),
        "number": range(len(cells)),
    }
    fair = {
        "frac_trawl_ban": chance.random(len(cells)),
        "q7": noise,
        "seabed": chance.choice(["mud", "sand"], len(cells)),
    }
    table = table_of(cells.assign(**leaks, **fair), "hours_small")
    assert list(table.covariates) == ["depth_m", "frac_mud", *fair]
    assert set(table.left_out) == {"hours_large", *leaks}
    chosen = table_of(cells.assign(**leaks), "hours_small", covariates=["otb"], ignore=["frac_mud"])
    assert list(chosen.covariates) == ["depth_m", "OTB"]


def test_numbers_may_carry_their_unit(cells):
    typed = cells.assign(depth_m=cells["depth_m"].map("{:.0f} m".format))
    assert list(table_of(typed, "hours_small").covariates["depth_m"][:3]) == [5, 15, 25]


def test_a_fleet_thirty_times_the_tracked_one_fishes_thirty_times_as_much(cells):
    result = footprint(cells, harbours=HARBOURS.assign(n_vessels=[90, 0], n_tracked=[3, 0]))
    sums = result.predicted.sum(numeric_only=True)
    assert sums["hours_small"] == pytest.approx(30 * sums["hours_small_tracked"], rel=1e-3)
    assert sums["hours_small_mean"] == pytest.approx(30 * cells["hours_small"].sum(), rel=0.01)
    assert (result.predicted["outside"] == "fi_all").all()


def test_a_harbour_with_no_tracked_vessel_gets_grounds_of_its_own(cells):
    predicted = footprint(cells, harbours=HARBOURS.assign(n_vessels=[3, 30], n_tracked=[3, 0])).predicted
    added = predicted["hours_small"] - predicted["hours_small_tracked"]
    assert added.sum() == pytest.approx(10 * predicted["hours_small_tracked"].sum(), rel=0.1)
    assert added[(cells["lat"] > -39.2) & (cells["depth_m"] < 80)].sum() > 0.75 * added.sum()


def test_a_ready_tables_own_influence_scales_the_prediction(cells):
    cells["FI_small"] = 3 / (1 + np.hypot(cells["lon"] + 132, cells["lat"] + 39.8))
    predicted = footprint(cells, predict=cells.assign(FI_small=cells["FI_small"] * 20)).predicted
    np.testing.assert_allclose(predicted["hours_small"], 20 * predicted["hours_small_tracked"])
    assert predicted["extrapolated"].all()


def test_larger_cells_get_more_effort_and_a_missing_covariate_is_named(cells):
    result = footprint(cells, "hours_large", predict=sea(0.2))
    assert result.predicted["hours_large"].sum() == pytest.approx(cells["hours_large"].sum(), rel=0.1)
    assert result.left_out["frac_mud"] == "missing from the cells to predict"
    assert "multiplied by 4," in " ".join(result.notes)


def test_the_second_stage_sees_predictions_and_never_observed_effort():
    """Two segments share a noise that no covariate tells: a stage that saw the other's effort would predict it."""
    from darkwake.effort.footprint.perceptrons import Cascade

    chance = np.random.default_rng(0)
    x, shared = chance.random((300, 2), np.float32), chance.random(300)
    y = np.column_stack([3 * x[:, 0] + shared, 3 * x[:, 1] + shared])
    inputs = Inputs(x, np.arange(2), np.zeros(2), ["a", "b"], x, 1.0)
    cascade = Cascade(inputs.take(np.arange(200)), y[:200], np.arange(200) // 10, 0)
    errors = cascade.predict(inputs)[200:] - y[200:]
    assert errors.var(axis=0) == pytest.approx([shared[200:].var()] * 2, rel=0.3)
    links = cascade.links(x)
    moved = cascade.respond(x, links + np.array([0.5, 0])) - cascade.respond(x, links)
    assert not moved[:, 0].any()
    assert moved[:, 1].any()


def test_folds_keep_blocks_whole_and_differ_between_repeats(cells):
    settings = FootprintSettings(block_deg=(0.4, 0.4))
    folds = deal(blocks_of(cells["lon"].to_numpy(), cells["lat"].to_numpy(), settings)[0], settings)
    assert (pd.DataFrame(folds.T).groupby([cells["lon"] // 0.4, cells["lat"] // 0.4]).nunique() == 1).all(axis=None)
    assert (folds[0] != folds[1]).any()


def test_held_out_blocks_show_no_skill_at_noise(cells):
    noise = np.random.default_rng(0).lognormal(2, 1, len(cells))
    assert footprint(cells.assign(hours_small=noise)).validation.scores["r2"][0] < 0.05


def test_distance_by_sea_goes_round_a_peninsula():
    peninsula = shapely.box(0.9, -5, 1.1, 1)
    way_nm = sea_distance_nm(np.array([0.5, 40]), np.zeros(2), np.array([1.5, -0.5]), np.zeros(2), peninsula)
    assert way_nm[0] == pytest.approx([60 * (2 * np.hypot(0.4, 1) + 0.2), 60], rel=0.05)
    assert np.isinf(way_nm[1]).all()


def test_layers_give_cells_their_shares(tmp_path):
    west = shapely.box(-132, -40, -131.5, -39)
    layers = Layers(
        effort={"hours": raster(tmp_path / "hours.tif", np.full((10, 8), 5.0), -132, -39, 0.1)},
        depth=raster(tmp_path / "depth.tif", np.repeat([[-10.0] * 55 + [-300.0] * 45], 100, 0), -132, -39, 0.01),
        substrate=shapes(tmp_path / "bed.geojson", (west, {"Substrate": "Mud"})),
        protected=shapes(tmp_path / "park.geojson", (shapely.box(-132, -40, -131.9, -39.8), {})),
        occupied=shapes(tmp_path / "rigs.geojson", (shapely.Point(-131.7, -39.9), {})),
        cell_deg=0.2,
    )
    area = shapes(tmp_path / "area.geojson", (shapely.box(-132, -40, -131, -39), {}))
    table = table_of(area, "hours", layers=layers)
    row = table.covariates.iloc[:5]
    assert list(table.targets["hours"][:5]) == pytest.approx([20, 20, 20, 20, np.nan], nan_ok=True)
    assert list(row["frac_depth_0_20"]) == pytest.approx([1, 1, 0.75, 0, 0], abs=0.13)
    assert list(row["frac_depth_200_800"]) == pytest.approx([0, 0, 0.25, 1, 1], abs=0.13)
    assert list(row["frac_mud"]) == [1, 1, 0.5, 0, 0]
    assert list(row["frac_protected"]) == [0.5, 0, 0, 0, 0]
    assert list(row["occupied"]) == [0, 1, 0, 0, 0]
    assert table_of(tmp_path / "hours.tif", "hours").targets["hours"].to_numpy() == pytest.approx([5] * 80)


def test_rows_by_year_and_class_become_yearly_segments():
    rows = sea(0.4).merge(
        pd.DataFrame({"year": [2020, 2021, 2021], "length_class": ["VL1215", "VL1215", "VL2440"]}), how="cross"
    )
    table = table_of(rows.assign(hours=np.tile([2, 4, 10], 20)), "hours")
    assert table.targets.drop_duplicates().to_dict("records") == [{"hours_VL1215": 3, "hours_VL2440": 5}]
    assert list(table.covariates) == ["depth_m"]


@pytest.mark.parametrize(
    "text",
    [
        "lon,lat,length_class,n_vessels,n_with_vms\n1,2,VL1215,3,1\n1,2,VL1518,1,1",
        "Longitude;Latitude;12-15 m;15-18 m;12-15 m VMS\n1;2;3;1;1",
        "vessel,lon,lat,segment,AIS\nA,1,2,12-15,yes\nB,1,2,12-15,no\nC,1,2,12-15,no\nD,1,2,15-18,yes",
    ],
)
def test_harbours_by_row_by_column_or_by_vessel(tmp_path, text):
    (tmp_path / "harbours.csv").write_text(text + "\n")
    harbours = read_harbours(tmp_path / "harbours.csv", ["hours_12_15", "hours_VL1518"])
    segments = list(harbours.segment_of.values())
    assert harbours.vessels[segments].to_numpy().tolist() == [[3, 1]]
    assert harbours.tracked[segments].to_numpy().tolist() == [[1, 1]]


def test_cells_are_found_across_the_antimeridian_and_off_any_lattice():
    lon, lat = (values.ravel() for values in np.meshgrid([179.7, 179.9, -179.9, -179.7], [0.05, 0.15, 0.25]))
    assert lattice_of(lon, lat) == Lattice(0.2, 0.1)
    assert lattice_of(lon, lat).grid_over(lon, lat) == Grid(179.6, 0.0, 0.1, 8, 3)
    x, y = (values.ravel() for values in np.mgrid[:9, :9] * 0.05)
    lon, lat = (0.9 * x + 0.43589 * y).round(5), (0.9 * y - 0.43589 * x).round(5)
    turned = lattice_of(lon, lat)
    assert (turned.regular, turned.height_deg) == (False, pytest.approx(0.05, rel=0.01))
    assert np.nansum(turned.layer(lon, lat, np.ones(81), turned.grid_over(lon, lat))) == pytest.approx(81, rel=0.01)


def test_kappa_is_one_for_the_same_pattern_and_negative_for_its_opposite():
    effort = np.arange(1.0, 101)
    assert agreement(3 * effort, effort)[0] == 1
    assert agreement(effort[::-1], effort)[0] == pytest.approx(-1, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(hours_small=0), "is 0 in every cell"),
        (lambda table: table.assign(hours_small=-1), "row 1, column hours_small: a negative"),
        (lambda table: table.assign(hours_small=table["hours_small"].replace(0, np.nan)), "--blank zero"),
        (lambda table: table.drop(columns="hours_small"), "no column 'hours_small'"),
        (lambda table: table.drop(columns="lat"), "no longitude and latitude"),
        (lambda table: table.head(5), "at least 10"),
    ],
)
def test_bad_cells_are_refused_with_the_cause(darkwake, cells, tmp_path, change, message):
    change(cells).to_csv(tmp_path / "cells.csv", index=False)
    ran = darkwake("effort", "footprint", tmp_path / "cells.csv", "--target", "hours_small", "--out", tmp_path / "out")
    assert (ran.status, message in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_harbours_of_another_sea_are_refused(cells):
    with pytest.raises(InputError, match="No harbour has a way by sea"):
        footprint(cells, harbours=pd.DataFrame({"lon": [10.0], "lat": [55.0]}))


def test_real_cells_give_only_their_environment_as_covariates(data):
    table = table_of(data / "catch/gsa9_trawl_hours_by_length.csv", "fishing_hours")
    assert list(table.covariates) == ["depth_m", "dist_coast_km", "frac_sea"]
    hours = pd.read_csv(data / "catch/gsa9_trawl_hours_by_length.csv")["fishing_hours"]
    assert table.targets.sum(axis=None) == pytest.approx(hours.sum())


def test_the_cells_are_never_replaced_by_a_result(darkwake, cells, tmp_path):
    (path := tmp_path / "cells.csv").write_text(text := cells.to_csv())
    ran = darkwake("effort", "footprint", path, "--target", "hours_small", "--out", tmp_path, "--overwrite")
    assert (ran.status, "cells.csv is an input" in ran.err, path.read_text()) == (2, True, text)


@pytest.mark.parametrize(
    "counts", [{"No": [1, 2], "n_vessels": [40, 7]}, {"n_vessels_2024": [40, 7]}, {"Vessels (2024)": [40, 7]}]
)
def test_a_row_number_is_no_count_of_vessels_and_a_year_no_segment(counts):
    harbours = read_harbours(HARBOURS.assign(**counts, n_tracked=[1, 2]), ["hours"])
    assert (list(harbours.vessels["all"]), list(harbours.tracked["all"])) == ([40, 7], [1, 2])


def test_tracked_vessels_of_no_one_segment_are_refused():
    with pytest.raises(InputError, match="which of VL1215, VL1518 the vessels of n_with_vms"):
        read_harbours(HARBOURS.assign(VL1215=30, VL1518=4, n_with_vms=5), ["hours_VL1215"])


@pytest.mark.parametrize("size", [0.05, 1 / 12, 0.125])
def test_centres_saved_with_two_decimals_keep_their_cell_size(size):
    found = lattice_of(*sea(size)[["lon", "lat"]].round(2).to_numpy().T)
    assert (found.regular, found.width_deg, found.height_deg) == (True, *[pytest.approx(size, rel=0.01)] * 2)


def test_two_columns_of_one_name_are_refused(cells):
    with pytest.raises(InputError, match="several columns named depth_m"):
        table_of(pd.concat([cells, cells["depth_m"]], axis=1), "hours_small")


@pytest.mark.parametrize(("every", "size"), [(2, 0.02), (4, 0.02), (5, 0.1)])
def test_a_regular_sample_of_the_cells_is_not_taken_for_larger_cells(every, size):
    lon, lat = sea(0.02)[["lon", "lat"]].to_numpy().T
    chosen = (np.rint((lon - lon[0]) / 0.02) % every == 0) & (np.rint((lat - lat[0]) / 0.02) % every == 0)
    like = SimpleNamespace(lon=lon, lat=lat, lattice=lattice_of(lon, lat))
    assert _lattice_beside(lon[chosen], lat[chosen], like).width_deg == pytest.approx(size)
