"""What an analyst would write with stock libraries in place of each feature, for `everything.py` to time.

Each reads one file. They take its columns as known, check nothing, and draw no pictures or reports.
"""

import numpy as np
import pandas as pd

SPANS = "30min", "1h", "3h", "6h", "12h", "24h"


def read(path):
    """Sorted, without repeats, and without positions that are too fast from both sides."""
    frame = pd.read_csv(path, dtype={"vessel_id": str}, engine="pyarrow")
    frame = frame.sort_values(["vessel_id", "timestamp"]).drop_duplicates(["vessel_id", "timestamp"])
    steps = frame.groupby("vessel_id")[["lon", "lat", "timestamp"]].diff()
    frame["hours"] = steps["timestamp"].dt.total_seconds() / 3600
    fast = 60 * np.hypot(steps["lon"] * np.cos(np.radians(frame["lat"])), steps["lat"]) / frame["hours"] > 50
    return frame[~(fast & fast.shift(-1, fill_value=False))]


def clean(path):
    read(path).to_parquet("peer.parquet")


def events(path):
    """Gaps and encounters, in DuckDB. No loitering, port visits, zone entries or causes."""
    import duckdb
    from events_speed import ENCOUNTERS

    database = duckdb.connect()
    database.execute("CREATE TABLE fixes AS SELECT vessel_id id, epoch(timestamp) t, lon, lat FROM read_csv(?)", [path])
    database.sql("FROM fixes QUALIFY lead(t) OVER (PARTITION BY id ORDER BY t) - t > 21600").write_csv("gaps.csv")
    database.sql(ENCOUNTERS).write_csv("encounters.csv")


def rank(path):
    """Dark hours that start inside the zone, in GeoPandas."""
    import geopandas

    frame, zones = read(path), geopandas.read_file("eez.geojson")
    zone = zones[zones.astype(str).eq("8371").any(axis=1)]
    points = geopandas.GeoDataFrame(frame, geometry=geopandas.points_from_xy(frame["lon"], frame["lat"]), crs=4326)
    inside = points.index.isin(points.sjoin(zone).index)
    dark_h = frame["hours"].shift(-1).where(lambda hours: inside & (hours > 6))
    dark_h.groupby(frame["vessel_id"]).sum().sort_values().to_csv("peer.csv")


def rolling_features(frame):
    """Means and deviations over centred windows of time, of three series and six spans."""
    frame = frame.set_index("timestamp")
    frame["turn"] = ((frame["course_deg"].diff() + 180) % 360 - 180).abs()
    frame["surge"] = frame["speed_kn"].diff().abs()
    tracks = frame.groupby("vessel_id")[["speed_kn", "turn", "surge"]]
    windows = [tracks.rolling(span, center=True) for span in SPANS]
    return np.hstack([frame[["speed_kn"]], *(pd.concat([each.mean(), each.std()], axis=1) for each in windows)])


def activity_train(path):
    import lightgbm

    frame = read(path)
    rows = lightgbm.Dataset(rolling_features(frame), frame["fishing"])
    lightgbm.train({"objective": "binary", "verbose": -1}, rows).save_model("activity.txt")


def detected(path):
    from pathlib import Path

    import lightgbm

    if not Path("activity.txt").exists():  # in the call that only warms up
        activity_train("few1.csv")
    frame = read(path)
    return frame.assign(p_fishing=lightgbm.Booster(model_file="activity.txt").predict(rolling_features(frame)))


def activity_predict(path):
    detected(path).to_parquet("peer.parquet")


def speed_statistics(frame):
    return frame.groupby("vessel_id")["speed_kn"].describe(np.arange(0.1, 1, 0.1)).drop(columns="count")


def gear_train(path):
    import lightgbm

    frame = read(path)
    gears, names = frame.groupby("vessel_id")["gear"].first().factorize()
    settings = {"objective": "multiclass", "num_class": len(names), "min_data_in_leaf": 2, "verbose": -1}
    lightgbm.train(settings, lightgbm.Dataset(speed_statistics(frame).to_numpy(), gears)).save_model("gear.txt")


def gear_train_movement(path):
    """Nearer to our job: trees and a small network, on quantiles of the rolling features of each vessel's days."""
    import lightgbm
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import scale

    frame = read(path).reset_index(drop=True)
    days = [frame["vessel_id"], frame["timestamp"].dt.floor("D")]
    features = pd.DataFrame(rolling_features(frame)).groupby(days).quantile([0.1, 0.5, 0.9]).unstack().to_numpy()
    gears, names = frame.groupby(days)["gear"].first().factorize()
    settings = {"objective": "multiclass", "num_class": len(names), "verbose": -1}
    lightgbm.train(settings, lightgbm.Dataset(features, gears)).save_model("gear_movement.txt")
    MLPClassifier(max_iter=15).fit(scale(np.nan_to_num(features)), gears)


def gear_predict(path):
    from pathlib import Path

    import lightgbm

    if not Path("gear.txt").exists():
        gear_train("few1.csv")
    features = speed_statistics(read(path))
    pd.DataFrame(lightgbm.Booster(model_file="gear.txt").predict(features.to_numpy()), features.index).to_csv(
        "peer.csv"
    )


def write_hours(fishing):
    cells = [np.floor(fishing["lon"] * 8), np.floor(fishing["lat"] * 8)]
    fishing.groupby(cells)["hours"].sum().to_csv("peer.csv")


def effort(path):
    """A window of speeds stands in for the detector."""
    write_hours(read(path).query("1 <= speed_kn <= 5 and hours <= 3"))


def effort_detected(path):
    """Our job: the detector of `activity_predict`, and then the grid."""
    write_hours(detected(path).query("p_fishing > 0.5 and hours <= 3"))


def footprint(path):
    """Boosted trees in two deals of five folds of blocks, then on all cells, with permutation importance."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.inspection import permutation_importance
    from sklearn.model_selection import GroupKFold, cross_val_score

    cells = pd.read_parquet(path)
    x, y = cells.select_dtypes("number").filter(regex="^(?!hours)"), np.log1p(cells["hours_OT_DMF"])
    blocks, trees = cells["lon"] // 0.75 * 1000 + cells["lat"] // 0.58, HistGradientBoostingRegressor()
    for seed in range(2):
        cross_val_score(trees, x, y, groups=blocks, cv=GroupKFold(5, shuffle=True, random_state=seed))
    permutation_importance(trees.fit(x, y), x, y)
    cells.assign(predicted=np.expm1(trees.predict(x))).to_csv("peer.csv")


def forecast(path):
    """Trees and a forest, each with and without cleanlab's repair, and trees for the catch rate. No SVM."""
    from cleanlab.classification import CleanLearning
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier

    logs = pd.read_parquet(path)
    x, rate = (
        logs.filter(regex="^(lon|lat|year|month|hooks|depth_m|clim_.*)$").fillna(0),
        logs["alb_mt"] / logs["hooks"],
    )
    past, high = logs["year"] < logs["year"].max() - 2, (rate > rate.median()).astype(int)
    for model in (HistGradientBoostingClassifier(), RandomForestClassifier(n_jobs=-1)):
        model.fit(x[past], high[past]).score(x[~past], high[~past])
        CleanLearning(model, find_label_issues_kwargs={"n_jobs": 1}).fit(x[past], high[past]).score(
            x[~past], high[~past]
        )
    logs.assign(cpue=HistGradientBoostingRegressor(loss="poisson").fit(x, rate.fillna(0)).predict(x)).to_csv("peer.csv")
