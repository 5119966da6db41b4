import { address, get, parameter, post, setParameters } from "../lib/api.js";
import { byId, html, reveal, saveFile, update } from "../lib/dom.js";
import { edit } from "../lib/edits.js";
import { offer, onFile, onSubmit } from "../lib/forms.js";
import { onSummary } from "../lib/frame.js";
import { announce } from "../lib/messages.js";
import { Marking } from "./marking.js";
import { latestView } from "./photos.js";
import { Proposals } from "./proposals.js";
import { describe } from "./verdict.js";

const IN_USE = "In use now";
// The median of fewer would show whoever holds the pole.
const LEAST_POLE_PHOTOS = 3;
const deployment = document.querySelector("[name=deployment]");
const marking = new Marking(() => show(null));
const proposals = new Proposals(marking);

// The calibration on show, and where it comes from.
let shown = {};
// The deployments whose calibrations were found from poles, and that nobody has confirmed.
let unchecked = [];

function show(calibration, origin) {
  shown = { calibration, origin };
  marking.isKept = origin === IN_USE;
  reveal({
    result: calibration,
    apply: origin !== IN_USE,
    "looks-right": origin === IN_USE && unchecked.includes(deployment.value),
  });
  byId("result").reset();
  byId("apply").textContent = deployment.value ? `Apply to ${deployment.value}` : "Apply";
  if (calibration) update(byId("verdict"), describe(calibration, origin));
  marking.showGrid(calibration);
}

async function calibrationOf(name) {
  const [{ deployments }, { steps }] = await Promise.all([get("deployments"), get("next-steps")]);
  unchecked = steps.find(({ kind }) => kind === "check_calibration")?.deployments ?? [];
  const id = deployments.find((row) => row.name === name)?.calibration_id;
  return id ? get(`calibrations/${id}`) : null;
}

async function showDeployment() {
  const name = deployment.value;
  setParameters({ deployment: name });
  proposals.follow(name);
  // Marks that have been applied were for the last deployment.
  if (shown.origin === IN_USE && marking.hasMarks) marking.clear();
  show(shown.origin === IN_USE ? null : shown.calibration, shown.origin);
  const [view, inUse] = name ? await Promise.all([latestView(name), calibrationOf(name)]) : [];
  if (name !== deployment.value) return;
  marking.photos.setView(view);
  if (!shown.calibration && !marking.hasMarks) show(inUse, IN_USE);
}

onSubmit(byId("marks"), async () => {
  let asked, fitted;
  await proposals.arrived();
  // The button is deaf meanwhile, so marks that change under a fit are fitted again.
  while (JSON.stringify(asked) !== JSON.stringify(marking.request())) {
    asked = marking.request();
    const photos = await marking.photos.samples(asked.method === "poles" ? LEAST_POLE_PHOTOS : 1);
    fitted = await post("calibrations/fit", { ...asked, photos });
    await proposals.arrived();
  }
  show(fitted, "This fit");
  byId("result").scrollIntoView({ block: "nearest" });
});

onSubmit(byId("result"), async () => {
  const name = deployment.value;
  if (!name) throw new Error("Choose the deployment to apply it to, at the top of the page.");
  const { calibration, origin } = shown;
  const { id } = await post("calibrations", { document: calibration.document });
  const follow = (undone) =>
    shown.calibration === calibration && show(calibration, undone ? origin : IN_USE);
  await edit({ kind: "calibration", deployment: name, calibration_id: id }, follow);
  unchecked = unchecked.filter((other) => other !== name);
  follow(false);
});

byId("looks-right").addEventListener("click", async () => {
  const checked = await post("poles/confirm", { deployment: deployment.value });
  unchecked = unchecked.filter((other) => other !== checked.deployment);
  reveal({ "looks-right": false });
  const next =
    unchecked[0] &&
    html("a", { href: address("/calibrate", { deployment: unchecked[0] }) }, "Check the next");
  announce(`Checked ${checked.deployment}`, next);
});

onFile(byId("calibration-file"), async (file) => {
  const document = await new Response(file).json().catch(() => {
    throw new Error(
      `${file.name} is not a calibration. Give a file written by wildspeed calibrate.`,
    );
  });
  show(await post("calibrations", { document }), file.name);
});

byId("save-calibration").addEventListener("click", () =>
  saveFile(`${deployment.value || "calibration"}.json`, JSON.stringify(shown.calibration.document)),
);
deployment.addEventListener("change", () => {
  if (marking.mayLeaveView()) showDeployment();
  else deployment.value = parameter("deployment") ?? "";
});

offer(deployment, [], parameter("deployment") ?? "");
onSummary(({ choices }) =>
  offer(
    deployment,
    choices.deployments.map((name) => [name, name]),
  ),
);
showDeployment();
