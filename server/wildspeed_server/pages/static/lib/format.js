// Numbers and times as people read them.

export const NONE = "–";

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const relative = new Intl.RelativeTimeFormat("en");
const MOST_DECIMALS = 6;
const SPANS_S = { day: 86400, hour: 3600, minute: 60, second: 1 };

export const count = (value) => (value == null ? NONE : whole.format(value));

export const plural = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

function decimals(value) {
  const size = Math.abs(value);
  if (size && size < 0.01) return Math.min(1 - Math.floor(Math.log10(size)), MOST_DECIMALS);
  return size >= 100 ? 0 : size >= 10 ? 1 : size >= 1 || !size ? 2 : 3;
}

/** About three significant figures, with no exponent. */
export function figure(value) {
  if (value == null) return NONE;
  return decimals(value) ? value.toFixed(decimals(value)) : count(value);
}

/** "± 0.021", to the value's own decimals unless the error would vanish. "" where there is none. */
export function plusMinus(error, value) {
  if (error == null) return "";
  const rounded = error.toFixed(decimals(value));
  return `± ${Number(rounded) ? rounded : Number(error.toPrecision(1))}`;
}

export const percent = (share) => (share == null ? null : `${Number((100 * share).toFixed(1))}%`);

/** "0.412 ± 0.021 m/s"; null where there is no value. */
export function measure(value, unit, error) {
  if (value == null) return null;
  return [figure(value), plusMinus(error, value), unit].filter(Boolean).join(" ");
}

export function bytes(value) {
  if (value == null) return NONE;
  const power = Math.min(Math.floor(Math.log10(value || 1) / 3), 4);
  const size = value / 1000 ** power;
  return `${size.toFixed(power && size < 10 ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** The time at the camera, not in the reader's zone: that is the one that animals keep. */
export const cameraTime = (iso) => (iso ? iso.slice(0, 19).replace("T", " ") : "No date");

const largestSpan = (seconds) =>
  Object.entries(SPANS_S).find(([, span_s]) => Math.abs(seconds) >= span_s) ?? ["second", 1];

/** "3 minutes", to the largest unit. */
export function roughly(seconds) {
  const [unit, span_s] = largestSpan(seconds);
  return plural(Math.max(1, Math.round(Math.abs(seconds) / span_s)), unit);
}

export function ago(time) {
  const seconds = (Date.now() - new Date(time)) / 1000;
  if (seconds < 60) return "just now";
  const [unit, span_s] = largestSpan(seconds);
  return relative.format(-Math.floor(seconds / span_s), unit);
}

/** "1 day 2 hours 5 seconds", whatever the sign. */
export function duration(seconds) {
  let left_s = Math.round(Math.abs(seconds));
  const parts = Object.entries(SPANS_S).flatMap(([unit, span_s]) => {
    const spans = Math.floor(left_s / span_s);
    left_s %= span_s;
    return spans ? [plural(spans, unit)] : [];
  });
  return parts.join(" ") || "0 seconds";
}

/** Sorts "oak-2" before "oak-10". */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export const lastName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A code such as `false_trigger` as "False trigger". */
export const words = (code) => capital(code.replaceAll("_", " "));
