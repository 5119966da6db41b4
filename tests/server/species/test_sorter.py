"""Recognition on the server: with a stand-in for the model, and last with the real one."""

import cv2
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from tests.device.cards.making import write_visits
from tests.device.replay.running import replay
from tests.server.answers import edit, get, sqlite_only, table, undo
from tests.server.samples import row
from tests.services import wait_for
from tests.wildspeed.species.surveys import description
from wildspeed.records import DETECTED, Label, PixelTrack, Position, Thumbnail
from wildspeed_device.thumbnails import make_thumbnail
from wildspeed_server.importing import ImportOptions, import_path
from wildspeed_server.live.read_model import ReadModel
from wildspeed_server.species import describer, sorter
from wildspeed_server.species.sorter import SpeciesSorter
from wildspeed_server.store.intake.arrivals import put_records

LEVELS = {"fox": 60, "deer": 120, "otter": 180}


@pytest.fixture
def described(monkeypatch):
    """Stands in for the model: a thumbnail's grey level says the species."""
    calls = []

    def describe(model, views):
        calls.append(round(views[0][0].mean() / 60))
        return description(len(calls), (calls[-1], 1)).tobytes()

    monkeypatch.setattr(describer, "describe", describe)
    monkeypatch.setattr(describer, "weights_file", lambda folder: None)
    monkeypatch.setattr(describer, "ImageModel", lambda path: object())
    monkeypatch.setattr(sorter, "_REST", 0)
    return calls


def sighting(number, grey, box=(10, 10, 30, 20), species=None, **fields):
    """A unit's passage and thumbnail, an hour after the one before."""
    track = PixelTrack(size_px=grey.shape[::-1], positions=[Position(0, 20, 30, 1, 1, box=box)])
    passage = row(f"p{number}", species=species, start_s=3600.0 * number, track=track, **fields)
    return passage, make_thumbnail(passage, 0, grey)


def send(store, looks, first=0, **fields):
    greys = (np.full((48, 64), LEVELS[look], np.uint8) for look in looks)
    put_records(store, [r for n, g in enumerate(greys, first) for r in sighting(n, g, **fields)])


def started(folder, store, enabled=True, **options):
    return settled(SpeciesSorter(folder, store, ReadModel(store), enabled=enabled, **options))


def settled(worker):
    while worker.step():
        pass
    return worker


def labels(api):
    rows = sorted(table(api, "passages"), key=lambda each: int(each["passage_id"][1:]))
    return [(each["species"], each["label_source"]) for each in rows]


def teach(api):
    edit(api, "review", passages=["p0", "p2", "p4"], species="fox")
    return edit(api, "review", passages=["p1", "p3", "p5"], species="deer")


def test_labels_teach_new_passages_are_sorted_and_all_is_reversible(api, folder, store, described):
    send(store, ["fox", "deer"] * 4)
    worker = started(folder, store)
    assert worker.suggestions.of(7) is None
    first, second, *_ = np.argsort(-worker.suggestions.priority(np.arange(8)))
    assert first % 2 != second % 2

    deer = teach(api)
    send(store, ["deer", "otter"], first=8)
    settled(worker)
    recognised = [("fox", "recognised"), ("deer", "recognised"), ("deer", "recognised")]
    assert labels(api)[6:] == [*recognised, ("unlabelled", "")]
    assert worker.suggestions.of(9).species == "unknown"
    assert worker.suggestions.of(0) is None
    checks = {(r["recognition_wrong"], r["recognition_checked"]) for r in table(api, "passages")}
    assert checks == {("", ""), ("0", "6")}

    # Were recognised labels learned from, the deer would now hold themselves up.
    undo(api, deer)
    settled(worker)
    assert {source for _, source in labels(api)} == {"review", ""}
    assert len(described) == 10


@sqlite_only
def test_a_restart_describes_nothing_again_and_turning_it_off_withdraws(
    api, folder, store, described
):
    send(store, ["fox", "deer"] * 4)
    teach(api)
    started(folder, store)
    edit(api, "review", passages=["p7"], species="Deer")
    send(store, ["fox"], first=6)
    started(folder, store)
    assert (labels(api)[6:], len(described)) == ([("fox", "recognised"), ("Deer", "review")], 8)
    started(folder, store, enabled=False)
    assert labels(api)[6:] == [("unlabelled", ""), ("Deer", "review")]


