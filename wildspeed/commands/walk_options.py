"""Options that the `walk` and `plan` commands share, and the reading that they ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from wildspeed.commands.columns import column_option
from wildspeed.commands.options import NOT_NEGATIVE, POSITIVE, Finite, refuse_given, together
from wildspeed.errors import EstimateError

if TYPE_CHECKING:
    from wildspeed.movement import Track, WalkFit

format_option = click.option(
    "--format",
    "format_",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, help="The same seed gives the same result."
)


reading_options = together(
    click.option(
        "--id", "ids", multiple=True, metavar="ID", help="Only this animal. Can be repeated."
    ),
    click.option(
        "--interval-min",
        type=Finite(0.001, 100_000),
        help="Minutes between fixes. [default: the collar's schedule]",
    ),
    click.option(
        "--timezone", metavar="ZONE", help="For hours of the day, and times that state no zone."
    ),
    click.option(
        "--day-first/--month-first", default=None, help="The order in dates such as 01/02/2024."
    ),
    click.option("--crs", metavar="CODE", help="The map of x and y, such as EPSG:32611."),
    click.option(
        "--max-dop",
        type=POSITIVE,
        default=10.0,
        show_default=True,
        help="Leave out less precise fixes, and 2D fixes over half of this.",
    ),
    click.option(
        "--max-speed",
        "max_speed_m_s",
        type=POSITIVE,
        help="Leave out fixes that imply more m/s. [default: only spikes far above the usual]",
    ),
    column_option,
)

fit_options = together(
    click.option(
        "--classes",
        type=click.IntRange(1, 100),
        default=1,
        metavar="K",
        show_default=True,
        help="Equally wide classes of distance from the den.",
    ),
    click.option(
        "--radius-m",
        "radii_m",
        type=POSITIVE,
        multiple=True,
        help="A boundary between classes, in place of --classes. Can be repeated.",
    ),
    click.option(
        "--den",
        type=click.Choice(["fit", "mean"]),
        default="fit",
        show_default=True,
        help="The most likely den, or the mean position.",
    ),
    click.option(
        "--method",
        type=click.Choice(["likelihood", "closed-form"]),
        default="likelihood",
        show_default=True,
        help="The closed form leaves out the conflicting states.",
    ),
    click.option(
        "--immobile-m",
        type=NOT_NEGATIVE,
        default=10.0,
        show_default=True,
        help="Steps up to this long are immobile.",
    ),
    reading_options,
)


@dataclass(frozen=True, kw_only=True)
class TrackOptions:
    ids: tuple[str, ...]
    interval_min: float | None
    timezone: str | None
    day_first: bool | None
    crs: str | None
    max_dop: float
    max_speed_m_s: float | None
    columns: dict[str, str]

    def tracks(self, path: Path, *, keep_irregular: bool = False) -> dict[str, "Track"]:
        from wildspeed.movement import read_tracks

        interval_s = self.interval_min and 60 * self.interval_min
        tracks = read_tracks(
            path,
            timezone=self.timezone,
            crs=self.crs,
            interval_s=interval_s,
            day_first=self.day_first,
            columns=self.columns,
            max_dop=self.max_dop,
            max_speed_m_s=self.max_speed_m_s,
            keep_irregular=keep_irregular and not interval_s,
        )
        if absent := [name for name in self.ids if name not in tracks]:
            raise EstimateError(
                f"{path} has no animal {absent[0]!r}. It has {', '.join(list(tracks)[:30])}."
            )
        return {name: tracks[name] for name in self.ids} or tracks


@dataclass(frozen=True, kw_only=True)
class Fitting(TrackOptions):
    classes: int
    radii_m: tuple[float, ...]
    den: Literal["fit", "mean"]
    method: Literal["likelihood", "closed-form"]
    immobile_m: float

    def __post_init__(self) -> None:
        if self.radii_m:
            refuse_given(("classes",), "with --radius-m")

    def fit(self, track: "Track") -> "WalkFit":
        from wildspeed.movement import fit_walk

        classes = sorted(set(self.radii_m)) or self.classes
        return fit_walk(
            track, classes, den=self.den, method=self.method, immobile_m=self.immobile_m
        )
