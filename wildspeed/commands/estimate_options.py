"""The options of `estimate` and `distance`, which the dashboard's controls share."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from wildspeed.commands.columns import column_option
from wildspeed.commands.options import together
from wildspeed.errors import EstimateError

PATH = click.Path(path_type=Path)
READING = ("times", "deployments", "columns", "timezone", "day_first", "angle_unit")

_KEYS = ("auto", "half-normal", "hazard-rate", "uniform")
_LOAN = re.compile(r"(?:(?P<species>.+):)?\s*(?P<part>\w+)\s*=(?P<source>.+)")
_NUMBER = r"\s*(\d*\.?\d+)\s*"
_WITH_ERROR = re.compile(f"{_NUMBER}(?:,|±|\\+-|\\+/-){_NUMBER}")


def _parsed(parse: Callable[[Any], object], example: str) -> Callable[[Any, Any, Any], object]:
    def callback(_context: object, _option: object, given: Any) -> object:
        try:
            return parse(given) if given else None
        except ValueError:
            raise click.BadParameter(f"write it as {example}.") from None

    return callback


def _pair(text: str) -> tuple[str, str]:
    name, value = (part.strip() for part in text.split("=", 1))
    if not (name and value):
        raise ValueError(text)
    return name, value


def _loans(texts: Sequence[str]) -> dict[str, dict[str, object]]:
    loans: dict[str, dict[str, object]] = {}
    for text in texts:
        loan = _LOAN.fullmatch(text)
        numbers = loan and _WITH_ERROR.fullmatch(loan["source"])
        if not loan or (not numbers and not re.search(r"[^\W\d]", loan["source"])):
            raise ValueError(text)
        source = tuple(map(float, numbers.groups())) if numbers else loan["source"].strip()
        loans.setdefault((loan["species"] or "*").strip(), {})[loan["part"].lower()] = source
    return loans


def _pools(texts: Sequence[str]) -> dict[str, list[str]]:
    return {
        name: [each.strip() for each in members.split(",")] for name, members in map(_pair, texts)
    }


def _areas_km2(texts: Sequence[str]) -> float | dict[str, float]:
    if len(texts) == 1 and "=" not in texts[0]:
        return float(texts[0])
    return {name: float(area) for name, area in map(_pair, texts)}


def _flag(*names: str, help: str, value: bool = True) -> Callable[[Any], Any]:
    """A flag that is None when absent, so that a preset can supply it."""
    return click.option(*names, is_flag=True, flag_value=value, default=None, help=help)


reading_options = together(
    click.option("--times", type=PATH, help="Table of species, time: the encounters for activity."),
    click.option("--deployments", type=PATH, help="Table of site or deployment, start, end, ..."),
    column_option,
    click.option("--timezone", metavar="ZONE", help="Of times that have no offset."),
    click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024."),
    click.option("--angle-unit", type=click.Choice(["degrees", "radians"]), help="Of Camtrap DP."),
)

survey_options = together(
    click.option("--species", multiple=True, metavar="NAME", help="Only this one. Repeatable."),
    click.option(
        "--pool",
        multiple=True,
        metavar="NAME=A,B",
        callback=_parsed(_pools, "'marten=pine marten,stone marten'"),
        help="Estimate these species as one. Repeatable.",
    ),
    click.option(
        "--unlabelled",
        type=click.Choice(["share", "ignore"], case_sensitive=False),
        help="Share encounters with no species among the species, or count them for none. "
        "Trap rate needs this where they are over 10%.",
    ),
    click.option("--from", "start", metavar="DATE", help="The first day, as 2024-01-31."),
    click.option("--to", "end", metavar="DATE", help="The last day."),
    _flag("--exclude-trails", help="Leave trails out of speed and trap rate."),
    _flag("--keep-baited", help="Keep baited cameras in speed and trap rate."),
    _flag("--keep-rough-calibrations", help="Use speeds and positions from rough or poor ones."),
    click.option(
        *("--drop-calibration", "drop_calibrations"),
        multiple=True,
        metavar="NAME",
        help="Keep only this deployment's or site's encounters. Repeatable.",
    ),
    click.option(
        "--borrow",
        multiple=True,
        metavar="[SPECIES:]PART=SOURCE",
        callback=_parsed(_loans, "hare:speed=fox, or with a standard error as hare:speed=0.3,0.04"),
        help="Take speed, activity, radius, angle or zone from another species, or from a study "
        "as VALUE,SE in m/s, m or degrees. Repeatable.",
    ),
    click.option("--strata", metavar="COLUMN", help="Of the deployments.  [default: stratum]"),
    click.option(
        *("--area", "area_km2"),
        multiple=True,
        metavar="[STRATUM=]KM2",
        callback=_parsed(_areas_km2, "40, or for each stratum as forest=12.5"),
        help="The survey's area, or each stratum's, for abundance. Repeatable.",
    ),
    click.option(
        "--solar-time/--clock-time",
        default=None,
        help="For activity.  [default: solar where coordinates and dates are known]",
    ),
    click.option("--latitude", "latitude_deg", type=float, help="For solar time."),
    click.option("--longitude", "longitude_deg", type=float, help="West is negative."),
    click.option(
        *("--independence", "independence_min"),
        type=float,
        metavar="MINUTES",
        help="Leave out of activity an encounter this soon after the last at its camera.",
    ),
    click.option(
        "--activity-by-individual/--activity-by-encounter",
        default=None,
        help="Whether a group counts by its size in activity.  [default: by encounter]",
    ),
    click.option("--adjustment", type=float, help="Of the activity bandwidth.  [default: 1.5]"),
    click.option("--seed", type=int, help="Of each bootstrap.  [default: 1]"),
)

rem_options = together(
    click.option(
        "--preset",
        type=click.Choice(["camtrapDensity"], case_sensitive=False),
        help="Take that R package's choices wherever no option says otherwise.",
    ),
    click.option("--by", metavar="COLUMN", help="Estimate each group apart: habitat, sex, ..."),
    click.option(
        "--distribution",
        type=click.Choice(["lognormal", "gamma", "weibull", "harmonic"], case_sensitive=False),
        help="Of speeds, or their harmonic mean.  [default: lognormal]",
    ),
    click.option("--min-speed", "min_speed_m_s", type=float, help="In m/s.  [default: 0.01]"),
    click.option("--max-speed", "max_speed_m_s", type=float, help="In m/s.  [default: 10]"),
    _flag("--ignore-speed-errors", "speed_errors", value=False, help="Take speeds as exact."),
    click.option(
        "--key",
        "--detection",
        type=click.Choice([*_KEYS, "entry"], case_sensitive=False),
        help="Of the detection functions.  [default: entry for tracks, else by AIC]",
    ),
    click.option("--cosines", type=int, help="Adjustment terms.  [default: 0, or 1 for uniform]"),
    click.option("--truncation", metavar="METRES|N%", help="Of the radius.  [default: 5%]"),
    click.option(
        "--resample-sites/--independent",
        default=None,
        help="Resample whole sites where there are five or more, or treat passages as independent.",
    ),
    click.option("--target-cv", type=float, help="The precision to aim for.  [default: 0.1]"),
    click.option("--replicates", type=int, help="Of each bootstrap.  [default: 999]"),
)


distance_options = together(
    click.option(
        "--key",
        "--detection",
        type=click.Choice(_KEYS, case_sensitive=False),
        help="Of the detection function.  [default: hazard-rate for tracks, else auto: by QAIC]",
    ),
    click.option(
        "--cosines",
        metavar="N|auto",
        callback=_parsed(lambda text: text if text == "auto" else int(text), "a number, or auto"),
        help="Adjustment terms.  [default: 0, or 1 for uniform]",
    ),
    click.option(
        "--bins",
        metavar="2,3,4,...",
        callback=_parsed(lambda text: [*map(float, text.split(","))], "2,3,4,6,8, in metres"),
        help="The edges of the bins in metres. The first and last are the cuts.",
    ),
    click.option(
        "--left", metavar="METRES|N%", help="The near cut.  [default: 5% of tracks' distances]"
    ),
    click.option(
        "--truncation",
        "--right",
        metavar="METRES|N%",
        help="The far cut.  [default: 2% of tracks' distances]",
    ),
    click.option(
        "--snapshot", "snapshot_s", type=float, help="Seconds between them.  [default: 2]"
    ),
    click.option(
        "--angle", "angle_deg", type=float, help="The view's width.  [default: from INPUT]"
    ),
    click.option(
        *("--recovery", "recovery_s"),
        type=float,
        help="Seconds that a camera is blind after a burst.  [default: from the tracks]",
    ),
    click.option("--replicates", type=int, help="0 gives analytic errors.  [default: 999]"),
)


def chosen(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as keywords of an analysis."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def settings_from(controls: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Keywords of `estimate`, from options' names without their dashes, and their values as text.

    A flag's value is "on". Blank values are ignored.
    """
    return _parse(controls, together(survey_options, rem_options))


