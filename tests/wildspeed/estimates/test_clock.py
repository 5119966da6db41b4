import itertools

import numpy as np
import pytest

from wildspeed.estimates import Survey, estimate
from wildspeed.records import Clock, Deployment, Effort, Passage


@pytest.mark.parametrize(("offset_h", "warned"), [(0, False), (1, False), (-5, True)])
def test_a_card_with_no_zone_among_local_clocks_is_warned_of(offset_h, warned):
    passages = [
        Passage(
            id=f"{name}{hour}",
            deployment=name,
            clock=Clock(source="exif", zero_unix_s=1.7e9, utc_offset_s=offset_s),
            start_s=hour * 3600,
            end_s=hour * 3600,
            status="seen_once",
        )
        for name, offset_s in (("oak", 0), ("ash", offset_h * 3600))
        for hour in range(8)
    ]
    warnings = estimate(Survey.from_records(passages)).warnings
    assert any("two clocks" in warning for warning in warnings) is warned


def camera(name, offsets_h, source="sensor", sun_h=-5, longitude_deg=None, correction_s=0.0):
    """Ten days, with animals around 18:00 by the sun. `offsets_h` gives its clock on each day."""
    clocks = [
        Clock(source=source, zero_unix_s=0, utc_offset_s=h * 3600, correction_s=correction_s)
        for h in np.resize(offsets_h, 10).tolist()
    ]
    yield Deployment(id=name, name=name, longitude_deg=longitude_deg)
    for day, clock in enumerate(clocks):
        own = {"deployment": name, "clock": clock}
        noon_s = (20_000 + day + 0.5 - sun_h / 24) * 86_400
        yield Effort(id=f"{name}{day}", start_s=noon_s, end_s=noon_s + 23 * 3600, **own)
        for hour in (5, 6, 7):
            time_s = noon_s + hour * 3600 + day * 300
            yield Passage(
                id=f"{name}{day}{hour}", start_s=time_s, end_s=time_s, status="seen_once", **own
            )


def activity(*cameras):
    result = estimate(Survey.from_records(itertools.chain(*cameras)), replicates=20)
    return result["unlabelled"].activity.value, " ".join(result.warnings)


@pytest.mark.parametrize(("zone_h", "own_h"), [(-5, [0]), (1, [0]), (-5, [0, -5, -5])])
def test_a_unit_left_on_utc_gives_the_activity_that_its_zone_would(zone_h, own_h):
    right, _ = activity(camera("oak", [zone_h]), camera("ash", [zone_h], "exif"))
    value, warnings = activity(camera("oak", own_h), camera("ash", [zone_h], "exif"))
    assert value == pytest.approx(right)
    assert "times of oak are in UTC" in warnings and "two clocks" not in warnings


@pytest.mark.parametrize(
    "cameras",
    [
        [("oak", [0], "exif"), ("ash", [-5])],
        [("oak", [0], "sensor", -5, None, -18_000.0), ("ash", [-5])],
        [("oak", [0]), ("ash", [-5]), ("elm", [8])],
        [("oak", [0], "sensor", 0, -1.0), ("ash", [-5], "sensor", -5, -80.0)],
        [("oak", [0]), ("ash", [0, 1]), ("elm", [1])],
    ],
    ids=["a card with no zone", "corrected by hand", "two zones", "far away", "summer time"],
)
def test_times_that_may_be_local_are_not_moved(cameras):
    records = [record for each in cameras for record in camera(*each)]
    offsets_s = [each.clock.utc_offset_s for each in records if isinstance(each, Passage)]
    assert Survey.from_records(records).numbers("utc_offset_s").tolist() == offsets_s
