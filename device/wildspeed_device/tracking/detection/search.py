"""Runs the detector on a frame's proposals, and where tracked animals are predicted."""

import math

from msgspec.structs import replace

from wildspeed_device.tracking import parameters
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.detection.detector import AnimalDetection, window_around
from wildspeed_device.tracking.detection.foreground import Foreground
from wildspeed_device.tracking.detection.proposals import Proposals

_LEAST_BOX_PX = 5


def detect(
    foreground: Foreground, proposals: Proposals | None, predicted: list[Box], refine: bool = False
) -> list[AnimalDetection]:
    """Returns a frame's animals. Each box from the user's own detector holds one for certain.

    With `refine`, each likely animal is the mean of several looks.
    """
    given = [box for box, _ in foreground.picture.detector_boxes()]
    given = [box for box in given if box.within(foreground.scene).area]
    search = _Search(foreground, proposals, given)
    for box in given:
        search.look(box)
    for box in given:
        is_missed = all(box.overlap(each.box) < 0.1 for each in search.animals)
        if is_missed and min(box.width, box.height) >= _LEAST_BOX_PX:
            search.add(AnimalDetection.from_box(box))
    # A proposal can run neighbours together, which their own predicted boxes keep apart.
    for box in predicted:
        if not proposals or proposals.logit_in(box) > 0:
            search.look(box)
    empty_looks = 0
    for box, logit in proposals or ():
        if empty_looks >= parameters.MOST_EMPTY_LOOKS and logit < 0:
            break
        if len(search.animals) < parameters.MOST_ANIMALS and not search.has_seen(box, logit):
            empty_looks += search.look(box) < parameters.SURE_LOGIT
    for box in predicted:
        is_possible = proposals and proposals.logit_in(box) > parameters.LEAST_PREDICTED_LOGIT
        if is_possible and not search.has_seen(box, 0):
            search.look(box)
    return list(map(search.refined, search.animals)) if refine else search.animals


class _Search:
    def __init__(
        self, foreground: Foreground, proposals: Proposals | None, given: list[Box]
    ) -> None:
        self._foreground, self._proposals, self._given = foreground, proposals, given
        self.animals: list[AnimalDetection] = []
        self._looked: list[Box] = []

    def add(self, animal: AnimalDetection) -> None:
        self.animals = [*(each for each in self.animals if not _duplicates(each, animal)), animal]

    def has_seen(self, box: Box, logit: float) -> bool:
        """True if a look would find nothing new. A doubtful box may be a sure one's part."""
        sure = self._sure_boxes()
        if logit < 0 and any(box.share_in(each) > 0.7 for each in sure):
            return True
        return any(box.overlap(each) > parameters.SAME_LOOK_OVERLAP for each in self._looked + sure)

    def look(self, box: Box) -> float:
        """Adds the best new animal around a box, centring the crop on it, and returns its logit."""
        for recrops in range(parameters.MOST_RECROPS + 1):
            window = window_around(box)
            new = filter(self._is_new, map(self._fused, self._foreground.animals_in(window)))
            if not (found := [(each, _misalignment(window, each)) for each in new]):
                self._looked.append(box)
                return -math.inf
            animal, misalignment = max(found, key=lambda pair: pair[0].logit - 6 * pair[1])
            is_hopeless = animal.logit < parameters.LEAST_LOGIT + recrops
            if misalignment <= parameters.MOST_MISALIGNMENT or is_hopeless:
                break
            box = animal.box
        self._looked.append(box)
        if animal.logit > parameters.LEAST_LOGIT:
            self.add(animal)
        return animal.logit

    def refined(self, animal: AnimalDetection) -> AnimalDetection:
        """Returns a likely animal averaged with a mirrored look, and a third centred on both."""
        mirrored = animal.logit > parameters.REFINED_LOGIT and self._again(animal, mirror=True)
        if not mirrored:
            return animal
        third = self._again(animal.averaged(mirrored), mirror=False)
        return (animal.averaged(third) if third else animal).averaged(mirrored)

    def _again(self, animal: AnimalDetection, mirror: bool) -> AnimalDetection | None:
        found = self._foreground.animals_in(window_around(animal.box), mirror)
        same = max(found, key=lambda each: each.box.overlap(animal.box), default=None)
        is_same = same and same.box.overlap(animal.box) > parameters.SAME_LOOK_OVERLAP
        return self._fused(same) if same and is_same else None

    def _fused(self, animal: AnimalDetection) -> AnimalDetection:
        """Returns it with the odds of the proposal network, or of the user's detector, added.

        What does not move is more often a change of light since the reference than an animal.
        """
        support = parameters.STILL_WEIGHT * min(animal.moved_logit - parameters.SURE_LOGIT, 0)
        if self._proposals:
            support += parameters.PROPOSAL_WEIGHT * self._proposals.logit_in(animal.box)
        if any(box.overlap(animal.box) > parameters.SAME_LOOK_OVERLAP for box in self._given):
            support = max(support, parameters.SURE_LOGIT)
        return replace(animal, logit=animal.logit + support)

    def _sure_boxes(self) -> list[Box]:
        return [each.box for each in self.animals if each.logit > parameters.SURE_LOGIT]

    def _is_new(self, animal: AnimalDetection) -> bool:
        """False for a second box on one animal, and for one box around several."""
        is_group = sum(box.share_in(animal.box) > 0.6 for box in self._sure_boxes()) > 1
        return not (is_group or any(_duplicates(animal, other) for other in self.animals))


def _duplicates(one: AnimalDetection, other: AnimalDetection) -> bool:
    """Non-maximum suppression: true if `one` overlaps an `other` that is surer or larger."""
    if not (inside := one.box.share_in(other.box)):
        return False
    around = other.box.share_in(one.box)
    are_both_sure = min(one.logit, other.logit) > parameters.SURE_LOGIT and inside * around < 0.36
    if max(inside, around) < parameters.DUPLICATE_OVERLAP[are_both_sure]:
        return False
    larger = one if one.box.area > other.box.area else other
    # A part can look surer than its whole.
    bonus = 2 * math.log(one.box.area / other.box.area) * (larger.logit > parameters.SURE_LOGIT)
    bonus = min(max(bonus, -parameters.WHOLE_LOGIT), parameters.WHOLE_LOGIT)
    return one.logit + bonus <= other.logit + 0.5


def _misalignment(window: Box, animal: AnimalDetection) -> float:
    """Returns how far a window is from the animal's ideal one, as a share of the animal's size."""
    ideal = window_around(animal.box)
    (u, v), (ideal_u, ideal_v) = window.centre, ideal.centre
    return max(
        1.6 * abs(u - ideal_u) / ideal.width,
        1.6 * abs(v - ideal_v) / ideal.height,
        0.7 * abs(math.log(window.width / ideal.width)),
        0.7 * abs(math.log(window.height / ideal.height)),
    )
