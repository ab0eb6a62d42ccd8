// Boxes in lanes, which is what both the timeline and the flame graph are.
//
// The boxes are painted on a canvas, so there can be very many. Only those in view that are wide enough to
// read get an element, for their label. The chart is one stop for the Tab key, and the arrow keys choose a box.

import * as d3 from "../vendor/d3.js";
import { make } from "./dom.js";

/**
 * @typedef {object} Box
 * @property {number} start
 * @property {number} end
 * @property {string} label
 * @property {string} description
 * @property {string} kind Boxes of one kind have one colour.
 * @property {() => void} open
 */
/** @typedef {{heading?: string, boxes: Box[]}} Lane Its boxes are in order, and do not overlap. */

const LANE_PX = 22;
const NARROWEST_LABEL_PX = 28;
/** A box that is narrower than the pointer can be chosen from this far away. */
const REACH_PX = 3;
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, number>} */
const hues = new Map([
  ["compile", 210],
  ["link", 30],
  ["configure", 280],
  ["archive", 170],
  ["run", 110],
  ["tool", 55],
  ["shell", 55],
]);
const byEnd = d3.bisector((/** @type {Box} */ box) => box.end);

/** @type {(kind: string) => string} */
function colourOf(kind) {
  const hue = hues.get(kind) ?? [...kind].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  hues.set(kind, hue);
  return darkScheme.matches ? `hsl(${hue} 35% 29%)` : `hsl(${hue} 60% 79%)`;
}

export class Chart {
  #canvas = make("canvas");
  #labels = make("div", { className: "labels" });
  /** @type {{lane: number, box: Box} | undefined} */
  #chosen;
  #isDrawDue = false;
  #lanes;
  #hint;
  /** The stretch that is in view, in the boxes' own unit. */
  from = 0;
  to = 1;
  /** Called when a key has chosen a box that is out of view. @type {((box: Box) => void) | undefined} */
  reveal;

