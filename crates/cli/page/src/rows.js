// The rows of a table as a tree: nesting, sorting and searching them. Nothing here touches the page.

/** @import { Row } from "./document.js" */
/** @typedef {{row: Row, isOpen: boolean, parent?: Branch, children: Branch[]}} Branch */

/** @type {(row: Row, column: number) => string} */
export function cellOf(row, column) {
  return column ? (row.cells[column - 1] ?? "") : row.name;
}

/** @type {(rows: Row[]) => Branch[]} */
export function nest(rows) {
  /** @type {Branch[]} */
  const roots = [];
  /** @type {Branch[]} */
  const around = [];
  for (const row of rows) {
    around.length = row.depth ?? 0;
    const branch = { row, isOpen: row.isOpen ?? false, parent: around.at(-1), children: [] };
    (branch.parent?.children ?? roots).push(branch);
    around.push(branch);
  }
  return roots;
}

/** @typedef {(siblings: Branch[]) => Branch[]} Ordering */

/**
 * Rows without a figure come after the others in either direction, and footers stay last.
 * @type {(column: number, isText: boolean, direction: number) => Ordering}
 */
export function byColumn(column, isText, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  return (siblings) => {
    const keyed = siblings.map((branch) => {
      const text = cellOf(branch.row, column);
      const figure = isText ? 0 : (branch.row.values[column] ?? Number.NaN);
      return { branch, text, figure, rank: branch.row.isFooter ? 2 : Number(Number.isNaN(figure)) };
    });
    keyed.sort((a, b) => {
      if (a.rank || b.rank) return a.rank - b.rank;
      return direction * (isText ? collator.compare(a.text, b.text) : a.figure - b.figure);
    });
    return keyed.map(({ branch }) => branch);
  };
}

/**
 * The rows that no closed row hides, from the top of the table down.
 * @type {(roots: Branch[], ordering: Ordering) => Branch[]}
 */
export function unfolded(roots, ordering) {
  const shown = [];
  const stack = ordering(roots).toReversed();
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
    around.push({ row: { ...row, isOpen: false }, isKept: false, isWithinMatch });
    for (const entry of isWithinMatch ? around.filter(({ isKept }) => !isKept) : []) {
      entry.isKept = true;
      kept.push(entry.row);
    }
  }
  return kept;
}
