"""How `detectors-1/` and the trajectory of patrol_v0 were made, from made-up tracks. Never run it again."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from darkwake.detectors.activity import ActivitySettings, fit_activity
from darkwake.detectors.gear import GearSettings, load_gear, train_gear
from darkwake.envs import patrol_v0
from darkwake.envs.patrol import TERMS, PatrolSettings
from darkwake.envs.patrol.pilots import Crews
from darkwake.tracks import TrackBatch

HERE = Path(__file__).parent
SPEEDS_KN = {"trawl": [8.0] * 6 + [3.0] * 24, "nets": [7.0] * 12 + [1.2] * 18}


def made_up_fleet(boats, trips, random):
    """Each trip is 15 hours of steaming and fishing by turns, after 5 hours in port."""
    tracks = []
    for number in range(boats):
        gear = list(SPEEDS_KN)[number % 2]
        speed = np.tile([0.0] * 30 + SPEEDS_KN[gear] * 3, trips) * random.normal(1, 0.1, 120 * trips)
        course = np.cumsum(random.normal(0, 8, len(speed))) % 360
        lon, lat = (np.cumsum(speed * part(np.radians(course))) / 360 for part in (np.sin, np.cos))
        track = {"timestamp": pd.date_range("2024-03-01", periods=len(speed), freq="10min", tz="UTC")}
        track |= {"lon": lon - 30, "lat": lat + 5, "speed_kn": speed.round(1), "course_deg": course.round() % 360}
        tracks.append(pd.DataFrame({"vessel_id": f"{number:02}", **track, "gear": gear}))
    rows = pd.concat(tracks, ignore_index=True).round({"lon": 5, "lat": 5})
    return rows.assign(fishing=rows["speed_kn"].between(0.1, 4.5))


def make_detectors(folder):
    random = np.random.default_rng(0)
    taught, new = made_up_fleet(12, 3, random), made_up_fleet(2, 1, random)
    settings = ActivitySettings(trees=6, network_steps=20)
    activity = fit_activity(TrackBatch.from_frame(taught), taught["fishing"].to_numpy(float), settings=settings)
    activity.save(folder / "made-up.activity")
    train_gear(taught, "gear", folder / "made-up.gear", GearSettings(folds=0, trees=6))
    (folder / "made-up.gear.html").unlink()
    batch = TrackBatch.from_frame(new)
    p_trawl = load_gear(folder / "made-up.gear").predict_vessels(batch).set_index("vessel_id")["p_trawl"]
    judged = {"p_fishing": activity.predict(batch), "p_causal": activity.predict_causal(batch)}
    judged["p_trawl"] = new["vessel_id"].map(p_trawl)
    new.assign(**{name: p.round(5) for name, p in judged.items()}).to_csv(folder / "judged.csv", index=False)


def record_patrols(path):
    """The scripted pilots play, with a little noise on their actions."""
    settings = PatrolSettings(patrols=2, rogues=3, lawful=1, hours=40, turnaround_h=2, detention_h=6, lookout_nm=3)
    env, random, rows = patrol_v0.parallel_env(HERE / "run-1" / "map.chart", settings), np.random.default_rng(0), []
    first = seen = np.array(list(env.reset(seed=7)[0].values()))
    crews = Crews(env.world)
    while env.agents:
        actions = (crews.actions(seen[None])[0] + random.normal(0, 0.03, (len(seen), 4))).round(2).astype("f4")
        *step, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        seen, *rest = (np.array(list(each.values())) for each in step)
        rows.append((actions, seen, *rest, [[info[term] for info in infos.values()] for term in TERMS]))
    names = "actions", "observations", "rewards", "terminated", "truncated", "terms"
    np.savez_compressed(path, first=first, **dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)))
    about = {"seed": 7, "terms": TERMS, "settings": asdict(settings)}
    path.with_suffix(".json").write_text(json.dumps(about, indent=1) + "\n")


if __name__ == "__main__":
    make_detectors(HERE / "detectors-1")
    record_patrols(HERE / "trajectories" / "patrol_v0")
