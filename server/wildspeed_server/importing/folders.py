"""Imports a record folder: a replay's results, or a field unit's card."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from wildspeed.records import Burst, Deployment, Effort, Exclusion, Passage, Record, Run, Thumbnail
from wildspeed.records.counting import may_show
from wildspeed.records.folder import RecordFolder
from wildspeed.records.old_replays import runs_and_bursts
from wildspeed_server.importing.empty_bursts import empty_passages, keys_of, stored_bursts
from wildspeed_server.importing.frame_lists import CardFiles
from wildspeed_server.store import Store
from wildspeed_server.store.intake.arrivals import put_records
from wildspeed_server.store.intake.runs import list_files, stored_ids
from wildspeed_server.store.survey.frames import FrameList


class FolderImport:
    """One folder's import. It reads the folder several times, as it may not fit in memory."""

    def __init__(self, folder: RecordFolder, problems: list[str]) -> None:
        self._folder = folder
        self._runs: list[Run] = []
        self._bursts: list[Burst] = []
        self._present: set[str] = set()
        self._empty: list[Passage] = []
        self.passage_count = 0
        self.deployments: set[str] = set()
        for record in folder.records(problems):
            if isinstance(record, Run):
                self._runs.append(record)
            elif isinstance(record, Burst):
                self._bursts.append(record)
            elif isinstance(record, Deployment):
                self.deployments.add(record.name)
            elif isinstance(record, Passage | Effort):
                self._present.add(record.id)
                self.passage_count += isinstance(record, Passage)
        if not self._runs:
            self._runs, self._bursts = runs_and_bursts(folder, problems)
        self._files = CardFiles(self._bursts)

    def store_records(self, store: Store, *, empty_bursts: bool, audit: bool) -> int:
        """Stores the records, and returns how many passages are new, apart from the audit's.

        `empty_bursts` adds each burst in which nothing was found, and `audit` a sample of them.
        """
        with store.writing() as transaction:
            stored = stored_bursts(transaction.connection, self._bursts)
            # The run may have found an animal in one that an earlier import stored as empty.
            keys = {stored[b.id].id: keys_of(b) for b in self._bursts if b.id in stored}
            list_files(transaction, {name: keys[name] for name in keys if keys[name]})
            listed = {name for run in self._runs for name in run.records}
            # A damaged record will never come, but is not withdrawn if it came before.
            damaged = listed - self._present
            damaged -= stored_ids(transaction.connection, damaged)
        found = self._found() if self._bursts and (empty_bursts or audit or stored) else ()
        occupied = {each.burst.id for passage in found for each in self._files.of(passage)}
        self._empty = list(
            empty_passages(self._bursts, occupied, stored, every=empty_bursts, audit=audit)
        )
        former_ids = {passage.id for passage in stored.values()}
        sampled = [each for each in self._empty if each.exclusion == Exclusion.EMPTY_BURST]
        self.passage_count += len(self._empty) - len(sampled)
        added = put_records(
            store, chain(self._complete_runs(damaged), self._records(), self._empty)
        )
        return added - sum(each.id not in former_ids for each in sampled)

    @property
    def run_ids(self) -> list[str]:
        return [run.id for run in self._runs]

    def frame_lists(self) -> Iterator[FrameList]:
        """Yields the frames of each passage that `store_records` has stored."""
        return map(self._files.frame_list, chain(self._found(), self._empty))

    def _complete_runs(self, damaged: set[str]) -> Iterator[Run]:
        empty_in = defaultdict(list)
        for passage in self._empty:
            if passage.footage:
                empty_in[passage.footage.keys[0]].append(passage.id)
        for run in self._runs:
            empty = (name for key in run.keys for name in empty_in.get(key, ()))
            yield replace(run, records=sorted({*run.records, *empty} - damaged))

    def _found(self) -> Iterator[Passage]:
        return (record for record in self._records() if isinstance(record, Passage))

    def _records(self) -> Iterator[Record]:
        """Yields the records to store, without the thumbnails of people that 0.2 made."""
        private = set()
        for record in self._folder.records([]):
            if isinstance(record, Passage):
                if any(each.burst.may_show_person for each in self._files.of(record)):
                    record = replace(record, may_show_person=True)
                if not may_show(record):
                    private.add(record.id)
            is_private = isinstance(record, Thumbnail) and record.passage_id in private
            if not (is_private or isinstance(record, Run | Burst)):
                yield record