@sqlite_only
def test_late_new_and_damaged_pictures(api, folder, store, described):
    send(store, ["fox", "deer"] * 3)
    teach(api)
    passage, fox = sighting(6, np.full((48, 64), LEVELS["fox"], np.uint8))
    _, deer = sighting(6, np.full((48, 64), LEVELS["deer"], np.uint8))
    damaged = Thumbnail(id=fox.id, passage_id="p6", position=0, jpeg=b"no picture")
    worker, seen = started(folder, store), []
    for revision, record in enumerate([passage, fox, deer, damaged]):
        put_records(store, [replace(record, revision=revision)])
        settled(worker)
        seen.append(labels(api)[6][0])
    assert seen == ["unlabelled", "fox", "deer", "unlabelled"]


@sqlite_only
def test_a_possible_person_is_left_for_review(api, folder, store, described):
    send(store, ["fox", "deer"] * 4)
    send(store, ["fox"], first=8, suggestion=Label(species="person", source=DETECTED))
    teach(api)
    started(folder, store)
    assert labels(api)[7:] == [("deer", "recognised"), ("unlabelled", "")]


@sqlite_only
def test_look_alikes_are_the_sure_suggestions_that_are_not_accepted(api, folder, store, described):
    send(store, ["fox", "deer"] * 3 + ["otter"] * 5 + ["fox"])
    send(store, ["fox"] * 2, first=12, species="fox")
    teach(api)
    edit(api, "review", passages=["p6"], species="otter")
    waiting = np.arange(14) != 10
    groups = started(folder, store).suggestions.look_alikes(waiting)
    assert {name: sorted(numbers) for name, numbers in groups.items()} == {"otter": [7, 8, 9]}


@sqlite_only
def test_an_imported_card_is_described_once_from_two_of_its_frames(
    folder, store, tmp_path, described, monkeypatch
):
    seen = []
    monkeypatch.setattr(
        describer, "describe", lambda _, views: seen.append(views) or description(0).tobytes()
    )
    replay(write_visits(tmp_path / "card", visits=1), tmp_path / "out")
    for _ in range(2):
        list(import_path(tmp_path / "out", folder.path, ImportOptions()))
        started(folder, store)
    [views] = seen
    assert len({box for _, box in views}) == 2
    for grey, (left, top, width, height) in views:
        assert grey[round(240 * (top + height / 2)), round(320 * (left + width / 2))] < 70


@sqlite_only
def test_without_the_model_the_status_says_how_to_get_it(open_api, store, tmp_path):
    with open_api(store, recognise=True, species_model=tmp_path) as api:
        assert get(api, "species/status")["state"] == "ready"
        send(store, ["fox"])
        wait_for(lambda: get(api, "species/status")["state"] == "unavailable")
        assert "--species-model" in get(api, "species/status")["message"]
        edit(api, "review", passages=["p0"], species="fox")


@sqlite_only
def test_real_thumbnails_are_sorted_as_they_arrive(open_api, store, shared_data):
    boxes = pd.read_csv(shared_data / "ranch" / "labels.csv").query("quality == 'clear'")
    boxes = boxes.assign(width=boxes.right - boxes.left, height=boxes.bottom - boxes.top)
    boxes = boxes.sort_values("width").groupby("animal").last()
    frames = boxes[boxes.species.isin(["bobcat", "skunk"])].groupby("species").nth(slice(5, 11))
    is_new = frames.groupby("species").cumcount() == 5

    def put(chosen, first):
        for number, frame in enumerate(chosen.itertuples(), first):
            grey = cv2.imread(str(shared_data / "ranch" / "card" / frame.file), 0)
            box = tuple(map(int, (frame.left, frame.top, frame.width, frame.height)))
            put_records(store, sighting(number, grey, box, None if first else frame.species))

    put(frames[~is_new], 0)
    with open_api(store, recognise=True) as api:
        put(frames[is_new], 10)
        wait_for(lambda: get(api, "species/status")["recognised"] == 2)
        assert labels(api)[10:] == [(name, "recognised") for name in frames.species[is_new]]
        assert get(api, "species/status")["wrong"] == 0
