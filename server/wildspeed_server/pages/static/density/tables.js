// The two methods' densities side by side, and the tables behind them.

import { byId, html, reveal } from "../lib/dom.js";
import { capital, count, figure, NONE, percent, plural } from "../lib/format.js";
import { deploymentLink } from "../lib/passages.js";
import { showTable } from "../lib/table.js";

const TOTAL = "Total";

function withInterval(row, [before, after], format) {
  const [value, low, high] = ["", "_low", "_high"].map((part) => row?.[`${before}${part}${after}`]);
  return value == null
    ? null
    : [format(value), low != null && ` (${format(low)} to ${format(high)})`].filter(Boolean);
}

function density(row, basis) {
  const [value, interval] = withInterval(row, ["density", "_km2"], figure) ?? [];
  if (!value) return NONE;
  const abundance = withInterval(row, ["abundance", ""], count);
  return [
    html("strong", {}, value),
    interval,
    abundance && html("small", {}, "Abundance ", abundance),
    basis && html("small", {}, basis(row)),
  ];
}

const remBasis = ({ n_encounters, n_speed, borrowed }) =>
  [
    plural(n_encounters, "encounter"),
    plural(n_speed ?? 0, "speed"),
    borrowed && `borrowed: ${borrowed}`,
  ]
    .filter(Boolean)
    .join(", ");

const distanceBasis = ({ n, key, p }) => `${plural(n, "distance")}, ${key}, p ${figure(p)}`;

const SPECIES = { heading: "Species", kind: "words", cell: ({ species }) => capital(species) };

const bothMethods = (bases = []) => [
  { heading: "Random encounter model", cell: ({ rem }) => density(rem, bases[0]) },
  { heading: "Distance sampling", cell: ({ distance }) => density(distance, bases[1]) },
];

/** `distance` is absent until it has been estimated. */
export function showDensities(rem, distance, onDrop) {
  const sampled = d3.group(distance?.estimates ?? [], ({ species }) => species);
  const whole = (rows = []) => rows.find(({ stratum }) => stratum === TOTAL) ?? rows[0];
  // Distance sampling has no groups, and a whole species' density must not pass for a group's.
  const species = rem.estimates.map((row) => ({
    ...row,
    species: row.group == null ? row.species : `${row.species} (${row.group})`,
    rem: row,
    distance: row.group == null ? whole(sampled.get(row.species)) : null,
  }));
  const encounters = {
    heading: "Trap rate per 100 days",
    kind: "number",
    cell: ({ trap_rate_per_day: rate }) => figure(rate == null ? null : 100 * rate),
  };
  showTable(
    byId("estimates"),
    [SPECIES, ...bothMethods([remBasis, distanceBasis]), encounters],
    d3.sort(
      species,
      (row) => row.density_km2 == null,
      (row) => -row.n_encounters,
    ),
  );
  showTable(
    byId("strata"),
    [
      SPECIES,
      { heading: "Stratum", kind: "words", cell: ({ stratum }) => stratum },
      ...bothMethods(),
    ],
    rem.strata.map((row) => ({
      ...row,
      rem: row,
      distance: sampled.get(row.species)?.find(({ stratum }) => stratum === row.stratum),
    })),
  );
  showTable(
    byId("sensitivity"),
    [
      SPECIES,
      { heading: "With", kind: "words", cell: ({ choice }) => choice },
      { heading: "Density", kind: "number", cell: ({ density_km2 }) => figure(density_km2) },
      {
        heading: "Change",
        kind: "number",
        cell: ({ change }) => `${change > 0 ? "+" : ""}${percent(change)}`,
      },
    ],
    rem.sensitivity,
  );
  showTable(
    byId("suspects"),
    [
      {
        heading: "Deployment",
        kind: "words",
        cell: ({ deployment }) => deploymentLink(deployment),
      },
      { heading: "Why", kind: "words whole", cell: ({ reason }) => reason },
      {
        heading: html("span.unseen", {}, "Actions"),
        kind: "number whole",
        cell: ({ deployment }) =>
          html(
            "button.small",
            { "data-key": `drop ${deployment}`, onclick: () => onDrop(deployment) },
            "Keep only its encounters",
          ),
      },
    ],
    rem.suspect_deployments,
  );
  reveal({
    "strata-card": rem.strata.length,
    "sensitivity-card": rem.sensitivity.length,
    "suspects-card": rem.suspect_deployments.length,
  });
}
