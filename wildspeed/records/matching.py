"""Matches the passages of a new run to the same animals in earlier runs over its files."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

from wildspeed.records import Passage, Position

# An animal's size where no box gives it, as a share of the frame's width.
USUAL_SIZE_OF_WIDTH = 0.05

# Stands for the run in the footage of a burst in which none found anything.
NOT_FOUND_BY_A_RUN = "empty"

# A passage with the keys of its files.
Keyed = tuple[Passage, Set[str]]
# By each frame's file name and number. Folders depend on the path given to `replay`.
_Positions = dict[tuple[str, int], Position]


@dataclass(frozen=True)
class Matches:
    # By the ID of a new passage, the earlier one that it most resembles.
    predecessors: dict[str, Passage] = field(default_factory=dict)
    # The new passages that most resemble their predecessor, of all its pieces.
    heirs: set[str] = field(default_factory=set)
    # The earlier passages whose animal the new run has too.
    same_animals: set[str] = field(default_factory=set)

    def replaces(self, earlier: Keyed, scope: Set[str]) -> bool:
        """Returns whether the run, which read the files in `scope`, takes this passage's place.

        One that was not wholly read again goes only if the run has the same animal.
        """
        passage, keys = earlier
        return passage.id in self.same_animals or (was_found(passage) and keys <= scope)


def was_found(passage: Passage) -> bool:
    """Returns whether a run found it, as opposed to an empty burst that `import` added."""
    return passage.footage is not None and passage.footage.run != NOT_FOUND_BY_A_RUN


def match_animals(new: Iterable[Keyed], earlier: Sequence[Keyed]) -> Matches:
    """Returns which passages show the same animal: by their tracks, or else by their files."""
    in_file = defaultdict(list)
    for at, (_, keys) in enumerate(earlier):
        for key in keys:
            in_file[key].append(at)
    matches, best_heirs = Matches(), dict[str, tuple[float, str]]()
    for passage, keys in new:
        others = [earlier[at] for at in sorted({at for key in keys for at in in_file[key]})]
        if not was_found(passage):
            # Else each empty burst of a passage that has shrunk would take its species, and count.
            others = [other for other in others if not was_found(other[0])]
        same = _same_animals((passage, keys), others)
        matches.same_animals.update(other.id for _, other in same)
        if same:
            likeness, former = max(same, key=lambda pair: pair[0])
            matches.predecessors[passage.id] = former
            rival = best_heirs.get(former.id, (0, ""))
            best_heirs[former.id] = max(rival, (likeness, passage.id))
    matches.heirs.update(name for _, name in best_heirs.values())
    return matches


def _same_animals(new: Keyed, others: Sequence[Keyed]) -> list[tuple[float, Passage]]:
    """Each with its likeness: the frames that the two share, or a fraction for shared files."""
    (passage, keys), same, by_files = new, list[tuple[float, Passage]](), []
    own = _positions(passage) if others else {}
    own_files = {file for file, _ in own}
    for other, other_keys in others:
        positions = _positions(other)
        if own_files.isdisjoint(file for file, _ in positions):
            # Renamed files, an empty burst, or a trigger's video for its stills.
            by_files.append((len(keys & other_keys) / (len(keys) + 1), other))
        elif together := _frames_together(passage, own, positions):
            same.append((together, other))
    most = max((share for share, _ in by_files), default=0)
    likeliest = [pair for pair in by_files if pair[0] == most]
    untracked = [pair for pair in by_files if pair[1].track is None]
    return same + (likeliest if len(likeliest) == 1 and not same else []) + untracked


def _positions(passage: Passage) -> _Positions:
    if (track := passage.track) is None:
        return {}
    names = [file.rpartition("/")[2] for file in track.files]
    return {(names[p.file] if names else "", p.frame): p for p in track.positions}


def _frames_together(passage: Passage, own: _Positions, other: _Positions) -> int:
    """In how many frames they are within half an animal; 0 unless in most that both have."""
    assert passage.track is not None
    usual_px, shared = USUAL_SIZE_OF_WIDTH * passage.track.size_px[0], own.keys() & other.keys()
    together = sum(
        2 * math.dist((a.u, a.v), (b.u, b.v)) < (max(a.box[2:]) if a.box else usual_px)
        for a, b in ((own[name], other[name]) for name in shared)
    )
    return together if 2 * together >= len(shared) else 0
