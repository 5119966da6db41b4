"""Tables as people read them, in the terminal and in reports."""

import math
from collections.abc import Collection, Iterable, Mapping

from wildspeed.movement.fitted import WEIGHT_COLUMNS, WalkFit
from wildspeed.movement.lengths import step_length_fits
from wildspeed.movement.selection import independence_tests, rank_models
from wildspeed.movement.track import Track

Shown = list[dict[str, str]]

_UNITS = {"_m_s": "m/s", "_km2": "km²", "_km": "km", "_m": "m", "_min": "min", "_s": "s"}
_INITIALS = {"aic", "cv", "sd", "se"}


def shown(rows: Iterable[Mapping[str, object]], without: Collection[str] = ()) -> Shown:
    """Every cell as text under a plain heading, and every number to three significant places."""
    return [
        {_heading(name): _text(row[name]) for name in row if name not in without} for row in rows
    ]


def _heading(column: str) -> str:
    """`speed_m_s` becomes `speed (m/s)`."""
    name, unit = next(
        (
            (column.removesuffix(end), f" ({unit})")
            for end, unit in _UNITS.items()
            if column.endswith(end)
        ),
        (column, ""),
    )
    return " ".join(word.upper() if word in _INITIALS else word for word in name.split("_")) + unit


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if not math.isfinite(value):
            return ""
        return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value)


def summary_rows(tracks: Iterable[Track]) -> Shown:
    summaries = [track.summary() for track in tracks]
    dates_only = (
        row | {end: str(row[end] or "")[:10] for end in ("start", "end")} for row in summaries
    )
    return shown(dates_only)


def weight_rows(fit: WalkFit) -> Shown:
    return shown(
        {
            "class": row["class"],
            "to_m": row["outer_m"],
            "n": row["n"],
            **{
                name: f"{row[name]:.2f} ± {row[f'{name}_se']:.2f}" if name in row else ""
                for name in WEIGHT_COLUMNS
            },
            "status": row["status"],
        }
        for row in fit.rows()
    )


def fit_tables(fit: WalkFit) -> dict[str, Shown]:
    frames = {
        "models": rank_models(fit),
        "independence": independence_tests(fit),
        "lengths": step_length_fits(fit.track, fit.immobile_m),
    }
    tables = {name: shown(table.to_dict("records"), ["aic"]) for name, table in frames.items()}
    return {"weights": weight_rows(fit), **tables}
