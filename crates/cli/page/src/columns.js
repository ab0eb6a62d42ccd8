// What a table's columns hold, and so how to lay them out. Nothing here touches the page.

import { cellOf, outermost } from "./rows.js";

/** @import { Table } from "./document.js" */
/** @typedef {{title: string, index: number, isText: boolean, className: string}} Column */

const LONGEST_UNWRAPPED_CELL = 28;
const ENDS_IN_UNIT_OF_TIME = /\d (ns|µs|ms|s|min|h)$/;

/**
 * The column that a reader wants first: a comparison's change, or else the length of time that ranks the rows.
 * @type {(table: Table, columns: Column[]) => Column | undefined}
 */
function mainColumn({ rows }, columns) {
  const figures = columns.filter(({ isText, title }) => !isText && title !== "start");
  const times = figures.filter(({ index }) => rows.some((row) => ENDS_IN_UNIT_OF_TIME.test(cellOf(row, index))));
  const ranked = outermost(rows);
  /** @param {Column} column */
  const falls = ({ index }) =>
    ranked.every((row, at) => (row.values[index] ?? -1) >= (ranked[at + 1]?.values[index] ?? 0));
  return figures.find(({ title }) => title === "change") ?? times.find(falls) ?? times[0] ?? figures[0];
}

/**
 * The columns from left to right. In a narrow window, the main figure comes right after the name.
 * @type {(table: Table, isNarrow: boolean) => Column[]}
 */
export function columnsOf(table, isNarrow) {
  const columns = table.columns.map(({ title, isText }, index) => {
    const isLong = index && table.rows.some((row) => cellOf(row, index).length > LONGEST_UNWRAPPED_CELL);
    return { title, index, isText, className: isText || !index ? `text${isLong ? " long" : ""}` : "" };
  });
  const main = isNarrow && mainColumn(table, columns.slice(1));
  return main ? columns.toSpliced(main.index, 1).toSpliced(1, 0, main) : columns;
}
