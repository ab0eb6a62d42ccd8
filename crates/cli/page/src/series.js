// Figures over time: a small chart for each series, all on one axis.
//
// Each chart is scaled from zero to its own highest figure. Pointing at a time, or choosing one with the arrow
// keys, gives every series' figure for it.

import { addressOfDetail } from "./address.js";
import { make, words } from "./dom.js";

/** @import { Settings } from "./address.js" */
/** @import { Part } from "./blocks.js" */
/** @import { Charts, Series } from "./document.js" */

const SVG = "http://www.w3.org/2000/svg";
/** What a label on the axis needs for each of its characters, and beside them. */
const PX_PER_CHARACTER = 7.5;
const PX_BETWEEN_LABELS = 24;
const RECENT = [
  { label: "the last day", ms: 86_400_000 },
  { label: "the last 6 hours", ms: 21_600_000 },
  { label: "the last hour", ms: 3_600_000 },
  { label: "the last 10 minutes", ms: 600_000 },
  { label: "the last minute", ms: 60_000 },
];

/** @type {(name: string, labels: string[]) => HTMLSelectElement} */
function choiceOf(name, labels) {
  return make("select", { ariaLabel: name }, ...labels.map((label) => make("option", {}, label)));
}

/** @param {Series} series */
function seriesRow({ name, link, figures }) {
  const picture = document.createElementNS(SVG, "svg");
  picture.setAttribute("viewBox", "0 0 1 1");
  picture.setAttribute("preserveAspectRatio", "none");
  const shape = picture.appendChild(document.createElementNS(SVG, "path"));
  const figure = make("span", { className: "figure" });
  const plot = make("div", { className: "plot", ariaHidden: "true" }, picture);
  const label = link ? make("a", { href: addressOfDetail(link) }, ...words(name)) : make("span", {}, ...words(name));
  return { element: make("div", { className: "series" }, label, plot, figure), shape, figure, figures, highest: "" };
}

/** @type {(charts: Charts, settings: Settings) => Part} */
export function chartsView({ edges, measures, groups }, settings) {
  const end = edges.at(-1)?.ms ?? 0;
  const spans = [{ label: "all of the history", ms: end }, ...RECENT.filter(({ ms }) => ms < end / 1.5)];
  const measure = choiceOf("What to draw", measures);
  const span = choiceOf(
    "Which time to draw",
    spans.map(({ label }) => label),
  );
  const axis = make("div", { className: "axis", ariaHidden: "true" });
  const status = make("p", { className: "status", ariaLive: "polite" });
  const area = make("div", { tabIndex: 0, role: "group", ariaLabel: "Charts" });
  /** @type {ReturnType<typeof seriesRow>[]} */
  const rows = [];
  for (const { title, series } of groups.filter((group) => group.series.length)) {
    const more = series.map(seriesRow);
    area.append(make("h4", {}, title), ...more.map((row) => row.element));
    rows.push(...more);
  }

  /** The first stretch in view. */
  let first = 0;
  /** @type {number | undefined} */
  let pointed;
  /** How far across the charts an edge is, from 0 to 1. @type {(edge: number) => number} */
  const across = (edge) => 1 - (end - (edges[edge]?.ms ?? end)) / (end - (edges[first]?.ms ?? 0) || 1);

  /** @param {number | undefined} stretch */
  function point(stretch) {
    pointed = stretch === undefined ? undefined : Math.min(Math.max(stretch, first), edges.length - 2);
    area.classList.toggle("pointed", pointed !== undefined);
    if (pointed === undefined) {
      status.textContent = "Each chart goes from zero to its highest figure. Point at a time, or press ← or →.";
    } else {
      status.textContent = `From ${edges[pointed]?.label} to ${edges[pointed + 1]?.label}`;
      area.style.setProperty("--pointed-left", `${100 * across(pointed)}%`);
      area.style.setProperty("--pointed-width", `${100 * (across(pointed + 1) - across(pointed))}%`);
    }
    for (const { figure, figures, highest } of rows)
      figure.textContent = pointed === undefined ? highest : (figures[measure.selectedIndex]?.texts[pointed] ?? "");
  }

  function drawAxis() {
    const width = axis.clientWidth;
    let free = 0;
    const ticks = edges.flatMap(({ label }, edge) => {
      const [left, room] = [across(edge) * width, label.length * PX_PER_CHARACTER];
      if (left < free || left + room > width) return [];
      free = left + room + PX_BETWEEN_LABELS;
      const tick = make("span", {}, label);
      tick.style.left = `${left}px`;
      return [tick];
    });
    axis.replaceChildren(...ticks);
  }

  function draw() {
    const from = end - (spans[span.selectedIndex]?.ms ?? end);
    first = edges.findLastIndex(({ ms }) => ms <= from);
    for (const row of rows) {
      const { values = [], texts = [] } = row.figures[measure.selectedIndex] ?? {};
      const most = Math.max(0, ...values.slice(first).map((value) => value ?? 0));
      row.highest = most ? `up to ${texts[values.indexOf(most, first)]}` : "-";
      const bars = values.map((value, at) =>
        value && at >= first ? `M${across(at)} 1V${1 - value / most}H${across(at + 1)}V1Z` : "",
      );
      row.shape.setAttribute("d", bars.join(""));
    }
    drawAxis();
    point(undefined);
  }

  const choices = Object.entries({ measure, span });
  for (const [name, choice] of choices) choice.onchange = () => settings.set(name, String(choice.selectedIndex || ""));
  function followAddress() {
    for (const [name, choice] of choices) choice.selectedIndex = choice.options[Number(settings.get(name))]?.index ?? 0;
    draw();
  }

  area.onpointerdown = area.onpointermove = ({ clientX }) => {
    const { left, width } = axis.getBoundingClientRect();
    const place = (clientX - left) / width;
    point(place < 0 || place > 1 ? undefined : edges.findLastIndex((_, edge) => across(edge) <= place));
  };
  // A finger leaves as soon as it is lifted, which is when the reader looks at the figures.
  area.onpointerleave = ({ pointerType }) => pointerType === "touch" || point(undefined);
  area.onblur = () => point(undefined);
  area.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    point(pointed === undefined ? (step > 0 ? first : edges.length) : pointed + step);
  };
  new ResizeObserver(drawAxis).observe(axis);
  const head = make("div", { className: "head" }, make("h3", {}, "Over time"), measure, span);
  const top = make("div", { className: "top" }, head, status, make("div", { className: "series" }, axis));
  return { element: make("section", { className: "charts" }, top, area), followAddress };
}
