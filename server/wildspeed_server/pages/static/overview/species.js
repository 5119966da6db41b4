// One card for each species: its estimates, and the three charts behind them.

import { ACTIVITY_KEYS, activityChart } from "../charts/activity.js";
import { legend, showChart } from "../charts/chart.js";
import { convergenceChart, convergenceKeys } from "../charts/convergence.js";
import { SPEED_KEYS, speedChart } from "../charts/speeds.js";
import { address } from "../lib/api.js";
import { arrange, byId, cautions, fill, html, update } from "../lib/dom.js";
import { filters } from "../lib/filters.js";
import { capital, percent, plural } from "../lib/format.js";
import { UNLABELLED } from "../lib/statuses.js";
import { estimateFigures, otherEstimates } from "./estimates.js";
import { precisionMeter, precisionTag } from "./precision.js";

const CHARTS = [
  {
    title: "Speeds seen",
    has: ({ histogram }) => histogram.length > 0,
    lack: "It takes five speeds to start.",
    keys: ({ curves }) => (curves ? SPEED_KEYS : []),
    options: speedChart,
  },
  {
    title: "Estimate as they arrive (m/s)",
    has: ({ convergence }) => convergence.length > 0,
    lack: "It takes five speeds to start.",
    keys: ({ truth }) => convergenceKeys(truth),
    options: convergenceChart,
  },
  {
    title: "Activity through the day",
    has: ({ activity }) => activity,
    lack: "Too few passages have a trusted time of day.",
    keys: () => ACTIVITY_KEYS,
    options: activityChart,
  },
];
const FRAME = { height: 164, marginTop: 10, marginRight: 14, marginBottom: 36, marginLeft: 34 };

const cards = new Map();

export const cardId = (species) => `species-${encodeURIComponent(species)}`;

function newCard(species) {
  const figures = CHARTS.map(({ title }) =>
    html("figure", {}, html("h3", {}, title), html("div.legend"), html("div.chart")),
  );
  return html(
    "section.card.species",
    { id: cardId(species), "aria-label": capital(species) },
    html("header"),
    html("dl.estimates"),
    html("div.charts", {}, figures),
    html("div.warnings.stack.tight"),
    html("details", {}, html("summary", {}, "Other estimates and model fit"), html("dl.facts")),
  );
}

function heading(entry) {
  const { species, passages, estimate, precision } = entry;
  const href = address(species === UNLABELLED ? "/review" : "/passages", { ...filters(), species });
  const error =
    precision.relative_se != null &&
    html("span.muted.nowrap", {}, `${percent(precision.relative_se)} error`);
  return [
    html(
      "div.name",
      {},
      html("h2", {}, capital(species)),
      html(
        "a",
        { href, "data-key": "passages" },
        `${plural(passages, "passage")}, ${plural(estimate.n_speed ?? 0, "speed")}`,
      ),
    ),
    html("div.precision", {}, error, precisionMeter(entry), precisionTag(entry)),
  ];
}

function showFigure(figure, chart, entry) {
  const [, keys, box] = figure.children;
  fill(keys, chart.has(entry) && legend(chart.keys(entry)));
  if (!chart.has(entry))
    return box.replaceWith(html("div.chart", {}, html("p.lack", {}, chart.lack)));
  const { x, y, ...rest } = chart.options(entry);
  showChart(box, () => ({
    ...FRAME,
    ...rest,
    x: { tickSize: 3, labelAnchor: "center", labelArrow: false, ...x },
    y: { tickSize: 0, label: null, ...y },
  }));
}

function showCard(entry) {
  const shown = cards.get(entry.species) ?? { card: newCard(entry.species) };
  const { card } = shown;
  const content = JSON.stringify([entry, filters()]);
  cards.set(entry.species, { card, content });
  if (content === shown.content) return card;
  const pooled =
    entry.species === UNLABELLED &&
    html(
      "p.note",
      {},
      "These are estimated together, whatever they are. Label them to estimate each species.",
    );
  update(card.querySelector("header"), heading(entry));
  update(card.querySelector(".estimates"), estimateFigures(entry));
  update(card.querySelector(".warnings"), pooled, cautions(entry.warnings));
  update(card.querySelector(".facts"), otherEstimates(entry));
  card.classList.toggle("bare", !CHARTS.some(({ has }) => has(entry)));
  const figures = card.querySelectorAll("figure");
  for (const [index, chart] of CHARTS.entries()) showFigure(figures[index], chart, entry);
  return card;
}

/** Cards keep their places as counts overtake each other, so that nothing jumps while it is read. */
export function showSpecies(entries) {
  const shown = entries.map(showCard);
  const list = byId("species");
  const isSameSet =
    shown.length === list.children.length && shown.every((card) => card.isConnected);
  if (!isSameSet) arrange(list, shown);
}
