// Forms and dialogs.

import { html } from "./dom.js";

/** Throw the fault of the first field that is in use and not valid, and go to that field. */
function checkFields(form) {
  const field = [...form.elements].find(
    (field) => field.willValidate && !field.validity.valid && !field.closest("[hidden]"),
  );
  if (!field) return;
  field.closest("details")?.setAttribute("open", "");
  field.focus();
  const name = field.ariaLabel ?? field.labels[0].querySelector("span").textContent;
  throw new Error(`${name}: ${field.validationMessage}`);
}

/** Run `work(fields)` on submit, once at a time, and show any refusal beside the fields. */
export function onSubmit(form, work) {
  const problem = html("p.note.bad", { role: "alert" });
  let busy = false;
  form.append(problem);
  // The browser's own check gives up in silence on a field that is hidden.
  form.noValidate = true;
  for (const type of ["input", "reset"])
    form.addEventListener(type, () => (problem.textContent = ""));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = form.ariaBusy = true;
    problem.textContent = "";
    try {
      checkFields(form);
      await work(form.elements);
    } catch (error) {
      problem.textContent = error.message;
    } finally {
      busy = form.ariaBusy = false;
    }
  });
}

/** Run `work(file)` for each file that is chosen, even the same one again. */
export function onFile(input, work) {
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = "";
    if (file) work(file);
  });
}

/** Fill the page's list of time zones, and return the browser's own. */
export function offerZones() {
  const options = Intl.supportedValuesOf("timeZone").map((value) => html("option", { value }));
  document.getElementById("zones").replaceChildren(...options);
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

export const numberIn = (input) => (input.value === "" ? null : input.valueAsNumber);

export const textIn = (input) => input.value.trim() || null;

/** Offer [value, text] choices after the select's first, and keep the one that is chosen. */
export function offer(select, choices, chosen = select.value) {
  const listed = !chosen || choices.some(([value]) => value === chosen);
  const options = [...choices, ...(listed ? [] : [[chosen, chosen]])];
  const shown = [...select.options].slice(1).map((option) => [option.value, option.text]);
  // Replacing options closes an open list.
  if (JSON.stringify(shown) !== JSON.stringify(options)) {
    select.replaceChildren(
      select.options[0],
      ...options.map(([value, text]) => new Option(text, value)),
    );
  }
  select.value = chosen;
}

// A double click is one click. The second would act on whatever the first brought up, unseen.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not([data-repeats]), .canvas")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);

document.addEventListener("click", ({ target }) => {
  const dialog = target.closest("[data-close]")?.closest("dialog");
  // As with Escape, the dialog can object.
  if (dialog?.dispatchEvent(new Event("cancel", { cancelable: true }))) dialog.close();
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
});
