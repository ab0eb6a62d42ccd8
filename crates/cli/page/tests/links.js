// Where names lead, and what tables say of the rows that they lack.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gunzipSync } from "node:zlib";
import { folder, timevar } from "./browser.js";
import { SAMPLE, writeProfile } from "./inputs.js";
import { service, writeBuild, writeServers } from "./links-inputs.js";
import { reader } from "./shared.js";

/** @import { Block, Data, Detail } from "../src/document.js" */

writeBuild("monday.json", 100, 30);
writeBuild("tuesday.json", 900, 90, 1);
writeBuild("wednesday.json", 900, 90, 2);
writeServers();

/** Follows the link in a table that starts with `name`. @type {(title: string, name: string) => Promise<void>} */
const follow = (title, name) => reader.click(`:is([aria-label="${title}"], [aria-label^="${title} ("]) a`, name);
/** @type {(title: string) => Promise<string[]>} */
const rows = async (title) => (await reader.lines(title)).slice(1);
/** @type {(title: string) => Promise<void>} */
const openTab = (title) => reader.click("#tabs a", title);
const trail = () => reader.texts("article > .trail > *");

test("a header and a template lead to their files, each with its cost", async () => {
  await reader.report("monday.json");
  await follow("Costliest headers", "vector.h");
  assert.deepEqual(await rows("Its cost in each file"), ["a.cc 70.0 ms 70.0%", "b.cc 30.0 ms 30.0%"]);
  const includers = "The files that a change to it compiles again";
  assert.deepEqual(await rows(includers), ["a.cc 400 ms", "b.cc 300 ms"]);
  await reader.picture("header");
  await follow("Its cost in each file", "b.cc");
  assert.deepEqual(await trail(), ["Summary", "compile b.cc"]);
  await follow("Costliest templates", "Vector::push");
  assert.deepEqual(await rows("Its cost in each file"), ["b.cc 40.0 ms 88.9%", "a.cc 5.00 ms 11.1%"]);
  // The compiler did not time this one.
  await openTab("Headers");
  await follow("Headers", "config.h");
  await follow(includers, "a.cc");
  assert.deepEqual(await trail(), ["Headers", "compile a.cc"]);
});

test("a function leads to its files, and a phase under it to that phase there", async () => {
  await reader.report("monday.json");
  await openTab("Units by name");
  await follow("The units of each name, added up, among the slowest", "shared");
  const title = "The processes that spent time on it";
  assert.deepEqual(await rows(title), ["cc1plus b.cc 12.0 ms 52.2%", "cc1plus a.cc 11.0 ms 47.8%"]);
  await follow(title, "cc1plus a.cc");
  await reader.page.focus('article:not([hidden]) [aria-label="Slowest units"] tbody tr:last-child');
  await reader.press("ArrowRight");
  // This phase is in no call tree.
  await follow("Slowest units", "folding");
  assert.deepEqual(await trail(), ["Units by name", "compile a.cc", "folding"]);
  assert.deepEqual(await reader.names("The time of the slowest units in this phase"), ["only in a.cc"]);
});

test("configure leads to its processes, and make to its steps", async () => {
  await reader.report("monday.json");
  await openTab("Steps");
  await follow("Steps", "make");
  await follow("The steps that it ran", "configure");
  assert.deepEqual(await rows("Its processes, by program"), ["p 1 1.00 s", "expr 10 200 ms", "sed 20 40.0 ms"]);
  assert.equal((await rows("Its processes")).length, 31);
  await reader.picture("configure");
});

test("a phase in one file stays in that file, however short it is, and leads on to all files", async () => {
  await reader.report("monday.json");
  await follow("Slowest files", "a.cc");
  await follow("Phases", "tiny");
  assert.deepEqual(await trail(), ["Summary", "compile a.cc", "tiny"]);
  await reader.back();
  await follow("Phases", "parse");
  assert.match(String(await rows("Its time here")), /^parse 1 300 ms/);
  assert.match(String(await rows("Over all threads and processes")), /^parse 2 500 ms/);
  await reader.picture("phase-in-file");
  await follow("Over all threads and processes", "parse");
  await follow("The processes with the most self time in it", "cc1plus b.cc");
  assert.deepEqual(await trail(), ["Summary", "compile b.cc", "parse"]);
});

