import { post, upload } from "../lib/api.js";
import { byId, fill, items } from "../lib/dom.js";
import { offerZones, onFile, onSubmit, textIn } from "../lib/forms.js";
import "../lib/frame.js";
import { protect } from "../lib/unsaved.js";
import { Drafts } from "./drafts.js";
import { FolderBrowser } from "./folders.js";
import { followJobs } from "./jobs.js";

const drafts = new Drafts(() => browser.draw());
const browser = new FolderBrowser(drafts);
const reloadJobs = followJobs(change);
// The upload whose settings are being changed, if any.
let tableJob;

protect(() => drafts.folders.length);
byId("cards-form").elements.all_timezone.value = offerZones();

function change(job) {
  if (job.source.type === "card") return drafts.put(job.source, job.id).scrollIntoView();
  const { timezone, day_first, angle_unit, columns } = job.source;
  const pairs = Object.entries(columns).map((pair) => pair.join("="));
  const values = { timezone, day_first, angle_unit, columns: pairs.join("; ") };
  byId("table-form").reset();
  for (const [name, value] of Object.entries(values))
    byId("table-form").elements[name].value = value ?? "";
  tableJob = job;
  byId("changing").textContent = `Reads ${job.title} again, unless you choose another file.`;
  byId("table-form").querySelector("details").open = true;
  byId("table-form").scrollIntoView();
}

function showStarted() {
  reloadJobs();
  scrollTo(0, 0);
}

onFile(byId("deployments-file"), async (file) => {
  const folders = [browser.listing.path, ...drafts.folders].filter(Boolean);
  const { cards, problems } = await post("cards/match", {
    ...(await upload("uploads", file)),
    folders,
  });
  for (const card of cards) drafts.put(card);
  fill(byId("table-problems"), items(problems)).hidden = !problems.length;
});

onSubmit(byId("cards-form"), async (fields) => {
  const cards = drafts.read(fields);
  const sources = cards.filter(({ job }) => !job).map(({ source }) => source);
  if (sources.length) await post("cards", { sources });
  for (const { folder } of sources) drafts.remove(folder);
  for (const { source, job } of cards.filter(({ job }) => job)) {
    await post(`cards/${job}/again`, { source });
    drafts.remove(source.folder);
  }
  showStarted();
});

function columnsIn(input) {
  const pairs = input.value.split(";").filter((pair) => pair.trim());
  const parts = pairs.map((pair) => pair.match(/^\s*([^=]+?)\s*=\s*(.+?)\s*$/)?.slice(1));
  if (!parts.every(Boolean)) throw new Error("Write each column as its name, =, and its header.");
  return Object.fromEntries(parts);
}

onSubmit(byId("table-form"), async (fields) => {
  const [table] = fields.upload.files;
  if (table && table.name !== tableJob?.title) tableJob = undefined;
  if (!table && !tableJob) throw new Error("Choose a table or a package to upload.");
  const source = {
    ...tableJob?.source,
    type: "table",
    timezone: textIn(fields.timezone),
    day_first: JSON.parse(fields.day_first.value || "null"),
    angle_unit: textIn(fields.angle_unit),
    columns: columnsIn(fields.columns),
    mode: null,
  };
  for (const name of ["upload", "times", "deployments"]) {
    const [file] = fields[name].files;
    if (file) source[name] = (await upload("uploads", file)).upload;
  }
  await (tableJob
    ? post(`cards/${tableJob.id}/again`, { source })
    : post("cards", { sources: [source] }));
  tableJob = undefined;
  byId("changing").textContent = "";
  byId("table-form").reset();
  showStarted();
});
