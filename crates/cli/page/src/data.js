// The page's data, which is unpacked as it is needed.

import { byId } from "./dom.js";
import { addFoldedFigures } from "./shares.js";

/** @import { Block, Data, Detail, Link, Tab } from "./document.js" */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent);

/** @type {Map<number, Promise<Detail[]>>} */
const unpacked = new Map();

/** @type {<Contents>(pack: string) => Promise<Contents>} */
function unpack(pack) {
  const letters = atob(pack);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The lists of blocks whose call trees have their folded figures. @type {WeakSet<Block[]>} */
const completed = new WeakSet();

/** @type {(blocks: Block[]) => Block[]} */
function complete(blocks) {
  if (!completed.has(blocks)) for (const block of blocks) if ("table" in block) addFoldedFigures(block.table);
  completed.add(blocks);
  return blocks;
}

/** The tab with this id, or else the one that the page opens with. @type {(id?: string) => Tab | undefined} */
export function tabOf(id) {
  return data.tabs.find((tab) => tab.id === (id ?? data.firstTab)) ?? data.tabs[0];
}

/** @type {(tab: Tab) => Promise<Block[]>} */
export async function blocksOf(tab) {
  if (typeof tab.blocks === "string") tab.blocks = /** @type {Block[]} */ (await unpack(tab.blocks));
  return complete(tab.blocks);
}

/** @type {(link: Link) => Promise<Detail | undefined>} */
export async function detailAt(link) {
  const index = Number(link);
  const number = Math.floor(index / data.detailsPerPack);
  const pack = data.packs[number];
  if (!pack) return undefined;
  /** @type {Promise<Detail[]>} */
  const details = unpacked.get(number) ?? unpack(pack);
  unpacked.set(number, details);
  const detail = (await details)[index % data.detailsPerPack];
  return detail && { ...detail, blocks: complete(detail.blocks) };
}
