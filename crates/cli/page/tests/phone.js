// Tables in a window as narrow as a phone's.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PHONE_PX } from "./browser.js";
import { run, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

/**
 * For each table in view, the headings of the columns that can be seen whole, and of any figures that are cut.
 * @type {() => Promise<Record<string, {whole: string[], cut: string[]}>>}
 */
function columnsInView() {
  return reader.read("article:not([hidden]) .scroller", (scrollers) => {
    const tables = scrollers.map((scroller) => {
      const box = scroller.getBoundingClientRect();
      const [whole, cut] = [/** @type {string[]} */ ([]), /** @type {string[]} */ ([])];
      let free = box.left;
      for (const heading of scroller.querySelectorAll("th")) {
        const { left, right, width } = heading.getBoundingClientRect();
        const seen = Math.min(right, box.left + scroller.clientWidth) - Math.max(left, free);
        if (seen > width - 3) whole.push(heading.textContent);
        else if (seen > 3 && !heading.matches(".text")) cut.push(heading.textContent);
        if (!heading.cellIndex) free = Math.max(free, right);
      }
      return [scroller.querySelector("table")?.ariaLabel?.replace(/ \(.*/, ""), { whole, cut }];
    });
    return Object.fromEntries(tables);
  });
}

/** Checks every table in view, and that each of `mains` has that column after its names.
 * @param {Record<string, string>} mains */
async function assertFits(mains) {
  const tables = await columnsInView();
  for (const [title, { whole, cut }] of Object.entries(tables))
    assert(whole.length >= 2 && !cut.length, `${title} shows ${whole} and cuts ${cut}`);
  for (const [title, main] of Object.entries(mains)) assert.equal(tables[title]?.whole[1], main, title);
  assert(await reader.page.evaluate((width) => document.documentElement.scrollWidth <= width, PHONE_PX));
}

test("each name is beside its main figure, no figure is cut, and the page does not scroll sideways", async () => {
  await reader.reportOnPhone("lto");
  await assertFits({ "Critical path": "time", "Slowest files": "wall" });
  await reader.picture("phone-build");
  await reader.tap("#tabs a", "Units");
  await assertFits({ "Slowest units": "time" });
  await reader.reportOnPhone("thin", "--view", "lto");
  await assertFits({ "Backend threads of libthin.so": "busy" });
  await reader.picture("phone-thin-lto");
  await reader.reportOnPhone("processes.json");
  await assertFits({ "Slowest processes": "elapsed", "Slowest units": "time" });
  await reader.load("gate.html", PHONE_PX);
  await assertFits({ "What grew and what shrank": "change" });
  await reader.picture("phone-gate");
});

test("the keys reach every column of a row, and its name stays in view", async () => {
  await reader.reportOnPhone("service.json", "--view", "flat");
  const [[name, ...headings] = []] = await reader.table("Phases");
  await reader.page.focus("tbody tr");
  for (let at = 0; at + 1 < headings.length; at++) {
    assert.deepEqual((await columnsInView()).Phases, { whole: [name, ...headings.slice(at, at + 2)], cut: [] });
    await reader.press("ArrowRight");
  }
  await reader.press("ArrowDown", "ArrowLeft");
  assert.deepEqual((await columnsInView()).Phases?.whole, [name, ...headings.slice(-3, -1)]);
  assert(((await reader.boxes("tr:focus > :first-child"))[0]?.x ?? -1) >= 0);
  await reader.picture("phone-scrolled");
});

test("a table that is scrolled sideways comes to rest between columns, with its names", async () => {
  await reader.reportOnPhone("service.json", "--view", "flat");
  const [[name, ...headings] = []] = await reader.table("Phases");
  await reader.page.$eval(".scroller", (it) => it.scrollTo({ left: 185 }));
  await reader.settle();
  assert.deepEqual((await columnsInView()).Phases, { whole: [name, ...headings.slice(2, 4)], cut: [] });
});

test("the bars of a warm-up are whole, and as long as their figures say", async () => {
  await reader.reportOnPhone("jit");
  const table = '[aria-label="When the units ran"]';
  const figures = (await reader.table("When the units ran")).slice(1).map((row) => Number(row[1]));
  const bars = await reader.boxes(`${table} .bar .part`);
  const [longest, most] = [Math.max(...bars.map((bar) => bar.width)), Math.max(...figures)];
  assert(longest > 80 && bars.every((bar) => bar.x + bar.width <= PHONE_PX - 14));
  // The figures are rounded to two places.
  for (const [at, figure] of figures.entries())
    assert(Math.abs(((bars[at]?.width ?? 0) / longest) * most - figure) <= 0.01 + 0.01 * most);
  await reader.picture("phone-jit");
});

test("a name breaks between its words, and within one only if that fills a line", async () => {
  const lines = ["compiler::", "optimiser::", "vectorise", "(options)", "run_every_pass_", "twice_over"];
  writeProfile("long.json", [
    run("l", { [`${lines.slice(0, 4).join("")}::${lines.slice(4).join("")}`]: 9, ["x".repeat(300)]: 5 }),
  ]);
  await reader.reportOnPhone("long.json", "--view", "flat");
  const starts = await reader.page.$eval("tbody a", (link) => {
    const range = document.createRange();
    let [top, before] = [Number.NaN, ""];
    const found = [];
    for (const text of link.childNodes)
      for (const [at, letter] of [...(text.textContent ?? "")].entries()) {
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        const { y } = [...range.getClientRects()].at(-1) ?? { y: top };
        if (y > top + 5) found.push(before + letter);
        [top, before] = [y, letter];
      }
    return found;
  });
  assert(starts.length >= 2 && !starts.some((pair) => /[a-z]{2}/.test(pair)), String(starts));
  await assertFits({ Phases: "total" });
});

test("in a window of middling width, names have room and the page does not scroll sideways", async () => {
  await reader.report("lto");
  await reader.load("page.html", 800);
  assert((await reader.boxes("tbody td:first-child")).every((cell) => cell.width >= 200));
  assert(await reader.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
});
