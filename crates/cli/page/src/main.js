// Shows the view that the address names: a tab, the detail of one thing, or the results of a search.

import { blockView } from "./blocks.js";
import { addressOf, blocksOf, currentPlace, data, detailAt } from "./data.js";
import { byId, make, sentence, trail } from "./dom.js";
import { matching } from "./rows.js";

/** @import { Block, Link, Tab } from "./document.js" */
/** @typedef {{element: HTMLElement, scroll: number, focus?: Element | null}} View */

/**
 * A view that the reader has left is only hidden, so going back finds its tables and charts as they were.
 * @type {Map<string, View>}
 */
const views = new Map();
/** @type {View | undefined} */
let shownView;
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {(tab: Tab, link: Link) => Promise<HTMLElement[]>} */
async function detailContents(tab, link) {
  const detail = await detailAt(link);
  if (!detail) return [make("p", {}, "This page has no such view.")];
  const places = [{ name: detail.title, href: "" }];
  for (let outer = detail.parent; outer; ) {
    const around = await detailAt(outer);
    places.unshift({ name: around?.title ?? "", href: addressOf({ tab: tab.id, detail: outer }) });
    outer = around?.parent ?? null;
  }
  places.unshift({ name: tab.title, href: addressOf({ tab: tab.id }) });
  return [trail("Where you are", places), make("h2", {}, detail.title), ...detail.blocks.map(blockView)];
}

/**
 * The matches in the open detail come first, and then those of every tab.
 * @type {(text: string, link?: Link) => Promise<HTMLElement[]>}
 */
async function searchResults(text, link) {
  const detail = link ? await detailAt(link) : undefined;
  /** @type {(blocks: Block[], where: string) => HTMLElement[]} */
  const matchesIn = (blocks, where) =>
    blocks.flatMap((block) => {
      if (!("table" in block) || block.table.isExcerpt || !block.table.title) return [];
      const rows = matching(block.table.rows, text);
      const table = { ...block.table, title: block.table.title + where, caption: [], rows };
      return rows.length ? [blockView({ table })] : [];
    });
  const tables = [
    ...(detail ? matchesIn(detail.blocks, ` of ${detail.title}`) : []),
    ...matchesIn((await Promise.all(data.tabs.map(blocksOf))).flat(), ""),
  ];
  const result = `${tables.length ? "These rows have" : "No row has"} “${text}” in ${tables.length ? "their names" : "its name"}.`;
  return [make("p", { role: "status" }, result), ...tables];
}

/** @type {(view: View) => void} */
function switchTo(view) {
  if (view === shownView) return;
  const focus = document.activeElement;
  const isFocusInView = shownView && !focus?.closest("header");
  if (shownView)
    Object.assign(shownView, { scroll: scrollY, focus: isFocusInView ? focus : null }).element.hidden = true;
  if (shownView?.element.classList.contains("results")) shownView.element.remove();
  if (!view.element.isConnected) byId("views").append(view.element);
  view.element.hidden = false;
  scrollTo(0, view.scroll);
  const earlier = view.focus instanceof HTMLElement && view.element.contains(view.focus) ? view.focus : view.element;
  if (isFocusInView) earlier.focus({ preventScroll: true });
  shownView = view;
}

async function showPlace() {
  const address = location.hash;
  const { tab: id = data.firstTab, detail, search = "" } = currentPlace();
  const tab = data.tabs.find((other) => other.id === id) ?? data.tabs[0];
  if (!tab) return;
  const key = addressOf({ tab: tab.id, detail, search });
  let view = views.get(key);
  if (!view) {
    let contents;
    if (search) contents = await searchResults(search, detail);
    else contents = detail ? await detailContents(tab, detail) : (await blocksOf(tab)).map(blockView);
    // The reader may have moved on while a pack was being unpacked.
    if (location.hash !== address) return;
    view = { element: make("article", { tabIndex: -1, className: search ? "results" : "" }, ...contents), scroll: 0 };
    if (!search) views.set(key, view);
  }
  for (const link of byId("tabs").children) link.ariaCurrent = link.id === `tab-${tab.id}` && !search ? "page" : null;
  if (searchBox.value !== search) searchBox.value = search;
  switchTo(view);
  byId("views").dataset.address = address;
}

document.title = data.title;
byId("title").textContent = data.title;
byId("notice").append(...sentence(data.notice ?? ""));
byId("notice").hidden = !data.notice;
byId("tabs").append(
  ...data.tabs.map(({ id, title }) => make("a", { id: `tab-${id}`, href: addressOf({ tab: id }) }, title)),
);
byId("tabs").hidden = data.tabs.length < 2;

searchBox.oninput = () => {
  const place = currentPlace();
  // A whole search is one entry in the browser's history, and not one for each letter.
  history[place.search ? "replaceState" : "pushState"](null, "", addressOf({ ...place, search: searchBox.value }));
  showPlace();
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== searchBox) {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  } else if (event.key === "Escape" && currentPlace().search) {
    location.assign(addressOf({ ...currentPlace(), search: "" }));
  }
});
history.scrollRestoration = "manual";
addEventListener("hashchange", showPlace);
showPlace();
