"""People, vehicles and species on real cards: both kinds of error, key presses and time."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED_DATA, Figure, time_call
from benchmarks.review_keys import key_presses
from wildspeed.records import Passage
from wildspeed.records.folder import RecordFolder
from wildspeed.species.descriptions import SHAPE, STORED_TYPE, as_array
from wildspeed.species.labels import UNKNOWN
from wildspeed.species.missed_people import people_alike
from wildspeed.species.recognition import Recogniser, Suggestions, priorities
from wildspeed.species.space import Described, Points, Space, spread
from wildspeed_device.people import is_low
from wildspeed_device.replay import Replay, replay
from wildspeed_device.replay.results.describing import Subject, describe_subjects

RANCH = SHARED_DATA / "ranch"
PEOPLE = ["human", "person", "vehicle"]
# Animals that are not labelled as such in `footage`.
NOT_SCORED = ["insect", "bat"]
DRAWS = 10


def with_truth(results: Replay, frames: pd.DataFrame) -> pd.DataFrame:
    """The passages, each with the visit and species of its first labelled frame."""
    seen = results.positions.merge(frames, on=[n for n in ("file", "frame") if n in frames])
    seen = seen[seen.species.notna() & (seen.species != "empty")]
    truth = seen.groupby("passage_id").agg(truth=("species", "first"), visit=("visit", "first"))
    return results.passages.merge(truth, on="passage_id")


def ranch_frames() -> pd.DataFrame:
    """The survey's labels. Every frame of a person's or a vehicle's visit is theirs."""
    frames = pd.read_csv(RANCH / "species.csv")
    theirs = frames.visit.isin(frames.visit[frames.species.isin(PEOPLE)])
    frames.loc[theirs & (frames.species == "empty"), "species"] = "vehicle"
    return frames


def screening_errors(passages: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series]:
    """By visit: people who count as wildlife, animals taken for people, and animals in doubt."""
    is_person, is_out = passages.truth.isin(PEOPLE), passages.status.isin(PEOPLE)
    in_doubt = passages.suggested_species.isin(PEOPLE) & ~is_out
    is_animal = ~is_person & ~passages.truth.isin(NOT_SCORED)
    return (
        (~is_out)[is_person].groupby(passages.visit).any(),
        is_out[is_animal].groupby(passages.visit).any(),
        in_doubt[is_animal].groupby(passages.visit).any(),
    )


def screening(name: str, passages: pd.DataFrame) -> Iterator[Figure]:
    works = "people's and vehicles' visits that count", "animals' visits lost", "in doubt"
    for work, errors, target in zip(
        works, screening_errors(passages), ("20%", "2%", ""), strict=True
    ):
        if count := len(errors):
            yield Figure(f"{name}: {work}, of {count}", 100 * errors.mean(), "%", target=target)


def footage(out: Path) -> pd.DataFrame:
    cards = []
    for labels in sorted((SHARED_DATA / "footage").glob("*/labels.csv")):
        frames = pd.read_csv(labels).query("quality != 'unsure'")
        frames["visit"] = labels.parent.name + frames.animal.astype(str)
        results = replay(labels.parent / "card", out / labels.parent.name, timezone="UTC")
        cards.append(with_truth(results, frames[["file", "frame", "species", "visit"]]))
    return pd.concat(cards, ignore_index=True)


@dataclass(frozen=True)
class Card:
    """Described passages, with the truth."""

    points: Points
    truth: np.ndarray
    visits: np.ndarray
    # Passages that the screen has already taken out of review.
    screened: np.ndarray

    def first_visits(self, seed: int | None = None) -> np.ndarray:
        """Each class's first three visits, or three at random."""
        chosen = np.zeros(len(self.truth), bool)
        for species in sorted(set(self.truth)):
            visits = np.unique(self.visits[self.truth == species])
            visits = visits if seed is None else np.random.default_rng(seed).permutation(visits)
            chosen |= (self.truth == species) & np.isin(self.visits, visits[:3])
        return chosen

    def suggest(self, labelled: np.ndarray, chosen=...) -> tuple[np.ndarray, Suggestions]:
        recogniser = Recogniser(self.points[labelled], self.truth[labelled].tolist())
        found = recogniser.suggest(self.points[chosen])
        return np.array([*found.names, UNKNOWN])[found.classes], found


def describe_card(results: Replay, passages: pd.DataFrame) -> tuple[Card, float]:
    """The card, and the CPU seconds that a passage took."""
    folder = RecordFolder.open(results.folder)
    records = {each.id: each for each in folder.records() if isinstance(each, Passage)}
    # As in `replay`, these teach nothing.
    is_stray = passages.passage_id.map(lambda name: is_low(records[name].track))
    passages = passages[~(is_stray & passages.truth.isin(PEOPLE))]
    subjects = [Subject.of(records[each], None) for each in passages.passage_id]
    started_s = time.process_time()
    descriptions = describe_subjects(folder.media_root, None, subjects)
    each_s = (time.process_time() - started_s) / len(subjects)
    described = Described(
        as_array(descriptions[subject.key] for subject in subjects),
        np.zeros(len(subjects), int),
        np.array([records[each].start_s for each in passages.passage_id]),
    )
    truth, visits = passages.truth.to_numpy(str), passages.visit.to_numpy()
    screened = passages.status.isin(PEOPLE).to_numpy()
    return Card(Space(described).place(described), truth, visits, screened), each_s


