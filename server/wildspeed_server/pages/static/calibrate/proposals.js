// Pole marks to correct rather than click: found in the photos, on a card, or read from a file.

import { canEdit, get, post, upload } from "../lib/api.js";
import { byId, reveal } from "../lib/dom.js";
import { count, lastName } from "../lib/format.js";
import { onFile, textIn } from "../lib/forms.js";

// With fewer, the user has chosen single photos and means to click them.
const LEAST_PHOTOS_UNASKED = 6;

const say = (text) => (byId("proposal").textContent = text ?? "");

export class Proposals {
  #marking;
  #deployment;
  #coming = new Set();

  constructor(marking) {
    this.#marking = marking;
    byId("find-poles").addEventListener(
      "click",
      () => this.#mayReplace() && this.#expect(this.#find()),
    );
    byId("card-marks").addEventListener("click", () => this.#expect(this.#openCard()));
    onFile(byId("marks-file"), (file) => this.#mayReplace() && this.#expect(this.#read(file)));
    marking.photos.onAdd = (added) => {
      const isPoles = byId("marks").elements.method.value === "poles";
      if (isPoles && added >= LEAST_PHOTOS_UNASKED && !marking.hasMarks) this.#expect(this.#find());
    };
  }

  async follow(deployment) {
    this.#deployment = deployment;
    reveal({ "card-marks": false });
    if (!deployment || !canEdit) return;
    const found = await get("poles", { deployment });
    if (deployment === this.#deployment) reveal({ "card-marks": found.marks.length });
  }

  /** Resolves once no marks are on their way, and rejects if those that were cannot be had. */
  async arrived() {
    while (this.#coming.size) await Promise.all(this.#coming);
  }

  async #expect(proposing) {
    this.#coming.add(proposing);
    try {
      await proposing;
    } catch (error) {
      say("");
      throw error;
    } finally {
      this.#coming.delete(proposing);
    }
  }

  #mayReplace() {
    return this.#marking.mayDiscard("Replace your marks?");
  }

  async #find() {
    const photos = this.#marking.photos.all.filter(({ file }) => file);
    if (!photos.length) throw new Error("Add the photos first: every frame of the set-up visit.");
    const marksBefore = this.#marking.changes;
    byId("find-poles").disabled = true;
    try {
      const uploads = [];
      for (const { file } of photos) {
        say(`Reading photo ${count(uploads.length + 1)} of ${count(photos.length)}…`);
        uploads.push((await upload("uploads", file)).upload);
      }
      say("Looking for the pole…");
      const found = await post("poles/find", {
        uploads,
        pole: textIn(byId("marks").elements.pole),
      });
      say("");
      if (this.#marking.photos.all[0] !== photos[0]) return;
      if (this.#marking.changes === marksBefore || this.#mayReplace()) this.#propose(found);
    } finally {
      byId("find-poles").disabled = false;
    }
  }

  async #read(file) {
    if (!this.#marking.photos.hasOwn) throw new Error("Add the photos that it marks first.");
    say(`Reading ${file.name}…`);
    this.#propose(await post("poles/read", await upload("uploads", file)));
  }

  async #openCard() {
    const found = await get("poles", { deployment: this.#deployment });
    const photos = Object.entries(found.photos);
    if (!photos.length && !this.#marking.photos.hasOwn)
      throw new Error("The card's photos are not at hand. Put the card back, or add them here.");
    if (!this.#mayReplace()) return;
    if (photos.length)
      this.#marking.photos.replace(
        photos.map(([name, url]) => ({ name, url, size_px: found.size_px })),
      );
    // Whatever is in the field may be the last camera's.
    byId("marks").elements.hfov_deg.value = found.hfov_deg ?? "";
    this.#propose(found);
  }

  #propose({ marks, size_px, message }) {
    const photos = this.#marking.photos.all;
    const scale = size_px ? photos[0].size_px[0] / size_px[0] : 1;
    const poles = d3
      .groups(marks, ({ image }) => image)
      .map(([image, own]) => ({
        photo:
          photos.find(({ name }) => name === image) ??
          photos.find(({ name }) => lastName(name) === lastName(image)),
        marks: own.map((mark) => ({ ...mark, pixel: [mark.u * scale, mark.v * scale] })),
      }));
    const shown = poles.filter(({ photo }) => photo);
    const lacking = poles.length - shown.length;
    if (shown.length) this.#marking.propose(shown);
    say(
      [
        message,
        shown.length && "Check the marks and their heights, then choose Fit.",
        lacking &&
          `${count(lacking)} of the ${count(poles.length)} poles are in photos that are not here.`,
      ]
        .filter(Boolean)
        .join(" "),
    );
  }
}
