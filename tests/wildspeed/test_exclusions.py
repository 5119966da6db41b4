import pandas as pd
import pytest

from wildspeed.estimates import estimate
from wildspeed.records import Label
from wildspeed_device.cards.labels.applying import exclusion_for


@pytest.mark.parametrize(
    ("species", "reason"),
    [("Nothing", "false_trigger"), ("Setup/Pickup", "setup"), ("homo_sapiens.", "person")],
)
def test_a_card_and_a_table_leave_out_the_same_labels(species, reason):
    assert exclusion_for(Label(species=species, source="keywords")) == reason
    result = estimate(pd.DataFrame({"species": [species, "ghost bat"], "speed_m_s": 0.2}))
    assert [each.species for each in result] == ["ghost bat"]
