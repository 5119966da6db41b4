// Browsing the folders on the server's computer.

import { get, parameter, setParameters } from "../lib/api.js";
import { byId, html, icon, reveal, update } from "../lib/dom.js";
import { byName, count, lastName, plural } from "../lib/format.js";
import { keepFresh } from "../lib/live.js";
import { complain } from "../lib/messages.js";

export class FolderBrowser {
  listing = { folders: [] };
  #drafts;
  #reload = keepFresh(() => this.#load());

  constructor(drafts) {
    this.#drafts = drafts;
    byId("folder-up").addEventListener("click", () => this.#open(this.listing.parent));
    byId("add-folder").addEventListener("click", () => this.#add([this.listing.path]));
    byId("add-inner").addEventListener("click", () => this.#add(this.listing.folders));
  }

  draw() {
    const { path, folders, total, media_files } = this.listing;
    const notes = [
      media_files && plural(media_files, "picture or video", "pictures and videos"),
      total > folders.length && `the first ${count(folders.length)} of ${plural(total, "folder")}`,
    ];
    update(byId("folder-name"), path, html("small", {}, notes.filter(Boolean).join(", ")));
    update(
      byId("folders"),
      folders.toSorted(byName).map((folder) => this.#row(folder)),
    );
    byId("add-inner").textContent = `Add all ${count(folders.length)}, as a camera each`;
    byId("add-folder").disabled = this.#drafts.has(path);
    reveal({
      "folder-head": path,
      "folder-actions": path,
      "add-inner": folders.length > 1,
      "no-roots": path === null && !folders.length,
    });
  }

  #row(folder) {
    const name = this.listing.path ? lastName(folder) : folder;
    const isAdded = this.#drafts.has(folder);
    return html(
      "li",
      {},
      html(
        "button.quiet",
        { "data-key": folder, onclick: () => this.#open(folder) },
        icon("folder"),
        name,
      ),
      html(
        "button.small",
        {
          "aria-label": `${isAdded ? "Remove" : "Add"} ${name}`,
          "aria-pressed": `${isAdded}`,
          "data-key": `add ${folder}`,
          onclick: () => (isAdded ? this.#drafts.remove(folder) : this.#add([folder])),
        },
        isAdded ? "Added" : "Add",
      ),
    );
  }

  #add(folders) {
    for (const folder of folders.toSorted(byName))
      if (!this.#drafts.has(folder)) this.#drafts.put({ folder });
  }

  #open(path) {
    setParameters({ path });
    this.#reload();
  }

  async #load() {
    try {
      this.listing = await get("folders", { path: parameter("path") });
    } catch (error) {
      // The card has been taken out, or the folder is locked.
      if (!error.status || !parameter("path")) throw error;
      setParameters({ path: parameter("path") === this.listing.path ? null : this.listing.path });
      complain(error.message);
      return this.#load();
    }
    this.draw();
  }
}