def distance_settings_from(controls: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """As `settings_from`, for `distance_sampling`. The other method's options are ignored."""
    ignored = (
        "preset",
        "by",
        "distribution",
        "min-speed",
        "max-speed",
        "ignore-speed-errors",
        "independent",
        "target-cv",
    )
    own = {name: values for name, values in controls.items() if name not in ignored}
    return _parse(own, together(survey_options, distance_options))


def _parse(controls: Mapping[str, Sequence[str]], options: Callable[[Any], Any]) -> dict[str, Any]:
    command = click.command("settings", add_help_option=False)(options(lambda **_: None))
    flags = {
        name
        for each in command.params
        if isinstance(each, click.Option) and each.is_flag
        for name in (*each.opts, *each.secondary_opts)
    }
    words = [
        f"--{name}" if f"--{name}" in flags else f"--{name}={value}"
        for name, values in controls.items()
        for value in values
        if value.strip()
    ]
    try:
        return chosen(command.make_context("settings", words).params)
    except click.ClickException as error:
        raise EstimateError(error.format_message()) from error


def check_outputs(inputs: Sequence[object], report: Path | None, export: Path | None) -> None:
    if report and report.suffix.lower() not in {".html", ".htm"}:
        raise click.BadParameter(f"{report} must end in .html.", param_hint="--report")
    files = [path for path in inputs if isinstance(path, Path) and path.is_file()]
    if export and any(path.resolve().parent == export.resolve() for path in files):
        raise click.BadParameter(
            f"{export} holds an input, which could be overwritten. Give another folder.",
            param_hint="--export",
        )


output_options = together(
    click.option(
        "--format", "format_", type=click.Choice(["table", "csv", "json"]), default="table"
    ),
    click.option("--report", type=PATH, metavar="FILE.html", help="Write a self-contained report."),
    click.option(
        "--export", type=PATH, metavar="DIR", help="Write its tables and figures as files."
    ),
)
