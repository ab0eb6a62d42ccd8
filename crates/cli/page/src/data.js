// The page's data, and the reader's place in it. The place is kept in the address, after the #, so the
// browser's Back button works and a view can be linked to.

import { byId } from "./dom.js";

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

/** @type {(tab: Tab) => Promise<Block[]>} */
export async function blocksOf(tab) {
  if (typeof tab.blocks === "string") tab.blocks = /** @type {Block[]} */ (await unpack(tab.blocks));
  return tab.blocks;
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
  return (await details)[index % data.detailsPerPack];
}

/**
 * @typedef {object} Place
 * @property {string} [tab]
 * @property {Link} [detail] The detail that is open over the tab.
 * @property {string} [search]
 * @property {string} [zoom] The index of the frame that fills the flame graph.
 */

/** @type {() => Place} */
export function currentPlace() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @type {(place: Place) => string} */
export function addressOf(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
}

/** @type {(link: Link) => string} */
export function addressOfDetail(link) {
  return addressOf({ tab: currentPlace().tab, detail: link });
}
