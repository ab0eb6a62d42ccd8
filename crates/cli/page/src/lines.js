// One row of a table, drawn.

import { addressOfDetail } from "./address.js";
import { make, words } from "./dom.js";
import { cellOf, figuresOf } from "./rows.js";

/** @import { Column } from "./columns.js" */
/** @import { Branch } from "./rows.js" */

const DEEPEST_INDENT = 16;

/** @type {(part: string) => HTMLElement} */
export function swatch(part) {
  return make("i", { className: `part ${part.replaceAll(" ", "-")}` });
}

/** @type {(barParts: string[], lengths?: number[]) => HTMLElement[]} */
function barCell(barParts, lengths) {
  const parts = barParts.map((part, at) => {
    const element = swatch(part);
    element.style.setProperty("--length", String(lengths?.[at] ?? 0));
    return element;
  });
  return parts.length ? [make("td", { className: "bar" }, make("div", {}, ...parts))] : [];
}

/**
 * Gives a line the figures that its row has now, which can depend on whether it is open.
 * @type {(line: HTMLTableRowElement, branch: Branch, columns: Column[], barParts: string[]) => void}
 */
export function fillLine(line, branch, columns, barParts) {
  const figures = figuresOf(branch);
  const cells = columns.slice(1).map(({ index, isText, className }) => {
    const text = cellOf(figures, index);
    return make("td", { className }, ...(isText ? words(text) : [text]));
  });
  // The name stays, so that a double click can select it.
  while (line.cells.length > 1) line.deleteCell(-1);
  line.append(...cells, ...barCell(barParts, figures.bar));
  if (branch.children.length) line.ariaExpanded = String(branch.isOpen);
}

/** A line that has only its name so far. @type {(branch: Branch) => HTMLTableRowElement} */
export function emptyLine({ row }) {
  const depth = row.depth ?? 0;
  const text = words(row.name);
  const name = row.link ? [make("a", { href: addressOfDetail(row.link), tabIndex: -1 }, ...text)] : text;
  const toggle = make("span", { className: "toggle", ariaHidden: "true" });
  const first = make("td", { className: "text" }, toggle, ...name);
  first.style.setProperty("--depth", String(Math.min(depth, DEEPEST_INDENT)));
  const className = row.isFooter ? "footer" : row.isMatch ? "match" : "";
  return make("tr", { tabIndex: -1, ariaLevel: String(depth + 1), className }, first);
}
