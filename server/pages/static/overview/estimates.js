// A species' numbers, each with its interval and, for simulated data, its true value.

import { facts, html, tag } from "../lib/dom.js";
import { count, figure, measure, NONE } from "../lib/format.js";

const percentage = (share) => (share == null ? NONE : (100 * share).toFixed(1));

/** `column` names a part of the estimate, such as "se", in estimates.csv. */
function quantity(name, unit, [before, after], lack, show = figure) {
  return {
    name,
    unit,
    lack,
    show,
    column: (part) => [before, part, after].filter(Boolean).join("_"),
  };
}

export const QUANTITIES = [
  quantity("Travel speed", "m/s", ["speed", "m_s"], "Needs five speeds"),
  quantity("Active", "% of day", ["activity"], "Needs more times of day", percentage),
  quantity("Day range", "km", ["day_range", "km"], "Needs speed and activity"),
  quantity("Density", "per km²", ["density", "km2"], "Needs day range, effort and first positions"),
];

export function estimateFigures({ estimate, truth }) {
  return QUANTITIES.map(({ name, unit, lack, show, column }) => {
    const [value, low, high] = ["", "low", "high"].map((part) => estimate[column(part)]);
    const trueValue = truth?.[column()];
    const interval = html("span", { title: "95% interval" }, `${show(low)} to ${show(high)}`);
    return html(
      "div",
      { "data-column": column() },
      html("dt", {}, name),
      html(
        value == null ? "dd.value.muted" : "dd.value",
        {},
        show(value),
        value != null && [" ", html("small", {}, unit)],
      ),
      html(
        "dd.basis",
        {},
        value == null ? lack : low != null && interval,
        trueValue != null && tag(`true ${show(trueValue)}`, "truth"),
      ),
    );
  });
}

export function otherEstimates({ estimate: row }) {
  const models = ["lognormal", "gamma", "weibull"].map((name) =>
    row[`delta_aic_${name}`]?.toFixed(1),
  );
  return facts([
    [`Size-biased ${row.distribution}`, measure(row.speed_m_s, "m/s", row.speed_se_m_s)],
    ["Harmonic mean", measure(row.harmonic_m_s, "m/s", row.harmonic_se_m_s)],
    ["Distance over time", measure(row.pooled_m_s, "m/s", row.pooled_se_m_s)],
    [
      "ΔAIC: lognormal, gamma, Weibull",
      row.distribution && models.map((delta) => delta ?? NONE).join(", "),
    ],
    ["Intervals are from", row.interval],
    ["Times of day", count(row.n_activity)],
    ["Trap rate", measure(row.trap_rate_per_day, "a day", row.trap_rate_se_per_day)],
    ["Detection radius", measure(row.radius_m, "m", row.radius_se_m)],
    ["Detection angle", measure(row.angle_deg, "degrees", row.angle_se_deg)],
  ]);
}
