// Built profiles for the tests of links.

import { run, START_NS, unit, writeProfile } from "./inputs.js";

const MS = 1e6;

/**
 * A build in which `configure` runs 30 programs, and make then compiles a.cc and b.cc.
 * `inlining` and `vector` are the milliseconds of a pass and of a header in b.cc.
 * @type {(path: string, inlining: number, vector: number, day?: number) => void}
 */
export function writeBuild(path, inlining, vector, day = 0) {
  const start = START_NS + day * 86_400_000 * MS;
  /** @type {(parent: number | undefined, kind: string, subject: string, from: number, ms: number) => object} */
  const job = (parent, kind, subject, from, ms) => {
    const times = { start_ns: from * MS, wall_ns: ms * MS, cpu_ns: parent === undefined ? 0 : ms * MS };
    return { parent, kind, subject, command: subject, status: 0, ...times };
  };
  /** @type {{file: string, pid: number, phases: {parse: number, inline: number, tiny?: number}, header: number, template: number}[]} */
  const files = [
    { file: "a.cc", pid: 11, phases: { parse: 300, inline: 100, tiny: 0.01 }, header: 70, template: 5 },
    { file: "b.cc", pid: 12, phases: { parse: 200, inline: inlining }, header: vector, template: 40 },
  ];
  const compiles = files.map(({ file, pid, phases }) => {
    return { ...job(0, "compile", file, 1000, phases.parse + phases.inline), pid };
  });
  const tests = Array.from({ length: 30 }, (_, at) => job(1, "run", at % 3 ? "sed" : "expr", at * 30, at % 3 ? 2 : 20));
  const processes = [job(undefined, "tool", "make", 0, 3000), job(0, "configure", "p", 0, 1000), ...tests, ...compiles];
  const jobs = [32, 33].map((process) => ({ process, causes: [0], headers: [[0, 2]] }));
  const causes = [{ kind: "changed", file: "config.h" }];
  const rebuilds = { is_full: true, jobs, causes, headers: ["vector.h", "config.h"] };
  const build = { start_unix_ns: start, cores: 2, cpu_ns: (1840 + inlining) * MS, processes, rebuilds };
  const runs = files.map(({ file, pid, phases, header, template }) =>
    run(path + file, phases, {
      ...{ pid, start_unix_ns: start + 1000 * MS, labels: { role: "cc1plus", file } },
      slowest_units: [unit("shared", { inline: pid }), unit(`only in ${file}`, { folding: 2 })],
      front_end: {
        includes: [{ file }, { file: "vector.h", self_ns: header * MS }],
        templates: [{ name: "Vector::push", total_ns: template * MS }],
      },
    }),
  );
  writeProfile(path, runs, [{ id: path, program: "make", exit_code: 0, build }]);
}

/**
 * A process of a service. Each thread is called "worker", and has its milliseconds of `query` and its open
 * phases. The kinds are `request` and `ping`, and `slow` of their units took 90 ms.
 * @typedef {{count: number, ms: number, slow?: number}} Kind
 * @typedef {{name: string, kind: string, ms: number}} Kept
 * @typedef {{query: number, open?: number[][]}} Worker
 * @type {(pid: number, workers: Worker[], kinds: Kind[], kept: Kept[]) => object}
 */
export function service(pid, workers, kinds, kept) {
  const names = ["(unattributed)", "request", "query", "ping"];
  const ofKinds = kinds.map(({ count, ms, slow }, at) => {
    // This is the bucket of 90 ms.
    const histogram = slow ? [[421, slow]] : [];
    return { parent: "unit", phase: 1 + 2 * at, count, user_ns: ms * MS, histogram };
  });
  const threads = workers.map(({ query, open }, at) => ({
    ...{ id: at + 1, name: "worker", count: 1, measured: "cpu", open },
    rows: [
      { parent: "thread", phase: 0 },
      { parent: 0, phase: 1, count: 1, user_ns: MS },
      { parent: 1, phase: 2, count: 1, user_ns: query * MS },
      ...(at ? [] : ofKinds),
    ],
  }));
  const phases = { ...names.map((name) => ({ name, group: "default" })) };
  const units = kept.map(({ name, kind, ms }) => ({ ...unit(name, { query: ms }), kind }));
  return run(String(pid), {}, { pid, phases, threads, slowest_units: units });
}

/** Two processes of a service, as servers.json. A request has been in a query on one thread for a minute. */
export function writeServers() {
  const open = [61e9, 60e9].map((age, at) => [at + 1, age]);
  const kinds = [
    { count: 40, ms: 2000, slow: 1 },
    { count: 9000, ms: 17_000 },
  ];
  const kept = [
    { name: "/a", kind: "request", ms: 90 },
    { name: "/b", kind: "request", ms: 80 },
    { name: "/a", kind: "ping", ms: 70 },
  ];
  writeProfile("servers.json", [
    service(7, [{ query: 50 }, { query: 20, open }], kinds, kept),
    service(8, [{ query: 5 }], [], [{ name: "/c", kind: "request", ms: 10 }]),
  ]);
}