  /**
   * @param {string} name
   * @param {string} hint What to say while no box is chosen.
   * @param {Lane[]} lanes
   */
  constructor(name, hint, lanes) {
    this.#lanes = lanes;
    this.#hint = hint;
    const sheet = make("div", { className: "sheet" }, this.#canvas, this.#labels);
    sheet.style.height = `${lanes.length * LANE_PX}px`;
    this.status = make("p", { className: "status", ariaLive: "polite" }, hint);
    this.area = make("div", { className: "lanes", tabIndex: 0, role: "application", ariaLabel: name }, sheet);
    this.area.onscroll = () => this.#drawSoon();
    this.area.onkeydown = (event) => this.#onKey(event);
    this.area.onpointerleave = () => this.area.matches(":focus") || this.#choose(undefined);
    sheet.onpointermove = (event) => event.pointerType === "touch" || this.#choose(this.#under(event));
    sheet.onclick = (event) => {
      // A finger points at nothing before it taps.
      this.#choose(this.#under(event));
      this.#chosen?.box.open();
    };
    new ResizeObserver(() => this.#draw()).observe(this.area);
    darkScheme.addEventListener("change", () => this.#drawSoon());
  }

  /** @type {(from: number, to: number) => void} */
  show(from, to) {
    [this.from, this.to] = [from, to];
    this.#drawSoon();
  }

  /** The box that the pointer or the keys have chosen, if it is in view. */
  get chosenBox() {
    const box = this.#chosen?.box;
    return box && this.#isInView(box) ? box : undefined;
  }

  /** A new hint ends the choice of any box but the one that it describes. @param {string} hint */
  set hint(hint) {
    if (hint === this.#hint) return;
    this.#hint = hint;
    this.status.textContent = hint;
    if (this.#chosen?.box.description !== hint) this.#choose(undefined);
  }

  get #pxPerUnit() {
    return this.area.clientWidth / (this.to - this.from);
  }

  /** @type {(lane: number, position: number) => Box | undefined} */
  #nearest(lane, position) {
    const boxes = this.#lanes[lane]?.boxes ?? [];
    const next = byEnd.left(boxes, position);
    const near = boxes.slice(Math.max(next - 1, 0), next + 1);
    return d3.least(near, (box) => Math.max(box.start - position, position - box.end));
  }

  /** @type {(event: MouseEvent) => {lane: number, box: Box} | undefined} */
  #under(event) {
    const { left, top } = this.#labels.getBoundingClientRect();
    const lane = Math.floor((event.clientY - top) / LANE_PX);
    const position = this.from + (event.clientX - left) / this.#pxPerUnit;
    const box = this.#nearest(lane, position);
    return box && Math.max(box.start - position, position - box.end) * this.#pxPerUnit <= REACH_PX
      ? { lane, box }
      : undefined;
  }

  /** @param {{lane: number, box: Box} | undefined} chosen */
  #choose(chosen) {
    if (chosen?.box === this.#chosen?.box) return;
    this.#chosen = chosen;
    this.status.textContent = chosen?.box.description ?? this.#hint;
    this.area.classList.toggle("pointing", Boolean(chosen));
    this.#drawSoon();
  }

  /** @type {(box: Box) => boolean} */
  #isInView(box) {
    return box.end > this.from && box.start < this.to;
  }

  /** @type {(across: number, down: number) => void} */
  #move(across, down) {
    let { lane, box } = this.#chosen ?? { lane: -1, box: undefined };
    if (box && across) {
      const boxes = this.#lanes[lane]?.boxes ?? [];
      box = boxes[boxes.indexOf(box) + across];
    } else {
      const middle = box ? (Math.max(box.start, this.from) + Math.min(box.end, this.to)) / 2 : this.from;
      const step = box ? down : 1;
      do {
        lane += step;
        box = this.#nearest(lane, middle + (this.to - this.from) * 1e-9);
      } while (!box && this.#lanes[lane]);
    }
    if (!box || !(this.#isInView(box) || this.reveal)) return;
    if (!this.#isInView(box)) this.reveal?.(box);
    this.#choose({ lane, box });
    const { scrollTop, clientHeight } = this.area;
    this.area.scrollTop = Math.min(Math.max(scrollTop, (lane + 1) * LANE_PX - clientHeight), (lane - 1) * LANE_PX);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: () => this.#move(-1, 0),
      ArrowRight: () => this.#move(1, 0),
      ArrowUp: () => this.#move(0, -1),
      ArrowDown: () => this.#move(0, 1),
      Enter: () => this.#chosen?.box.open(),
    };
    const action = event.altKey || event.ctrlKey || event.metaKey ? undefined : actions[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  #drawSoon() {
    if (!this.#isDrawDue) requestAnimationFrame(() => this.#draw());
    this.#isDrawDue = true;
  }

  #draw() {
    this.#isDrawDue = false;
    const { clientWidth: width, clientHeight: height, scrollTop } = this.area;
    const pen = this.#canvas.getContext("2d");
    if (!pen || !width) return;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.#canvas.style.height = `${height}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const scale = this.#pxPerUnit;
    const labels = document.createDocumentFragment();
    /** @type {(text: string, className: string, lane: number, left: number, length: number) => void} */
    const addLabel = (text, className, lane, left, length) => {
      const label = labels.appendChild(make("span", { className }, text));
      Object.assign(label.style, { top: `${lane * LANE_PX}px`, left: `${left}px`, width: `${length}px` });
    };
    for (let lane = Math.floor(scrollTop / LANE_PX); lane * LANE_PX < scrollTop + height; lane++) {
      const { heading, boxes = [] } = this.#lanes[lane] ?? {};
      if (heading) addLabel(heading, "heading", lane, 0, width);
      for (const box of boxes.slice(byEnd.left(boxes, this.from))) {
        if (box.start >= this.to) break;
        const left = Math.max((box.start - this.from) * scale, 0);
        const length = Math.min((box.end - this.from) * scale, width) - left;
        pen.fillStyle = colourOf(box.kind);
        // A gap of one pixel sets neighbours apart, unless they are too thin to spare it.
        pen.fillRect(left, lane * LANE_PX - scrollTop, length > 3 ? length - 1 : Math.max(length, 0.5), LANE_PX - 1);
        if (length >= NARROWEST_LABEL_PX) addLabel(box.label, "label", lane, left, length);
        if (box === this.#chosen?.box) addLabel("", "chosen", lane, left, Math.max(length, 4));
      }
    }
    this.#labels.replaceChildren(labels);
  }
}
