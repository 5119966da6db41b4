// Sends edits in the order in which they were made, and undoes them.

import { post } from "./api.js";
import { byId, html, muted, tag, update } from "./dom.js";
import { ago } from "./format.js";
import { refreshAll } from "./live.js";
import { announce } from "./messages.js";
import { passageUrl } from "./passages.js";
import { protect } from "./unsaved.js";

// This page's edits, oldest first, each with a way to show that it was undone or redone.
const made = [];
let sending = Promise.resolve();
let unsent = 0;
let finished = 0;

/** Fetch and show, unless an edit overtook the answer. Every edit ends with a refresh. */
export async function whenSettled(fetch, show) {
  const finishedBefore = finished;
  const answer = await fetch();
  if (!unsent && finished === finishedBefore) show(answer);
}

async function inTurn(work) {
  unsent += 1;
  const result = sending.then(work).finally(() => {
    unsent -= 1;
    finished += 1;
    if (byId("undo")) byId("undo").disabled = made.every((edit) => edit.undone);
    refreshAll();
  });
  sending = result.catch(() => {});
  // That counts as handling it, so a refusal is shown only if this function's own promise fails.
  await result;
}

async function setUndone(ids, undone) {
  const summaries = [];
  for (const id of undone ? ids.toReversed() : ids)
    summaries.push((await post(`edits/${id}/${undone ? "undo" : "redo"}`)).summary);
  const own = made.find((step) => step.ids.includes(ids[0]));
  if (own) own.undone = undone;
  own?.onToggle?.(undone);
  announce(`${undone ? "Undone" : "Redone"}: ${summaries.join("; ")}`);
}

/**
 * Make an edit of docs/api.md, or a list of them that Undo takes back as one step.
 * `onToggle(undone)` hears when it is undone or redone.
 */
export function edit(bodies, onToggle) {
  return inTurn(async () => {
    const step = { ids: [], onToggle, undone: false };
    const summaries = [];
    try {
      for (const body of [bodies].flat()) {
        const { id, summary } = await post("edits", body);
        step.ids.push(id);
        summaries.push(summary);
      }
    } finally {
      // The server answers a repeated request with the edit that it has already made.
      const isRepeat = `${made.at(-1)?.ids}` === `${step.ids}`;
      if (step.ids.length && !isRepeat) made.push(step);
    }
    const undo = () => inTurn(() => setUndone(step.ids, true));
    announce(summaries.join("; "), html("button.small", { onclick: undo }, "Undo"));
  });
}

export function undoLast() {
  return inTurn(async () => {
    const last = made.findLast((step) => !step.undone);
    if (last) await setUndone(last.ids, true);
    else announce("There is nothing more to undo here. The history lists earlier edits.");
  });
}

/** Entries link to their passage, unless it is the one `shown`. */
export function showHistory(list, edits, shown) {
  const entry = ({ id, time, user, summary, undone, undone_by, passage_id }) =>
    html(
      "li",
      {},
      html(
        "span",
        {},
        undone
          ? [
              html("s.muted", {}, summary),
              " ",
              tag(undone_by ? `Undone by ${undone_by}` : "Undone"),
            ]
          : summary,
        html(
          "small",
          { title: time },
          ago(time),
          user && ` by ${user}`,
          passage_id &&
            passage_id !== shown && [
              " · ",
              html("a", { href: passageUrl({ passage_id }) }, "Open the passage"),
            ],
        ),
      ),
      html(
        "button.small.for-editors",
        { "data-key": `edit ${id}`, onclick: () => inTurn(() => setUndone([id], !undone)) },
        undone ? "Redo" : "Undo",
        html("span.unseen", {}, `: ${summary}`),
      ),
    );
  update(list, edits.length ? edits.map(entry) : html("li", {}, muted("Nothing has been edited.")));
}

protect(() => unsent);
