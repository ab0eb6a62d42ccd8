// Profiles and builds for the tests, in the stored format of docs/format.md.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { folder, timevar } from "./browser.js";

const MS = 1e6;
export const START_NS = 1e15;
export const SAMPLE = join(import.meta.dirname, "../../../../tests/samples/version-1-every-section.json");

/** @type {(path: string, text: string) => void} */
export function write(path, text) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}

/** @type {(path: string, runs: object[], commands?: object[]) => void} */
export function writeProfile(path, runs, commands = []) {
  write(path, JSON.stringify({ format: "timevar-profile", version: 1, runs, commands }));
}

/**
 * A run of one thread. Each key of `paths` is a call path such as "a/b", after the path that it lies within,
 * and each value is its milliseconds of user time, or the fields of its row.
 * @type {(id: string, paths: Record<string, number | object>, fields?: object) => object}
 */
export function run(id, paths, fields = {}) {
  const keys = Object.keys(paths);
  const names = ["(unattributed)", ...new Set(keys.map((path) => path.split("/").at(-1)))];
  const rows = Object.entries(paths).map(([path, figures]) => ({
    parent: keys.indexOf(path.split("/").slice(0, -1).join("/")) + 1,
    phase: names.indexOf(path.split("/").at(-1)),
    count: 1,
    ...(typeof figures === "number" ? { user_ns: figures * MS, samples: 100 } : figures),
  }));
  const thread = { id: 1, name: "main", count: 1, measured: "user_and_system", has_causes: true };
  return {
    ...{ id, program: "p", host: "h", pid: 1, start_unix_ns: START_NS, window_ns: [0, 1000 * MS], finished: true },
    ...{ labels: {}, clock: { name: "tsc", hz: 2e9, error: 0, read_ns: 10 }, health: {} },
    phases: Object.fromEntries(names.map((name, at) => [at, { name, group: "default" }])),
    threads: [{ ...thread, rows: [{ parent: "thread", phase: 0 }, ...rows] }],
    ...fields,
  };
}

/** A unit, with the milliseconds of each of its phases. @type {(name: string, phases: Record<string, number>) => object} */
export function unit(name, phases) {
  const parts = Object.entries(phases).map(([phase, ms]) => ({
    name: phase,
    calls: 1,
    self_ns: ms * MS,
    total_ns: ms * MS,
  }));
  const wall = parts.reduce((sum, part) => sum + part.self_ns, 0);
  return { name, kind: "function", start_unix_ns: START_NS, time: { wall_ns: wall }, phases: parts };
}

/** Records a real build of three C++ files with link-time optimisation, as the folder `lto`. */
export function recordLtoBuild() {
  if (existsSync(join(folder, "lto"))) return;
  const deep = "sources/of/a/project/in/a/folder/with/a/rather/long/path";
  /** @type {(name: string) => string} */
  const source = (name) => `
    #include "shared.h"
    template <int N> int step_${name}(int x) { return x % 3 ? step_${name}<N - 1>(x * N + 1) : x / N; }
    template <> int step_${name}<0>(int x) { return x; }
    int ${name}(int x) { int sum = 0; for (int i = 0; i < x; i++) sum += step_${name}<40>(i); return sum; }`;
  write(`${deep}/shared.h`, "#include <utility>\n");
  const files = ["lexer", "parser", "emitter"];
  for (const name of files) write(`${deep}/${name}.cc`, source(name));
  const objects = files.map((name) => `${deep}/${name}.o`).join(" ");
  const link = "$(CXX) $(CXXFLAGS) -flto-partition=1to1 -shared $^ -o $@";
  write("Makefile", `CXXFLAGS = -O2 -flto -fPIC\nlibfront.so: ${objects}\n\t${link}\n`);
  timevar("build", "-o", "lto", "--", "make", "-j2");
}

/**
 * A build in which make compiles `steps` files, `jobs` at a time.
 * @type {(steps: number, jobs: number) => {command: object, compiles: {pid: number, subject: string, start_ns: number, wall_ns: number}[]}}
 */
