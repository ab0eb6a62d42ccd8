// Zooming and moving a chart along its axis of time, by wheel, mouse and fingers.

import * as d3 from "../vendor/d3.js";

/** @import { D3ZoomEvent, ZoomBehavior } from "d3-zoom" */
/** @import { Box, Chart } from "./chart.js" */

/** The least time that can fill the chart, in microseconds. */
const CLOSEST_ZOOM = 100;

export class Zoom {
  /** @type {ZoomBehavior<HTMLElement, unknown>} */
  #behaviour = d3.zoom();
  #surface;
  #chart;
  #end;
  onGestureEnd = () => {};

  /**
   * @param {HTMLElement} surface What takes the gestures. It has the chart's left edge.
   * @param {Chart} chart
   * @param {number} end
   * @param {(width: number) => void} onChange
   */
  constructor(surface, chart, end, onChange) {
    this.#surface = d3.select(surface);
    this.#chart = chart;
    this.#end = end;
    this.#behaviour
      .scaleExtent([1, Math.max(end / CLOSEST_ZOOM, 1)])
      .touchable(true)
      // A plain turn of the wheel scrolls the page. So does a single finger, which D3 would keep from doing so.
      .filter((event) =>
        event.type === "wheel" ? event.ctrlKey : event.touches ? event.touches.length > 1 : !event.button,
      )
      .on("zoom", (/** @type {D3ZoomEvent<HTMLElement, unknown>} */ { transform }) => {
        const width = chart.area.clientWidth;
        if (!width) return;
        chart.show((transform.invertX(0) / width) * end, (transform.invertX(width) / width) * end);
        onChange(width);
      })
      .on("end", ({ sourceEvent }) => sourceEvent && this.onGestureEnd());
    this.#surface.call(this.#behaviour).on("dblclick.zoom", null);
    this.#followOneFinger(surface);
    chart.show(0, end);
    chart.reveal = (box) => this.#centreOn(box);
    // D3 counts in pixels, so it is set again from the times in view whenever the width changes.
    new ResizeObserver(() => this.show(chart.from, chart.to)).observe(chart.area);
  }

  /** The style sheet leaves moves up and down to the browser, and gives the page those to the side. @param {HTMLElement} surface */
  #followOneFinger(surface) {
    /** @type {number | undefined} */
    let lastX;
    // A second finger makes it a pinch.
    surface.onpointerdown = ({ pointerType, isPrimary, clientX }) => {
      lastX = pointerType === "touch" && isPrimary ? clientX : undefined;
    };
    surface.onpointermove = ({ clientX }) => {
      if (lastX === undefined) return;
      const scale = this.#end / (this.#chart.to - this.#chart.from);
      this.#behaviour.translateBy(this.#surface, (clientX - lastX) / scale, 0);
      lastX = clientX;
    };
    surface.onpointerup = surface.onpointercancel = () => {
      if (lastX !== undefined) this.onGestureEnd();
      lastX = undefined;
    };
  }

  /** @param {Box} box */
  #centreOn({ start, end }) {
    this.#behaviour.translateTo(this.#surface, ((start + end) / 2 / this.#end) * this.#chart.area.clientWidth, 0);
  }

  /** @type {(from: number, to: number) => void} */
  show(from, to) {
    this.#chart.show(from, to);
    const width = this.#chart.area.clientWidth;
    if (!width) return;
    /** @type {[[number, number], [number, number]]} */
    const extent = [
      [0, 0],
      [width, 0],
    ];
    const transform = d3.zoomIdentity.scale(this.#end / (to - from)).translate((-from / this.#end) * width, 0);
    this.#behaviour.extent(extent).translateExtent(extent).transform(this.#surface, transform);
  }

  /** Zooms about the chosen box, or else about the middle. @param {number} factor */
  scaleBy(factor) {
    const box = this.#chart.chosenBox;
    this.#behaviour.scaleBy(this.#surface, factor);
    if (box) this.#centreOn(box);
  }
}
