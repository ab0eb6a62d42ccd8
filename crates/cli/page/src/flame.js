// The call tree as a flame graph: each phase is as wide as its time, and lies under the phase that called it.

import * as d3 from "../vendor/d3.js";
import { Chart } from "./chart.js";
import { make, trail } from "./dom.js";

/** @import { PartitionLayout } from "d3-hierarchy" */
/** @import { Settings } from "./address.js" */
/** @import { Part } from "./blocks.js" */
/** @import { Frame } from "./document.js" */
/** @import { Lane } from "./chart.js" */
/** @typedef {Frame & {index: number, children: Call[]}} Call */

const FLAME_HINT = "Each phase is as wide as its total time. Click one to zoom in.";

/** @type {(frames: Frame[]) => Call} */
function callTree(frames) {
  const root = { name: "all", about: "100% of the time of all threads", depth: -1, ns: 0, index: 0, children: [] };
  /** @type {Call[]} */
  const around = [root];
  frames.forEach((frame, at) => {
    const call = { ...frame, index: at + 1, children: [] };
    around.length = frame.depth + 1;
    around.at(-1)?.children.push(call);
    around.push(call);
  });
  return root;
}

/** @type {(call: Call) => string} */
function describe({ name, about }) {
  return `${name}: ${about}`;
}

/**
 * The setting `zoom` is the index of the frame that fills the graph.
 * @type {(frames: Frame[], settings: Settings) => Part}
 */
export function flameView(frames, settings) {
  /** @param {Call} call */
  const addressOfZoom = ({ index }) => settings.addressWith("zoom", index ? String(index) : "");
  /** @type {PartitionLayout<Call>} */
  const layOut = d3.partition();
  const root = layOut(d3.hierarchy(callTree(frames)).sum((call) => call.ns));
  const nodes = root.descendants().filter(({ x0, x1 }) => x1 > x0);
  /** @type {Lane[]} */
  const lanes = [];
  for (const { data: call, depth, x0, x1 } of nodes) {
    const open = () => location.assign(addressOfZoom(call));
    const description = describe(call);
    lanes[depth] ??= { boxes: [] };
    lanes[depth].boxes.push({ start: x0, end: x1, label: call.name, kind: call.name, description, open });
  }
  const chart = new Chart("Flame graph", FLAME_HINT, lanes);
  const way = trail("Zoom");
  const followAddress = () => {
    const zoom = Number(settings.get("zoom"));
    const top = nodes.find((node) => node.data.index === zoom) ?? root;
    const places = top.ancestors().map(({ data: call }) => ({ name: call.name, href: addressOfZoom(call) }));
    const hadFocus = way.element.contains(document.activeElement);
    way.show(places.reverse());
    if (hadFocus) chart.area.focus();
    chart.show(top.x0, top.x1);
    chart.hint = top === root ? FLAME_HINT : describe(top.data);
  };
  const head = make("div", { className: "head" }, make("h3", {}, "Flame graph"), way.element);
  return { element: make("section", { className: "flame" }, head, chart.area, chart.status), followAddress };
}
