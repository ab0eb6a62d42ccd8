// The pages of builds and their links.

import assert from "node:assert/strict";
import { test } from "node:test";
import { textTable, timevar } from "./browser.js";
import { run, unit, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

test("a build opens with its result, its advice and its critical path", async () => {
  await reader.report("lto");
  const text = timevar("report", "lto");
  // On a busy machine, another sentence follows the result.
  assert((await reader.texts(".lead"))[0]?.startsWith(text.slice(0, text.indexOf("\n"))));
  const advice = /^(?:1\. .*|No advice.*)$/m.exec(text)?.[0].replace(/^1\. |`/g, "") ?? assert.fail(text);
  assert((await reader.texts(".findings li, .notes p")).some((line) => line.startsWith(advice)));
  // Whether there is advice or a finding depends on the machine.
  const headings = (await reader.texts("h3")).filter((heading) => !["Advice", "Findings"].includes(heading));
  assert.match(headings.join(), /^Critical path[^,]*,Timeline,Slowest files/);
  assert((await reader.names("Critical path")).includes("link libfront.so"));
  await reader.picture("build");
});

test("a bar on the timeline leads down to a process, a phase and a function, and the trail leads back", async () => {
  await reader.report("lto", "--view", "units");
  const processes = (await reader.table("Slowest units")).map((row) => row.at(-1));
  const partition = processes.find((name) => name?.startsWith("ltrans")) ?? assert.fail(String(processes));
  await reader.click("#tabs a", "Summary");
  await reader.click(".label", "libfront.so");
  assert((await reader.names("Its processes that were profiled")).includes(partition));
  await reader.picture("step");
  await reader.click(".label", partition.slice("ltrans ".length));
  assert.deepEqual(await reader.texts("h2"), [partition]);
  const own = timevar("report", "lto", "--label", `file=${partition.slice("ltrans ".length)}`, "--view", "flat");
  assert.deepEqual((await reader.lines("Phases")).slice(0, 4), textTable(own, /^phase +calls/).slice(0, 4));
  await reader.picture("process");

  const [slowest = ""] = await reader.names("Slowest units");
  await reader.page.focus('article:not([hidden]) [aria-label="Slowest units"] tbody tr');
  await reader.press("ArrowRight");
  const phases = (await reader.names("Slowest units")).slice(1);
  const phase = phases.find((name) => !/^[([]/.test(name ?? "")) ?? "";
  await reader.page.evaluate(
    (name) => [...document.links].find((a) => a.checkVisibility() && a.textContent === name)?.click(),
    phase,
  );
  await reader.settle();
  assert(
    (await reader.names("The time of the slowest units in this phase")).includes(slowest.replace(/ \(\w+\)$/, "")),
  );
  assert.deepEqual(await reader.texts("article > .trail > *"), ["Summary", "link libfront.so", partition, phase]);
  await reader.click(".trail a", "link");
  assert.deepEqual(await reader.texts("h2"), ["link libfront.so"]);
  await reader.back();
  assert.deepEqual(await reader.texts("h2"), [phase]);
});

test("files are ranked, and each leads to its own phases", async () => {
  await reader.report("lto");
  const rows = timevar("report", "lto", "--view", "steps", "--format", "csv").split("\n");
  const files = rows.flatMap((row) => /^compile ([^,]+)/.exec(row)?.[1] ?? []);
  assert.equal(files.length, 3);
  assert.deepEqual(await reader.names("Slowest files"), files);
  await reader.click('[aria-label="Slowest files"] a', files[1] ?? "");
  assert.deepEqual(await reader.texts("h2"), [`compile ${files[1]}`]);
  assert((await reader.names("Phases")).length > 5);
});

test("headers and templates are shown for the build, and for one file", async () => {
  await reader.report("lto", "--view", "headers");
  /** The text cuts long names. @type {(rows: string[]) => string[]} */
  const figures = (rows) => rows.slice(0, 6).map((row) => row.replace(/^\S+ /, ""));
  const text = timevar("report", "lto", "--view", "headers");
  assert.deepEqual(figures(await reader.lines("Headers")), figures(textTable(text, /^header/)));
  await reader.picture("headers");
  await reader.click("#tabs a", "Templates");
  assert.match(String(await reader.names("Templates")), /step_/);
  await reader.click("#tabs a", "Summary");
  await reader.click('[aria-label="Slowest files"] a', "sources");
  assert.match((await reader.lines("Costliest headers"))[1] ?? "", /shared\.h 1 ~/);
});

test('"mostly in" is said only of a phase that has most of the time', async () => {
  const even = Object.fromEntries([..."abcdefghijklm"].map((name) => [name, name === "c" ? 86 : 76]));
  /** @type {(file: string, paths: Record<string, number>) => object} */
  const compiler = (file, paths) =>
    run(file, paths, { labels: { role: "cc1", file }, slowest_units: [unit(file, paths)] });
  writeProfile("mostly.json", [compiler("even.c", even), compiler("skewed.c", { parse: 70, expand: 30 })]);
  await reader.report("mostly.json");
  for (const title of ["Slowest processes", "Slowest units"]) {
    const rows = await reader.lines(title);
    assert.match(rows.find((row) => row.includes("even.c")) ?? "", /spread out: the longest phase is c, with 8\.6%/);
    assert.match(rows.find((row) => row.includes("skewed.c")) ?? "", /mostly in parse, with 70\.0%/);
  }
});

test("a link by lld shows its threads, their modules and its balance", async () => {
  /** @type {(name: string, thread: string, ms: number) => object} */
  const module = (name, thread, ms) => ({ name, thread, wall_ns: ms * 1e6 });
  const modules = [module("a.o", "first", 100), module("b.o", "first", 200), module("c.o", "second", 100)];
  writeProfile("lld.json", [run("lld", { link: 400 }, { labels: { file: "app" }, lto_modules: modules })]);
  await reader.report("lld.json");
  await reader.click("#tabs a", "LTO links");
  const rows = await reader.lines("Backend threads of app");
  assert.deepEqual(
    rows.filter((row) => /^(first|second)/.test(row)),
    ["first 2 300 ms b.o", "second 1 100 ms c.o"],
  );
  assert.match((await reader.texts("article")).join(), /The busiest thread took 1\.5 times the mean/);
});
