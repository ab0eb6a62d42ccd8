// The address holds all state: a reload, Back or a copy of it gives the same view.

import assert from "node:assert/strict";
import { test } from "node:test";
import { run, SAMPLE, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

const scrollPosition = () => reader.page.evaluate(() => Math.round(scrollY));
const ticks = () => reader.texts(".timeline .axis span");

test("an opened unit and the order of a table outlast a reload, and Back after one", async () => {
  await reader.report("processes.json");
  await reader.click('[aria-label^="Slowest units"] th', "slowest unit");
  await reader.click('[aria-label^="Slowest units"] td:first-child', "task3 ");
  const expected = ["task2 (function)", "task3 (function)", "emit", "parse", "task4 (function)"];
  const view = async () => [(await reader.names("Slowest units")).slice(0, 5), await reader.texts("[aria-sort]")];
  assert.deepEqual(await view(), [expected, ["slowest unit"]]);
  await reader.reload();
  assert.deepEqual(await view(), [expected, ["slowest unit"]]);

  await reader.click('[aria-label^="Slowest units"] a', "parse");
  await reader.reload();
  await reader.back();
  assert.deepEqual(await view(), [expected, ["slowest unit"]]);
  await reader.click("#tabs a", "Phases");
  await reader.click("#tabs a", "Summary");
  assert.deepEqual(await view(), [expected, ["slowest unit"]]);
});

test("after a reload, a row that was folded far down a table is in view, and so is the sorted column", async () => {
  const outer = Array.from({ length: 30 }, (_, at) => `outer${at}`);
  const paths = outer.flatMap((name, at) => [name, `${name}/inner`].map((path) => [path, 100 - at]));
  writeProfile("tall.json", [run("t", Object.fromEntries(paths))]);
  await reader.reportOnPhone("tall.json", "--view", "tree");
  await reader.click("th", "user");
  await reader.page.focus("tbody tr:nth-child(49)");
  await reader.press(" ");
  await reader.reload();
  assert.deepEqual(await reader.texts('[aria-expanded="false"] a'), ["outer24"]);
  const [box, heading, row] = await reader.boxes('.scroller, [aria-sort], [aria-expanded="false"]');
  assert(box && row && row.y > box.y && row.y + row.height < box.y + box.height);
  assert(heading && heading.x > box.x + 150 && heading.x + heading.width <= box.x + box.width + 1);
});

test("the order of a gate's table outlasts a reload, and a damaged address gives the usual one", async () => {
  const title = "What grew and what shrank";
  await reader.load("gate.html");
  const usual = await reader.names(title);
  await reader.click("th", "old");
  await reader.reload();
  assert.deepEqual((await reader.names(title)).slice(0, 3), ["parse", "inline", "emit"]);
  await reader.page.evaluate(() =>
    location.assign(`${location.hash.replace(/(sort(\d+))=.*/, "$1=99-up&toggled$2=x.-1")}`),
  );
  await reader.settle();
  assert.deepEqual(await reader.names(title), usual);
});

test("the zoom of a ThinLTO build's timeline outlasts a reload, and Back after one", async () => {
  await reader.report("thin");
  const whole = await ticks();
  await reader.page.focus(".timeline .lanes");
  await reader.press("ArrowDown", "+", "+");
  const zoomed = await ticks();
  assert.notDeepEqual(zoomed, whole);
  await reader.press("Enter");
  await reader.reload();
  await reader.back();
  assert.deepEqual(await ticks(), zoomed);
  await reader.click("button", "Show all");
  await reader.reload();
  assert.deepEqual(await ticks(), whole);
});

test("what the charts of a history draw outlasts a reload", async () => {
  await reader.report(SAMPLE.replace("every-section", "service"), "--view", "history");
  const usual = await reader.texts(".figure");
  await reader.page.select('[aria-label="What to draw"]', "calls a second");
  const chosen = await reader.texts(".figure");
  assert.notDeepEqual(chosen, usual);
  await reader.reload();
  assert.deepEqual(await reader.texts(".figure"), chosen);
});

test("Back from a search result, and a reload, keep the scroll position", async () => {
  await reader.report("lto");
  await reader.page.type("#search", "e");
  await reader.settle();
  const table = 'article:not([hidden]) [aria-label="Phases"]';
  const name = (await reader.texts(`${table} a`))[70] ?? assert.fail();
  const place = () => reader.boxes(`${table} tr:nth-child(71)`);
  await reader.page.$eval(`${table} tr:nth-child(71)`, (row) => row.scrollIntoView({ block: "center" }));
  const [before, scroll] = [await place(), await scrollPosition()];
  await reader.page.$eval(`${table} tr:nth-child(71) a`, (link) => link.click());
  await reader.settle();
  assert.deepEqual(await reader.texts("h2"), [name]);
  await reader.back();
  assert.deepEqual(await place(), before);
  // The position is stored once it has come to rest.
  await reader.page.waitForFunction(() => scrollY > 0 && history.state?.scroll === scrollY);
  await reader.reload();
  assert.equal(await scrollPosition(), scroll);
});
