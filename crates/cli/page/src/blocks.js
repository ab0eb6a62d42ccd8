// Each kind of block, drawn.

import { addressOfDetail } from "./data.js";
import { make, notes, sentence } from "./dom.js";
import { flameView } from "./flame.js";
import { chartsView } from "./series.js";
import { TableView } from "./table.js";
import { timelineView } from "./timeline.js";

/** @import { Block, Findings } from "./document.js" */

/** @type {(findings: Findings) => HTMLElement} */
function findingsView({ title, entries }) {
  const items = entries.map(({ lines: [evidence = "", ...remedy], link }) => {
    const more = link ? [" ", make("a", { href: addressOfDetail(link) }, "Details")] : [];
    const first = make("p", {}, ...sentence(evidence), ...more);
    return make("li", {}, first, ...(remedy.length ? [make("p", {}, ...sentence(remedy.join(" ")))] : []));
  });
  return make("section", { className: "findings" }, make("h3", {}, title), make("ol", {}, ...items));
}

/** @type {(block: Block) => HTMLElement} */
export function blockView(block) {
  if ("lead" in block) return make("p", { className: "lead" }, ...sentence(block.lead));
  if ("command" in block) return make("pre", {}, block.command);
  if ("notes" in block) return notes(block.notes);
  if ("findings" in block) return findingsView(block.findings);
  if ("table" in block) return new TableView(block.table).element;
  if ("timeline" in block) return timelineView(block.timeline);
  if ("charts" in block) return chartsView(block.charts);
  return flameView(block.flame);
}
