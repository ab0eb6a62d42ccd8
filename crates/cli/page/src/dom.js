// Making elements. Names reach the page only as text nodes and as properties, so they stay text.

/** The same width as in page.css. */
export const narrowWindow = matchMedia("(max-width: 600px)");
/** A line may end after a part of a path or of a C++ name, and before its arguments. */
const BETWEEN_WORDS = /(?<=[/\\,;=]|::)|(?=[(<])/;
/** It may end after an underscore or a dot, or before a capital, only in a word that is longer than this. */
const LONGEST_WHOLE_WORD = 20;
const WITHIN_LONG_WORD = /(?<=[a-z\d][_.])(?=[a-zA-Z])|(?<=[a-z])(?=[A-Z])/;
/** A press that moves further than this is a drag, and not a click. */
const CLICK_SLACK_PX = 3;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  // Dragging over a link then selects its text.
  if (tag === "a") element.draggable = false;
  element.append(...children);
  return element;
}

/** @type {(id: string) => HTMLElement} */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no element called ${id}.`);
  return element;
}

/** A name, with the places marked at which its line may end. @type {(name: string) => (Node | string)[]} */
export function words(name) {
  /** @param {string} word */
  const parts = (word) => (word.length > LONGEST_WHOLE_WORD ? word.split(WITHIN_LONG_WORD) : [word]);
  const pieces = name.split(BETWEEN_WORDS).flatMap(parts);
  return pieces.flatMap((piece, at) => (at ? [make("wbr"), piece] : [piece]));
}

/**
 * A sentence in which names stand between backticks, as they do in the text report.
 * @type {(text: string) => (Node | string)[]}
 */
export function sentence(text) {
  return text.split(/`([^`]*)`/).map((piece, at) => (at % 2 ? make("code", {}, ...words(piece)) : piece));
}

/** Small print. @type {(sentences: string[]) => HTMLElement} */
export function notes(sentences) {
  return make("div", { className: "notes" }, ...sentences.map((text) => make("p", {}, ...sentence(text))));
}

/** The way back from the last of some places to those that it lies within. @param {string} label */
export function trail(label) {
  const element = make("nav", { className: "trail", ariaLabel: label });
  /** @param {{name: string, href: string}[]} places */
  const show = (places) => {
    const steps = places.map(({ name, href }, at) =>
      at < places.length - 1
        ? make("a", { href }, ...words(name))
        : make("span", { ariaCurrent: "location" }, ...words(name)),
    );
    element.replaceChildren(...steps);
  };
  return { element, show };
}

/** Keeps a drag that selects a name from also opening or folding it. @param {HTMLElement} element */
export function allowSelecting(element) {
  let pressedAt = { x: 0, y: 0 };
  element.addEventListener("pointerdown", ({ x, y }) => {
    pressedAt = { x, y };
  });
  /** @param {MouseEvent} click */
  const ignoreIfDrag = (click) => {
    // A click that a key made has no count.
    const isDrag = click.detail > 0 && Math.hypot(click.x - pressedAt.x, click.y - pressedAt.y) > CLICK_SLACK_PX;
    if (!isDrag || getSelection()?.isCollapsed) return;
    click.preventDefault();
    click.stopPropagation();
  };
  element.addEventListener("click", ignoreIfDrag, { capture: true });
}
