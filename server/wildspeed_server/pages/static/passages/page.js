import { address, canEdit, get } from "../lib/api.js";
import { byId, html, reveal, tag } from "../lib/dom.js";
import { edit } from "../lib/edits.js";
import { filters, onFilter, revealPassages, settings } from "../lib/filters.js";
import { cameraTime, count, figure, plural, plusMinus } from "../lib/format.js";
import { bindKeys } from "../lib/keys.js";
import { reviewsOf, showAcceptance, startLabelBar } from "../lib/labels.js";
import { keepFresh } from "../lib/live.js";
import {
  cautionTags,
  deploymentLink,
  passageName,
  passageUrl,
  reasonTags,
  thumbnail,
} from "../lib/passages.js";
import { explanation, statusName } from "../lib/statuses.js";
import { Pager, showTable } from "../lib/table.js";

// The API's limits, for one answer and for one edit.
const MOST_LISTED = 500;
const MOST_EDITED = 10_000;

const selected = new Map();
let shown = { total: 0, passages: [] };
let isStale = true;
let lastTicked;

const isSelected = ({ passage_id }) => selected.has(passage_id);

function select(passages, on) {
  for (const passage of passages) {
    if (on) selected.set(passage.passage_id, passage);
    else selected.delete(passage.passage_id);
  }
  draw();
  if (!selected.size) reload();
}

/** With Shift, every row from the last one ticked. */
function tick(id, { target, shiftKey }) {
  const ids = shown.passages.map(({ passage_id }) => passage_id);
  const ends = [id, shiftKey && ids.includes(lastTicked) ? lastTicked : id].map((end) =>
    ids.indexOf(end),
  );
  lastTicked = id;
  select(shown.passages.slice(Math.min(...ends), Math.max(...ends) + 1), target.checked);
}

const checkbox = (key, label, checked, onclick) =>
  html("input", { type: "checkbox", "data-key": key, "aria-label": label, checked, onclick });

const selectionColumn = () => ({
  heading: checkbox("page", "Select this page", shown.passages.every(isSelected), ({ target }) =>
    select(shown.passages, target.checked),
  ),
  kind: "tick",
  cell: (passage) =>
    checkbox(
      `select ${passage.passage_id}`,
      `Select ${passage.species}, ${cameraTime(passage.start)}`,
      isSelected(passage),
      (event) => tick(passage.passage_id, event),
    ),
});

const statusTag = ({ status }) =>
  html("span", { title: explanation(status) }, tag(statusName(status)));

const COLUMNS = [
  {
    heading: "Passage",
    cell: (passage) =>
      html(
        "a.passage",
        { href: passageUrl(passage), "data-key": passage.passage_id },
        thumbnail(passage),
        html(
          "span.words",
          {},
          passageName(passage),
          html("small", {}, cameraTime(passage.start)),
          cautionTags(passage),
        ),
      ),
  },
  {
    heading: "Deployment",
    kind: "words wide-only",
    cell: ({ deployment, site }) => [
      deploymentLink(deployment),
      site !== deployment && html("small", {}, site),
    ],
  },
  { heading: "Frames", kind: "number wide-only", cell: ({ frames }) => count(frames) },
  { heading: "Path (m)", kind: "number wide-only", cell: ({ distance_m }) => figure(distance_m) },
  {
    heading: "Duration (s)",
    kind: "number wide-only",
    cell: ({ duration_s }) => figure(duration_s),
  },
  {
    heading: "Speed (m/s)",
    kind: "number",
    cell: (passage) =>
      passage.status === "ok"
        ? [
            html("strong", {}, figure(passage.speed_m_s)),
            html("span.error", {}, " ", plusMinus(passage.speed_se_m_s, passage.speed_m_s)),
          ]
        : statusTag(passage),
  },
  {
    heading: "Review",
    kind: "wide-only",
    cell: (passage) =>
      html("span.tags", {}, passage.reviewed ? tag("Reviewed", "good") : reasonTags(passage)),
  },
];

function draw() {
  const { total, passages } = shown;
  showTable(byId("passages"), canEdit ? [selectionColumn(), ...COLUMNS] : COLUMNS, passages);
  showAcceptance([...selected.values()]);
  byId("total").textContent = total ? plural(total, "passage") : "";
  byId("selected").textContent = selected.size
    ? `${count(selected.size)} selected`
    : "Tick passages to label them together.";
  byId("select-matching").textContent = `Select all ${count(total)}`;
  reveal({
    labels: selected.size,
    "select-none": selected.size,
    merge: selected.size > 1,
    "select-matching": selected.size && selected.size < total && total <= MOST_EDITED,
  });
}

async function load() {
  // Rows stand still while some are ticked, so that a click cannot land on a newcomer.
  if (selected.size && !isStale) return;
  isStale = false;
  shown = await get("passages", { ...settings(), ...pager.query });
  revealPassages(shown.total);
  pager.show(shown.total);
  byId("download").href = address("/api/passages.csv", filters());
  draw();
}

async function selectMatching() {
  const [asked, passages] = [settings(), []];
  for (let offset = 0; offset < shown.total; offset += MOST_LISTED) {
    passages.push(...(await get("passages", { ...asked, offset, limit: MOST_LISTED })).passages);
  }
  // Under other filters, a label would go to passages that are not on show.
  if (JSON.stringify(asked) === JSON.stringify(settings())) select(passages, true);
}

const selectNone = () => select([...selected.values()], false);
const reload = keepFresh(load);
const pager = new Pager(byId("pager"), 50, () => {
  isStale = true;
  reload();
});

onFilter(() => {
  pager.offset = 0;
  selectNone();
});
byId("select-none").addEventListener("click", selectNone);
byId("select-matching").addEventListener("click", selectMatching);
byId("merge").addEventListener("click", async () => {
  await edit({ kind: "merge", passages: [...selected.keys()] });
  selectNone();
});
bindKeys({ Escape: selectNone });
startLabelBar(
  () => [...selected.values()],
  async (passages, change) => {
    await edit(reviewsOf(passages, change));
    selectNone();
  },
);
