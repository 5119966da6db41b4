"""Tables with a row for each species: traits, activity levels and other studies' day ranges."""

import pandas as pd

from wildspeed.errors import EstimateError, TableError
from wildspeed.estimates.models.interval import Estimate
from wildspeed.estimates.reading.cells import Cells, Named, Source
from wildspeed.estimates.reading.sheets import DERIVED_NAMES
from wildspeed.tables.labels import with_plain_labels
from wildspeed.tables.vocabulary import HEADERS


def read_species_table(
    source: Source, *required: str, optional: tuple[str, ...] = (), named: Named = None
) -> pd.DataFrame:
    """`species`, any `mass_kg` and `diet`, the named columns of numbers, and unknown columns."""
    numbers = ("mass_kg", *required, *optional)
    cells = Cells.read(source, ("species", "genus", "common_name", "diet", *numbers), named)
    if cells.frame is None:
        cells.columns = with_plain_labels(cells.columns, split_rows=False)
    cells.require("species", *required)
    labels = {name: cells.labels(name) for name in ("species", "diet") if name in cells}
    values = {name: cells.numbers(name) for name in numbers if name in cells}
    others = cells.others((*HEADERS, *DERIVED_NAMES), also=("genus", "common_name"))
    frame = pd.DataFrame({**others, **labels, **values})
    return frame.dropna(subset="species").astype({"species": object})


def read_reference(source: Source) -> pd.DataFrame:
    """Day ranges from other studies: `species`, `day_range_km`, and any error, mass and diet."""
    return read_species_table(source, "day_range_km", optional=("day_range_se_km",))


def read_activity_levels(source: Source) -> dict[str, Estimate]:
    """Each species' `activity` and `activity_se`, for `activity_levels`."""
    table = read_species_table(source, "activity", "activity_se").dropna(subset="activity")
    levels = {}
    for species, value, se in table[["species", "activity", "activity_se"]].to_numpy():
        try:
            levels[species] = Estimate.from_se(value, se)
        except EstimateError as error:
            raise TableError(f"The activity level of {species}: {error}") from error
    return levels
