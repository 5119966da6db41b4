import pytest

from wildspeed.estimates import Survey, estimate
from wildspeed.records import Clock, Passage


@pytest.mark.parametrize(("offset_h", "warned"), [(0, False), (1, False), (-5, True)])
def test_a_unit_left_on_utc_among_local_clocks_is_warned_of(offset_h, warned):
    passages = [
        Passage(
            id=f"{name}{hour}",
            deployment=name,
            clock=Clock(source="sensor", zero_unix_s=1.7e9, utc_offset_s=offset_s),
            start_s=hour * 3600,
            end_s=hour * 3600,
            status="seen_once",
        )
        for name, offset_s in (("oak", 0), ("ash", offset_h * 3600))
        for hour in range(8)
    ]
    warnings = estimate(Survey.from_records(passages)).warnings
    assert any("two clocks" in warning for warning in warnings) is warned