export function wideBuild(steps, jobs) {
  const busyUntil = Array(jobs).fill(0);
  const compiles = Array.from({ length: steps }, (_, at) => {
    const start = Math.min(...busyUntil);
    const wall = (500 + ((at * 7919) % 1500)) * MS;
    busyUntil[busyUntil.indexOf(start)] = start + wall;
    const subject = `components/library${at % 97}/source/file${at}.cc`;
    const includes = Array.from({ length: 20 }, (_, n) => `-Icomponents/library${(at + n * 13) % 97}/include`);
    const command = `g++ -O2 -g ${includes.join(" ")} -c ${subject} -o out/${subject}.o`;
    const used = { cpu_ns: wall, peak_bytes: Math.round(wall / 7), status: 0 };
    return { parent: 0, pid: at + 10, kind: "compile", subject, command, start_ns: start, wall_ns: wall, ...used };
  });
  const make = { pid: 2, kind: "tool", subject: "make", start_ns: 0, wall_ns: Math.max(...busyUntil), status: 0 };
  const build = { start_unix_ns: START_NS, cores: jobs, processes: [make, ...compiles] };
  return { command: { id: "b", program: "make", exit_code: 0, build }, compiles };
}

/** Records a real build of three C files with clang, ThinLTO and lld, as the folder `thin`. */
function recordThinLtoBuild() {
  const files = ["scanner", "resolver", "printer"];
  for (const name of files)
    write(`clang/${name}.c`, `int ${name}(int x) { int sum = 0; while (x--) sum += x % 7; return sum; }`);
  const link = "$(CC) $(CFLAGS) -fuse-ld=lld -Wl,--thinlto-jobs=2 -shared $^ -o $@";
  const objects = files.map((name) => `${name}.o`).join(" ");
  write("clang/Makefile", `CC = clang-19\nCFLAGS = -O2 -flto=thin -fPIC\nlibthin.so: ${objects}\n\t${link}\n`);
  timevar("build", "-o", "thin", "--", "make", "-C", "clang", "-j2");
}

/** Records a Node program in which V8 optimises the function `hot`, as the folder `jit`. */
function recordJit() {
  const hot = "function hot(n) { let s = 0; while (n--) s += n % 7; return s; }";
  const script = `${hot} %PrepareFunctionForOptimization(hot); hot(9); %OptimizeFunctionOnNextCall(hot); hot(9);`;
  timevar("run", "--jit", "-o", "jit", "--", process.execPath, "--allow-natives-syntax", "-e", script);
}

/** Twelve processes. The one with the most CPU time is the shortest, so the ten slowest lack it. */
function writeProcesses() {
  const processes = Array.from({ length: 12 }, (_, at) => {
    const phases = { parse: at === 11 ? 321 : 10 + at, emit: 5 };
    const place = { pid: 100 + at, start_unix_ns: START_NS + at * 300 * MS, window_ns: [0, (2000 - at * 100) * MS] };
    const contents = { labels: { role: "worker", file: `job${at}` }, slowest_units: [unit(`task${at}`, phases)] };
    return run(`job${at}`, phases, { ...place, ...contents });
  });
  writeProfile("processes.json", processes);
}

/** Writes the page of a gate that fails, as gate.html. */
function writeGate() {
  writeProfile("old.json", [run("old", { parse: 100, inline: 50, emit: 20 })]);
  writeProfile("new.json", [run("new", { parse: 160, inline: 40, emit: 20, verify: 5 })]);
  assert.throws(() => timevar("diff", "old.json", "new.json", "--fail-over", "5%", "-o", "gate.html"), { status: 1 });
}

/** Makes the inputs that many tests use. */
export function makeSharedInputs() {
  recordLtoBuild();
  recordThinLtoBuild();
  recordJit();
  writeProcesses();
  writeGate();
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
}
