// The page in a real browser. It is Chromium, unless PAGE_BROWSER=firefox is set.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { folder, launch, Reader, timevar } from "./browser.js";
import { recordLtoBuild, run, unit, wideBuild, write, writeProfile } from "./inputs.js";

/** @type {Reader} */
let reader;
const SAMPLE = join(import.meta.dirname, "../../../../tests/samples/version-1-every-section.json");

before(async () => {
  const starting = launch("light");
  recordLtoBuild();
  const service = {
    request: { user_ns: 1_125_000, samples: 100, bytes: 1000 },
    "request/parse": { user_ns: 30e6, sys_ns: 2e6, samples: 3, bytes: 5 << 20 },
    "request/parse/lex": 20,
    "request/parse/lex/decode": 8,
    "request/commit": { user_ns: 10e6, wait_ns: 90e6, blocked_ns: 70e6, preempted_ns: 20e6, page_faults: 1200 },
    "request/lookup": { count: 900, user_ns: 2e6, untimed_calls: 800 },
    "request/run": { user_ns: 3e6, sampled_ns: 2e6 },
    tiny: { count: 100_000, user_ns: 5e6 },
  };
  writeProfile("service.json", [run("s", service)]);
  writeProfile("wide.json", [], [wideBuild(400, 100).command]);
  reader = new Reader(await starting);
});
afterEach(() => assert.deepEqual(reader.errors.splice(0), []));
after(() => reader.page.browser().close());

/** The rows of the text report's table that has this heading, each as one string.
 * @type {(report: string, heading: RegExp) => string[]} */
function textTable(report, heading) {
  // The page counts a table's rows in its title, and text in its first heading.
  const plain = report.replaceAll(/ \([\d,]+ of [\d,]+\)(?= {2})/g, "");
  const table = plain.split("\n\n").find((part) => heading.test(part)) ?? assert.fail(plain);
  return table
    .trim()
    .split("\n")
    .map((line) => line.trim().replace(/\s+/g, " "));
}

/** @type {(title: string) => Promise<string[]>} */
async function pageTable(title) {
  return (await reader.table(title)).map((row) => row.filter(Boolean).join(" "));
}

/** @type {(selector: string) => Promise<{x: number, y: number, width: number, height: number}[]>} */
function boxesOf(selector) {
  return reader.page.$$eval(selector, (all) =>
    all.filter((it) => it.checkVisibility()).map((it) => it.getBoundingClientRect().toJSON()),
  );
}

