import { get } from "../lib/api.js";
import { byId, cautions, html, reveal, update } from "../lib/dom.js";
import { download } from "../lib/downloads.js";
import { filters, onFilter } from "../lib/filters.js";
import { onSubmit } from "../lib/forms.js";
import { onSummary } from "../lib/frame.js";
import { addChoice, takeChoices } from "./choices.js";
import { showDensities } from "./tables.js";

const form = byId("choices");
// The query that is being answered, and the one whose answers are on show, with those.
let asked;
let shown;
let latestChange;

function drop(deployment) {
  addChoice("drop-calibration", deployment);
  form.requestSubmit();
}

function draw() {
  const { rem, distance } = shown;
  const own = distance?.warnings.filter((text) => !rem.warnings.includes(text)) ?? [];
  const list = (title, texts) => texts.length > 0 && [html("h2", {}, title), cautions(texts)];
  showDensities(rem, distance, drop);
  update(byId("cautions"), list("Cautions", rem.warnings), list("For distance sampling", own));
  reveal({ cautions: rem.warnings.length || own.length, changed: latestChange > rem.change });
}

// These fits take seconds on a large survey, so they are made on request and not live.
async function estimate() {
  const query = { ...filters(), ...takeChoices() };
  const say = (text) => {
    if (asked === query) byId("progress").textContent = text;
  };
  asked = query;
  byId("densities").ariaBusy = true;
  say("Estimating…");
  const rem = await get("density", query).finally(() => say(""));
  if (asked !== query) return;
  shown = { query, rem };
  byId("densities").ariaBusy = false;
  draw();
  say("Distance sampling…");
  get("distance", query).then(
    (distance) => {
      if (asked !== query) return;
      shown.distance = distance;
      say("");
      draw();
    },
    ({ message }) => say(`No distance sampling. ${message}`),
  );
}

onSubmit(form, estimate);
onFilter(estimate);
form.addEventListener("reset", () => setTimeout(estimate));
onSummary(({ change }) => {
  latestChange = change;
  if (shown) draw();
});
byId("report").addEventListener("click", () =>
  download(byId("report"), "report.html", { ...asked, distance: shown?.distance && "on" }),
);
byId("flatfile").addEventListener("click", () => download(byId("flatfile"), "flatfile.csv", asked));
estimate();
