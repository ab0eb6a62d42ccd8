// In a call tree, a row's share and bar are those of its self time. A folded row hides the rows that have the
// rest of its time, so it takes on their shares and bars. The shares in view then always add up to the whole.

import { cellOf } from "./rows.js";

/** @import { Table } from "./document.js" */

export const FOLDED_SHARES = "A folded row's share and bar include the rows within it.";

/** Gives each row of a call tree the figures to show while it is folded. @type {(table: Table) => void} */
export function addFoldedFigures({ columns, rows }) {
  const titles = columns.map(({ title }) => title);
  const share = titles.indexOf("share");
  if (share < 0 || !titles.includes("total") || !titles.includes("self")) return;
  /** The sums of the rows that have been passed at each depth, on the way up. @type {{share: number, bar: number[]}[]} */
  const sums = [];
  for (const row of rows.toReversed()) {
    const depth = row.depth ?? 0;
    const [siblings, within] = sums.splice(depth);
    const sum = {
      share: (row.values[share] ?? 0) + (within?.share ?? 0),
      bar: (row.bar ?? []).map((part, at) => part + (within?.bar[at] ?? 0)),
    };
    if (within) {
      const text = cellOf(row, share).replace(/[\d.]+/, (100 * sum.share).toFixed(1));
      const figures = { cells: row.cells.with(share - 1, text), values: row.values.with(share, sum.share) };
      row.folded = { name: row.name, bar: sum.bar, ...figures };
    }
    sums[depth] = {
      share: sum.share + (siblings?.share ?? 0),
      bar: sum.bar.map((part, at) => part + (siblings?.bar[at] ?? 0)),
    };
  }
}
