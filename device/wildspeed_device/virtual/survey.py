"""A small survey with a known truth: ordinary cameras' cards, their labels, and a table of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import numpy as np

from wildspeed.durations import DAY_S
from wildspeed.errors import WildspeedError
from wildspeed.files import write_whole
from wildspeed.tables import csv_lines
from wildspeed_device.virtual.card import write_card
from wildspeed_device.virtual.encounters import SimulatedEncounter
from wildspeed_device.virtual.pole_walk import PoleWalk
from wildspeed_device.virtual.renderer import Renderer
from wildspeed_device.virtual.scenery import Site
from wildspeed_device.virtual.source import FIRST_MIDNIGHT_UNIX_S, Simulation
from wildspeed_device.virtual.species import SPECIES, TRUE_VALUES

_SPECIES = "fox", "muntjac"
_CAMERA = Site(size_px=(800, 600), hfov_deg=44.0, grass_tufts=25)
_FRAME_RATE_HZ = 2.0
# The pole is walked on the afternoon before the survey starts.
_SETUP_UNIX_S = FIRST_MIDNIGHT_UNIX_S - DAY_S / 3
_Row = dict[str, object]


def write_survey(folder: Path, cameras: int = 4, days: int = 30, seed: int = 0) -> Path:
    """Renders a survey into a new or empty folder, and returns its deployments table.

    Each camera's card starts with a pole visit. `truth.csv` holds each species' true values, and
    `true_passages.csv` each animal's time, speed, first position and heading.
    """
    if folder.exists() and any(folder.iterdir()):
        raise WildspeedError(f"{folder} is not empty. Give a new folder for the cards.")
    rng = np.random.default_rng(seed)
    deployments: list[_Row] = []
    passages: list[_Row] = []
    for number in range(cameras):
        name, site = f"cam{number + 1}", _site(rng)
        passages += _write_camera(folder, name, site, days)
        deployments.append(
            {
                "folder": name,
                "deployment": name,
                # On the equator at Greenwich's longitude, where nobody will take them for real.
                "latitude": 0.003 * (number // 4),
                "longitude": 0.003 * (number % 4),
                "timezone": "UTC",
                "start": _date(FIRST_MIDNIGHT_UNIX_S),
                "end": _date(FIRST_MIDNIGHT_UNIX_S + days * DAY_S),
                "labels": f"labels/{name}.csv",
                "hfov": None if number else site.hfov_deg,
            }
        )
    truth = [
        {"species": each.name} | {name: round(getattr(each, name), 3) for name in TRUE_VALUES}
        for each in SPECIES
        if each.name in _SPECIES
    ]
    _write(folder / "truth.csv", list(truth[0]), truth)
    columns = "deployment", "species", "time", "speed_m_s", "radius_m", "angle_deg", "heading_deg"
    _write(folder / "true_passages.csv", columns, passages)
    _write(folder / "deployments.csv", list(deployments[0]), deployments)
    return folder / "deployments.csv"


def pole_visit(
    site: Site, start_s: float, walk: PoleWalk, *, night: bool = False
) -> SimulatedEncounter:
    """Returns a set-up visit, photographed once a second."""
    poles = tuple(walk.frames(np.random.default_rng([site.seed, 3]), site))
    return SimulatedEncounter((), [start_s + np.arange(len(poles))], night, poles)


def _site(rng: np.random.Generator) -> Site:
    return replace(
        _CAMERA,
        seed=int(rng.integers(2**31)),
        height_m=rng.uniform(0.5, 0.58),
        tilt_deg=rng.uniform(10.5, 11.5),
        roll_deg=rng.normal(0, 1),
        sun_bearing_deg=rng.uniform(100, 260),
    )


def _write_camera(folder: Path, name: str, site: Site, days: int) -> Iterator[_Row]:
    """Writes one card and its labels, and yields its true passages."""
    simulation = Simulation(site, 10**6, _FRAME_RATE_HZ, species=_SPECIES)
    end_s = FIRST_MIDNIGHT_UNIX_S + days * DAY_S
    encounters = list(takewhile(lambda each: each.exposures_s[0] < end_s, simulation.encounters()))
    setup = pole_visit(site, _SETUP_UNIX_S, PoleWalk(places=12, farthest_m=7.5, rest_frames=2))
    files = write_card(folder / name, Renderer(site), [setup, *encounters], subseconds=True)
    species = [each.animals[0].species for each in encounters for _ in each.exposures_s]
    labelled = zip(list(files)[len(setup.poles) :], species, strict=True)
    labels = ({"file": file, "species": each} for file, each in labelled)
    _write(folder / "labels" / f"{name}.csv", ("file", "species"), labels)
    for encounter in encounters:
        [animal], (start_s, *_, last_s) = encounter.animals, encounter.exposures_s
        x_m, y_m = animal.walk.at(start_s)[0]
        step_m = animal.walk.at(last_s)[0] - (x_m, y_m)
        yield {
            "deployment": name,
            "species": animal.species,
            "time": _date(start_s),
            "speed_m_s": round(animal.walk.speed_m_s(start_s, last_s), 4),
            "radius_m": round(float(np.hypot(x_m, y_m)), 3),
            "angle_deg": round(float(np.degrees(np.arctan2(x_m, y_m))), 1),
            "heading_deg": round(float(np.degrees(np.arctan2(*step_m))), 1),
        }


def _date(unix_s: float) -> str:
    return datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="seconds")


def _write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    write_whole(path, "".join(csv_lines(columns, rows)).encode())