def shares(card: Card, labelled: np.ndarray) -> dict[str, float]:
    """Of the unlabelled passages; and of each species' visits, with its labels left out."""
    (names, found), rest = card.suggest(labelled), ~labelled & ~card.screened
    is_right, left_out = names == card.truth, {}
    for species in sorted(set(card.truth) - set(PEOPLE)):
        own = card.truth == species
        guesses, other = card.suggest(labelled & ~own)
        outcomes = pd.DataFrame({"accepted": other.accepted, "unknown": guesses == UNKNOWN})
        left_out[species] = outcomes[own].groupby(card.visits[own]).any()
    pooled = pd.concat(left_out)
    return {
        "suggestions that are right": is_right[rest].mean(),
        "accepted unasked": found.accepted[rest].mean(),
        "of those, right": pd.Series(is_right[rest & found.accepted]).mean(),
        "left-out species' visits accepted as another": pooled.accepted.mean(),
        "left-out species' visits called unknown": pooled.unknown.mean(),
    } | {f"  {name}, accepted, of {len(v)}": v.accepted.mean() for name, v in left_out.items()}


def second_opinion(card: Card) -> Iterator[Figure]:
    """What `--recognise` finds with no labels, had the screen missed one visit at a time.

    An animal's worst case is that its species shows on no other occasion.
    """
    is_person, never = np.isin(card.truth, PEOPLE), np.zeros(len(card.truth), bool)
    taken = never.copy()
    for visit in np.unique(card.visits):
        own = card.visits == visit
        kept = own | is_person | ~np.isin(card.truth, card.truth[own])
        asked = np.flatnonzero(own[kept])
        alike = people_alike(card.points[kept], (is_person & ~own)[kept], never[kept], asked)
        taken[own] = alike >= 0
    for work, chosen in ("people's and vehicles'", is_person), ("animals'", ~is_person):
        work = f"By likeness alone: {work} passages set aside, of {chosen.sum()}"
        yield Figure(work, 100 * taken[chosen].mean(), "%")


def relearning(count: int) -> Iterator[Figure]:
    """30 species at 50 cameras, a tenth labelled."""
    random = np.random.default_rng(0)
    classes = random.zipf(1.5, count) % 30
    descriptions = random.standard_normal((count, *SHAPE), np.float32)
    descriptions += random.standard_normal((30, 1, SHAPE[1]), np.float32)[classes]
    described = Described(
        descriptions.astype(STORED_TYPE), random.integers(50, size=count), 600.0 * np.arange(count)
    )
    sample, started_s = spread(count), time.process_time()
    space = Space(described[sample])
    points = space.place(described)
    yield Figure(f"Place {count:,} descriptions", time.process_time() - started_s, "CPU s")

    def relearn() -> None:
        found = Recogniser(points[::10], list(map(str, classes[::10]))).suggest(points)
        priorities(points, points[::10], found)

    yield Figure(f"Relearn and suggest for {count:,}", time_call(relearn, 1).cpu_s, "CPU s")


def recognition(card: Card) -> Iterator[Figure]:
    for work, share in shares(card, card.first_visits()).items():
        yield Figure(f"First three visits: {work}", 100 * share, "%")
    draws = pd.DataFrame(shares(card, card.first_visits(seed)) for seed in range(DRAWS))
    for work, share in draws.mean().iloc[:5].items():
        yield Figure(f"Three at random, {DRAWS} times: {work}", 100 * share, "%")


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        results = replay(RANCH / "card", out / "ranch", timezone="UTC")
        passages = with_truth(results, ranch_frames())
        yield from screening("Ranch", passages)
        yield from screening("Footage", footage(out))
        people = [SHARED_DATA / "pets" / "walkers.avi", *SHARED_DATA.glob("london/*/setup")]
        for path in people:
            statuses = replay(path, out / path.parent.name, timezone="UTC").passages.status
            work = f"{path.parent.name}: passages that are people, of {len(statuses)}"
            yield Figure(work, 100 * (statuses == "person").mean(), "%")
        card, each_s = describe_card(results, passages)
        # The screen's own labels are scored above.
        truth = passages[~passages.status.isin(PEOPLE)].set_index("passage_id").truth
        keys = key_presses(results.folder, truth.to_dict(), out / "data")
    yield Figure("Keys to label the card; one a passage", keys, "", len(passages), "a third")
    yield Figure("Describe a passage", each_s, "CPU s", target="0.3 s")
    yield from recognition(card)
    yield from second_opinion(card)
    for count in (10_000, 100_000):
        yield from relearning(count)
