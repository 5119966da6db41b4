"""How much a picture looks like a person or a vehicle, from ImageNet's classes pooled.

ImageNet has no class for people, but its pictures of clothes, sports and tools show them.
"""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from wildspeed.arrays import Floats, Image
from wildspeed.crops import Box, normalised, square_around
from wildspeed.people.network import SIDE_PX, class_logits

_MARGIN, _LEAST_SHARE = 1.6, 0.25

# In fog, or out of focus, the network sees people who are not there. Penalties are in log odds.
# Fog's fades between two contrasts: the grey levels' standard deviation over their mean.
_FOG_CONTRASTS, _FOG_PENALTY = (0.23, 0.3), 1.5
_LEAST_DETAIL, _BLUR_PENALTY = 0.015, 1.0

_BIRDS_AND_MAMMALS = (*range(7, 25), *range(80, 107), *range(127, 300), *range(330, 389))
# Other animals seldom set a camera off, and the network sees their scales in any checked shirt.
_ANIMAL_LOG_PRIORS = np.where(np.isin(np.arange(398), _BIRDS_AND_MAMMALS), 0, -2.0)
_CLOTHES = (
    *(399, 400, 411, 433, 445, 452, 457, 459, 465, 474, 501, 502, 514, 515, 518, 529, 560, 568),
    *(570, 578, 601, 608, 610, 614, 615, 617, 630, 638, 639, 652, 655, 658, 667, 678, 689, 697),
    *(735, 770, 774, 775, 796, 806, 808, 824, 834, 841, 842, 869, 887, 903, 906),
)
_HELD_THINGS = (413, 414, 456, 462, 491, 523, 764, 792, 879)
_SPORTS = (416, 422, 430, 522, 602, 702, 752, 768, 795, 805, 890, 981, 982, 983)
_CYCLES = (444, 671, 870, 880)
_PEOPLE = (*_CLOTHES, *_HELD_THINGS, *_SPORTS, *_CYCLES)
# What a sleeve across the lens is taken for.
_FABRICS = (434, 533, 591, 721, 750, 794, 797, 885, 904, 905, 911)
_VEHICLES = (
    *(407, 408, 436, 468, 475, 479, 511, 535, 555, 561, 569, 573, 575, 581, 586, 595, 609, 621),
    *(627, 654, 656, 661, 665, 670, 675, 705, 717, 730, 734, 751, 757, 779, 802, 803, 817, 829),
    *(847, 856, 864, 866, 867, 874),
)


class Evidence(NamedTuple):
    """Natural log odds. A picture of nothing in particular gives `not_animal` of about -0.8."""

    not_animal: float  # a person or a vehicle, against an animal
    vehicle: float  # against a person
    penalty: float = 0.0  # for fog or blur

    @property
    def unaided(self) -> float:
        """`not_animal`, where nothing else says that a person is about."""
        return self.not_animal - self.penalty


def evidence_in(grey: Image, box: Box, *, mirrored: bool = False) -> Evidence:
    """What the network makes of a box in a frame."""
    picture = grey[square_around(grey, box, _MARGIN, _LEAST_SHARE)]
    crop = normalised(picture, SIDE_PX)
    logits = class_logits(crop[:, ::-1] if mirrored else crop)
    animal = _pooled(logits[: len(_ANIMAL_LOG_PRIORS)] + _ANIMAL_LOG_PRIORS)
    person, vehicle = (_pooled(logits.take(each)) for each in (_PEOPLE + _FABRICS, _VEHICLES))
    not_animal = float(np.logaddexp(person, vehicle)) - animal
    return Evidence(not_animal, vehicle - person, _penalty(picture, crop))


def _penalty(picture: Image, crop: Floats) -> float:
    mean, deviation = (each.item() for each in cv2.meanStdDev(picture))
    fog = float(np.interp(deviation / max(mean, 1), _FOG_CONTRASTS, (_FOG_PENALTY, 0)))
    detail = np.abs(cv2.Laplacian(cv2.GaussianBlur(crop, (0, 0), 1), -1)).mean()
    return max(fog, _BLUR_PENALTY if detail < _LEAST_DETAIL else 0)


def person_log_odds(grey: Image, places: Iterable[Box]) -> list[float]:
    """The log odds that each square of a frame shows a person, against anything else."""
    crops = (normalised(grey[square_around(grey, box, 1, 0)], SIDE_PX) for box in places)
    return [
        # A lit lawn alone looks like a ball game, so clothes must carry some of the evidence.
        min(_pooled(logits.take(_PEOPLE)), _pooled(logits.take(_CLOTHES)) + 2)
        - _pooled(np.delete(logits, _PEOPLE))
        for logits in map(class_logits, crops)
    ]


def _pooled(logits: Floats) -> float:
    return float(np.log(np.exp(logits, dtype=float).sum()))
