"""After any sequence of replays, imports, sendings, corrections, edits and undoing, the server's
estimates are those of `estimate` on the current files with the same edits."""

import random
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from tests.device.cards.making import NOON, calibration, write_visits
from tests.device.replay.running import replay, rows
from tests.server.answers import edit, get, sqlite_only, table, undo
from wildspeed.cli import command
from wildspeed.estimates import Survey, effort_days, estimate, table_records
from wildspeed.records import Burst, Effort, Exclusion, Label, Passage, deployment_id, wire
from wildspeed.records.folder import RecordFolder
from wildspeed.records.placed import placed_position
from wildspeed_calibration.geometry.model import save_calibration
from wildspeed_calibration.measure import measure
from wildspeed_server.brokers.inbox import Message
from wildspeed_server.importing import ImportOptions, import_path, withdraw_path
from wildspeed_server.ingest.batches import commit, read_message
from wildspeed_server.store.units import add_unit

STEPS = 25
COLUMNS = ("n_speed", "speed_m_s", "n_activity", "trap_rate_per_day")


@pytest.fixture(scope="module")
def replays(tmp_path_factory):
    """Two cards of one camera, which share their file names, each replayed in three ways."""
    root = tmp_path_factory.mktemp("cards")
    save_calibration(calibration(), root / "calibration.json")
    found = {}
    for seed, name in enumerate(("may", "june")):
        start = NOON + timedelta(days=31 * seed, minutes=1)
        card, outs = write_visits(root / name, 3, start=start, frames=4, seed=seed), []

        def run(*options, days=10, card=card, outs=outs, start=start):
            outs.append(root / f"{card.name}-{len(outs)}")
            dates = [f"{start + timedelta(days=n):%Y-%m-%dT%H:%M}" for n in (-1, days)]
            given = [
                "--calibration",
                root / "calibration.json",
                "--start",
                dates[0],
                "--end",
                dates[1],
            ]
            replay(card, outs[-1], *given, *options)

        run("--deployment", "oak")
        run("--deployment", "elm", "--fps", 2, days=4)
        # Placed by hand, the same animals have other IDs.
        clicks = [
            f"{r['file']},{r['u']},{r['v']},{r['passage_id']},fox"
            for r in rows(outs[0], "positions")
        ]
        (root / "clicks.csv").write_text("\n".join(["image_name,x,y,sequence_id,species", *clicks]))
        run("--deployment", "oak", "--tracks", root / "clicks.csv", days=7)
        found[name] = outs
    return found


