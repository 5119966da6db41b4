// Single-key shortcuts, which stand aside while the user types or a dialog is open.

const TYPING = "input:not([type=checkbox], [type=radio], [type=range]), select, textarea";
const OWN_KEYS = {
  " ": "button, summary, input",
  Enter: "a, button, summary",
  ArrowLeft: "[type=range], [type=radio]",
  ArrowRight: "[type=range], [type=radio]",
};

/** `actions` maps an `event.key` (letters in lower case) to a function of the event. */
export function bindKeys(actions) {
  document.addEventListener("keydown", (event) => {
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
    if (!actions[key] || browsers || event.defaultPrevented) return;
    if (event.target.matches(TYPING) || document.querySelector("dialog[open]")) return;
    if (OWN_KEYS[key] && event.target.matches(OWN_KEYS[key])) return;
    event.preventDefault();
    actions[key](event);
  });
}

bindKeys({ "?": () => document.getElementById("keys")?.showModal() });
