import { address, get } from "../lib/api.js";
import { byId, cautions, html, update } from "../lib/dom.js";
import { download } from "../lib/downloads.js";
import { filters, isFiltered, onFilter, revealPassages, settings } from "../lib/filters.js";
import { count } from "../lib/format.js";
import { onSubmit, textIn } from "../lib/forms.js";
import { keepFresh } from "../lib/live.js";
import { passageSummary, passageUrl } from "../lib/passages.js";
import { explanation, statusName } from "../lib/statuses.js";
import { showEnough, showFound, showVisits } from "./answers.js";
import { showComparison } from "./comparison.js";
import { showSpecies } from "./species.js";
import { showSteps } from "./steps.js";

const LATEST = 7;

function showLeftOut({ statuses, not_counted, with_speed }) {
  const line = ([status, passages]) =>
    html(
      "li",
      {},
      html(
        "a",
        { href: address("/passages", { ...filters(), status }), title: explanation(status) },
        statusName(status),
      ),
      count(passages),
    );
  const reasons = d3.sort(Object.entries(statuses), ([, passages]) => -passages);
  const lines = (isCounted) =>
    reasons
      .filter(([status]) => status !== "ok" && not_counted.includes(status) !== isCounted)
      .map(line);
  const tally = (title, items) =>
    items.some(Boolean) && [html("h2", {}, title), html("ul.plain.tally", {}, items)];
  const rough = (statuses.ok ?? 0) - with_speed;
  const roughLine =
    rough > 0 &&
    html("li", {}, html("a", { href: "/deployments" }, "Rough or poor calibration"), count(rough));
  update(
    byId("left-out"),
    tally("Without a usable speed", [...lines(true), roughLine]),
    tally("Not counted", lines(false)),
  );
  byId("left-out").hidden = !byId("left-out").children.length;
}

function period({ choices, fresh }) {
  const dates = [...new Set([choices.first_date, choices.last_date])].filter(Boolean).join(" to ");
  return [isFiltered() ? "Part of the survey" : dates, !fresh && "refitting"]
    .filter(Boolean)
    .join(" · ");
}

async function loadEstimates() {
  const overview = await get("overview", settings());
  byId("period").textContent = period(overview);
  showFound(overview);
  showLeftOut(overview.totals);
  // The last fit was of an empty survey, which says nothing of this one.
  if (!overview.fresh && !overview.species.length) return;
  showEnough(overview);
  update(byId("warnings"), cautions(overview.warnings));
  showComparison(overview.species);
  showSpecies(overview.species.map((entry) => ({ ...entry, isSolar: overview.solar_time })));
}

// Apart from the estimates, so that a new passage never waits for a refit.
async function loadLatest() {
  const { total, passages } = await get("passages", { ...filters(), limit: LATEST });
  revealPassages(total);
  byId("all-passages").href = address("/passages", filters());
  const item = (passage) =>
    html(
      "li",
      {},
      html(
        "a",
        { href: passageUrl(passage), "data-key": passage.passage_id },
        passageSummary(passage),
      ),
    );
  update(byId("latest"), passages.map(item));
}

byId("report").addEventListener("click", () => download(byId("report"), "report.html", settings()));
onSubmit(byId("package-form"), async (fields) => {
  const names = ["title", "contributor", "angle_unit", "blur_deg"];
  const given = Object.fromEntries(names.map((name) => [name, textIn(fields[name])]));
  await download(byId("save-package"), "camtrap-dp.zip", { ...filters(), ...given });
  byId("package").close();
});

keepFresh(async () => showSteps(await get("next-steps")));
onFilter(keepFresh(loadLatest));
onFilter(keepFresh(loadEstimates));
keepFresh(async () => showVisits((await get("units")).units));
