"""Names of species, sites and groups, held as sorted pandas categories."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from wildspeed.arrays import Bools
from wildspeed.errors import EstimateError
from wildspeed.records import UNLABELLED

# They would act on a terminal, and are not allowed in SVG.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]")
_ABSENT = {"", "NA", "N/A", "#N/A"}


def _tidy(label: object) -> str | None:
    text = f"{label:.15g}" if isinstance(label, float) else str(label)
    text = unicodedata.normalize("NFC", " ".join(_CONTROLS.sub(" ", text).split()))
    return None if text in _ABSENT else text


def species_key(name: str) -> str:
    """A key shared by names that differ only in case, stray spaces or a final full stop."""
    return unicodedata.normalize("NFKC", _tidy(name) or UNLABELLED).casefold().removesuffix(".")


def renamed_labels(labels: pd.Categorical, names: Sequence[str | None]) -> pd.Categorical:
    """The labels under new `names`: one for each category, and a last for rows with no label."""
    categories = pd.Index(sorted({name for name in names if name is not None}), dtype=str)
    codes = categories.get_indexer(pd.Index(names, dtype=object))
    # As small as pandas would make them, before there is one for each row.
    codes = pd.Categorical.from_codes(codes, categories, validate=False).codes
    return pd.Categorical.from_codes(codes.take(labels.codes), categories, validate=False)


def _categorical(values: Any) -> pd.Categorical:
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return pd.Categorical(values)
    codes, uniques = pd.factorize(np.asarray(values, dtype=object))
    return pd.Categorical.from_codes(codes, pd.Index(uniques, dtype=object), validate=False)


def tidy_labels(values: Any) -> pd.Categorical:
    """Values as categories of text without stray spaces. Blank and `NA` mean no label."""
    labels = _categorical(values)
    return renamed_labels(labels, [*map(_tidy, labels.categories), None])


def common_spellings(values: Any, blank: str | None = None) -> pd.Categorical:
    """Spellings with one `species_key` become the commonest of them. `blank` names the rest."""
    labels = tidy_labels(values)
    names = [*labels.categories, blank]
    counts = np.roll(np.bincount(labels.codes.astype(np.intp) + 1, minlength=len(names)), -1)
    by_frequency = [names[index] for index in np.argsort(counts, kind="stable") if counts[index]]
    spelling = {species_key(name): name for name in by_frequency if name}
    return renamed_labels(labels, [name and spelling.get(species_key(name)) for name in names])


def species_labels(values: Any) -> pd.Categorical:
    return common_spellings(values, UNLABELLED)


def joined_labels(parts: Sequence[Any]) -> pd.Categorical:
    tidied = [tidy_labels(part) for part in parts]
    return pd.api.types.union_categoricals(tidied, sort_categories=True)


def labels_in(labels: pd.Categorical, names: Iterable[str]) -> Bools:
    """Whether each row's label is one of `names`."""
    chosen = labels.categories.isin(list(names))
    return np.append(chosen, False)[labels.codes] if chosen.any() else np.zeros(len(labels), bool)


def spellings(asked: Iterable[str], names: Iterable[str], kind: str = "species") -> list[str]:
    """The survey's own spelling of each name that a user asks for."""
    known = {species_key(name): name for name in names}
    if absent := [name for name in asked if species_key(name) not in known]:
        listed = ", ".join(list(known.values())[:30])
        raise EstimateError(f"There is no {kind} {absent[0]!r}. The survey has {listed}.")
    return [known[species_key(name)] for name in asked]
