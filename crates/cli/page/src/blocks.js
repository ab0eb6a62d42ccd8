// Each kind of block, drawn.

import { addressOfDetail } from "./address.js";
import { make, notes, sentence } from "./dom.js";
import { flameView } from "./flame.js";
import { chartsView } from "./series.js";
import { TableView } from "./table.js";
import { timelineView } from "./timeline.js";

/** @import { Settings } from "./address.js" */
/** @import { Block, Findings } from "./document.js" */

/**
 * @typedef {object} Part
 * @property {HTMLElement} element
 * @property {() => void | Promise<void>} [followAddress] Called whenever the address changes and names its view.
 */

/** @type {(findings: Findings) => HTMLElement} */
function findingsView({ title, entries }) {
  const items = entries.map(({ lines: [evidence = "", ...remedy], link }) => {
    const more = link ? [" ", make("a", { href: addressOfDetail(link) }, "Details")] : [];
    const first = make("p", {}, ...sentence(evidence), ...more);
    return make("li", {}, first, ...(remedy.length ? [make("p", {}, ...sentence(remedy.join(" ")))] : []));
  });
  return make("section", { className: "findings" }, make("h3", {}, title), make("ol", {}, ...items));
}

/** @type {(block: Block, settings: Settings) => Part} */
export function blockView(block, settings) {
  if ("lead" in block) return { element: make("p", { className: "lead" }, ...sentence(block.lead)) };
  if ("command" in block) return { element: make("pre", {}, block.command) };
  if ("notes" in block) return { element: notes(block.notes) };
  if ("findings" in block) return { element: findingsView(block.findings) };
  if ("table" in block) return new TableView(block.table, settings);
  if ("timeline" in block) return timelineView(block.timeline, settings);
  if ("charts" in block) return chartsView(block.charts, settings);
  return flameView(block.flame, settings);
}
