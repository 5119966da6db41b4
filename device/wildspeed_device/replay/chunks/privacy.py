"""Keeps the pictures of a visit that may show a person out of the results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from wildspeed.durations import VISIT_GAP_S, split_at_pauses
from wildspeed.records import Burst, Exclusion, Passage, Record, Thumbnail
from wildspeed.records.counting import may_show


def without_people(records: Sequence[Record]) -> Iterator[Record]:
    """Yields the records with `may_show_person` set, and no thumbnail that may not be shown.

    A dog's frames show its owner, so one person makes the whole visit private. A passage is not
    marked on its own account: naming its species must be enough to show it again.
    """
    visit_of = visit_numbers(records)

    def visits(record: Passage | Burst) -> set[int]:
        if isinstance(record, Burst):
            return {visit_of[file.key] for file in record.files if file.key}
        keys = record.footage.keys if record.footage else []
        return {visit_of[key] for key in keys if key in visit_of}

    # For each visit, the records that show a person.
    evidence: dict[int, set[str]] = defaultdict(set)
    for record in records:
        if isinstance(record, Passage | Burst) and _shows_person(record):
            for visit in visits(record):
                evidence[visit].add(record.id)

    hidden = set()
    for record in records:
        if isinstance(record, Passage | Burst) and any(
            evidence[visit] - {record.id} for visit in visits(record)
        ):
            record = replace(record, may_show_person=True)
        if isinstance(record, Passage) and not may_show(record):
            hidden.add(record.id)
        if not (isinstance(record, Thumbnail) and record.passage_id in hidden):
            yield record


def _shows_person(record: Passage | Burst) -> bool:
    if isinstance(record, Burst):
        return record.may_show_person or record.exclusion == Exclusion.SETUP
    return not may_show(record)


def visit_numbers(records: Iterable[Record]) -> dict[str, int]:
    """Returns the number of each file's visit, by its key, from the bursts among the records."""
    spans = sorted(
        (start_s := file.time_s + burst.clock.correction_s, start_s + file.duration_s, file.key)
        for burst in records
        if isinstance(burst, Burst)
        for file in burst.files
        if file.key
    )
    visits = split_at_pauses(spans, lambda span: span[:2], VISIT_GAP_S)
    return {key: number for number, visit in enumerate(visits) for *_, key in visit}
