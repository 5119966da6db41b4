// A calibration's verdict: in words, and as a grid over the photo.

import { facts, html, items, svg, tag } from "../lib/dom.js";
import { capital, count, percent } from "../lib/format.js";
import { line, mark } from "../lib/stage.js";
import { gradeTone, isUnreliable } from "../lib/statuses.js";

function verdictFacts(verdict) {
  const { median_error, p90_error, usable, tilt_deg, hfov_deg } = verdict;
  return [
    ["Typical error in distance", percent(median_error)],
    ["In 9 of 10 marks, under", percent(p90_error)],
    [
      "Usable zone",
      usable.near_m == null
        ? "None"
        : `${usable.near_m} to ${usable.far_m} m, ${count(usable.area_m2)} m²`,
    ],
    ["Tilt, field of view", `${tilt_deg}°, ${hfov_deg}°`],
  ];
}

/** `origin` says where the calibration comes from. Only a new fit has a verdict. */
export function describe(
  { verdict, grade, camera_height_m, scale_relative_se, size_px, grid },
  origin,
) {
  const faulty = verdict?.marks.filter(({ fault }) => fault) ?? [];
  return [
    html(
      "div.row",
      {},
      html("h2", {}, origin),
      grade && html("span.push", { id: "grade" }, tag(capital(grade), gradeTone(grade))),
    ),
    html(
      "dl.facts",
      {},
      facts([
        ["Error shared by all speeds", percent(scale_relative_se)],
        ["Camera height", `${camera_height_m.toFixed(2)} m`],
        ...(verdict ? verdictFacts(verdict) : []),
        ["Pictures", size_px.join(" × ")],
        ["Grid squares", grid.spacing_m && `${grid.spacing_m} m`],
      ]),
    ),
    isUnreliable(grade) &&
      html(
        "p.note.warn",
        {},
        "Its speeds and distances are left out of the estimates. Its encounters still count.",
      ),
    faulty.map(({ name, fault }) => html("p.note.bad", {}, `Left out ${name}: ${fault}.`)),
    verdict?.advice.length > 0 && html("ul.advice", {}, items(verdict.advice)),
  ];
}

/** The grid, the usable zone and the residuals, for a picture of the same view at `size_px`. */
export function overlay(calibration, size_px) {
  const scale = size_px[0] / calibration.size_px[0];
  const scaled = (pixels) => pixels.map((pixel) => pixel.map((value) => value * scale));
  const { usable, marks = [] } = calibration.verdict ?? {};
  const residual = ({ foot_px, expected_px }) =>
    foot_px && expected_px && line(scaled([foot_px, expected_px]), "residual poor");
  const leftOut = ({ pixels_px }) =>
    scaled(pixels_px).map((pixel) =>
      mark(pixel, { class: "poor" }, svg("circle", { r: 15, class: "ring" })),
    );
  return [
    usable && svg("polygon", { points: scaled(usable.outline_px).join(" "), class: "usable" }),
    svg(
      "g",
      { class: "grid" },
      calibration.grid.lines.map((run) => line(scaled(run))),
    ),
    calibration.grid.labels.map(({ text, pixel }) =>
      mark(scaled([pixel])[0], { class: "range" }, svg("text", { x: 4, y: -4 }, text)),
    ),
    marks.map(residual),
    marks.filter(({ fault }) => fault).map(leftOut),
  ];
}
