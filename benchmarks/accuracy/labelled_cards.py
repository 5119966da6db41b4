"""The labelled real cards, scored by the tool that comes with them, which is read in place."""

import os
import runpy
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.accuracy.real_footage import track
from benchmarks.accuracy.scoring import Result
from benchmarks.harness import SHARED_DATA

# The error of the labels' own distances, from the 90th percentile between two labellings.
LABEL_RELATIVE_SE = 0.088 / 1.645 / 2**0.5
# Scales and JPEG qualities, beside the cards as they are.
RESIZINGS = (0.75, 60), (1.25, 85)
_SHARES = "found", "extra", "measured", "travel median", "travel p90"


@cache
def _tool() -> dict:
    return runpy.run_path(str(SHARED_DATA.parent / "tools" / "score_footage.py"))


def score_cards(folder: Path) -> tuple[dict[str, float], pd.DataFrame, list[tuple[str, str]]]:
    """Returns the figures, a row for each labelled visit, and the passages that lie on nothing."""
    with patch.dict(os.environ, WILDSPEED=str(Path(sys.executable).with_name("wildspeed"))):
        return _tool()["score"](folder)


def labelled_visits(_seeds: range, _cards: Path) -> Result:
    figures, _, _ = score_cards(SHARED_DATA)
    result = {name: figures[name] for name in _SHARES}
    covered = intervals_that_cover()
    return result | {f"95% intervals that cover, of {len(covered)}": np.mean(covered)}, []


def intervals_that_cover() -> list[bool]:
    """For each walker, whether its positions' errors cover the distance between the labels."""
    covered = []
    for path in sorted(SHARED_DATA.rglob("labels.csv")):
        labels = pd.read_csv(path).rename_axis("order").reset_index()
        labels["body"] = np.maximum(labels.right - labels.left, labels.bottom - labels.top)
        pairs = _tool()["positions_on_labels"](_used_positions(path.parent / "card"), labels)
        clear = pairs[pairs.quality == "clear"].dropna(subset="u_true").sort_values("order")
        for _, seen in clear.groupby(["passage_id", "animal"]):
            ends = seen.iloc[[0, -1]]
            moved, true = (
                np.diff(ends[axes], axis=0)[0] for axes in (["u", "v"], ["u_true", "v_true"])
            )
            moved_px, true_px = np.linalg.norm(moved), np.linalg.norm(true)
            if true_px >= _tool()["LEAST_TRAVEL_BODIES"] * seen.body.median():
                along_px = ends[["u_se_px", "v_se_px"]].to_numpy() * true / true_px
                se_px = np.hypot(np.linalg.norm(along_px), LABEL_RELATIVE_SE * true_px)
                covered.append(abs(moved_px - true_px) <= 1.96 * se_px)
    return covered


def _used_positions(card: Path) -> pd.DataFrame:
    rows = [
        (passage.id, passage.track.files[p.file], p.frame, p.u, p.v, p.u_se_px, p.v_se_px)
        for passage in track(card)
        if passage.track
        for p, is_used in zip(passage.track.positions, passage.used_positions, strict=True)
        if is_used
    ]
    return pd.DataFrame(
        rows, columns=["passage_id", "file", "frame", "u", "v", "u_se_px", "v_se_px"]
    )


def resized_cards(_seeds: range, _cards: Path) -> Result:
    """The cards of stills, at three sizes and JPEG qualities."""
    runs = []
    for scale, quality in ((1, None), *RESIZINGS):
        with tempfile.TemporaryDirectory() as folder:
            for labels in SHARED_DATA.rglob("labels.csv"):
                if "video" not in labels.parent.name:
                    _resize(labels.parent, Path(folder) / labels.parent.name, scale, quality)
            runs.append(score_cards(Path(folder))[1])
    counts = np.array([run.passages for run in runs])
    errors = np.array([run.error for run in runs])
    spreads = np.ptp(errors[:, np.isfinite(errors).all(axis=0)], axis=0)
    return {
        f"of {counts.shape[1]} visits, with as many passages at each size": np.mean(
            (counts == counts[0]).all(axis=0)
        ),
        "range of the distance moved: median": np.median(spreads),
        "range of the distance moved: 90th percentile": np.quantile(spreads, 0.9),
    }, []


def _resize(source: Path, target: Path, scale: float, quality: int | None) -> None:
    (target / "card").mkdir(parents=True)
    labels = pd.read_csv(source / "labels.csv")
    labels[["left", "top", "right", "bottom", "u", "v"]] *= scale
    labels.to_csv(target / "labels.csv", index=False)
    for path in (source / "card").iterdir():
        if quality is None:
            (target / "card" / path.name).write_bytes(path.read_bytes())
            continue
        with Image.open(path) as image:
            resized = image.resize([round(scale * side) for side in image.size])
            resized.save(target / "card" / path.name, quality=quality, exif=image.info["exif"])
