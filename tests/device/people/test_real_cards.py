"""The shipped network and the species model, through `replay`, on real pictures."""

import os
import shutil

import pandas as pd
import pytest

from benchmarks.species import ranch_frames, screening_errors, with_truth
from tests.device.cards.making import write_visits
from tests.device.replay.running import replay
from tests.wildspeed.species.surveys import description
from wildspeed.records import Thumbnail
from wildspeed.records.folder import RecordFolder
from wildspeed_device.people import PeopleScreen
from wildspeed_device.replay import Replay
from wildspeed_device.replay.results import describing, recognising

# Of the ranch card: five by bobcats, and five by skunks.
BOBCATS, SKUNKS = [19, 32, 54, 65, 79], [21, 22, 39, 40, 42]


def copy_visits(shared_data, visits, card):
    frames = pd.read_csv(shared_data / "ranch" / "species.csv")
    frames = frames[frames.visit.isin(visits)]
    card.mkdir()
    for name in frames.file:
        shutil.copy(shared_data / "ranch" / "card" / name, card)
    return frames


def test_the_ranch_cards_people_count_for_nothing_and_its_animals_all_do(shared_data, tmp_path):
    replay(shared_data / "ranch" / "card", tmp_path)
    passages = with_truth(Replay(tmp_path), ranch_frames())
    counted, lost, _ = screening_errors(passages)
    assert min(len(counted), len(lost) / 10) >= 5
    assert counted.mean() <= 0.2
    assert lost.mean() <= 0.02
    records = RecordFolder.open(tmp_path).records()
    shown = passages.passage_id.isin(r.passage_id for r in records if isinstance(r, Thumbnail))
    assert not {"human", "vehicle"} & set(passages.truth[shown])


def test_a_set_up_visit_under_infrared_is_a_persons(shared_data, tmp_path):
    replay(shared_data / "london" / "S01" / "setup", tmp_path)
    assert set(Replay(tmp_path).passages.status) == {"person"}


def test_recognised_labels_are_marked_stored_once_and_reversible(
    shared_data, tmp_path, monkeypatch
):
    card, out = tmp_path / "c", tmp_path / "o"
    frames = copy_visits(shared_data, BOBCATS + SKUNKS, card)
    labels = frames[frames.visit.isin(BOBCATS[:4] + SKUNKS[:4])]
    labels[["file", "species"]].to_csv(tmp_path / "some.csv", index=False)
    options = card, out, "--labels", tmp_path / "some.csv"
    replay(*options)
    plain = (out / "passages.csv").read_bytes()

    assert "Wrong in cross-validation: 0 of" in replay(*options, "--recognise")
    rest = with_truth(Replay(out), frames).query("label_source != 'some.csv'")
    assert set(rest.truth) == {"bobcat", "skunk"}
    assert list(rest.species) == list(rest.suggested_species) == list(rest.truth)
    assert set(rest.label_source) == {"recognised"}
    assert (rest.suggestion_confidence > 0.9).all()
    recognised = (out / "passages.csv").read_bytes()

    replay(*options)
    assert (out / "passages.csv").read_bytes() == plain
    monkeypatch.setattr(describing, "describe", lambda *_: pytest.fail("described again"))
    replay(*options, "--recognise")
    assert (out / "passages.csv").read_bytes() == recognised


def test_with_no_labels_a_vehicle_that_the_screen_missed_is_found_by_its_likeness(
    shared_data, tmp_path, monkeypatch
):
    # Two vehicles, a bobcat and a puma.
    frames = copy_visits(shared_data, [5, 10, 81, 83], tmp_path / "card")
    examine, missed = PeopleScreen.examine, set(frames.file[frames.visit == 10])
    monkeypatch.setattr(
        PeopleScreen, "examine", lambda s, p: missed & set(p.track.files) or examine(s, p)
    )

    def sources(*options):
        replay(tmp_path / "card", tmp_path / "out", *options)
        passages = with_truth(Replay(tmp_path / "out"), frames)
        assert set(passages.visit) == {5, 10, 81, 83}
        return dict(passages[passages.status == "vehicle"][["visit", "label_source"]].to_numpy())

    assert sources("--recognise") == {5: "detected", 10: "recognised"}
    assert sources() == {5: "detected"}


def test_pictures_that_a_suggestion_withheld_come_back_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr(describing, "describe", lambda *_: description(0).tobytes())
    rows = [f"IMG_{n:04d}.JPG,human" for n in range(1, 7)]
    (tmp_path / "some.csv").write_text("\n".join(["file,species", *rows]))
    # An upright walker would teach. These drawn animals are low.
    monkeypatch.setattr(recognising, "is_low", lambda _: False)
    options = write_visits(tmp_path / "card"), tmp_path / "out", "--labels", tmp_path / "some.csv"

    def records(*more):
        replay(*options, *more)
        return list(RecordFolder.open(tmp_path / "out").records())

    plain, suggested, again = records(), records("--recognise"), records()
    assert [sum(isinstance(r, Thumbnail) for r in each) for each in (plain, suggested)] == [2, 0]
    assert again == plain


def test_offline_the_message_says_how_to_get_the_model(tmp_path, wildspeed):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    arguments = "replay", tmp_path, "--out", tmp_path / "out", "--recognise"
    assert "--species-model" in wildspeed(*arguments, status=2, env=offline).stderr
