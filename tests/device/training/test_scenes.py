import numpy as np
import pytest

from device.training.drawing.figures import Figure
from device.training.scenes import draw_scene


@pytest.mark.parametrize("shape_seed", range(30))
def test_a_figure_stands_on_its_ground_point_and_fills_its_box(shape_seed):
    figure = Figure(shape_seed, shape_seed, np.pi, 0, 0, 0, 1e3, 0, unit_px=40, ground_px=80 + 110j)
    left, top, right, bottom, u, ground_v, trunk_v, back_v = figure.keypoints_px
    rows, columns = np.nonzero(figure.drawn()[0] > 0.1)
    rows, columns = rows + figure.area.top, columns + figure.area.left
    drawn = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    # Fur roughens the outline, and thin tails and antlers lie outside the box.
    assert drawn[2:] == pytest.approx((right, bottom), abs=3)
    assert drawn[0] < left + 3 and drawn[1] < top + 3
    assert (u, ground_v) == (80, 110)
    assert top - 3 <= back_v < trunk_v < ground_v <= bottom + 0.5


def test_a_seed_gives_one_scene():
    one, again, other = (draw_scene(seed) for seed in (5, 5, 6))
    assert all(np.array_equal(*pair) for pair in zip(one, again, strict=True))
    assert not np.array_equal(one.levels, other.levels)
