// Measures the page of a build of 10,000 steps. Each step has a profile, with made-up names and random times.

import { statSync } from "node:fs";
import { join } from "node:path";
import { folder, launch, Reader, timevar } from "./browser.js";
import { run, START_NS, unit, wideBuild, writeProfile } from "./inputs.js";

const STEPS = 10_000;
const ROUNDS = 5;

/** @type {(limit: number) => number} */
const below = (limit) => Math.floor(Math.random() * limit);
/** @type {(values: number[]) => string} */
const median = (values) => (values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0).toFixed(0);
/** @template T @param {number} length @param {(at: number) => T} make */
const list = (length, make) => Array.from({ length }, (_, at) => make(at));

/** @type {(subject: string) => object} */
function contentsOf(subject) {
  const passes = () => Object.fromEntries(list(6, () => [`optimisation pass ${below(20)}`, 1 + below(99)]));
  const header = () => ({ file: `/usr/include/library${below(80)}/header${below(80)}.h`, self_ns: below(1e8) });
  const template = () => ({ name: `library::Container${below(6000)}::insert`, total_ns: below(1e8) });
  return {
    labels: { role: "cc1plus", file: subject },
    slowest_units: list(3, () => unit(`library::Class${below(1e6).toString(36)}::method${below(999)}`, passes())),
    front_end: { sampled: true, includes: [{ file: subject }, ...list(8, header)], templates: list(4, template) },
  };
}

const { command, compiles } = wideBuild(STEPS, 16);
writeProfile("build/command.json", [], [command]);
for (const { pid, subject, start_ns, wall_ns } of compiles) {
  const row = () => ({ count: below(900), user_ns: below(1e8), sys_ns: below(1e7), wait_ns: below(1e6) });
  const paths = Object.fromEntries(list(20, (at) => [`optimisation pass ${at}`, row()]));
  const place = { pid, start_unix_ns: START_NS + start_ns, window_ns: [0, wall_ns] };
  writeProfile(`build/${pid}.json`, [run(String(pid), paths, { ...place, ...contentsOf(subject) })]);
}
timevar("report", "build", "-o", "page.html");
console.log(`size: ${(statSync(join(folder, "page.html")).size / 1e6).toFixed(2)} MB`);

const reader = new Reader(await launch("light"));

/** The milliseconds from going to an address until the frame that shows it. @type {(address: string) => Promise<number>} */
function timeToShow(address) {
  return reader.page.evaluate(async (address) => {
    const start = performance.now();
    location.assign(address);
    do await new Promise(requestAnimationFrame);
    while (document.getElementById("views")?.dataset.address !== location.hash);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
  }, address);
}

/** The length of each frame while the timeline zooms in and out. @type {() => Promise<number[]>} */
function framesOfZooming() {
  return reader.page.evaluate(async () => {
    const chart = document.querySelector(".lanes");
    chart?.scrollIntoView();
    const lengths = [];
    for (let frame = 0, last = performance.now(); frame < 60; frame++, last = performance.now()) {
      const deltaY = frame < 30 ? -12 : 12;
      chart?.dispatchEvent(
        new WheelEvent("wheel", { bubbles: true, ctrlKey: true, deltaY, clientX: 600, view: window }),
      );
      await new Promise(requestAnimationFrame);
      lengths.push(performance.now() - last);
    }
    return lengths;
  });
}

/** @type {Map<string, number[]>} */
const results = new Map();
/** @type {(name: string, ...values: number[]) => void} */
const note = (name, ...values) => void results.set(name, [...(results.get(name) ?? []), ...values]);
for (let round = 0; round < ROUNDS; round++) {
  await reader.load("page.html");
  note("opening", await reader.page.evaluate(() => performance.now()));
  note("a frame of zooming", ...(await framesOfZooming()));
  note("the table of steps", await timeToShow("#tab=steps"));
  note("one step", await timeToShow(`#detail=${1 + below(STEPS)}`));
  note("a search", await timeToShow("#search=file12"));
}
for (const [name, values] of results)
  console.log(`${name}: median ${median(values)} ms, worst ${Math.max(...values).toFixed(0)} ms`);
await reader.page.browser().close();
if (reader.errors.length) throw reader.errors[0];
