import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.device.unit.samples import passage
from wildspeed.errors import RecordError
from wildspeed.records import FORMAT_VERSION, Deployment, Thumbnail, wire

VERSION = bytes([FORMAT_VERSION])
GOOD = wire.encode(passage(1))


@pytest.mark.parametrize(
    "record",
    [
        passage(1, length=500),
        Deployment(id="a", name="Jäger's ridge 森", covariates={"slope": 0.1}),
        Thumbnail(id="a", passage_id="b", position=2, jpeg=bytes(range(256))),
    ],
)
def test_a_record_arrives_exactly(record):
    assert wire.decode(wire.encode(record)) == record


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"", "not a wildspeed record"),
        (bytes([FORMAT_VERSION + 1]) + GOOD[1:], "upgrade the server"),
        (GOOD[:-5], "cut short"),
        (VERSION + lzma.compress(b'{"kind": "passage"}', preset=0), "missing required field"),
        (VERSION + lzma.compress(bytes(wire.MAX_EXPANDED_BYTES + 1), preset=0), "expands past"),
        (VERSION + bytes(wire.MAX_MESSAGE_BYTES), "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_refused_with_its_cause(message, cause):
    with pytest.raises(RecordError, match=cause):
        wire.decode(message)


@given(st.integers(0, len(GOOD) - 1), st.integers(1, 255))
def test_a_damaged_byte_never_gives_another_record(index, flip):
    damaged = bytearray(GOOD)
    damaged[index] ^= flip
    try:
        assert wire.decode(bytes(damaged)) == passage(1)
    except RecordError as error:
        assert "message" in str(error)
