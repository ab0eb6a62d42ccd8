// The reader's place, which is kept in the address, after the #. So Back and reloading work, and it can be linked to.
//
// `tab`, `detail` and `search` name a view. Every other key is a setting of one of that view's blocks, such as
// the order of a table. A block changes a setting by changing the address, and then follows the address.

import { tabOf } from "./data.js";

/** @import { Link } from "./document.js" */

/**
 * @typedef {object} ViewName
 * @property {string} [tab]
 * @property {Link} [detail] The detail that is open over the tab.
 * @property {string} [search]
 */
/** @typedef {ViewName & Record<string, string | undefined>} Place */

/** The address that each view had when it was last shown. @type {Map<string, string>} */
const lastAddresses = new Map();

/** @type {(place: Place) => string} */
function addressOf(place) {
  const entries = Object.entries(place).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#${new URLSearchParams(entries)}`;
}

/** @type {() => Place} */
export function currentPlace() {
  const place = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return { ...place, tab: tabOf(place.tab)?.id, search: place.search?.trim() };
}

/** What tells a view from all others, whatever its settings. @type {(view: ViewName) => string} */
export function keyOf({ tab, detail, search }) {
  return addressOf({ tab, detail, search });
}

/** Has links to the current view bring its current settings back. */
export function rememberAddress() {
  const place = currentPlace();
  lastAddresses.set(keyOf(place), addressOf(place));
}

/** @type {(view: ViewName) => string} */
export function addressOfView(view) {
  return lastAddresses.get(keyOf(view)) ?? keyOf(view);
}

/** @type {(link: Link) => string} */
export function addressOfDetail(link) {
  return addressOfView({ tab: currentPlace().tab, detail: link });
}

/** Goes to an address, but adds no step for Back to undo. @type {(address: string) => void} */
export function replaceAddress(address) {
  history.replaceState(history.state, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** The settings of one block of a view. In the address, each has the block's number after its name. */
export class Settings {
  #view;
  #block;

  /**
   * @param {ViewName} view
   * @param {number} block
   */
  constructor(view, block) {
    this.#view = view;
    this.#block = block;
  }

  /** @param {string} name */
  get(name) {
    return currentPlace()[name + this.#block] ?? "";
  }

  /** The address of the block's view, with one setting changed. @type {(name: string, value: string) => string} */
  addressWith(name, value) {
    const others = Object.fromEntries(new URLSearchParams(addressOfView(this.#view).slice(1)));
    return addressOf({ ...others, [name + this.#block]: value });
  }

  /** @type {(name: string, value: string) => void} */
  set(name, value) {
    // A gesture can end after the reader has left the view.
    const isShown = keyOf(currentPlace()) === keyOf(this.#view);
    if (isShown && value !== this.get(name)) replaceAddress(this.addressWith(name, value));
  }
}
