// The rows of a table as a tree: nesting, sorting and searching them. Nothing here touches the page.

/** @import { Row, Table } from "./document.js" */
/** @typedef {{row: Row, isOpen: boolean, parent?: Branch, children: Branch[]}} Branch */

/** @type {(row: Row, column: number) => string} */
export function cellOf(row, column) {
  return column ? (row.cells[column - 1] ?? "") : row.name;
}

/** @type {(branch: Branch) => Row} */
export function figuresOf({ row, isOpen }) {
  return isOpen ? row : (row.folded ?? row);
}

/** Whether the reader has opened or folded it. @param {Branch} branch */
export function isToggled({ row, isOpen }) {
  return isOpen !== Boolean(row.isOpen);
}

/** The rows that lie within no other, without the footers. @type {(rows: Row[]) => Row[]} */
export function outermost(rows) {
  return rows.filter((row) => !row.depth && !row.isFooter);
}

/** A branch for each row. @type {(rows: Row[]) => Branch[]} */
export function nest(rows) {
  /** @type {Branch[]} */
  const around = [];
  return rows.map((row) => {
    around.length = row.depth ?? 0;
    const branch = { row, isOpen: row.isOpen ?? false, parent: around.at(-1), children: [] };
    branch.parent?.children.push(branch);
    around.push(branch);
    return branch;
  });
}

/** @typedef {{column: number, ascends: boolean}} Sort */
/** @typedef {(siblings: Branch[]) => Branch[]} Ordering */

/** A sort as the address has it, such as "3-down". @type {(sort: Sort) => string} */
export function sortText({ column, ascends }) {
  return `${column}-${ascends ? "up" : "down"}`;
}

/** @type {(text: string, table: Table) => Sort | undefined} */
export function parseSort(text, table) {
  const [, column, direction] = /^(\d+)-(up|down)$/.exec(text) ?? [];
  return table.columns[Number(column)] && { column: Number(column), ascends: direction === "up" };
}

/**
 * Rows without a figure come after the others in either direction, and footers stay last. A row sorts by the
 * figure that it has when folded, so that it stays in its place when it is opened.
 * @type {(sort: Sort, isText: boolean) => Ordering}
 */
export function byColumn({ column, ascends }, isText) {
  const collator = new Intl.Collator("en", { numeric: true });
  return (siblings) => {
    const keyed = siblings.map((branch) => {
      const { row } = branch;
      const figure = isText ? 0 : ((row.folded ?? row).values[column] ?? Number.NaN);
      return { branch, text: cellOf(row, column), figure, rank: row.isFooter ? 2 : Number(Number.isNaN(figure)) };
    });
    keyed.sort((a, b) => {
      if (a.rank || b.rank) return a.rank - b.rank;
      return (ascends ? 1 : -1) * (isText ? collator.compare(a.text, b.text) : a.figure - b.figure);
    });
    return keyed.map(({ branch }) => branch);
  };
}

/**
 * The rows that no closed row hides, from the top of the table down.
 * @type {(branches: Branch[], ordering: Ordering) => Branch[]}
 */
export function unfolded(branches, ordering) {
  const shown = [];
  const stack = ordering(branches.filter((branch) => !branch.parent)).toReversed();
  for (let branch = stack.pop(); branch; branch = stack.pop()) {
    shown.push(branch);
    if (branch.isOpen) for (const child of ordering(branch.children).toReversed()) stack.push(child);
  }
  return shown;
}

/**
 * The rows that have `text` in their names, in any letter case. The rows around them are kept and opened,
 * and those within them are kept.
 * @type {(rows: Row[], text: string) => Row[]}
 */
export function matching(rows, text) {
  const wanted = text.toLowerCase();
  /** @type {Row[]} */
  const kept = [];
  /** @type {{row: Row, isKept: boolean, isWithinMatch: boolean}[]} */
  const around = [];
  for (const row of rows) {
    around.length = row.depth ?? 0;
    const isMatch = !row.isFooter && row.name.toLowerCase().includes(wanted);
    const isWithinMatch = isMatch || (around.at(-1)?.isWithinMatch ?? false);
    if (isMatch) for (const outer of around) outer.row.isOpen = true;
    around.push({ row: { ...row, isOpen: false, isMatch }, isKept: false, isWithinMatch });
    for (const entry of isWithinMatch ? around.filter(({ isKept }) => !isKept) : []) {
      entry.isKept = true;
      kept.push(entry.row);
    }
  }
  return kept;
}
