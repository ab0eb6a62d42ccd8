// What a sorted table says if it lacks some rows, since the row that it puts first may not be the first of all.

import { Settings } from "./address.js";
import { blocksOf, data } from "./data.js";
import { make, words } from "./dom.js";
import { byColumn, nest, outermost, sortText } from "./rows.js";

/** @import { Row, Tab, Table } from "./document.js" */
/** @import { Sort } from "./rows.js" */
/** @typedef {{tab: Tab, block: number, table: Table, column: number}} Found */

/**
 * The longest table of any tab that has each row of an excerpt, with the same figure in one column, and more rows.
 * @type {(excerpt: Table, column: number) => Promise<Found | undefined>}
 */
async function fullerTable(excerpt, column) {
  /** @type {(row: Row, at: number) => string} */
  const identity = (row, at) => JSON.stringify([row.link ?? row.name, row.values[at]]);
  const wanted = outermost(excerpt.rows).map((row) => identity(row, column));
  /** @type {Found | undefined} */
  let found;
  let most = wanted.length;
  for (const tab of data.tabs) {
    for (const [block, contents] of (await blocksOf(tab)).entries()) {
      if (!("table" in contents) || contents.table.isExcerpt) continue;
      const { table } = contents;
      const same = table.columns.findIndex(({ title }) => title === excerpt.columns[column]?.title);
      const rows = outermost(table.rows);
      if (same < 1 || rows.length <= most) continue;
      const present = new Set(rows.map((row) => identity(row, same)));
      if (wanted.every((row) => present.has(row))) [found, most] = [{ tab, block, table, column: same }, rows.length];
    }
  }
  return found;
}

/** Empty if the table has all of its rows. @type {(table: Table, sort: Sort) => Promise<(Node | string)[]>} */
export async function warningOf(table, sort) {
  const isFigure = !table.columns[sort.column]?.isText;
  const fuller = table.isExcerpt && isFigure ? await fullerTable(table, sort.column) : undefined;
  if (!table.extent && !fuller) return [];
  const some = table.extent?.map((count) => count.toLocaleString("en")).join(" of ") ?? "some";
  const warning = `This table has only ${some} rows, so one that it lacks may come first.`;
  if (!fuller) return [warning];
  const there = { ...sort, column: fuller.column };
  const [leader] = byColumn(there, false)(nest(outermost(fuller.table.rows)));
  const href = new Settings({ tab: fuller.tab.id }, fuller.block).addressWith("sort", sortText(there));
  const link = make("a", { href }, fuller.table.title || fuller.tab.title);
  return [warning, " In ", link, ", the first is ", make("code", {}, ...words(leader?.row.name ?? "")), "."];
}
