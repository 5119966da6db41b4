import numpy as np
import pytest

from wildspeed.crops import WHOLE_FRAME
from wildspeed.people.evidence import evidence_in
from wildspeed.people.network import class_logits

ROWS, COLUMNS = np.mgrid[:128, :128]
WAVES = 0.5 + 0.4 * np.sin(ROWS / 9) * np.cos(COLUMNS**2 / 900)


def test_the_logits_are_the_published_networks_but_for_rounding():
    # The published weights gave these in PyTorch, in colour. The border hides how each pads.
    expected = [-0.52, -0.73, -0.51, -1.52, 0.81, 1.47, 0.61, 0.18, 2.98, 2.44]
    logits = class_logits(np.pad(WAVES[8:-8, 8:-8], 8, constant_values=0.45))
    assert logits[::100] == pytest.approx(expected, abs=0.3)
    assert logits.argmax() == 714


def test_a_picture_in_fog_is_trusted_less_than_a_dim_one():
    patches = np.uint8(60 * (WAVES > 0.5))
    dim, foggy = (evidence_in(patches + veil, WHOLE_FRAME) for veil in (0, 120))
    assert foggy.not_animal == pytest.approx(dim.not_animal, abs=0.01)
    assert foggy.unaided < dim.unaided - 1
