"""Results as data frames, without loading pandas for the commands that need none."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

DataFrame = Any


def frame(rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(list(rows), columns=columns)
