// A table that sorts and unfolds. It is one stop for the Tab key, and the arrow keys move within it.

import { columnsOf } from "./columns.js";
import { make, narrowWindow, notes, words } from "./dom.js";
import { warningOf } from "./excerpt.js";
import { emptyLine, fillLine, swatch } from "./lines.js";
import { byColumn, figuresOf, isToggled, nest, parseSort, sortText, unfolded } from "./rows.js";
import { Scroller } from "./scroller.js";
import { FOLDED_SHARES } from "./shares.js";

/** @import { Settings } from "./address.js" */
/** @import { Column } from "./columns.js" */
/** @import { Table } from "./document.js" */
/** @import { Branch, Ordering } from "./rows.js" */

/** Rows are drawn this many at a time, as the reader scrolls, so that a long table opens quickly. */
const ROWS_AT_ONCE = 100;
/** Beside the names, a narrow window has room for this many figures. Text takes the room of two. */
const FIGURES_IN_NARROW_WINDOW = 2;

export class TableView {
  /** @type {Ordering} */
  #ordering = (siblings) => siblings;
  /** @type {Branch[]} */
  #shown = [];
  /** @type {Map<Branch, HTMLTableRowElement>} */
  #lines = new Map();
  #body = make("tbody");
  #count = make("p", { className: "notes" });
  #warning = make("p", { className: "warning", role: "status" });
  /** @type {HTMLElement | undefined} */
  #tabStop;
  /** The settings that the table was last drawn with. @type {{sort?: string, toggled?: string}} */
  #drawn = {};
  #table;
  #settings;
  #branches;
  #columns;
  #headings;
  #scroller;

