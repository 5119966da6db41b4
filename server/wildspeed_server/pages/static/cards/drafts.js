// The cards that have been chosen and not yet started, each with its deployment's fields.

import { byId, reveal } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { numberIn, textIn } from "../lib/forms.js";

const TEXTS = [
  "deployment",
  "site",
  "timezone",
  "time_pattern",
  "species_tag",
  "pole",
  "clock_file",
];
const NUMBERS = ["latitude_deg", "longitude_deg", "hfov_deg", "fps"];
const TICKS = ["baited", "on_trail"];
const MOMENTS = ["start", "end"];

const dateAndTime = (iso) => [iso?.slice(0, 10) ?? "", iso?.slice(11, 16) ?? ""];
const isUnchanged = ({ value, defaultValue }) => value === defaultValue;

function show(card, fields) {
  for (const name of [...TEXTS, ...NUMBERS]) fields[name].value = card[name] ?? "";
  for (const name of TICKS) fields[name].checked = card[name];
  for (const name of MOMENTS)
    [fields[`${name}_date`].value, fields[`${name}_time`].value] = dateAndTime(card[name]);
  fields.clock_time.value = card.clock_time?.slice(0, 19) ?? "";
  fields.clock_time.defaultValue = fields.clock_time.value;
  fields.habitat.value = card.covariates?.habitat ?? "";
  fields.folder_labels.checked = card.labels === "folders";
}

/** The card as its fields now stand. What a table gave and no field shows is kept. */
function read(card, fields) {
  const moment = (name) => {
    const typed = [fields[`${name}_date`].value, fields[`${name}_time`].value];
    if (`${typed}` === `${dateAndTime(card[name])}`) return card[name] ?? null;
    if (typed[1] && !typed[0]) throw new Error(`${card.folder} has a time with no date.`);
    return typed.filter(Boolean).join("T") || null;
  };
  const each = (names, value) => Object.fromEntries(names.map((name) => [name, value(name)]));
  const covariates = Object.entries({ ...card.covariates, habitat: textIn(fields.habitat) });
  const ownLabels = card.labels === "folders" ? null : card.labels;
  return {
    ...card,
    type: "card",
    ...each(TEXTS, (name) => textIn(fields[name])),
    ...each(NUMBERS, (name) => numberIn(fields[name])),
    ...each(TICKS, (name) => fields[name].checked),
    ...each(MOMENTS, moment),
    // The field cannot show a table's offset from UTC.
    clock_time: isUnchanged(fields.clock_time) ? card.clock_time : textIn(fields.clock_time),
    covariates: Object.fromEntries(covariates.filter(([, value]) => value != null)),
    labels: fields.folder_labels.checked ? "folders" : ownLabels,
  };
}

function unshown({ calibration, lens, labels, tracks, covariates }) {
  const given = Object.entries({ calibration, lens, labels, tracks, ...covariates }).filter(
    ([name, value]) => name !== "habitat" && value != null && !["auto", "folders"].includes(value),
  );
  return given.map(([name, value]) => `${name}: ${value}`).join(" · ");
}

export class Drafts {
  /** By folder, each `{ card, element, job }`. `job` is the ID of one that is being changed. */
  #drafts = new Map();
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get folders() {
    return [...this.#drafts.keys()];
  }

  has(folder) {
    return this.#drafts.has(folder);
  }

  /** Each as `{ source, job }`, with the form's own zone and lens where it has none. */
  read({ all_timezone, all_hfov_deg }) {
    return [...this.#drafts.values()].map(({ card, element, job }) => {
      const source = read(card, element.elements);
      source.timezone ??= textIn(all_timezone);
      if (!source.lens) source.hfov_deg ??= numberIn(all_hfov_deg);
      return { source, job };
    });
  }

  put(card, job = this.#drafts.get(card.folder)?.job) {
    const element = byId("draft").content.firstElementChild.cloneNode(true);
    element.ariaLabel = element.querySelector("h3").textContent = card.folder;
    element.querySelector(":scope > small").textContent = unshown(card);
    element.querySelector("button").addEventListener("click", () => this.remove(card.folder));
    show(card, element.elements);
    if (this.has(card.folder)) this.#drafts.get(card.folder).element.replaceWith(element);
    else byId("drafts").append(element);
    this.#drafts.set(card.folder, { card, element, job });
    this.#changed();
    return element;
  }

  remove(folder) {
    this.#drafts.get(folder)?.element.remove();
    this.#drafts.delete(folder);
    this.#changed();
  }

  #changed() {
    const { size } = this.#drafts;
    reveal({ "no-cards": !size, drafts: size, "for-all": size });
    byId("start").textContent = `Start ${plural(size, "card")}`;
    this.#onChange();
  }
}
