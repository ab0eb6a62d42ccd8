// Shows the view that the address names, and runs the header.

import { addressOfView, currentPlace, keyOf, rememberAddress, replaceAddress } from "./address.js";
import { data } from "./data.js";
import { allowSelecting, byId, make, narrowWindow, sentence, words } from "./dom.js";
import { goToFirstResult } from "./search.js";
import { makeView } from "./views.js";

/** @import { Part } from "./blocks.js" */
/** @typedef {{scroll: number, focus?: Element | null}} Position */
/** @typedef {Required<Part> & {key: string, position: Position}} View */

/** Browsers limit how often a page may change its history, so the scroll position is stored only once it rests. */
const SCROLL_REST_MS = 150;

/**
 * A view that the reader has left is only hidden, so going back finds it as it was.
 * @type {Map<string, View>}
 */
const views = new Map();
/** @type {View | undefined} */
let shownView;
/** Where the reader was before `/` took them to the search box. @type {Position | undefined} */
let beforeSearch;
/** Whether the address last changed because the search box did. */
let isTyping = false;
/** Settles when the page shows the latest address. */
let showing = Promise.resolve();
let scrollTimer = 0;
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @param {View} view */
function forget(view) {
  views.delete(view.key);
  view.element.remove();
}

/** @param {View} view */
function switchTo(view) {
  const focus = document.activeElement;
  const isFocusInView = shownView && !focus?.closest("header");
  if (shownView) {
    shownView.position = beforeSearch ?? { scroll: scrollY, focus: isFocusInView ? focus : null };
    shownView.element.hidden = true;
    // The results for a part of a word have no step in the history, so nothing leads back to them.
    if (isTyping && new URLSearchParams(shownView.key).has("search")) forget(shownView);
  }
  [shownView, beforeSearch] = [view, undefined];
  if (!view.element.isConnected) byId("views").append(view.element);
  view.element.hidden = false;
  if (isTyping) return scrollTo(0, 0);
  const { scroll, focus: earlier } = view.position;
  scrollTo(0, scroll);
  if (earlier instanceof HTMLElement && view.element.contains(earlier)) earlier.focus({ preventScroll: true });
  else if (isFocusInView) view.element.focus({ preventScroll: true });
}

async function showPlace() {
  const [address, place] = [location.hash, currentPlace()];
  const { tab, detail, search = "" } = place;
  const key = keyOf(place);
  rememberAddress();
  const position = { scroll: history.state?.scroll ?? 0 };
  const view = views.get(key) ?? { ...(await makeView({ tab, detail, search })), key, position };
  // The reader may have moved on while a pack was being unpacked.
  if (location.hash !== address) return;
  views.set(key, view);
  const following = view.followAddress();
  if (view !== shownView) switchTo(view);
  isTyping = false;
  for (const { id } of data.tabs) {
    const ariaCurrent = id === tab && !search ? "page" : null;
    Object.assign(byId(`tab-${id}`), { href: addressOfView({ tab: id }), ariaCurrent });
  }
  if (searchBox.value.trim() !== search) searchBox.value = search;
  await following;
  if (location.hash === address) byId("views").dataset.address = address;
}

function followAddress() {
  showing = showPlace();
}

function search() {
  const place = currentPlace();
  const address = addressOfView({ ...place, search: searchBox.value.trim() });
  if (searchBox.value.trim() === (place.search ?? "")) return;
  isTyping = true;
  // A whole search is one entry in the browser's history, and not one for each letter.
  if (!place.search) history.pushState(null, "", address);
  replaceAddress(address);
}

/** @param {KeyboardEvent} event */
async function onKey(event) {
  const place = currentPlace();
  if (event.isComposing) return;
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    const position = { scroll: scrollY, focus: document.activeElement };
    scrollTo(0, 0);
    searchBox.focus();
    searchBox.select();
    beforeSearch = position;
  } else if (event.key === "Escape" && place.search) {
    // The browser would also empty the box, which counts as typing.
    event.preventDefault();
    location.assign(addressOfView({ ...place, search: "" }));
  } else if (event.key === "Enter" && event.target === searchBox && place.search) {
    await showing;
    if (shownView) goToFirstResult(shownView.element);
  }
}

function storeScroll() {
  if (byId("views").dataset.address === location.hash) history.replaceState({ scroll: scrollY }, "");
}

document.title = data.title;
byId("title").append(...words(data.title));
byId("notice").append(...sentence(data.notice ?? ""));
byId("notice").hidden = !data.notice;
byId("tabs").append(...data.tabs.map(({ id, title }) => make("a", { id: `tab-${id}` }, title)));
byId("tabs").hidden = data.tabs.length < 2;

searchBox.oninput = search;
searchBox.onblur = () => {
  beforeSearch = undefined;
};
addEventListener("keydown", onKey);
allowSelecting(byId("views"));
// A narrow window has the columns of its tables in another order.
narrowWindow.onchange = () => {
  for (const view of views.values()) forget(view);
  followAddress();
};
history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = window.setTimeout(storeScroll, SCROLL_REST_MS);
});
addEventListener("hashchange", followAddress);
followAddress();
