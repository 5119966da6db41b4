// How a passage is named and pictured wherever it is listed.

import { address } from "./api.js";
import { html, icon } from "./dom.js";
import { cameraTime, capital, measure, words } from "./format.js";
import { isUnreliable, REVIEW_REASONS, statusName, UNLABELLED } from "./statuses.js";

export const passageUrl = ({ passage_id }) => address("/passage", { id: passage_id });

const isRecognised = ({ label_source }) => label_source === "recognised";

export const isWaiting = (passage) => !passage.reviewed && !isRecognised(passage);

/** The species that accepting the passage would give it as a person's label, if any. */
export function suggestion(passage) {
  const { species, suggested_species, reviewed } = passage;
  if (isRecognised(passage)) return species;
  const isOffered = species === UNLABELLED && !reviewed && suggested_species !== "unknown";
  return (isOffered && suggested_species) || null;
}

export const isDoubtfulPerson = (passage) => ["person", "vehicle"].includes(suggestion(passage));

/** "Fox", "3 × Fox", or "Fox?" for a suggestion. */
export function passageName(passage) {
  const guess = passage.species === UNLABELLED && suggestion(passage);
  const name = guess ? `${capital(guess)}?` : capital(passage.species);
  return passage.count > 1 ? `${passage.count} × ${name}` : name;
}

/** What a reader must know before trusting its species or speed. */
export const cautionTags = (passage) =>
  [
    isRecognised(passage) &&
      html("span.tag", { title: "No person has confirmed this label." }, "Recognised"),
    passage.speed_m_s != null &&
      isUnreliable(passage.calibration_grade) &&
      html(
        "span.tag.bad",
        { title: "The estimates leave this speed out." },
        `${capital(passage.calibration_grade)} calibration`,
      ),
  ].filter(Boolean);

export const deploymentLink = (name) =>
  html("a", { href: address("/deployment", { name }), "data-key": `deployment ${name}` }, name);

export function thumbnail(passage) {
  if (!passage.thumbnail) return html("span.thumbnail", {}, icon("passages"));
  return html("img.thumbnail", { src: passage.thumbnail, alt: "", loading: "lazy" });
}

/** Why it deserves a look. That it is unlabelled already shows in its name. */
export const reasonTags = ({ reasons }) =>
  reasons
    .filter((reason) => reason in REVIEW_REASONS)
    .map((reason) => html("span.tag.warn", { title: REVIEW_REASONS[reason] }, words(reason)));

/** A picture and two lines, for a `.passage-list`. */
export function passageSummary(passage, ownTags) {
  const tags = [...cautionTags(passage), ...(ownTags || [])];
  const outcome =
    passage.status === "ok" ? measure(passage.speed_m_s, "m/s") : statusName(passage.status);
  return [
    thumbnail(passage),
    html(
      "span.lines",
      {},
      html(
        "span",
        {},
        html("strong", {}, passageName(passage)),
        " ",
        html("span.outcome", {}, outcome),
      ),
      html("small", {}, `${cameraTime(passage.start).slice(0, 16)} · ${passage.site}`),
      tags.length > 0 && html("span.tags", {}, tags),
    ),
  ];
}
