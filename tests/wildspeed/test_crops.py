import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wildspeed.crops import normalised, square_around

sides, corners = st.integers(1, 90), st.floats(-2, 2)


@given(sides, sides, st.tuples(corners, corners, st.floats(0, 3), st.floats(0, 3)))
def test_any_box_in_any_frame_gives_a_square_of_grey_levels(height, width, box):
    grey = np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)
    crop = normalised(grey[square_around(grey, box, 1.5, 0.1)], 16)
    assert crop.shape == (16, 16)
    assert ((crop >= 0) & (crop <= 1)).all()


def test_a_dim_animal_is_centred_and_stretched():
    grey = np.full((300, 400), 10, np.uint8)
    grey[150:170, 100:140] = 40
    expected = np.zeros((80, 80))
    expected[30:50, 20:60] = 1
    window = square_around(grey, (0.25, 0.5, 0.1, 1 / 15), 2, 0)
    assert np.allclose(normalised(grey[window], 80), expected)
