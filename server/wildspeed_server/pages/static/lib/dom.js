// Builds elements. Strings always become text nodes, so users' text stays text.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** Replace an element's children. Lists are flattened; `null`, `false` and "" are left out. */
export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  keepingFocus(element, () => element.replaceChildren(...shown));
  return element;
}

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** An HTML element, such as `html("p.note.warn", { id: "why" }, "Text")`. */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return furnish(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS(SVG, tag), attributes, children);
}

export function icon(name) {
  const symbol = svg("use", { href: new URL(`../icons.svg#${name}`, import.meta.url) });
  return svg("svg", { class: "icon", "aria-hidden": "true" }, symbol);
}

/** `tone` is good, warn, bad, truth, or nothing. */
export const tag = (text, tone) => html(tone ? `span.tag.${tone}` : "span.tag", {}, text);

export const muted = (...children) => html("span.muted", {}, children);

export const items = (texts) => texts.map((text) => html("li", {}, text));

export const cautions = (warnings) =>
  warnings.length > 0 && html("ul.cautions", { "aria-label": "Cautions" }, items(warnings));

/** The terms of a `<dl class="facts">`, from [name, value] pairs. Those with no value are skipped. */
export function facts(pairs) {
  return pairs
    .filter(([, value]) => value || value === 0)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}

/** Run `change`, then give the focus back: to the same element, its like, or the one in its place. */
function keepingFocus(element, change) {
  const focused = document.activeElement;
  if (!element.isConnected || !element.contains(focused)) return change();
  const peers = () => [...element.querySelectorAll(focused.localName)];
  const identity = (peer) => peer.dataset.key ?? peer.getAttribute("href") ?? peer.textContent;
  const place = peers().indexOf(focused);
  change();
  const heir = focused.isConnected
    ? focused
    : (peers().find((peer) => identity(peer) === identity(focused)) ??
      peers()[place] ??
      peers().at(-1));
  heir?.focus({ preventScroll: true });
}

/** Like `fill`, for live updates: unchanged children stay, with their pictures and selection. */
export function update(element, ...children) {
  const stale = [...element.childNodes];
  const wanted = [...fill(new DocumentFragment(), children).childNodes].map((child) => {
    const index = stale.findIndex((old) => old.isEqualNode(child));
    return index < 0 ? child : stale.splice(index, 1)[0];
  });
  arrange(element, wanted);
}

/** Make these nodes the element's children, moving as few as possible. */
export function arrange(element, wanted) {
  const kept = new Set(wanted);
  keepingFocus(element, () => {
    for (const child of [...element.childNodes]) if (!kept.has(child)) child.remove();
    wanted.forEach((child, index) => {
      const there = element.childNodes[index] ?? null;
      if (there !== child) element.insertBefore(child, there);
    });
  });
}

/** Show or hide elements by ID, as in `reveal({ empty: true, content: false })`. */
export function reveal(shown) {
  for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
}

export function saveFile(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
