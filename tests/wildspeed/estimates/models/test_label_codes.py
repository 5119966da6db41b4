import numpy as np
import pytest

from wildspeed.estimates.models.cluster_bootstrap import label_codes


@pytest.mark.parametrize("labels", [[7, 0, 7, 3], [7, -1, 7, 3], [10**12, 0, 10**12, 3]])
def test_whole_numbers_are_numbered_in_order_whatever_their_range(labels):
    assert label_codes(np.array(labels)).tolist() == [2, 0, 2, 1]


def test_the_largest_value_of_a_small_type_is_a_label_like_any_other():
    assert label_codes(np.array([127, 5] * 10, np.int8)).tolist() == [1, 0] * 10
