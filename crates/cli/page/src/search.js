// The results of a search.

import { blocksOf, data, detailAt } from "./data.js";
import { matching } from "./rows.js";

/** @import { Block, Link } from "./document.js" */

/**
 * A table of the matches for each table that has some. Those in the open detail come first, and then those of every tab.
 * @type {(text: string, link?: Link) => Promise<Block[]>}
 */
export async function searchResults(text, link) {
  const detail = link ? await detailAt(link) : undefined;
  /** @type {(blocks: Block[], where: string) => Block[]} */
  const matchesIn = (blocks, where) =>
    blocks.flatMap((block) => {
      if (!("table" in block) || block.table.isExcerpt || !block.table.title) return [];
      const rows = matching(block.table.rows, text);
      return rows.length ? [{ table: { ...block.table, title: block.table.title + where, caption: [], rows } }] : [];
    });
  return [
    ...(detail ? matchesIn(detail.blocks, ` of ${detail.title}`) : []),
    ...matchesIn((await Promise.all(data.tabs.map(blocksOf))).flat(), ""),
  ];
}

/** Opens the first row that matched, or gives it the focus if it leads nowhere. @param {HTMLElement} results */
export function goToFirstResult(results) {
  const line = /** @type {HTMLElement | null} */ (results.querySelector("tr.match"));
  line?.focus();
  line?.querySelector("a")?.click();
}