test("a build opens with its result, its advice and its critical path", async () => {
  await reader.report("lto");
  const text = timevar("report", "lto");
  assert.deepEqual(await reader.texts(".lead"), text.split("\n").slice(0, 1));
  const advice = /^(?:1\. .*|No advice.*)$/m.exec(text)?.[0].replace(/^1\. |`/g, "") ?? assert.fail(text);
  assert((await reader.texts(".findings li, .notes p")).some((line) => line.startsWith(advice)));
  // Whether there is advice or a finding depends on the machine.
  const headings = (await reader.texts("h3")).filter((heading) => !["Advice", "Findings"].includes(heading));
  assert.deepEqual(headings.slice(0, 3), ["Critical path", "Timeline", "Slowest files"]);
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
  assert.deepEqual((await pageTable("Phases")).slice(0, 4), textTable(own, /^phase +calls/).slice(0, 4));
  await reader.picture("process");

  const [slowest = ""] = await reader.names("Slowest units");
  await reader.page.focus('article:not([hidden]) [aria-label="Slowest units"] tbody tr');
  await reader.press("ArrowRight");
  const phases = (await reader.names("Slowest units")).slice(1);
  const phase = phases.find((name) => !/^[([]/.test(name ?? "")) ?? "";
  await reader.page.$$eval("a", (all, name) => all.find((a) => a.checkVisibility() && a.text === name)?.click(), phase);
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
  assert.deepEqual(figures(await pageTable("Headers")), figures(textTable(text, /^header/)));
  await reader.picture("headers");
  await reader.click("#tabs a", "Templates");
  assert.match(String(await reader.names("Templates")), /step_/);
  await reader.click("#tabs a", "Summary");
  await reader.click('[aria-label="Slowest files"] a', "sources");
  assert.match((await pageTable("Costliest headers"))[1] ?? "", /shared\.h 1 ~/);
});

test("a lane's label is the file's name", async () => {
  await reader.report("wide.json");
  const labels = await reader.page.$$eval(".label", (all) =>
    all.map((it) => ({ text: it.textContent, isCut: it.scrollWidth > it.clientWidth })),
  );
  assert(labels.length > 50);
  assert.deepEqual(
    labels.filter(({ text, isCut }) => isCut || !/^file\d+\.cc$/.test(text)),
    [],
  );
});

test('"mostly in" is said only of a phase that has most of the time', async () => {
  const even = Object.fromEntries([..."abcdefghijklm"].map((name) => [name, name === "c" ? 86 : 76]));
  /** @type {(file: string, paths: Record<string, number>) => object} */
  const compiler = (file, paths) =>
    run(file, paths, { labels: { role: "cc1", file }, slowest_units: [unit(file, paths)] });
  writeProfile("mostly.json", [compiler("even.c", even), compiler("skewed.c", { parse: 70, expand: 30 })]);
  await reader.report("mostly.json");
  for (const title of ["Slowest processes", "Slowest units"]) {
    const rows = await pageTable(title);
    assert.match(rows.find((row) => row.includes("even.c")) ?? "", /spread out: the longest phase is c, with 8\.6%/);
    assert.match(rows.find((row) => row.includes("skewed.c")) ?? "", /mostly in parse, with 70\.0%/);
  }
});

test("each of 100 lanes is readable", async () => {
  await reader.report("wide.json");
  const seen = new Set();
  const height = await reader.page.$eval(".lanes", (it) => it.scrollHeight);
  for (let top = 0; top < height; top += 450) {
    await reader.page.$eval(".lanes", (it, top) => it.scrollTo({ top }), top);
    await reader.settle();
    const boxes = await boxesOf(".label");
    for (const [at, a] of boxes.entries()) {
      const overlaps = boxes
        .slice(at + 1)
        .filter((b) => Math.abs(a.y - b.y) < a.height && a.x + a.width - b.x > 1 && b.x + b.width - a.x > 1);
      assert(a.height >= 16 && !overlaps.length, JSON.stringify([a, overlaps]));
    }
    for (const label of await reader.texts(".label")) seen.add(label);
  }
  assert.equal([...seen].filter((label) => label.startsWith("file")).length, 400);
});

test("the timeline zooms, and opens a step, by keyboard", async () => {
  await reader.report("wide.json");
  const lastTick = async () => Number.parseFloat((await reader.texts(".axis span")).at(-1) ?? "");
  const whole = await lastTick();
  await reader.page.focus(".lanes");
  await reader.press("+", "+");
  assert((await lastTick()) < 0.75 * whole);
  await reader.press("0", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await lastTick(), whole);
  const [status = ""] = await reader.texts(".status");
  await reader.press("Enter");
  assert.deepEqual(await reader.texts("h2"), status.split(":").slice(0, 1));
  await reader.back();
  assert.equal(await reader.page.evaluate(() => document.activeElement?.ariaLabel), "Timeline");
});

test("names stay readable in a narrow window, and the page does not scroll sideways", async () => {
  timevar("report", "lto", "-o", "narrow.html");
  for (const width of [800, 360]) {
    await reader.load("narrow.html", width);
    for (const tab of ["Summary", "Steps", "Phases", "Units"]) {
      await reader.click("#tabs a", tab);
      const cells = await boxesOf("tbody td:first-child");
      assert(cells.length && cells.every((cell) => cell.width >= 200), `${tab} at ${width} px`);
      assert.equal(await reader.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
      await reader.picture(`${tab}-${width}`);
    }
  }
});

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
  assert.match((await pageTable("Lengths of calls"))[2] ?? "", /^long 900 ms\.\.1\.90 s/);
  await reader.click("th", "elapsed");
  assert.deepEqual(await reader.names("Lengths of calls"), ["long", "short"]);
});

test("a table or a chart is one stop for the Tab key", async () => {
  await reader.report("lto");
  const expected = 1 + (await reader.texts("#tabs a, .findings a, table, .lanes")).length;
  await reader.page.focus("#search");
  const isAtLastTable = () =>
    reader.page.evaluate(() => [...document.querySelectorAll("table")].at(-1)?.contains(document.activeElement));
  let stops = 1;
  for (; stops < 40 && !(await isAtLastTable()); stops++) await reader.page.keyboard.press("Tab");
  assert.equal(stops, expected);
  assert(stops < 25);
});

test("the flame graph has a trail to zoom out by, and Back gives the earlier view", async () => {
  await reader.report("service.json");
  const view = async () => [await reader.texts(".flame .trail > *"), await reader.texts(".label")];
  const whole = await view();
  await reader.picture("service");
  await reader.click(".label", "parse");
  const atParse = await view();
  assert.deepEqual(atParse, [
    ["all", "request", "parse"],
    ["all", "request", "parse", "lex", "decode"],
  ]);
  await reader.click(".label", "decode");
  assert.deepEqual((await view())[0], ["all", "request", "parse", "lex", "decode"]);
  await reader.back();
  assert.deepEqual(await view(), atParse);
  await reader.click(".flame .trail a", "all");
  assert.deepEqual(await view(), whole);
});

test("the headings stay while a long table scrolls, and every row can be reached", async () => {
  await reader.report("wide.json", "--view", "steps");
  for (let rows = 0; rows < 401; rows = (await reader.names("Steps")).length) {
    await reader.page.$eval(".scroller", (it) => it.scrollTo({ top: it.scrollHeight }));
    await reader.page.waitForFunction((rows) => document.querySelectorAll("tbody tr").length > rows, {}, rows);
  }
  const [[box], [heading], [first]] = [await boxesOf(".scroller"), await boxesOf("th"), await boxesOf("tbody tr")];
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
      await pageTable(title),
    ];
    assert(headings.endsWith(shownHeadings.replace(/^\S+/, "")), `${headings} | ${shownHeadings}`);
    assert.deepEqual(shown.sort(), expected.sort(), title);
    if (view === "tree") for (const mark of [/ ~\d/, / !\d/, /5\.00 MiB/]) assert.match(String(shown), mark);
  }
  await reader.report("lto", "--view", "steps");
  /** The text cuts long names. @type {(rows: string[]) => string[]} */
  const withoutFolders = (rows) => rows.map((row) => row.replace(/.*\//, ""));
  const steps = textTable(timevar("report", "lto", "--view", "steps"), /^step/);
  assert.deepEqual(withoutFolders(await pageTable("Steps")), withoutFolders(steps));
});

test("user time that stands in for wall time is marked, and a log has no timeline", async () => {
  const table = "Execution times (seconds)\n expand : 0.25 (100%) usr 512 kB (100%) ggc\n TOTAL : 0.25 512 kB\n";
  write("gcc.log", table + table);
  await reader.report("gcc.log");
  assert.equal(
    (await pageTable("Phases with the most time"))[1],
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
    assert.deepEqual(await pageTable("Call tree"), textTable(text, /^phase +calls/));
  }
});

test("a service opens with its findings, and has only the tabs that it has rows for", async () => {
  await reader.report("service.json");
  assert.deepEqual(await reader.texts("#tabs a"), ["Summary", "Call tree", "Phases"]);
  assert.match((await reader.texts(".findings li"))[0] ?? "", /^commit was blocked for 70\.0%/);
  await reader.click(".findings a", "Details");
  assert.equal((await pageTable("Why it waited"))[1], "commit 90.0 ms 70.0 ms 20.0 ms 1,200 0");
});

test("a JIT opens with its warm-up and its tiers", async () => {
  const hot = "function hot(n) { let s = 0; while (n--) s += n % 7; return s; }";
  const script = `${hot} %PrepareFunctionForOptimization(hot); hot(9); %OptimizeFunctionOnNextCall(hot); hot(9);`;
  timevar("run", "--jit", "-o", "jit", "--", process.execPath, "--allow-natives-syntax", "-e", script);
  await reader.report("jit");
  const text = timevar("report", "jit");
  assert.deepEqual(await reader.texts(".lead"), [/Warm-up ended.*\n.*/.exec(text)?.[0].replace("\n", " ")]);
  assert.deepEqual((await pageTable("Kinds of unit")).slice(1), textTable(text, /^unit +count/).slice(1));
  assert((await reader.names("Slowest units")).some((name) => name?.startsWith("hot (")));
  await reader.picture("jit");
});

test("a link by lld shows its threads, their modules and its balance", async () => {
  /** @type {(name: string, thread: string, ms: number) => object} */
  const module = (name, thread, ms) => ({ name, thread, wall_ns: ms * 1e6 });
  const modules = [module("a.o", "first", 100), module("b.o", "first", 200), module("c.o", "second", 100)];
  writeProfile("lld.json", [run("lld", { link: 400 }, { labels: { file: "app" }, lto_modules: modules })]);
  await reader.report("lld.json");
  await reader.click("#tabs a", "LTO links");
  const rows = await pageTable("Backend threads of app");
  assert.deepEqual(
    rows.filter((row) => /^(first|second)/.test(row)),
    ["first 2 300 ms b.o", "second 1 100 ms c.o"],
  );
  assert.match((await reader.texts("article")).join(), /The busiest thread took 1\.5 times the mean/);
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
  const table = await pageTable("Futures");
  assert.deepEqual(table, textTable(timevar("report", "futures.json"), /^future +polls/));
  assert.match(table[1] ?? "", /^fetch 1 .* 48\.0 ms 1 7\.00 s$/);
});

test("search finds a name in every table, with the phases around it", async () => {
  await reader.report("service.json");
  await reader.press("/", "D", "e", "c");
  assert.deepEqual(await reader.names("Call tree"), ["request", "parse", "lex", "decode"]);
  assert.deepEqual(await reader.names("Phases"), ["decode"]);
  await reader.press("x");
  assert.deepEqual(await reader.texts("article"), ["No row has “Decx” in its name."]);
  await reader.back();
  assert.equal((await reader.texts(".flame")).length, 1);
});

test("the page of diff shows what grew and what shrank, and the gate", async () => {
  writeProfile("old.json", [run("old", { parse: 100, inline: 50, emit: 20 })]);
  writeProfile("new.json", [run("new", { parse: 160, inline: 40, emit: 20, verify: 5 })]);
  assert.throws(() => timevar("diff", "old.json", "new.json", "--fail-over", "5%", "-o", "diff.html"), { status: 1 });
  await reader.load("diff.html");
  assert.deepEqual(await reader.texts(".lead"), [
    "The total CPU time went from 170 ms to 225 ms (+32.4%).",
    "Gate: failed. The change in the total is +32.4%, over the limit of 5%.",
  ]);
  const title = "What grew and what shrank";
  assert.deepEqual(await reader.texts("h3"), [title]);
  assert.deepEqual(await pageTable(title), textTable(timevar("diff", "old.json", "new.json"), /^CPU time/));
  assert.equal((await pageTable(title))[2], "inline 50.0 ms 40.0 ms -10.0 ms -20.0% 1 1");
  await reader.click("th", "change");
  assert.deepEqual((await reader.names(title)).slice(0, 2), ["parse", "verify"]);
  await reader.picture("diff");
});

test("names stay text everywhere, and the page asks for nothing", async () => {
  const name = `<!--<script><img src=x onerror="document.title='ran'">{data}&amp;`;
  const file = `</script>${name}\u202e\u001b`;
  const fields = { labels: { role: name, file }, slowest_units: [unit(file, { [name]: 5 })] };
  writeProfile(
    "names.json",
    ["a", "b"].map((id) => run(id, { outer: 1, [`outer/${name}`]: 9 }, fields)),
  );
  /** @type {string[]} */
  const requests = [];
  reader.page.on("request", (request) => void requests.push(request.url()));
  await reader.report("names.json");
  assert((await reader.texts(".label")).includes(name));
  assert.equal((await reader.names("Slowest units"))[0], `</script>${name}\\u{202e}\\u{1b} (function)`);
  await reader.click('[aria-label="Slowest processes"] a', name);
  await reader.click('[aria-label="Phases"] a', name);
  assert.deepEqual(await reader.texts("h2"), [name]);
  assert.deepEqual(
    [await reader.page.title(), (await reader.page.$$("img")).length],
    ["timevar: 2 runs, 2 threads, 1.00 s elapsed", 0],
  );
  assert.deepEqual(
    requests.filter((url) => !url.includes("page.html") && !url.startsWith("data:")),
    [],
  );
});

test("a build of 10,000 steps is small, and draws only what is in view", async () => {
  writeProfile("large.json", [], [wideBuild(10_000, 16).command]);
  await reader.report("large.json");
  assert(statSync(join(folder, "page.html")).size < 10e6);
  await reader.click("#tabs a", "Steps");
  assert((await reader.page.evaluate(() => document.querySelectorAll("*").length)) < 3000);
  await reader.page.type("#search", "file9999");
  await reader.settle();
  await reader.click("tbody a", "compile");
  assert.match(String(await reader.texts("pre")), /^g\+\+ .* -c components\/library8\/source\/file9999\.cc/);
});

test("a service's history is drawn over time, with its step and the command that compares it", async () => {
  const service = SAMPLE.replace("every-section", "service");
  await reader.report(service);
  assert.match(String((await reader.texts(".findings li"))[0]), /^A step change began at .* request went from/);
  assert.match(String(await reader.texts("pre")), /^timevar diff .* --new-since /);
  await reader.click("#tabs a", "Over time");
  assert.deepEqual(await reader.texts(".charts h4"), ["Kinds of unit", "Phases"]);
  const names = await reader.texts(".series a");
  assert.deepEqual(names.toSorted(), ["parse", "query", "request", "request", "wait for work"]);
  await reader.picture("history");

  // The text has a row for each stretch, with its start, its length, its calls and their mean.
  const stretches = textTable(timevar("report", service, "--view", "history", "--name", "query"), /^phase/).slice(1);
  const query = names.indexOf("query");
  /** @type {(stretch: string | undefined) => Promise<void>} */
  const assertPointedAt = async (stretch = "") => {
    const [start, , , , mean, unit] = stretch.split(" ");
    assert(String(await reader.texts(".charts .status")).startsWith(`From ${start} to`));
    assert.equal((await reader.texts(".figure"))[query], `${mean} ${unit}`);
  };
  const plot = (await boxesOf(".plot"))[query] ?? assert.fail();
  await reader.page.mouse.move(plot.x + 2, plot.y + 5);
  await assertPointedAt(stretches[0]);
  await reader.page.mouse.move(0, 0);
  await reader.page.focus('[aria-label="Charts"]');
  await reader.press("ArrowLeft", "ArrowLeft");
  await assertPointedAt(stretches.at(-2));

  /** Whether the chart of `query` is over half full, a quarter and three quarters of the way across. */
  const isHigh = () =>
    reader.page.$$eval(
      ".plot path",
      (all, at) => [0.22, 0.78].map((x) => all[at]?.isPointInFill(new DOMPoint(x, 0.4))),
      query,
    );
  assert.deepEqual(await isHigh(), [false, true]);
  await reader.page.select('[aria-label="What to draw"]', "calls a second");
  assert.equal((await isHigh())[0], true);

  await reader.load("page.html", 400);
  await reader.click("#tabs a", "Over time");
  assert(await reader.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await reader.picture("history-narrow");
  await reader.report(service, "--since", "2s");
  assert.match(String(await reader.texts("#notice")), /^This window covers /);
});

for (const scheme of /** @type {const} */ (["light", "dark"])) {
  test(`text stands out from what is behind it, in ${scheme} colours`, async () => {
    if (scheme === "dark") {
      await reader.page.browser().close();
      reader = new Reader(await launch(scheme));
    }
    await reader.report("lto");
    const { paper, least } = await reader.page.evaluate(() => {
      /** Relative luminance, as the accessibility guidelines define it. @type {(rgb: Iterable<number>) => number} */
      const luminance = ([r = 0, g = 0, b = 0]) =>
        0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
      /** @type {(colour: string) => number[]} */
      const channels = (colour) => colour.match(/[\d.]+/g)?.map(Number) ?? [];
      /** @type {(element: Element) => Iterable<number>} */
      const behind = (element) => {
        if (element instanceof HTMLElement && element.matches(".label")) {
          const pen = element.closest(".sheet")?.querySelector("canvas")?.getContext("2d");
          return pen?.getImageData(element.offsetLeft + 9, element.offsetTop + 9, 1, 1).data ?? [];
        }
        const own = channels(getComputedStyle(element).backgroundColor);
        return own[3] === 0 && element.parentElement ? behind(element.parentElement) : own;
      };
      const contrasts = [...document.querySelectorAll("a, p, td, th, .label, footer")].map((element) => {
        const pair = [channels(getComputedStyle(element).color), behind(element)].map((it) => luminance(it) + 0.05);
        return Math.max(...pair) / Math.min(...pair);
      });
      return { paper: luminance(behind(document.body)), least: Math.min(...contrasts) };
    });
    assert.equal(paper < 0.1, scheme === "dark");
    assert(least >= 4.5, String(least));
    await reader.picture(scheme);
  });
}