  /**
   * @param {Table} table
   * @param {Settings} settings
   */
  constructor(table, settings) {
    this.#table = table;
    this.#settings = settings;
    this.#branches = nest(table.rows);
    this.#columns = columnsOf(table, narrowWindow.matches);
    this.#headings = this.#columns.map((column) => {
      const onclick = () => this.#sortBy(column);
      return make("th", { scope: "col", className: column.className, tabIndex: -1, onclick }, column.title);
    });
    const parts = table.barParts.filter((_, at) => table.rows.some((row) => row.bar?.[at]));
    const key = table.barParts.length
      ? [make("td", { className: "key" }, ...parts.flatMap((part) => [swatch(part), part]))]
      : [];
    const head = make("thead", {}, make("tr", {}, ...this.#headings, ...key));
    const grid = make("table", { role: "treegrid", ariaLabel: table.title || "Figures" }, head, this.#body);
    grid.onkeydown = (event) => this.#onKey(event);
    grid.addEventListener("focusin", ({ target }) => {
      if (target instanceof HTMLElement) this.#setTabStop(target.closest("th, tr") ?? undefined);
    });
    this.#scroller = new Scroller(grid, this.#headings, () => this.#draw(this.#body.rows.length + ROWS_AT_ONCE));

    const title = table.title ? [make("h3", {}, ...words(table.title))] : [];
    const room = this.#columns.slice(1).reduce((sum, { isText }) => sum + (isText ? 2 : 1), 0);
    const className = room <= 1 && key.length ? "table roomy" : "table";
    this.element = make("section", { className }, ...title, this.#warning, this.#scroller.element, this.#count);
    if (room > FIGURES_IN_NARROW_WINDOW)
      this.element.append(make("p", { className: "notes sideways" }, "Scroll sideways for more columns."));
    this.element.append(notes([...table.caption, ...(table.rows.some((row) => row.folded) ? [FOLDED_SHARES] : [])]));
  }

  /** The setting `toggled` has the numbers of the rows that the reader has opened or folded. */
  followAddress = async () => {
    const [before, now] = [this.#drawn, { sort: this.#settings.get("sort"), toggled: this.#settings.get("toggled") }];
    if (before.sort === now.sort && before.toggled === now.toggled) return;
    this.#drawn = now;
    const toggled = new Set(now.toggled.split("."));
    this.#branches.forEach((branch, at) => {
      this.#showAs(branch, toggled.has(String(at)) !== Boolean(branch.row.isOpen));
    });
    const sort = parseSort(now.sort, this.#table);
    this.#ordering = sort ? byColumn(sort, this.#table.columns[sort.column]?.isText ?? false) : (rows) => rows;
    this.#shown = unfolded(this.#branches, this.#ordering);
    if (before.sort === now.sort) return this.#draw(this.#body.rows.length + ROWS_AT_ONCE);
    this.#headings.forEach((heading, at) => {
      const isSorted = sort && sort.column === this.#columns[at]?.index;
      heading.ariaSort = isSorted ? (sort.ascends ? "ascending" : "descending") : null;
    });
    this.#scroller.element.scrollTop = 0;
    if (before.sort === undefined) this.#drawFirst();
    else this.#draw(ROWS_AT_ONCE);
    const warning = sort ? await warningOf(this.#table, sort) : [];
    if (this.#drawn.sort === now.sort) this.#warning.replaceChildren(...warning);
  };

  /** After a reload, the table shows the row that the reader had opened, and the column that it is sorted by. */
  #drawFirst() {
    const at = this.#shown.findIndex(isToggled);
    this.#draw(Math.max(at, 0) + ROWS_AT_ONCE);
    this.#scroller.startAt = { line: this.#body.rows[at], heading: this.#headings.find((it) => it.ariaSort) };
  }

  /** @param {Column} column */
  #sortBy({ index, isText }) {
    const sort = parseSort(this.#settings.get("sort"), this.#table);
    this.#settings.set("sort", sortText({ column: index, ascends: sort?.column === index ? !sort.ascends : isText }));
  }

  /** @param {Branch} toggled */
  #toggle(toggled) {
    const numbers = this.#branches.flatMap((branch, at) => (isToggled(branch) !== (branch === toggled) ? [at] : []));
    this.#settings.set("toggled", numbers.join("."));
  }

  /** @type {(branch: Branch, isOpen: boolean) => void} */
  #showAs(branch, isOpen) {
    if (branch.isOpen === isOpen) return;
    branch.isOpen = isOpen;
    const line = this.#lines.get(branch);
    if (line) fillLine(line, branch, this.#columns, this.#table.barParts);
  }

  /** @param {HTMLElement | undefined} element */
  #setTabStop(element) {
    if (this.#tabStop) this.#tabStop.tabIndex = -1;
    this.#tabStop = element;
    if (element) element.tabIndex = 0;
  }

  /** @type {(branch: Branch) => HTMLTableRowElement} */
  #lineOf(branch) {
    const known = this.#lines.get(branch);
    if (known) return known;
    const line = emptyLine(branch);
    fillLine(line, branch, this.#columns, this.#table.barParts);
    line.onclick = ({ target }) => {
      if (branch.children.length && !(target instanceof HTMLAnchorElement)) this.#toggle(branch);
    };
    this.#lines.set(branch, line);
    return line;
  }

  /** Lines that are already in their places stay there, and so keep the focus and the selection. @param {number} rows */
  #draw(rows) {
    const wanted = new Set(this.#shown.slice(0, rows).map((branch) => this.#lineOf(branch)));
    for (const line of [...this.#body.rows]) if (!wanted.has(line)) line.remove();
    let next = this.#body.firstElementChild;
    for (const line of wanted) {
      if (line === next) next = line.nextElementSibling;
      else this.#body.insertBefore(line, next);
    }
    const lengths = this.#shown.map((branch) => figuresOf(branch).bar?.reduce((a, b) => a + b) ?? 0);
    this.#body.style.setProperty("--longest", String(lengths.reduce((a, b) => Math.max(a, b), 0) || 1));
    const [drawn, all] = [wanted.size, this.#shown.length].map((count) => count.toLocaleString("en"));
    this.#count.textContent = drawn === all ? "" : `${drawn} of ${all} rows. Scroll for more, or sort or search.`;
    if (!this.element.contains(this.#tabStop ?? null)) this.#setTabStop(this.#headings[0]);
  }

  /** @param {HTMLElement | undefined} heading */
  #focusHeading(heading) {
    heading?.focus();
    // Focus alone leaves a heading that is partly hidden where it is.
    heading?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /**
   * Above the first row are the headings.
   * @param {number} index
   */
  #focusRow(index) {
    if (index >= this.#body.rows.length) this.#draw(index + ROWS_AT_ONCE);
    const line = this.#body.rows[Math.min(index, this.#body.rows.length - 1)];
    if (!line) return this.#focusHeading(this.#headings.find((heading) => heading.ariaSort) ?? this.#headings[0]);
    const { scrollLeft } = this.#scroller.element;
    line.focus();
    this.#scroller.element.scrollLeft = scrollLeft;
  }

  /** @type {(heading: HTMLTableCellElement) => Record<string, () => void>} */
  #keysOfHeading(heading) {
    return {
      ArrowLeft: () => this.#focusHeading(this.#headings[heading.cellIndex - 1]),
      ArrowRight: () => this.#focusHeading(this.#headings[heading.cellIndex + 1]),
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
      ArrowRight: () => (branch.children.length && !branch.isOpen ? this.#toggle(branch) : this.#scroller.step(1)),
      ArrowLeft: () => {
        if (this.#scroller.step(-1)) return;
        if (branch.isOpen && branch.children.length) this.#toggle(branch);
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
