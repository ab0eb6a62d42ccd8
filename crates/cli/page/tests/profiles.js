// The pages of services, JITs and comparisons.

import assert from "node:assert/strict";
import { test } from "node:test";
import { textTable, timevar } from "./browser.js";
import { run, write, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

test("user time that stands in for wall time is marked, and a log has no timeline", async () => {
  const table = "Execution times (seconds)\n expand : 0.25 (100%) usr 512 kB (100%) ggc\n TOTAL : 0.25 512 kB\n";
  write("gcc.log", table + table);
  await reader.report("gcc.log");
  assert.equal(
    (await reader.lines("Phases with the most time"))[1],
    "expand - ~500 ms ~500 ms 100.0% 500 ms - - 1.00 MiB",
  );
  assert.deepEqual(await reader.texts(".timeline"), []);
});

test("--name and --top apply to the page, which says so", async () => {
  await reader.report("wide.json", "--name", "file39", "--top", "4");
  assert.match(String(await reader.texts("#notice")), /file39.* 4 /);
  assert.equal((await reader.names("Slowest files (4 of 11)")).length, 4);
  await reader.click("#tabs a", "Steps");
  const steps = await reader.names("Steps");
  assert(steps.length === 4 && steps.every((name) => name?.includes("file39")), String(steps));
  for (const options of [
    ["--top", "2"],
    ["--name", "lex"],
  ]) {
    await reader.report("service.json", "--view", "tree", ...options);
    const text = timevar("report", "service.json", ...options);
    assert.deepEqual(await reader.lines("Call tree"), textTable(text, /^phase +calls/));
  }
});

test("a service opens with its findings, and has only the tabs that it has rows for", async () => {
  await reader.report("service.json");
  assert.deepEqual(await reader.texts("#tabs a"), ["Summary", "Call tree", "Phases"]);
  assert.match((await reader.texts(".findings li"))[0] ?? "", /^commit was blocked for 70\.0%/);
  await reader.click(".findings a", "Details");
  assert.equal((await reader.lines("Why it waited"))[1], "commit 90.0 ms 70.0 ms 20.0 ms 1,200 0");
});

test("a JIT opens with its warm-up and its tiers", async () => {
  await reader.report("jit");
  const text = timevar("report", "jit");
  assert.deepEqual(await reader.texts(".lead"), [/Warm-up ended.*\n.*/.exec(text)?.[0].replace("\n", " ")]);
  assert.deepEqual((await reader.lines("Kinds of unit")).slice(1), textTable(text, /^unit +count/).slice(1));
  assert((await reader.names("Slowest units")).some((name) => name?.startsWith("hot (")));
  await reader.picture("jit");
});

test("futures have the figures of the text report", async () => {
  const names = ["(unattributed)", "fetch", "(polls)", "(wake to poll)"];
  /** @type {(parent: string | number, phase: number, ms: number) => object} */
  const call = (parent, phase, ms) => ({
    parent,
    phase,
    count: 1,
    user_ns: ms * 1e6,
    extremes_ns: [ms * 1e6, ms * 1e6],
  });
  const rows = [call("thread", 0, 1), call(0, 1, 2), call("wall_span", 1, 60), call(2, 2, 2), call(2, 3, 48)];
  const fields = {
    phases: Object.fromEntries(names.map((name, at) => [at, { name, group: "default" }])),
    threads: [{ id: 1, name: "main", count: 1, measured: "cpu", rows }],
    pending_futures: [["fetch", 7e9]],
  };
  writeProfile("futures.json", [run("futures", {}, fields)]);
  await reader.report("futures.json");
  await reader.click("#tabs a", "Phases");
  const table = await reader.lines("Futures");
  assert.deepEqual(table, textTable(timevar("report", "futures.json"), /^future +polls/));
  assert.match(table[1] ?? "", /^fetch 1 .* 48\.0 ms 1 7\.00 s$/);
});

test("the page of diff shows what grew and what shrank, and the gate", async () => {
  await reader.load("gate.html");
  assert.deepEqual(await reader.texts(".lead"), [
    "The total CPU time went from 170 ms to 225 ms (+32.4%).",
    "Gate: failed. The change in the total is +32.4%, over the limit of 5%.",
  ]);
  const title = "What grew and what shrank";
  assert.deepEqual(await reader.texts("h3"), [title]);
  assert.deepEqual(await reader.lines(title), textTable(timevar("diff", "old.json", "new.json"), /^CPU time/));
  assert.equal((await reader.lines(title))[2], "inline 50.0 ms 40.0 ms -10.0 ms -20.0% 1 1");
  await reader.click("th", "change");
  assert.deepEqual((await reader.names(title)).slice(0, 2), ["parse", "verify"]);
  await reader.picture("diff");
});
