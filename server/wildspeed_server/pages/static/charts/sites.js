// A plan of the sites, north up and to scale. It needs no map tiles, so it works with no internet.

import { plural } from "../lib/format.js";

const EARTH_RADIUS_M = 6_371_000;
const LEAST_SPAN_M = 100;
const MOST_NAMES = 30;
const PADDING_PX = 44;
const NAME_PX = [80, 14];

export const SITE_KEYS = [
  ["Area shows passages", "var(--accent)", "dot"],
  ["Needs a visit", "var(--orange)", "dot"],
];

/** Metres east and north, about the sites' centre, even where they straddle longitude 180. */
function projected(sites) {
  const [longitude, latitude] = d3.geoCentroid({
    type: "MultiPoint",
    coordinates: sites.map(({ degrees }) => degrees),
  });
  const project = d3
    .geoAzimuthalEquidistant()
    .rotate([-longitude, -latitude])
    .scale(EARTH_RADIUS_M)
    .translate([0, 0])
    .reflectY(true);
  return sites.map((site) => ({ ...site, xy_m: project(site.degrees) }));
}

function sitesOf(deployments) {
  return d3
    .groups(deployments, ({ longitude_deg, latitude_deg }) => `${longitude_deg} ${latitude_deg}`)
    .map(([, here]) => ({
      name: here[0].site ?? here[0].name,
      degrees: [here[0].longitude_deg, here[0].latitude_deg],
      passages: d3.sum(here, ({ passages }) => passages),
      needsVisit: here.some(({ needsVisit }) => needsVisit),
    }));
}

/** The busiest first, without any whose name would lie on another's. Its dot still has a title. */
function withRoomForNames(sites, m_px) {
  const named = [];
  for (const site of d3.sort(sites, ({ passages }) => -passages)) {
    const isClear = ({ xy_m }) =>
      NAME_PX.some((side_px, axis) => Math.abs(xy_m[axis] - site.xy_m[axis]) > side_px * m_px);
    if (named.every(isClear)) named.push(site);
  }
  return named;
}

export function sitesChart(deployments, width) {
  const sites = projected(sitesOf(deployments));
  const size_px = [width, Math.min(width, 320)];
  const extents = [0, 1].map((axis) => d3.extent(sites, ({ xy_m }) => xy_m[axis]));
  const m_px = d3.max(
    extents,
    ([low, high], axis) => Math.max(high - low, LEAST_SPAN_M) / (size_px[axis] - 2 * PADDING_PX),
  );
  const [x, y] = extents.map((extent, axis) =>
    [-0.5, 0.5].map((side) => d3.mean(extent) + side * m_px * size_px[axis]),
  );
  const bar_m = d3.tickStep(...x, 5);
  const corner = [x[0] + 12 * m_px, y[0] + 12 * m_px];
  const at = { x: ({ xy_m }) => xy_m[0], y: ({ xy_m }) => xy_m[1] };
  const busiest = d3.max(sites, ({ passages }) => passages);
  const few = sites.length <= MOST_NAMES;
  return {
    ariaLabel: `Plan of ${plural(sites.length, "site")}`,
    height: size_px[1],
    margin: 0,
    axis: null,
    x: { domain: x },
    y: { domain: y },
    r: { domain: [0, busiest || 1], range: few ? [3, 12] : [1.5, 5] },
    marks: [
      Plot.frame({ fill: "var(--page)", rx: 8 }),
      Plot.line([corner, [corner[0] + bar_m, corner[1]]], { marker: "tick" }),
      Plot.text([corner], {
        text: () => `${d3.format("~s")(bar_m).replace(/k?$/, " $&")}m`,
        textAnchor: "start",
        dx: 4,
        dy: -10,
      }),
      Plot.text(["↑ N"], { frameAnchor: "top-right", dx: -10, dy: 10 }),
      Plot.dot(sites, {
        ...at,
        r: "passages",
        fill: ({ needsVisit }) => (needsVisit ? "var(--orange)" : "var(--accent)"),
        stroke: "var(--page)",
        title: ({ name, passages }) => `${name}: ${plural(passages, "passage")}`,
      }),
      Plot.text(few ? withRoomForNames(sites, m_px) : [], {
        ...at,
        text: "name",
        dy: -20,
        fill: "var(--ink)",
        lineWidth: 9,
        textOverflow: "ellipsis",
      }),
    ],
  };
}
