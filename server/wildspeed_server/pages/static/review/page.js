import { canEdit, get, parameter } from "../lib/api.js";
import { byId, reveal } from "../lib/dom.js";
import { edit, whenSettled } from "../lib/edits.js";
import { filters, isFiltered, onFilter } from "../lib/filters.js";
import { count, plural } from "../lib/format.js";
import { bindKeys } from "../lib/keys.js";
import { changeTo, reviewsOf, showAcceptance, startLabelBar } from "../lib/labels.js";
import { keepFresh } from "../lib/live.js";
import { isWaiting } from "../lib/passages.js";
import { NOT_ANIMALS, UNLABELLED } from "../lib/statuses.js";
import { fetchPassage, hidePassage, shownPassage, showPassage } from "../passage/viewer.js";
import { followAudit } from "./audit.js";
import { Queue } from "./queue.js";
import { followSuggestions } from "./suggestions.js";

const BATCH = 100;
// The most IDs to put in one address.
const MOST_LOOKED_UP = 200;

const order = parameter("order") === "audit" ? "audit" : "review";

let shownEntry;

const queue = new Queue(byId("queue"), () => {
  const { current, selected } = queue;
  byId("selected").textContent = selected.length ? `${count(selected.length)} selected` : "";
  byId("select-all").checked = selected.length > 0;
  showAcceptance(targets());
  if (current === shownEntry) return;
  shownEntry = current;
  if (!current) hidePassage();
  byId("viewer").ariaBusy = !isCurrentShown();
  reloadCurrent();
  reloadQueue();
});

const targets = () =>
  (queue.selected.length ? queue.selected : [queue.current].filter(Boolean)).map(
    ({ passage }) => passage,
  );

const isCurrentShown = () => shownPassage()?.passage_id === queue.current?.passage.passage_id;

async function fetchQueue() {
  const asked = filters();
  const held = queue.held.map(({ passage }) => passage.passage_id);
  // The server's list starts with those that were passed over here.
  const offset = Math.max(0, held.length - queue.selected.length - BATCH);
  // The current one is part of the batch, or the list would grow by a row as soon as it is shown.
  const limit = Math.min(Math.max(0, held.length - 1), BATCH) + BATCH;
  const { total, passages } = await get("passages", { ...asked, order, offset, limit });
  const listed = new Set(passages.map(({ passage_id }) => passage_id));
  const id = held.filter((id) => !listed.has(id)).slice(-MOST_LOOKED_UP);
  const others = id.length ? (await get("passages", { id, limit: id.length })).passages : [];
  const any = total || (await get("passages", { ...asked, limit: 0 })).total;
  return { asked, total, passages, others, any };
}

function showQueue({ asked, total, passages, others, any }) {
  if (JSON.stringify(asked) !== JSON.stringify(filters())) return;
  queue.follow(passages, others);
  reveal({
    content: queue.entries.length,
    labels: true,
    done: (any || queue.entries.length) && !total,
    "no-match": !any && !queue.entries.length && isFiltered(),
    "no-passages": !any && !isFiltered(),
  });
  byId("total").textContent = total
    ? `${plural(total, order === "audit" ? "burst" : "passage")} not yet reviewed`
    : "";
}

async function loadCurrent() {
  const entry = queue.current;
  if (!entry) return;
  const fetch = () => fetchPassage(entry.passage.passage_id);
  const show = (passage) => {
    if (entry !== queue.current) return;
    queue.revise(entry, passage);
    showAcceptance(targets());
    showPassage(passage);
    byId("viewer").ariaBusy = false;
  };
  // The next passage does not wait for the last one's label to be saved.
  if (isCurrentShown() || entry.passage.reviewed) await whenSettled(fetch, show);
  else show(await fetch());
}

/** The passage as the server will have it, to show until that has answered. */
function reviewed(passage, change) {
  const { species = passage.species, count = passage.count } = change;
  const isAnimalAfterAll = change.species && NOT_ANIMALS.includes(passage.exclusion);
  const { exclusion = isAnimalAfterAll ? null : passage.exclusion } = change;
  return {
    ...passage,
    species: species ?? UNLABELLED,
    count,
    exclusion,
    status: exclusion ?? (passage.exclusion ? "counted" : passage.status),
    reviewed: true,
  };
}

/** Others may have come to these first, so only a passage that was seen as reviewed is overwritten. */
const isSeenAsWaiting = () =>
  queue.selected.length
    ? queue.selected.every(({ passage }) => isWaiting(passage))
    : queue.current.wasWaiting;

async function review(passages, change, only_unreviewed = isSeenAsWaiting()) {
  const entries = passages.map((passage) => queue.entryOf(passage));
  const showUndone = (undone) => {
    for (const [index, passage] of passages.entries())
      queue.revise(entries[index], undone ? passage : reviewed(passage, changeTo(passage, change)));
  };
  const goBack = (undone) => {
    showUndone(undone);
    if (queue.entries.includes(entries[0])) queue.goTo(entries[0]);
  };
  const saved = edit(reviewsOf(passages, change, { only_unreviewed }), goBack);
  for (const entry of entries) entry.wasWaiting = false;
  showUndone(false);
  queue.select(entries, false);
  // An animal that reacts still counts for its species' activity, so it waits for that label.
  // So does a group.
  const needsSpecies =
    (change.exclusion === "reaction" || change.count) &&
    queue.current?.passage.species === UNLABELLED;
  if (queue.current?.passage.reviewed && !needsSpecies) queue.advance();
  await saved.catch((error) => {
    goBack(true);
    // The user has now been told, so the same key again is meant.
    if (error.status === 409) entries[0].wasWaiting = false;
    throw error;
  });
}

const reloadQueue = keepFresh(() => whenSettled(fetchQueue, showQueue));
const reloadCurrent = keepFresh(loadCurrent);

onFilter(() => {
  queue.clear();
  reloadQueue();
});

startLabelBar(targets, review);
byId(`${order}-tab`).ariaCurrent = "page";
if (order === "audit") onFilter(followAudit());
else onFilter(followSuggestions((passages) => review(passages, {}, true)));

const move = (by) => (event) => {
  const from = queue.current;
  queue.step(by);
  if (event.shiftKey && canEdit) queue.select([from, queue.current], true);
};
const selectAll = () => queue.select(queue.waiting, true);
const selectNone = () => queue.select(queue.selected, false);

byId("skip").addEventListener("click", () => queue.step(1));
byId("select-all").addEventListener("change", ({ target }) =>
  target.checked ? selectAll() : selectNone(),
);
bindKeys({ j: move(1), ArrowDown: move(1), k: move(-1), ArrowUp: move(-1) });
if (canEdit) {
  bindKeys({
    x: () => queue.select([queue.current], !queue.current?.selected),
    a: selectAll,
    Escape: selectNone,
  });
}
