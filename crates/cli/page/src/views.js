// Making a view: a tab, the detail of one thing, or the results of a search.

import { addressOfView, Settings } from "./address.js";
import { blockView } from "./blocks.js";
import { blocksOf, detailAt, tabOf } from "./data.js";
import { make, trail, words } from "./dom.js";
import { searchResults } from "./search.js";

/** @import { ViewName } from "./address.js" */
/** @import { Part } from "./blocks.js" */
/** @import { Block, Link, Tab } from "./document.js" */
/** @typedef {{top: Part[], blocks: Block[]}} Contents */

/** @type {(tab: Tab, link: Link) => Promise<Contents>} */
async function detailContents(tab, link) {
  const detail = await detailAt(link);
  if (!detail) return { top: [{ element: make("p", {}, "This page has no such view.") }], blocks: [] };
  /** @type {{name: string, detail?: Link}[]} */
  const steps = [{ name: detail.title, detail: link }];
  for (let outer = detail.parent; outer; ) {
    const around = await detailAt(outer);
    steps.unshift({ name: around?.title ?? "", detail: outer });
    outer = around?.parent ?? null;
  }
  steps.unshift({ name: tab.title });
  const way = trail("Where you are");
  const followAddress = () =>
    way.show(steps.map(({ name, detail }) => ({ name, href: addressOfView({ tab: tab.id, detail }) })));
  const heading = make("h2", {}, ...words(detail.title));
  return { top: [{ element: way.element, followAddress }, { element: heading }], blocks: detail.blocks };
}

/** @type {(text: string, link?: Link) => Promise<Contents>} */
async function searchContents(text, link) {
  const blocks = await searchResults(text, link);
  const result = blocks.length ? `These rows have “${text}” in their names.` : `No row has “${text}” in its name.`;
  return { top: [{ element: make("p", { role: "status" }, result) }], blocks };
}

/** @type {(name: ViewName) => Promise<Contents>} */
async function contentsOf({ tab: id, detail, search }) {
  const tab = tabOf(id);
  if (!tab) return { top: [], blocks: [] };
  if (search) return searchContents(search, detail);
  return detail ? detailContents(tab, detail) : { top: [], blocks: await blocksOf(tab) };
}

/** @type {(name: ViewName) => Promise<Required<Part>>} */
export async function makeView(name) {
  const { top, blocks } = await contentsOf(name);
  const parts = [...top, ...blocks.map((block, at) => blockView(block, new Settings(name, at)))];
  return {
    element: make("article", { tabIndex: -1 }, ...parts.map((part) => part.element)),
    followAddress: async () => void (await Promise.all(parts.map((part) => part.followAddress?.()))),
  };
}
