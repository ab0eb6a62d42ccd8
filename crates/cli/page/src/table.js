// A table that sorts and unfolds. It is one stop for the Tab key, and the arrow keys move within it.

import { addressOfDetail } from "./data.js";
import { make, notes } from "./dom.js";
import { byColumn, cellOf, nest, unfolded } from "./rows.js";

/** @import { Row, Table } from "./document.js" */
/** @import { Branch, Ordering } from "./rows.js" */

/** Rows are drawn this many at a time, as the reader scrolls, so that a long table opens quickly. */
const ROWS_AT_ONCE = 100;
const LONGEST_UNWRAPPED_CELL = 28;
const DEEPEST_INDENT = 16;

/** @type {(part: string) => HTMLElement} */
function swatch(part) {
  return make("i", { className: `part ${part.replaceAll(" ", "-")}` });
}

export class TableView {
  /** @type {Ordering} */
  #ordering = (siblings) => siblings;
  /** @type {Branch[]} */
  #shown = [];
  /** @type {Map<Branch, HTMLTableRowElement>} */
  #lines = new Map();
  #body = make("tbody");
  #count = make("p", { className: "notes" });
  /** @type {HTMLElement | undefined} */
  #tabStop;
  #table;
  #roots;
  #columns;
  #headings;
  #longestBar;

