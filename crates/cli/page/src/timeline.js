// Steps or processes over time, with an axis that zooms.

import * as d3 from "../vendor/d3.js";
import { addressOfDetail } from "./address.js";
import { Chart } from "./chart.js";
import { make } from "./dom.js";
import { Zoom } from "./zoom.js";

/** @import { Settings } from "./address.js" */
/** @import { Part } from "./blocks.js" */
/** @import { Bar, Timeline } from "./document.js" */
/** @import { Box, Lane } from "./chart.js" */

const PX_PER_TICK = 110;
const PX_OF_A_TICK = 40;

/**
 * A bar is named like "compile src/parser/lexer.cc". Its label is "lexer.cc", since few bars have room for more.
 * @type {(bar: Bar) => Box}
 */
function boxOf({ name, kind, start, end, about, link }) {
  const subject = name.startsWith(`${kind} `) && kind !== "configure" ? name.slice(kind.length + 1) : name;
  // An output in brackets tells two compiles of one file apart, and has folders of its own.
  const file = subject.replace(/ \([^()]*\/[^()]*\)/, "");
  const label = file.slice(file.lastIndexOf("/", file.length - 2) + 1);
  return {
    start,
    end,
    kind,
    label,
    description: `${name}: ${about}`,
    open: () => location.assign(addressOfDetail(link)),
  };
}

/**
 * Puts each bar in the first lane that is free when it starts.
 * @type {(bars: Bar[]) => Lane[]}
 */
function lanesOf(bars) {
  /** @type {Lane[]} */
  const lanes = [];
  for (const box of bars.map(boxOf)) {
    const free = lanes.find(({ boxes }) => (boxes.at(-1)?.end ?? 0) <= box.start);
    if (free) free.boxes.push(box);
    else lanes.push({ boxes: [box] });
  }
  return lanes;
}

/** @type {(from: number, to: number, width: number) => HTMLElement[]} */
function ticksOf(from, to, width) {
  const [size, unit] = to >= 1e6 ? [1e6, "s"] : [1e3, "ms"];
  const lastWithRoom = to - ((to - from) * PX_OF_A_TICK) / width;
  return d3.ticks(from, lastWithRoom, Math.max(width / PX_PER_TICK, 2)).map((time) => {
    const tick = make("span", {}, `${(time / size).toLocaleString("en", { maximumFractionDigits: 6 })} ${unit}`);
    tick.style.left = `${((time - from) / (to - from)) * width}px`;
    return tick;
  });
}

/**
 * The setting `time` is the stretch in view, as two numbers of microseconds.
 * @type {(timeline: Timeline, settings: Settings) => Part}
 */
export function timelineView(timeline, settings) {
  const end = Math.max(timeline.end, 1);
  const groups = timeline.groups.filter(({ bars }) => bars.length);
  const lanes = groups.flatMap(({ title, bars }) => [{ heading: title, boxes: [] }, ...lanesOf(bars)]);
  const hint = "Click a bar to open it. To zoom, pinch, press + or -, or scroll with Ctrl held. Drag to move.";
  const chart = new Chart("Timeline", hint, lanes);
  const axis = make("div", { className: "axis", ariaHidden: "true" });
  const surface = make("div", { className: "surface" }, axis, chart.area);
  const zoom = new Zoom(surface, chart, end, (width) => axis.replaceChildren(...ticksOf(chart.from, chart.to, width)));

  const stretch = () => (chart.to - chart.from > end - 1 ? "" : [chart.from, chart.to].map(Math.round).join("-"));
  // Browsers limit how often the address may change, so it gets only the result of a gesture or of a held key.
  const store = () => settings.set("time", stretch());
  zoom.onGestureEnd = store;
  surface.onkeyup = store;
  // Opening a bar may cut a gesture short.
  surface.addEventListener("click", store, { capture: true });
  const followAddress = () => {
    if (settings.get("time") === stretch()) return;
    const [from = 0, to = 0] = settings.get("time").split("-").map(Number);
    if (from < to && to <= end) zoom.show(from, to);
    else zoom.show(0, end);
  };

  const controls = [
    { keys: ["+", "="], label: "Zoom in", factor: 2 },
    { keys: ["-"], label: "Zoom out", factor: 0.5 },
    { keys: ["0"], label: "Show all", factor: 0 },
  ];
  const buttons = controls.map(({ keys, label, factor }) => {
    chart.area.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (keys.includes(key) && !ctrlKey && !metaKey) zoom.scaleBy(factor);
    });
    const onclick = () => {
      zoom.scaleBy(factor);
      store();
    };
    return make("button", { type: "button", tabIndex: -1, onclick }, label);
  });
  const head = make("div", { className: "head" }, make("h3", {}, "Timeline"), ...buttons);
  return { element: make("section", { className: "timeline" }, head, surface, chart.status), followAddress };
}
