// Making elements. Names reach the page only as text nodes and as properties, so they stay text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element called ${id}.`);
  return element;
}

/**
 * A sentence in which names stand between backticks, as they do in the text report.
 * @type {(text: string) => (Node | string)[]}
 */
export function sentence(text) {
  return text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? make("code", {}, piece) : piece));
}

/** Small print. @type {(sentences: string[]) => HTMLElement} */
export function notes(sentences) {
  return make("div", { className: "notes" }, ...sentences.map((text) => make("p", {}, ...sentence(text))));
}

/**
 * The way back from the last of some places to those that it lies within.
 * @type {(label: string, places: {name: string, href: string}[]) => HTMLElement}
 */
export function trail(label, places) {
  const steps = places.map(({ name, href }, at) =>
    at < places.length - 1 ? make("a", { href }, name) : make("span", { ariaCurrent: "location" }, name),
  );
  return make("nav", { className: "trail", ariaLabel: label }, ...steps);
}
