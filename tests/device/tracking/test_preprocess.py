import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from benchmarks.accuracy.plain_scenes import Scene
from wildspeed_device.tracking.background.lighting import relit
from wildspeed_device.tracking.boxes import Box
from wildspeed_device.tracking.preprocess import median_picture, scene_box, to_levels

boxes = st.builds(
    lambda left, top, width, height: Box(left, top, left + width, top + height),
    *[st.integers(0, 20)] * 2,
    *[st.integers(1, 20)] * 2,
)


@given(arrays(np.uint8, st.tuples(st.integers(1, 8), st.just(3), st.just(4))))
def test_the_sorting_network_gives_the_lower_median(stack):
    assert (median_picture(list(stack)) == np.sort(stack, axis=0)[(len(stack) - 1) // 2]).all()


@given(boxes, boxes)
def test_the_share_of_a_box_in_another_counts_their_common_pixels(one, other):
    picture = np.zeros((40, 40))
    picture[other.slices] = 1
    assert one.share_in(other) == pytest.approx(picture[one.slices].mean())


@pytest.mark.parametrize("shade", [0, 255])
def test_information_strips_are_left_out_of_the_scene(shade):
    grey = Scene().grey(0)
    assert scene_box(to_levels(grey)) == (0, 0, 480, 360)
    grey[:10], grey[-25:] = shade, shade
    grey[-20:-5, :150:2] = 128
    scene = scene_box(to_levels(grey))
    assert (scene.top, scene.bottom) == pytest.approx((10, 335), abs=1)


def test_relighting_follows_gain_and_fall_off_but_not_an_animal():
    grey = Scene(noise=0, gain_se=0).grey(0)
    changed = (grey * np.linspace(0.6, 1.2, 360)[:, None]).clip(max=255).astype(np.uint8)
    lit = to_levels(changed).astype(int)
    changed[150:200, 200:300] //= 2
    errors = np.abs(relit(to_levels(grey), to_levels(changed), Box(0, 0, 480, 360)) - lit)
    assert np.quantile(errors, 0.99) <= 3
    assert errors[150:200, 200:300].mean() < 2
