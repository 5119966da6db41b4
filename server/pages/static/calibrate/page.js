import { canEdit, get, parameter, post } from "../lib/api.js";
import { byId, reveal, saveFile, svg, update } from "../lib/dom.js";
import { edit } from "../lib/edits.js";
import { offer, onSubmit } from "../lib/forms.js";
import { onSummary } from "../lib/frame.js";
import { bindKeys } from "../lib/keys.js";
import { crosshair, mark, Stage } from "../lib/stage.js";
import { showTable } from "../lib/table.js";
import { Photos } from "./photos.js";
import { Points } from "./points.js";
import { Poles } from "./poles.js";
import { describe, overlay } from "./verdict.js";

const newMethods = () => ({ poles: new Poles(), points: new Points() });
const form = byId("marks");
const deployment = document.querySelector("[name=deployment]");
const stage = new Stage(byId("stage"), addMark);
const photos = new Photos(showPhoto);

let methods = newMethods();
let markedSize;
// The calibration on show, and whether the chosen deployment already uses it.
let calibration = null;
let isApplied = false;

const method = () => methods[form.elements.method.value];
const hasMarks = () => Object.values(methods).some(({ all }) => all.length);

function movableMark([held, label], index) {
  const attributes = {
    class: "mark",
    role: "img",
    "aria-label": `Mark ${label}`,
    "data-key": `mark ${index}`,
  };
  const shape = mark(held.pixel, attributes, crosshair(), svg("text", { x: 12, y: -10 }, label));
  return stage.movable(shape, held.pixel, (pixel) => {
    held.pixel = pixel;
    changeMarks();
  });
}

function drawStage() {
  const photo = photos.current;
  if (photo)
    stage.draw(
      calibration && overlay(calibration, photo.size_px),
      method().lines(photo),
      method().marks(photo).map(movableMark),
    );
}

function drawMarks() {
  const rows = method().rows(photos.current);
  byId("instructions").textContent = method().instructions;
  byId("mark-count").textContent = method().summary;
  byId("add-mark").disabled = !photos.current;
  reveal({ lens: method().usesLens, "mark-table": rows.length });
  showTable(byId("mark-table"), method().columns(changeMarks), rows);
  photos.draw((photo) => method().rows(photo).length > 0);
}

function showCalibration(shown, origin, applied = false) {
  calibration = shown;
  isApplied = applied;
  byId("result").reset();
  reveal({ result: shown, apply: !applied });
  if (shown) update(byId("verdict"), describe(shown, origin));
  byId("apply").textContent = deployment.value ? `Apply to ${deployment.value}` : "Apply";
  drawStage();
}

function showPhoto() {
  const photo = photos.current;
  reveal({ marking: photo, "no-photo": !photo });
  if (photo) {
    // Marks are in pixels, so they mean nothing on a picture of another size.
    if (`${photo.size_px}` !== `${markedSize}`) methods = newMethods();
    markedSize = photo.size_px;
    stage.reset(photo.size_px);
    stage.showPicture(photo.url);
    byId("stage-caption").textContent = photo.name;
  }
  drawMarks();
  drawStage();
}

/** A fit no longer stands once its marks change. */
function changeMarks() {
  drawMarks();
  showCalibration(null);
}

function addMark(pixel) {
  if (!canEdit) return;
  method().add(photos.current, pixel);
  changeMarks();
}

async function showDeployment() {
  const name = deployment.value;
  const { deployments } = await get("deployments");
  const id = deployments.find((row) => row.name === name)?.calibration_id;
  await photos.lookAt(name);
  if (calibration && !isApplied)
    showCalibration(calibration, byId("verdict").querySelector("h2").textContent);
  else showCalibration(id ? await get(`calibrations/${id}`) : null, "In use now", true);
}

onSubmit(form, async (fields) => {
  if (!method().all.length) throw new Error("There are no marks yet. Click them on a photo.");
  const request = () => ({ ...method().request(fields), size_px: markedSize });
  const asked = request();
  const fitted = await post("calibrations/fit", asked);
  if (JSON.stringify(asked) !== JSON.stringify(request())) return;
  showCalibration(fitted, "This fit");
  byId("result").scrollIntoView({ block: "nearest" });
});

onSubmit(byId("result"), async () => {
  if (!deployment.value)
    throw new Error("Choose the deployment to apply it to, at the top of the page.");
  const applying = calibration;
  const { id } = await post("calibrations", { document: applying.document });
  const show = (undone) =>
    calibration === applying &&
    showCalibration(applying, undone ? "Not in use" : "In use now", !undone);
  await edit({ kind: "calibration", deployment: deployment.value, calibration_id: id }, show);
  show(false);
});

byId("calibration-file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  target.value = "";
  const document = await new Response(file).json().catch(() => {
    throw new Error(
      `${file.name} is not a calibration. Give a file written by wildspeed calibrate.`,
    );
  });
  showCalibration(await post("calibrations", { document }), file.name);
});

byId("save-calibration").addEventListener("click", () =>
  saveFile(`${deployment.value || "calibration"}.json`, JSON.stringify(calibration.document)),
);
byId("add-mark").addEventListener("click", () => {
  addMark(stage.centre_px);
  [...byId("stage").querySelectorAll(".mark")].at(-1).focus();
});
form.addEventListener("input", ({ target }) =>
  target.name === "method" ? changeMarks() : showCalibration(null),
);
deployment.addEventListener("change", showDeployment);
addEventListener("beforeunload", (event) => hasMarks() && !isApplied && event.preventDefault());
bindKeys({ ArrowLeft: () => photos.step(-1), ArrowRight: () => photos.step(1) });

offer(deployment, [], parameter("deployment") ?? "");
onSummary(({ choices }) =>
  offer(
    deployment,
    choices.deployments.map((name) => [name, name]),
  ),
);
drawMarks();
showDeployment();
