// Every species in one table, for a survey with too many cards to take in at once.

import { byId, html } from "../lib/dom.js";
import { capital, count } from "../lib/format.js";
import { showTable } from "../lib/table.js";
import { QUANTITIES } from "./estimates.js";
import { precisionMeter } from "./precision.js";
import { cardId } from "./species.js";

const LEAST_SPECIES = 3;

function quantityColumn({ name, unit, column, show }) {
  return {
    heading: [name, " ", html("span.wide-only", {}, `(${unit})`)],
    kind: ["speed_m_s", "day_range_km"].includes(column()) ? "number" : "number wide-only",
    cell: ({ estimate, truth }) => [
      html("strong", {}, show(estimate[column()])),
      estimate[column("se")] != null &&
        html("span.muted", {}, ` ± ${show(estimate[column("se")])}`),
      truth?.[column()] != null && html("small.true", {}, `true ${show(truth[column()])}`),
    ],
  };
}

export function showComparison(entries) {
  byId("comparison-card").hidden = entries.length < LEAST_SPECIES;
  const estimated = QUANTITIES.filter(({ column }) =>
    entries.some(({ estimate }) => estimate[column()] != null),
  );
  const columns = [
    {
      heading: "Species",
      kind: "words",
      cell: ({ species }) =>
        html("a", { href: `#${cardId(species)}`, "data-key": species }, capital(species)),
    },
    {
      heading: "Speeds",
      kind: "number wide-only",
      cell: ({ estimate }) => count(estimate.n_speed),
    },
    ...estimated.map(quantityColumn),
    { heading: "To target", cell: precisionMeter },
  ];
  showTable(byId("comparison"), columns, entries);
}