test("a table of a place sorts by its figures", async () => {
  await reader.report("monday.json");
  await follow("Slowest files", "a.cc");
  await reader.click('article:not([hidden]) [aria-label="Phases"] th', "self");
  await reader.click('article:not([hidden]) [aria-label="Phases"] th', "self");
  assert.deepEqual((await reader.names("Phases")).slice(0, 3), ["tiny", "inline", "parse"]);
});

test("threads of one name are told apart, and a phase in one stays in it", async () => {
  await reader.report("servers.json");
  await openTab("Threads");
  const title = "The threads with the most time";
  assert.deepEqual(
    (await reader.table(title)).slice(1).map((row) => `${row[0]} of ${row.at(-1)}`),
    ["worker #1 of p (pid 7)", "worker #2 of p (pid 7)", "worker of p (pid 8)"],
  );
  await follow(title, "worker #2");
  await follow("Phases", "query");
  assert.deepEqual(await trail(), ["Threads", "p (pid 7)", "thread worker #2", "query"]);
  assert.match(String(await rows("Its time here")), /^query 1 20\.0 ms/);
});

test("a unit's thread is found by its number, and has that unit", async () => {
  const text = timevar("report", "jit", "--view", "units", "--name", "hot");
  const number = /\[thread=(\d+)/.exec(text)?.[1] ?? assert.fail(text);
  await reader.report("jit", "--view", "threads");
  await reader.page.type("#search", number);
  await reader.settle();
  const [thread = ""] = await reader.names("The threads with the most time");
  assert.match(thread, new RegExp(`^\\w+ ${number}$`));
  await follow("The threads with the most time", thread);
  assert((await reader.names("Slowest units")).some((name) => name?.startsWith("hot (")));
});

test("the finding about a request that never ends leads to that request", async () => {
  await reader.report("servers.json");
  await reader.click(".findings a", "Details");
  assert.deepEqual(await reader.texts("h2"), ["request, not ended"]);
  assert.match(String(await reader.texts(".lead")), /^One unit of request has not ended .* thread worker #2/);
  const title = "The threads that are still in it";
  assert.deepEqual(await rows(title), ["worker #2 61.0 s p (pid 7)", "request 61.0 s", "query 60.0 s"]);
  const [evidence] = await reader.boxes("table");
  assert(evidence && evidence.y + evidence.height < 600);
  await reader.picture("unfinished");
  await follow(title, "query");
  assert.deepEqual((await trail()).slice(-2), ["thread worker #2", "query"]);
});

test("the slowest units say from where on slower ones are missing", async () => {
  await reader.report("servers.json");
  assert.deepEqual(await reader.names("Slowest units"), [
    "/a (request)",
    "/b (request)",
    "/a (ping)",
    "(from here on, slower units may not have been kept)",
    "/c (request)",
  ]);
  // Here only the histogram shows that 34 requests are missing between the two.
  const kept = [90, 50].map((ms) => ({ name: `/${ms}`, kind: "request", ms }));
  writeProfile("window.json", [service(7, [{ query: 1 }], [{ count: 36, ms: 3200, slow: 35 }], kept)]);
  await reader.report("window.json");
  assert.match(String(await reader.names("Slowest units")), /^\/90 \(request\),\(from here on.*\),\/50/);
  await reader.report("processes.json");
  assert(!(await reader.names("Slowest units")).some((name) => name?.startsWith("(from")));
});

test("units by name have all the time of every kind, and each name once", async () => {
  await reader.report("servers.json", "--view", "names");
  const title = "The units of each name, added up, among the slowest";
  const shown = async () => (await reader.table(title)).slice(1).map((row) => row.slice(0, 4).join("|"));
  assert.deepEqual(await shown(), [
    "(names not known)|ping|8,999|16.9 s",
    "(names not known)|request|37|1.82 s",
    "/a|2 kinds|2|160 ms",
    "/b|request|1|80.0 ms",
    "/c|request|1|10.0 ms",
  ]);
  await follow(title, "/a");
  assert.deepEqual(await reader.names("Its units, among the slowest"), ["request", "ping"]);
});

test("compilations that a runtime only added up are not said to be all threads", async () => {
  await reader.report(join(import.meta.dirname, "../../tests/jits/dotnet.txt"), "--view", "threads");
  assert.deepEqual(await reader.names("The threads with the most time"), ["(unknown threads)"]);
});

test("the comparison of a build that got quicker begins with its steps", async () => {
  timevar("diff", "tuesday.json", "monday.json", "-o", "quicker.html");
  await reader.load("quicker.html");
  assert.equal((await reader.texts("h3"))[0], "What grew and what shrank");
});

test("a gate on two builds says what it compares, and leads to the pass that grew and back to its file", async () => {
  const gate = ["diff", "monday.json", "tuesday.json", "--fail-over", "5%", "-o", "builds.html"];
  assert.throws(() => timevar(...gate), { status: 1 });
  await reader.load("builds.html");
  assert.deepEqual(await reader.texts("#notice"), ["The old side is monday.json, and the new side is tuesday.json."]);
  assert.deepEqual(await reader.texts("#tabs a"), ["Steps", "Phases", "Headers", "Templates"]);
  assert.match(String(await reader.texts(".lead")), /Gate: failed/);
  assert.match(String(await rows("The phases that changed most")), /^inline 200 ms 1\.00 s \+800 ms/);
  await reader.picture("two-builds");
  const changes = "What grew and what shrank";
  await follow(changes, "compile b.cc");
  const grown = "100 ms 900 ms +800 ms +800.0%";
  assert.equal((await rows("Its phases"))[0], `inline ${grown}`);
  assert.deepEqual(await rows("Its headers"), ["vector.h 30.0 ms 90.0 ms +60.0 ms +200.0%"]);
  await reader.picture("step-of-two-builds");
  await follow("Its phases", "inline");
  assert.equal((await rows("Its change in each of the steps"))[0], `compile b.cc ${grown}`);
  await openTab("Headers");
  await follow(changes, "vector.h");
  assert.deepEqual(await reader.names("Its change in each of the steps"), ["compile b.cc", "compile a.cc"]);
});

test("cores, causes and the trend lead to steps", async () => {
  await reader.report("monday.json", "tuesday.json", "wednesday.json");
  await follow("Steps that grew", "compile b.cc");
  assert.deepEqual(
    (await reader.table("In each build")).slice(1).map((row) => row.slice(0, 2).join(" ")),
    ["monday.json 300 ms", "tuesday.json 1.10 s", "wednesday.json 1.10 s"],
  );
  await openTab("Trend");
  await follow("Builds", "monday.json");
  assert.deepEqual(await reader.names("Slowest files"), ["a.cc", "b.cc"]);
  await openTab("Rebuilds");
  await follow("Root causes", "config.h");
  assert.deepEqual(await reader.names("The steps that it made run"), ["compile b.cc", "compile a.cc"]);
  await openTab("Cores");
  await follow("The chain that limits a large machine", "configure");
  assert.deepEqual(await trail(), ["Cores", "configure (p)"]);
});

test("a ThinLTO thread leads to its passes and to the compile of a module, and a partition to its process", async () => {
  await reader.report("thin", "--view", "lto");
  await follow("Backend threads of libthin.so", "LTO backend");
  const [module = ""] = await reader.names("Its files");
  await reader.picture("worker");
  await follow("Its files", module);
  assert.match(String(await reader.texts("h2")), new RegExp(`^compile .*${module.replace(/\.o$/, "\\.c")}$`));
  await reader.back();
  await follow("Its thread, with its passes", "LTO backend");
  assert((await reader.names("Phases")).length > 3);
  await reader.report("lto", "--view", "lto");
  await follow("Partitions of libfront.so", "ltrans");
  await follow("Its process, with its passes", "ltrans");
  assert.deepEqual((await trail()).slice(0, 2), ["LTO links", "link libfront.so"]);
});

test("a wait leads to the lock's holder, that to its functions, and a function to its callers", async () => {
  await reader.report(SAMPLE.replace("every-section", "stacks"), "--view", "waits");
  await follow("Waits", "lock db");
  const holders = "The phases that held what it waited for";
  const [holder = ""] = await reader.names(holders);
  await follow(holders, holder);
  assert((await reader.names("Who waited for its locks")).includes("lock db"));
  await reader.picture("holder");
  await openTab("Functions");
  await follow("Functions", "sqlite3VdbeExec");
  assert.match(String(await reader.names("Its callers")), /sqlite3/);
  await follow("The phases that it ran in", "");
  assert((await reader.names("The functions that ran in it")).includes("sqlite3VdbeExec"));
});

test("a chart leads to its phase, which has that chart", async () => {
  await reader.report(SAMPLE.replace("every-section", "service"), "--view", "history");
  await reader.click(".series a", "query");
  assert.deepEqual([await reader.texts("h2"), await reader.texts(".series a")], [["query"], ["query"]]);
});

/** The tabs and the details of a page. @type {(file: string) => {tabs: Block[][], details: Detail[]}} */
function contentsOf(file) {
  const html = readFileSync(join(folder, file), "utf8");
  /** @type {Data} */
  const data = JSON.parse(/id="data"[^>]*>(.*?)<\/script>/s.exec(html)?.[1] ?? "");
  /** @param {string} pack */
  const unpack = (pack) => JSON.parse(String(gunzipSync(Buffer.from(pack, "base64"))));
  const tabs = data.tabs.map(({ blocks }) => (typeof blocks === "string" ? unpack(blocks) : blocks));
  return { tabs, details: data.packs.flatMap(unpack) };
}

/** The rows of these tables name nothing that has figures of its own elsewhere on a page. */
const ENDS = /^(Cores|Roles|When the units ran|Processes by|Its processes|Its slowest functions|Its hottest lines)/;

test("every name leads somewhere, and every link to a place that can be drawn", async () => {
  /** The browser opens one place for each arrangement of tables. */
  const drawn = new Set();
  for (const input of ["thin", "lto", "jit", "processes.json", "servers.json", "monday.json", SAMPLE]) {
    await reader.report(input);
    const { tabs, details } = contentsOf("page.html");
    for (const [at, { title, parent, blocks }] of [
      ...details,
      ...tabs.map((blocks) => ({ title: undefined, parent: null, blocks })),
    ].entries()) {
      const tables = blocks.flatMap((block) => ("table" in block ? [block.table] : []));
      for (const table of tables.filter((it) => it.title && !ENDS.test(it.title))) {
        const ends = table.rows.filter((row) => !row.link && !row.isFooter && !row.name.startsWith("("));
        const others = ends.filter((row) => !title || !row.name.startsWith(title));
        assert.deepEqual(others, [], `${input}: ${title}: ${table.title}`);
      }
      const links = [...JSON.stringify(blocks).matchAll(/"link":(null|"\d+")/g)].map(([, it]) => JSON.parse(it ?? ""));
      for (const link of [...links, parent ?? "0"]) assert(details[Number(link)]?.blocks.length, `${input}: ${title}`);
      const arrangement = String(tables.slice(0, 2).map((it) => it.title.split(" (")[0]));
      if (!title || drawn.has(arrangement)) continue;
      drawn.add(arrangement);
      await reader.page.evaluate((address) => location.assign(address), `#detail=${at}`);
      await reader.settle();
      assert.deepEqual(await reader.texts("h2"), [title]);
    }
  }
});
