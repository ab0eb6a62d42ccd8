// The box in which a table scrolls. The names stay at its left edge, and the other columns pass beneath them.

import { make } from "./dom.js";

export class Scroller {
  #headings;
  /** What to bring into view when the box first has a size. @type {{line?: HTMLElement, heading?: HTMLElement}} */
  startAt = {};

  /**
   * @param {HTMLTableElement} grid
   * @param {HTMLElement[]} headings
   * @param {() => void} onNearEnd
   */
  constructor(grid, headings, onNearEnd) {
    this.#headings = headings;
    // Firefox would make a box that scrolls a second stop for the Tab key.
    const box = make("div", { className: "scroller", tabIndex: -1 }, grid);
    this.element = box;
    box.onscroll = () => box.scrollHeight - box.scrollTop < 2 * box.clientHeight && onNearEnd();
    const [names] = headings;
    if (!names) return;
    // This keeps the browser from bringing a column to rest beneath the names.
    new ResizeObserver(() => {
      box.style.setProperty("--width-of-names", `${names.getBoundingClientRect().width}px`);
      if (box.clientWidth) this.#goToStart(names);
    }).observe(names);
  }

  /** @param {HTMLElement} names */
  #goToStart(names) {
    const [box, { line, heading }] = [this.element, this.startAt];
    this.startAt = {};
    if (line && line.offsetTop > box.clientHeight / 2) box.scrollTop = line.offsetTop - box.clientHeight / 2;
    if (heading && heading.offsetLeft + heading.offsetWidth > box.clientWidth + 1)
      box.scrollLeft = heading.offsetLeft - names.offsetWidth;
  }

  /** Scrolls one column to the right (1) or the left (-1), and says whether it could. @param {1 | -1} direction */
  step(direction) {
    const [names, ...others] = this.#headings.map((heading) => heading.getBoundingClientRect());
    const distances = others.map(({ left }) => direction * (left - (names?.right ?? 0))).filter((px) => px > 1);
    const before = this.element.scrollLeft;
    this.element.scrollLeft += direction * Math.min(...distances, this.element.clientWidth);
    return this.element.scrollLeft !== before;
  }
}
