// Tables: their figures, sorting, folding and keys.

import assert from "node:assert/strict";
import { test } from "node:test";
import { textTable, timevar } from "./browser.js";
import { run, SAMPLE, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

test("sorting and unfolding by keyboard keep the focus in place", async () => {
  await reader.report("service.json", "--view", "tree");
  await reader.page.focus("th");
  await reader.press("ArrowRight", "Enter");
  assert.equal(await reader.focused(), "calls");
  assert.deepEqual((await reader.names("Call tree")).slice(0, 3), ["tiny", "request", "lookup"]);
  await reader.press("Enter");
  assert.equal(await reader.focused(), "calls");
  await reader.press("ArrowDown", "ArrowLeft");
  assert.equal(await reader.focused(), "request");
  assert.deepEqual(await reader.names("Call tree"), ["request", "tiny", "(unattributed)", "sum"]);
  await reader.press("ArrowRight");
  assert.equal(await reader.focused(), "request");
  await reader.press("ArrowDown", "Enter");
  assert.deepEqual(await reader.texts("h2"), ["commit"]);
  await reader.back();
  assert.equal(await reader.focused(), "commit");
});

test("figures sort by their values, whatever their units and marks", async () => {
  const paths = { b: { user_ns: 900 }, d: { user_ns: 2e9 }, a: { user_ns: 30e3, untimed_calls: 1 }, c: 4, e: 2e6 };
  writeProfile("units.json", [run("u", paths)]);
  await reader.report("units.json", "--view", "flat", "--sort", "name");
  assert.deepEqual((await reader.names("Phases")).slice(0, 5), [..."abcde"]);
  await reader.click("th", "total");
  assert.deepEqual(await reader.names("Phases"), [..."edcab", "(unattributed)", "sum"]);
});

test("a range of times sorts among single times", async () => {
  const stretches = { short: [[0, 100e6, 100e6, 100e6]], long: [[0, 2000e6, 900e6, 1900e6]] };
  const named = Object.entries(stretches).map(([name, coverage]) => ({ name, group: "default", coverage }));
  const phases = { ...[{ name: "(unattributed)", group: "default" }, ...named] };
  writeProfile("range.json", [run("r", { short: 3000, long: 2000 }, { phases })]);
  await reader.report("range.json", "--view", "flat");
  assert.match((await reader.lines("Lengths of calls"))[2] ?? "", /^long 900 ms\.\.1\.90 s/);
  await reader.click("th", "elapsed");
  assert.deepEqual(await reader.names("Lengths of calls"), ["long", "short"]);
});

test("a table or a chart is one stop for the Tab key", async () => {
  await reader.report("processes.json");
  const expected = 1 + (await reader.texts("#tabs a, .findings a, table, .lanes")).length;
  await reader.page.focus("#search");
  const isAtLastTable = () =>
    reader.page.evaluate(() => [...document.querySelectorAll("table")].at(-1)?.contains(document.activeElement));
  let stops = 1;
  for (; stops < 40 && !(await isAtLastTable()); stops++) await reader.page.keyboard.press("Tab");
  assert.equal(stops, expected);
});

test("the headings stay while a long table scrolls, and every row can be reached", async () => {
  await reader.report("wide.json", "--view", "steps");
  for (let rows = 0; rows < 401; rows = (await reader.names("Steps")).length) {
    await reader.page.$eval(".scroller", (it) => it.scrollTo({ top: it.scrollHeight }));
    await reader.page.waitForFunction((rows) => document.querySelectorAll("tbody tr").length > rows, {}, rows);
  }
  const [[box], [heading], [first]] = [
    await reader.boxes(".scroller"),
    await reader.boxes("th"),
    await reader.boxes("tbody tr"),
  ];
  assert(box && heading && first && first.y < -5000 && Math.abs(heading.y - box.y) < 2 && heading.y >= 0);
});

test("the tables have the columns, units and marks of the text report", async () => {
  /** @type {[string, string, string, RegExp][]} */
  const cases = [
    ["service.json", "tree", "Call tree", /^phase +calls/],
    ["service.json", "flat", "Phases", /^phase +calls/],
    ["service.json", "flat", "Why it waited", /^why it waited/],
    [SAMPLE, "flat", "Phases", /^phase +calls/],
    [SAMPLE, "flat", "Lengths of calls", /^phase +elapsed/],
    [SAMPLE, "flat", "Spans, which overlap other phases", /^span/],
    [SAMPLE, "flat", "Counters", /^counter/],
    [SAMPLE, "flat", "Gauges", /^gauge/],
  ];
  let open = "";
  let text = "";
  for (const [input, view, title, heading] of cases) {
    if (open !== input + view) {
      await reader.report(input, "--view", view);
      text = timevar("report", input, "--view", view, "--all");
    }
    open = input + view;
    const [[headings = "", ...expected], [shownHeadings = "", ...shown]] = [
      textTable(text, heading),
      await reader.lines(title),
    ];
    assert(headings.endsWith(shownHeadings.replace(/^\S+/, "")), `${headings} | ${shownHeadings}`);
    assert.deepEqual(shown.sort(), expected.sort(), title);
    if (view === "tree") for (const mark of [/ ~\d/, / !\d/, /5\.00 MiB/]) assert.match(String(shown), mark);
  }
  await reader.report("lto", "--view", "steps");
  /** The text cuts long names. @type {(rows: string[]) => string[]} */
  const withoutFolders = (rows) => rows.map((row) => row.replace(/.*\//, ""));
  const steps = textTable(timevar("report", "lto", "--view", "steps"), /^step/);
  assert.deepEqual(withoutFolders(await reader.lines("Steps")), withoutFolders(steps));
});

test("a sorted excerpt says what it lacks, and names the first row of the whole table", async () => {
  await reader.report("processes.json");
  assert.deepEqual((await reader.texts(".warning")).filter(Boolean), []);
  await reader.click('[aria-label^="Slowest processes"] th', "CPU");
  assert.equal((await reader.names("Slowest processes"))[0], "worker job9");
  assert.deepEqual((await reader.texts(".warning")).filter(Boolean), [
    "This table has only 10 of 12 rows, so one that it lacks may come first. In Processes, the first is worker job11.",
  ]);
  await reader.picture("excerpt");
  await reader.click(".warning a", "Processes");
  assert.equal((await reader.names("Processes"))[0], "worker job11");
  assert.deepEqual((await reader.texts(".warning")).filter(Boolean), []);
});

test("a folded row shows the share and the bar of all that is within it", async () => {
  writeProfile("folded.json", [run("f", { a: 10, "a/b": 20, "a/b/c": 30, "a/d": 15, e: 25 })]);
  await reader.report("folded.json", "--view", "tree");
  const shares = async () => (await reader.table("Call tree")).slice(1, -2).map((row) => `${row[0]} ${row[4]}`);
  assert.deepEqual(await shares(), ["a 10.0%", "b 20.0%", "c 30.0%", "d 15.0%", "e 25.0%"]);
  await reader.click("td", "50.0 ms");
  assert.deepEqual(await shares(), ["a 10.0%", "b 50.0%", "d 15.0%", "e 25.0%"]);
  await reader.click("td", "75.0 ms");
  assert.deepEqual(await shares(), ["a 75.0%", "e 25.0%"]);
  const [a, e] = await reader.boxes(".bar .user");
  assert(a && e && Math.abs(a.width - 3 * e.width) < 1 && e.width > 10);
});

test("the mouse selects a name, and neither opens nor folds its row", async () => {
  await reader.report("service.json", "--view", "tree");
  const names = await reader.names("Call tree");
  const { x, y, width, height } = (await reader.boxes("tbody a"))[0] ?? assert.fail();
  await reader.page.mouse.move(x + 1, y + height / 2);
  await reader.page.mouse.down();
  await reader.page.mouse.move(x + width - 1, y + height / 2, { steps: 3 });
  await reader.page.mouse.up();
  await reader.settle();
  assert.equal(await reader.page.evaluate(() => String(getSelection())), "request");
  assert.deepEqual(await reader.names("Call tree"), names);
  await reader.click("tbody a", "request");
  assert.deepEqual(await reader.texts("h2"), ["request"]);
});
