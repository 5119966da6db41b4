// What the survey's labels have taught so far, and the grid of look-alikes to accept at once.

import { canEdit, get } from "../lib/api.js";
import { byId, fill, html, reveal } from "../lib/dom.js";
import { whenSettled } from "../lib/edits.js";
import { filters } from "../lib/filters.js";
import { cameraTime, capital, count, plural } from "../lib/format.js";
import { bindKeys } from "../lib/keys.js";
import { keepFresh } from "../lib/live.js";

// More than any screen has room for.
const MOST_TILES = 200;

const dialog = byId("lookalikes");
// Taken out of a grid by the user. They stay in the queue, to be labelled one by one.
const refused = new Set();
// One species after another.
let lookalikes = [];
// The grid stands still while it is open, so that only what was seen is accepted.
let shown = [];

const kept = (passages) => passages.filter(({ passage_id }) => !refused.has(passage_id));

function tile({ passage_id, start, site, suggested_species }) {
  const toggle = ({ currentTarget }) => {
    if (!refused.delete(passage_id)) refused.add(passage_id);
    currentTarget.ariaPressed = !refused.has(passage_id);
    showCount();
  };
  const name = `${cameraTime(start)} at ${site}`;
  const src = `/api/passages/${passage_id}/thumbnail.jpg?crop=animal`;
  return html(
    "button",
    { type: "button", "aria-pressed": "true", "data-repeats": true, title: name, onclick: toggle },
    html("img", { loading: "lazy", src, alt: name }),
    html("span", {}, capital(suggested_species)),
  );
}

function showCount() {
  const passages = kept(shown);
  const names = [...new Set(passages.map(({ suggested_species }) => suggested_species))];
  byId("accept-count").textContent = passages.length
    ? `Label ${count(passages.length)} as ${names.length > 1 ? "shown" : names[0]}`
    : "None of these";
}

/** Show as many as fit without scrolling, so that none is accepted unseen. */
function showNext() {
  shown = kept(lookalikes).slice(0, MOST_TILES);
  if (!shown.length) return dialog.close();
  const [grid, tiles] = [byId("tiles"), shown.map(tile)];
  fill(grid, tiles);
  if (!dialog.open) dialog.showModal();
  const bottom = (element) => element.getBoundingClientRect().bottom;
  const lowest = Math.max(bottom(grid), bottom(tiles[0]));
  shown.length = tiles.filter((each) => bottom(each) <= lowest).length;
  for (const each of tiles.slice(shown.length)) each.remove();
  showCount();
  byId("accept-tiles").focus();
}

function accept(onAccept) {
  const passages = kept(shown);
  const seen = new Set(shown.map(({ passage_id }) => passage_id));
  lookalikes = lookalikes.filter(({ passage_id }) => !seen.has(passage_id));
  if (passages.length) onAccept(passages);
  showNext();
}

function show([{ message }, { groups }]) {
  lookalikes = groups.flatMap(({ species, passages }) =>
    passages.map((passage) => ({ ...passage, suggested_species: species })),
  );
  const { length } = kept(lookalikes);
  byId("advice-text").textContent = message;
  byId("lookalike-count").textContent = plural(length, "look-alike");
  reveal({ advice: message || length, "open-lookalikes": length });
}

/** `onAccept(passages)` is asked to give a grid's passages their suggested species. */
export function followSuggestions(onAccept) {
  byId("open-lookalikes").addEventListener("click", showNext);
  byId("accept-tiles").addEventListener("click", () => accept(onAccept));
  // A key that is held down must not accept the next grid unseen.
  dialog.addEventListener(
    "keydown",
    (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
  );
  // After a click on a tile, Enter still accepts the grid.
  byId("tiles").addEventListener(
    "click",
    ({ detail }) => detail && byId("accept-tiles").focus({ preventScroll: true }),
  );
  if (canEdit) bindKeys({ g: showNext });
  const fetch = () => Promise.all([get("species/status"), get("species/lookalikes", filters())]);
  return keepFresh(() => whenSettled(fetch, show));
}