  /** @param {Table} table */
  constructor(table) {
    this.#table = table;
    this.#roots = nest(table.rows);
    this.#longestBar = table.rows.reduce((most, row) => Math.max(most, row.bar?.reduce((a, b) => a + b) ?? 0), 0) || 1;
    this.#columns = table.columns.map(({ title, isText }, index) => {
      const isLong = index && table.rows.some((row) => cellOf(row, index).length > LONGEST_UNWRAPPED_CELL);
      return { title, index, isText, className: isText || !index ? `text${isLong ? " long" : ""}` : "" };
    });
    this.#headings = this.#columns.map(({ title, index, isText, className }) => {
      const heading = make("th", { scope: "col", className, tabIndex: -1 }, title);
      heading.onclick = () => this.#sort(heading, index, isText);
      return heading;
    });
    const parts = table.barParts.filter((_, at) => table.rows.some((row) => row.bar?.[at]));
    const hasRoom = this.#columns.length <= 2;
    const key = table.barParts.length
      ? [make("td", { className: "key" }, ...parts.flatMap((part) => [swatch(part), part]))]
      : [];
    const head = make("thead", {}, make("tr", {}, ...this.#headings, ...key));
    const grid = make("table", { role: "treegrid", ariaLabel: table.title || "Figures" }, head, this.#body);
    grid.onkeydown = (event) => this.#onKey(event);
    grid.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLElement) this.#setTabStop(target.closest("th, tr") ?? undefined);
    });
    // Firefox would make a box that scrolls a second stop for the Tab key.
    const scroller = make("div", { className: "scroller", tabIndex: -1 }, grid);
    scroller.onscroll = () => {
      const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
      if (below < scroller.clientHeight) this.#drawMore(ROWS_AT_ONCE);
    };
    const title = table.title ? [make("h3", {}, table.title)] : [];
    this.element = make("section", { className: hasRoom ? "table roomy" : "table" }, ...title, scroller, this.#count);
    if (table.caption.length) this.element.append(notes(table.caption));
    this.#redraw(ROWS_AT_ONCE);
  }

  /** @param {HTMLElement | undefined} element */
  #setTabStop(element) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    this.#tabStop = element;
    if (element) element.tabIndex = 0;
  }

  /** @type {(row: Row) => HTMLElement[]} */
  #barCell(row) {
    const parts = this.#table.barParts.map((part, at) => {
      const element = swatch(part);
      element.style.width = `${(100 * (row.bar?.[at] ?? 0)) / this.#longestBar}%`;
      return element;
    });
    return parts.length ? [make("td", { className: "bar" }, make("div", {}, ...parts))] : [];
  }

  /** @type {(branch: Branch) => HTMLTableRowElement} */
  #lineOf(branch) {
    const known = this.#lines.get(branch);
    if (known) return known;
    const { row, children } = branch;
    const depth = row.depth ?? 0;
    const name = row.link ? make("a", { href: addressOfDetail(row.link), tabIndex: -1 }, row.name) : row.name;
    const toggle = make("span", { className: "toggle", ariaHidden: "true" });
    const first = make("td", { className: "text" }, toggle, name);
    first.style.setProperty("--depth", String(Math.min(depth, DEEPEST_INDENT)));
    const cells = this.#columns.slice(1).map(({ index, className }) => make("td", { className }, cellOf(row, index)));
    const properties = { tabIndex: -1, ariaLevel: String(depth + 1), className: row.isFooter ? "footer" : "" };
    const line = make("tr", properties, first, ...cells, ...this.#barCell(row));
    if (children.length) {
      line.ariaExpanded = String(branch.isOpen);
      line.onclick = ({ target }) => {
        if (!(target instanceof HTMLAnchorElement)) this.#setOpen(branch, !branch.isOpen);
      };
    }
    this.#lines.set(branch, line);
    return line;
  }

  /** @param {number} rows */
  #drawMore(rows) {
    const from = this.#body.rows.length;
    for (const branch of this.#shown.slice(from, from + rows)) this.#body.append(this.#lineOf(branch));
    const [drawn, all] = [this.#body.rows.length, this.#shown.length].map((count) => count.toLocaleString("en"));
    this.#count.textContent = drawn === all ? "" : `${drawn} of ${all} rows. Scroll for more, or sort or search.`;
  }

  /** @param {number} rows */
  #redraw(rows) {
    this.#shown = unfolded(this.#roots, this.#ordering);
    this.#body.replaceChildren();
    this.#drawMore(rows);
    if (!this.#body.contains(this.#tabStop ?? null) && !this.#headings.some((it) => it === this.#tabStop)) {
      this.#setTabStop(this.#headings[0]);
    }
  }

  /** @type {(heading: HTMLElement, column: number, isText: boolean) => void} */
  #sort(heading, column, isText) {
    const ascends = heading.ariaSort ? heading.ariaSort === "descending" : isText;
    for (const other of this.#headings) other.ariaSort = null;
    heading.ariaSort = ascends ? "ascending" : "descending";
    this.#ordering = byColumn(column, isText, ascends ? 1 : -1);
    this.#redraw(ROWS_AT_ONCE);
    heading.closest(".scroller")?.scrollTo({ top: 0 });
  }

  /** @type {(branch: Branch, isOpen: boolean) => void} */
  #setOpen(branch, isOpen) {
    const line = this.#lineOf(branch);
    branch.isOpen = isOpen;
    line.ariaExpanded = String(isOpen);
    this.#redraw(Math.max(this.#body.rows.length, line.sectionRowIndex + ROWS_AT_ONCE));
    line.focus({ preventScroll: true });
  }

  /**
   * Above the first row are the headings.
   * @param {number} index
   */
  #focusRow(index) {
    if (index >= this.#body.rows.length) this.#drawMore(ROWS_AT_ONCE);
    const line = this.#body.rows[Math.min(index, this.#body.rows.length - 1)];
    (line ?? this.#headings.find((heading) => heading.ariaSort) ?? this.#headings[0])?.focus();
  }

  /** @type {(heading: HTMLTableCellElement) => Record<string, () => void>} */
  #keysOfHeading(heading) {
    return {
      ArrowLeft: () => this.#headings[heading.cellIndex - 1]?.focus(),
      ArrowRight: () => this.#headings[heading.cellIndex + 1]?.focus(),
      ArrowDown: () => this.#focusRow(0),
      Enter: () => heading.click(),
      " ": () => heading.click(),
    };
  }

  /** @type {(line: HTMLTableRowElement) => Record<string, () => void>} */
  #keysOfRow(line) {
    const at = line.sectionRowIndex;
    const branch = this.#shown[at];
    if (!branch) return {};
    return {
      ArrowUp: () => this.#focusRow(at - 1),
      ArrowDown: () => this.#focusRow(at + 1),
      PageUp: () => this.#focusRow(Math.max(at - 20, 0)),
      PageDown: () => this.#focusRow(at + 20),
      Home: () => this.#focusRow(-1),
      ArrowRight: () => branch.children.length && this.#setOpen(branch, true),
      ArrowLeft: () => {
        if (branch.isOpen && branch.children.length) this.#setOpen(branch, false);
        else if (branch.parent) this.#lineOf(branch.parent).focus();
      },
      Enter: () => (line.querySelector("a") ?? line).click(),
      " ": () => line.click(),
    };
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const stop = this.#tabStop;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const ofHeading = stop instanceof HTMLTableCellElement ? this.#keysOfHeading(stop) : {};
    const action = (stop instanceof HTMLTableRowElement ? this.#keysOfRow(stop) : ofHeading)[event.key];
    if (action) event.preventDefault();
    action?.();
  }
}
