import numpy as np
import pytest

from wildspeed_server.live.columns import Snapshot

NAMES = [f"name {number}" for number in range(12)]


@pytest.mark.parametrize("column", ["species", "label_source"])
@pytest.mark.parametrize("accepted", [0, 1, 6, 11, 12])
def test_labels_are_found_whether_few_or_most_are_accepted(column, accepted):
    codes = np.random.default_rng(0).integers(-1, len(NAMES), 200, np.int32)
    traits = [{}, *({"label_source": name} for name in NAMES)]
    index = Snapshot({"species": codes, "traits": codes + 1}, {"species": NAMES}, traits)

    found = index.where(column, NAMES[:accepted].__contains__)

    assert found.tolist() == [0 <= code < accepted for code in codes]
