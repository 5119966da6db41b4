"""People's pictures are neither copied nor served, and the audit of misses has its sample."""

import io

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from tests.server.answers import edit, get, sqlite_only, table, undo
from tests.server.importing.test_sources import bring, card, end_run, key, photograph, shades
from tests.server.samples import walk
from wildspeed.fingerprints import fingerprint
from wildspeed.records import Burst, Exclusion, Footage, Thumbnail
from wildspeed_server.errors import NotFoundError
from wildspeed_server.importing import empty_bursts
from wildspeed_server.importing.pictures import is_at_hand, read_any_frame
from wildspeed_server.live.read_model import ReadModel
from wildspeed_server.store.survey.passage_detail import PassageDetail

pytestmark = sqlite_only

__all__ = ["bring", "card"]


def thumbnail(passage_id):
    return Thumbnail(id=f"t-{passage_id}", passage_id=passage_id, position=0, jpeg=b"small")


def copies(folder):
    return len(list(folder.pictures.rglob("*.jpg")))


def is_hidden(api, passage_id):
    found, address = get(api, f"passages/{passage_id}"), f"/api/passages/{passage_id}/thumbnail.jpg"
    shown = shades(api, passage_id) or api.get(address).is_success
    return found["pictures_withheld"] and not shown


@pytest.mark.parametrize(
    "fields",
    [
        {"species": "human"},
        {"species": "human", "exclusion": Exclusion.OUTSIDE_DEPLOYMENT},
        {"species": "dog", "may_show_person": True},
    ],
)
def test_nothing_of_a_person_is_copied_even_for_the_animal_beside_them(
    api, bring, card, folder, fields
):
    card.write(
        "all", [walk("p", frames=3, **fields), thumbnail("p"), walk("dog"), thumbnail("dog")]
    )
    photograph(card, 5)
    assert "copied" not in bring(card.path)
    assert is_hidden(api, "p") and is_hidden(api, "dog") and not copies(folder)


def test_an_editor_can_look_on_the_card_and_naming_an_animal_copies_it(
    api, bring, card, folder, store
):
    card.write("all", [walk("p", frames=3, species="human")])
    photograph(card, 5)
    bring(card.path)
    detail = PassageDetail.load(store, "p")
    assert is_at_hand(detail)
    assert np.mean(Image.open(io.BytesIO(read_any_frame(detail, folder, 4)))) == pytest.approx(
        80, abs=1
    )
    assert not copies(folder)
    named = edit(api, "review", passages=["p"], species="bear")
    addresses = [frame["picture"] for frame in get(api, "passages/p")["frames"]]
    assert list(shades(api, "p").values()) == [0, 1, 2, 3, 4]
    undo(api, named)
    assert is_hidden(api, "p") and not any(api.get(each).is_success for each in addresses)


def test_the_next_cards_files_are_not_taken_for_the_originals(bring, card, folder, store):
    card.write("all", [walk("p", frames=3, species="human")])
    photograph(card, 3)
    bring(card.path)
    for photo in card.media_root.iterdir():
        Image.new("L", (400, 300)).save(photo)
    detail = PassageDetail.load(store, "p")
    assert not is_at_hand(detail)
    with pytest.raises(NotFoundError, match="Put the card back"):
        read_any_frame(detail, folder, 0)


def test_a_card_that_was_swapped_before_the_import_gives_no_pictures(bring, card, folder, caplog):
    card.write("all", [walk("a", frames=3)])
    photograph(card, 3)
    (burst,) = (record for record in card.records() if isinstance(record, Burst))
    photos = [(card.media_root / file.name).read_bytes() for file in burst.files]
    marks = [fingerprint(io.BytesIO(photo), 2) for photo in photos]
    files = [replace(file, fingerprint=mark) for file, mark in zip(burst.files, marks, strict=True)]
    card.write("bursts", [replace(burst, files=files)])
    Image.new("L", (200, 150), 255).save(card.media_root / "0.jpg")
    comment = b"\xff\xfe\x00\x05fox"
    (card.media_root / "1.jpg").write_bytes(photos[1][:2] + comment + photos[1][2:])
    assert "Pictures copied: 2." in bring(card.path)
    assert "1 of the passages' files" in caplog.text


def test_a_sample_of_empty_bursts_is_kept_apart_until_one_holds_an_animal(
    api, bring, card, folder, store, monkeypatch
):
    monkeypatch.setattr(empty_bursts, "AUDITED_PER_DEPLOYMENT", 2)
    card.write("all", [walk("seen", frames=2)])
    # The second burst follows the animal within a minute, and the last may show a person.
    photograph(card, 2, 1, 1, 1, 1, 1, 1, 1)
    bursts = [record for record in card.records() if isinstance(record, Burst)]
    card.write("bursts", [*bursts[:-1], replace(bursts[-1], may_show_person=True)])
    end_run(card)
    assert ": 1. New: 1. Pictures copied: 4." in bring(card.path)
    assert len(table(api, "passages")) == get(api, "passages")["total"] == 1
    weights = ReadModel(store).current().index["audit_weight"]
    assert weights[np.isfinite(weights)].tolist() == [2.5, 2.5]
    nothing, missed = (row["passage_id"] for row in table(api, "passages", status="empty_burst"))
    edit(api, "review", passages=[nothing], species="empty")
    edit(api, "review", passages=[missed], species="stoat")
    bring(card.path)
    assert [row["species"] for row in table(api, "passages")] == ["fox", "stoat"]


def test_the_bursts_that_a_passage_has_left_do_not_take_its_species(api, bring, card):
    for name, frames in (("long", 6), ("short", 2)):
        passage = walk(name, frames=frames, species=None)
        footage = Footage(keys=list(map(key, passage.track.files)), run="chunk")
        card.write("all", [replace(passage, footage=footage)])
        photograph(card, 2, 2, 2)
        bring(card.path, empty_bursts=True)
        if name == "long":
            edit(api, "review", passages=[name], species="fox")
    assert get(api, "overview")["totals"]["passages"] == 1


def test_a_person_whom_a_later_run_misses_stays_hidden(api, bring, card):
    passage = walk("p", frames=2, species=None)
    footage = Footage(keys=list(map(key, passage.track.files)), run="chunk")
    card.write("all", [replace(passage, footage=footage)])
    photograph(card, 2)
    bring(card.path)
    addresses = [frame["picture"] for frame in get(api, "passages/p")["frames"]]
    edit(api, "review", passages=["p"], exclusion="person")
    card.write("all", [])
    end_run(card)
    bring(card.path)
    (drawn,) = get(api, "passages", order="audit")["passages"]
    assert is_hidden(api, drawn["passage_id"])
    assert [api.get(each).status_code for each in addresses] == [404, 404]


def test_bursts_outside_the_dates_that_are_entered_leave_the_audit(api, bring, card):
    card.write("all", [walk("a", frames=2)])
    photograph(card, 2, 0, 0, 0, 0, 2)
    bring(card.path)
    (drawn,) = get(api, "passages", order="audit")["passages"]
    edit(api, "period", deployment="oak", start="2026-04-30T00:00:00", end="2026-05-01T00:02:00")
    assert is_hidden(api, drawn["passage_id"]) and not get(api, "passages", order="audit")["total"]