def animal(passage):
    """Each is alone in its ten minutes, in every version of its card or table."""
    return int(passage.start.timestamp() // 600)


@dataclass
class Expected:
    """What the current files hold, and the edits that stand."""

    sources: dict = field(default_factory=dict)
    edits: dict = field(default_factory=dict)
    undone: set = field(default_factory=set)

    def records(self):
        standing = [each for number, each in self.edits.items() if number not in self.undone]
        for record in (record for records in self.sources.values() for record in records):
            for subject, change in standing:
                if subject == (animal(record) if isinstance(record, Passage) else record.id):
                    record = change(record)
            yield record


class Story:
    def __init__(self, seed, api, store, folder, replays):
        self.random, self.api, self.store, self.folder = random.Random(seed), api, store, folder
        self.replays, self.expected = replays, Expected()
        self.paths = {"table": folder.path.parent / "speeds.csv"}
        self.rows = {day: ["hare", 0.2 + day / 20] for day in range(1, 9)}
        with store.writing() as transaction:
            add_unit(transaction, "laptop")

    def next_replay(self):
        card = self.random.choice(sorted(self.replays))
        out = self.paths[card] = self.random.choice(self.replays[card])
        self.expected.sources[card] = list(RecordFolder.open(out).records())
        return out, self.expected.sources[card]

    def import_replay(self):
        options = ImportOptions(pictures=self.random.random() < 0.3)
        list(import_path(self.next_replay()[0], self.folder.path, options))

    def send_replay(self):
        sent = [record for record in self.next_replay()[1] if not isinstance(record, Burst)]
        # Cut off part-way, and then sent again from the start.
        sent = sent[: self.random.randrange(len(sent))] + sent
        size = self.random.choice([1, 4, 100])
        for first in range(0, len(sent), size):
            messages = [Message("laptop", wire.encode(each)) for each in sent[first : first + size]]
            answers = commit(self.store, [read_message(each, False) for each in messages])
            assert not any(answer.rejection for answer in answers["laptop"])

    def correct_table(self):
        day, kind = self.random.choice(sorted(self.rows)), self.random.randrange(4)
        if kind == 0 and len(self.rows) > 3:
            del self.rows[day]
        elif kind == 1:
            self.rows[day][1] = self.random.choice([0, 0.005, self.random.uniform(0.1, 2)])
        elif kind == 2:
            species = self.random.choice(["hare", "rabbit"])
            self.rows = {day: [species, speed] for day, (_, speed) in self.rows.items()}
        lines = [
            f"{s},ash,{speed},2024-08-{d:02d} {d:02d}:00" for d, (s, speed) in self.rows.items()
        ]
        path = self.paths["table"]
        path.write_text("\n".join(["species,site,speed_m_s,time", *lines]))
        list(import_path(path, self.folder.path, ImportOptions()))
        self.expected.sources["table"] = list(table_records(path))

    def withdraw_and_restore(self):
        name = self.random.choice(sorted(self.expected.sources))
        withdraw_path(self.paths[name], self.folder.path)
        records = self.expected.sources.pop(name)
        if self.expected.sources:
            self.check()
        list(import_path(self.paths[name], self.folder.path, ImportOptions(pictures=False)))
        self.expected.sources[name] = records

    def choose(self, tracked=False):
        found = [each for each in self.expected.records() if isinstance(each, Passage)]
        found = [each for each in found if each.track or not tracked]
        return self.random.choice(found) if found else None

    def note(self, entry, subject, change):
        self.expected.edits[entry["id"]] = subject, change

    def review(self):
        if passage := self.choose():
            species = self.random.choice(["fox", "badger", "human", "empty"])
            exclusion = self.random.choice([None, None, Exclusion.REACTION, Exclusion.SETUP])
            fields = {"exclusion": exclusion, "count": self.random.randint(1, 3)}
            entry = edit(self.api, "review", passages=[passage.id], species=species, **fields)
            label = Label(species=species, source="review")
            self.note(entry, animal(passage), lambda each: replace(each, label=label, **fields))

    def place(self):
        if not (passage := self.choose(tracked=True)):
            return
        chosen = self.random.choice(passage.track.positions)
        file, pixel = passage.track.files[chosen.file], (chosen.u + 4, chosen.v)

        def change(each):
            track, width_px = each.track, each.track.size_px[0]
            positions = [
                placed_position(p.offset_s, *pixel, width_px, p.file, p.frame, p.burst)
                if track.files[p.file] == file
                else p
                for p in track.positions
            ]
            return measure(replace(each, track=replace(track, positions=positions)), calibration())

        entry = edit(
            self.api, "position", passage=passage.id, offset_s=chosen.offset_s, pixel=pixel
        )
        self.note(entry, animal(passage), change)

    def bait(self):
        if passage := self.choose():
            baited = self.random.random() < 0.5
            entry = edit(self.api, "details", deployment=passage.deployment, baited=baited)
            subject = deployment_id(passage.deployment)
            self.note(entry, subject, lambda each: replace(each, baited=baited))

    def undo_or_redo(self):
        if self.expected.edits:
            number = self.random.choice(sorted(self.expected.edits))
            undo(self.api, {"id": number}, "redo" if number in self.expected.undone else "undo")
            self.expected.undone ^= {number}

    def check(self):
        records = list(self.expected.records())
        result = estimate(Survey.from_records(records), replicates=20)
        expected = pytest.approx(numbers(result.rows()), rel=1e-6, nan_ok=True)
        assert numbers(table(self.api, "estimates")) == expected
        totals = get(self.api, "overview")["totals"]
        days = effort_days(each for each in records if isinstance(each, Effort))
        assert totals["effort_days"] == pytest.approx(sum(days.values()))
        assert totals["with_speed"] == sum(each.n_speed for each in result)
        assert totals["passages"] == sum(each.n_speed + each.n_left_out for each in result)


def numbers(estimates):
    return {
        (row["species"], name): float("nan" if row[name] in ("", None) else row[name])
        for row in estimates
        for name in COLUMNS
    }


@sqlite_only
@pytest.mark.parametrize("seed", range(2))
def test_every_route_gives_one_answer(seed, api, store, folder, replays):
    story = Story(seed, api, store, folder, replays)
    weights = {
        **dict.fromkeys([story.import_replay, story.send_replay, story.review], 3),
        **dict.fromkeys([story.correct_table, story.place, story.undo_or_redo], 2),
        **dict.fromkeys([story.bait, story.withdraw_and_restore], 1),
    }
    steps = story.random.choices(list(weights), weights.values(), k=STEPS)
    for step in [story.correct_table, *steps]:
        print(step.__name__)
        step()
        story.check()


@sqlite_only
def test_a_cameras_next_card_in_the_same_folder_adds_to_the_first(api, folder, tmp_path):
    (tmp_path / "survey.csv").write_text("folder\noak\n")
    for month in range(2):
        write_visits(tmp_path / "oak", 2, start=NOON + timedelta(31 * month), frames=4, seed=month)
        replay(tmp_path / "survey.csv", tmp_path / "out")
        list(import_path(tmp_path / "out", folder.path, ImportOptions()))
    assert get(api, "overview")["totals"]["passages"] == 4


@sqlite_only
def test_a_passage_labelled_human_is_exported_as_one(api, folder, replays, tmp_path):
    list(import_path(replays["may"][0], folder.path, ImportOptions(pictures=False)))
    edit(api, "review", passages=[table(api, "passages")[0]["passage_id"]], species="human")
    given = ["export", folder.path, "-o", tmp_path / "dp", "--latitude", 1, "--longitude", 1]
    assert CliRunner().invoke(command, list(map(str, given))).exit_code == 0
    events = (row for row in rows(tmp_path / "dp", "observations") if row["eventID"])
    kinds = {row["eventID"]: row["observationType"] for row in events}
    assert sorted(kinds.values()) == ["animal", "animal", "human"]
