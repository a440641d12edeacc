"""The rogue score of a voyage so far, worked out in a process of its own so that no frame waits for it."""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from darkwake.agents.runs import Run, load_run
from darkwake.play.reports import track_of
from darkwake.scoring.methods import Ratio
from darkwake.scoring.setting import Setting
from darkwake.scoring.tables import batch_tables, incident_table, silence_table, vessel_table
from darkwake.tracks.batch import TrackBatch
from darkwake.tracks.silences import CAUSES, find_silences, survey

_REST_S = 0.3
"""Between two scorings, to leave the processor to the window."""


@dataclass(frozen=True)
class Score:
    value: float | None
    """None while the voyage can't be scored."""
    tier: str
    reason: str


WAITING = Score(None, "none", "Starting the ranker…")


def score_track(track: pd.DataFrame, now_s: float, ratio: Ratio) -> Score:
    """As `darkwake rank` scores a file of this track alone, with a silence that is still open running to `now_s`."""
    if track.empty:
        return Score(None, "none", "Not scored: nothing heard yet.")
    batch = TrackBatch.from_frame(track)
    setting, silences = (
        Setting.of(batch, ratio.chart),
        find_silences(batch, survey([batch], ratio.chart, reception=ratio.reception), as_of=now_s),
    )
    tables = batch_tables(setting, silences, ratio(setting, silences, -np.inf), -np.inf, set())
    incidents = incident_table(tables.incidents, tables.tracks, ratio.ranker)
    vessel = vessel_table(tables.tracks, incidents, silence_table(tables.silences), ratio.ranker).iloc[0]
    reason = incidents["reason"].iloc[0] if len(incidents) else vessel["reasons"]
    for cause in silences.loc[(silences["after"] < 0) & (silences["cause"] != ""), "cause"]:
        reason += f". The present silence passes for innocent: {CAUSES[cause]}"
    value = None if pd.isna(vessel["score"]) else float(vessel["score"])
    return Score(value, str(vessel["tier"]), f"{reason[0].upper()}{reason[1:].rstrip('.')}.")


class Question(NamedTuple):
    vessel_id: str
    start_s: float
    time_s: float
    """Since the start."""
    reports: np.ndarray


class LiveScore:
    """Answers the latest question that it was asked. `multiprocessing` would run the caller's script again."""

    def __init__(self, run: Run) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", str(run.folder)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._question: Question | None = None
        self._answer: tuple[str, Score] | None = None
        self._failed, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._relay, daemon=True)
        self._thread.start()

    def ask(self, question: Question) -> Score:
        """Gives, at once, the latest score of the same voyage."""
        self._question, answer = question, self._answer
        if self._failed:
            return Score(None, "none", "The ranker has stopped: see the terminal.")
        if answer is None:
            return WAITING
        return answer[1] if answer[0] == question.vessel_id else Score(None, "none", "")

    def _relay(self) -> None:
        questions, answers, asked = self._process.stdin, self._process.stdout, None
        assert questions is not None and answers is not None
        with suppress(OSError, ValueError), questions, answers:
            while not self._closed.wait(_REST_S):
                if (question := self._question) is not None and question[:3] != asked:
                    asked = question[:3]
                    header = json.dumps([*asked, question.reports.nbytes])
                    questions.write(f"{header}\n".encode() + question.reports.tobytes())
                    questions.flush()
                    self._answer = question.vessel_id, Score(**json.loads(answers.readline()))
        self._failed = True

    def close(self) -> None:
        self._closed.set()
        self._process.kill()
        self._process.wait()
        self._thread.join()


def serve() -> None:
    """The other end of `LiveScore`. It ends when its input does."""
    ratio = Ratio(load_run(sys.argv[1]))
    answers, sys.stdout = sys.stdout, sys.stderr  # a library's chatter must not pass for an answer
    # A made-up silence loads the trees and the kernels now, and not when the player first goes dark.
    row, column = np.unravel_index(np.argmax(ratio.chart.shore_nm * ratio.chart.zone), ratio.chart.grid.shape)
    lons, lats = ratio.chart.grid.centres()
    score_track(track_of(np.array([[600.0 * k, lons[column], lats[row], 1, 0] for k in range(30)]), 0, "0"), 1e5, ratio)
    for header in sys.stdin.buffer:
        vessel_id, start_s, time_s, size = json.loads(header)
        track = track_of(np.frombuffer(sys.stdin.buffer.read(size)), start_s, vessel_id)
        print(json.dumps(asdict(score_track(track, start_s + time_s, ratio))), file=answers, flush=True)
