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
 * phases. Each kind has its count and its milliseconds, and each kept unit its name, kind and milliseconds.
 * @typedef {{query: number, open?: [number, number][]}} Worker
 * @type {(pid: number, workers: Worker[], kinds: [number, number][], kept: [string, string, number][]) => object}
 */
export function service(pid, workers, kinds, kept) {
  const names = ["(unattributed)", "request", "query", "ping"];
  const ofKinds = kinds.map(([count, ms], at) => {
    return { parent: "unit", phase: 1 + 2 * at, count, user_ns: ms * MS, extremes_ns: [MS / 100, 90 * MS] };
  });
  const threads = workers.map(({ query, open }, at) => ({
    ...{ id: at + 1, name: "worker", count: 1, measured: "cpu", open },
    rows: [
      { parent: "thread", phase: 0 },
      { parent: 0, phase: 1, count: 1, user_ns: MS },
      { parent: 1, phase: 2, count: 1, user_ns: query * MS },
      // The bucket of 90 ms.
      ...(at ? [] : ofKinds.map((row) => ({ ...row, histogram: [[421, 1]] }))),
    ],
  }));
  const phases = { ...names.map((name) => ({ name, group: "default" })) };
  const units = kept.map(([name, kind, ms]) => ({ ...unit(name, { query: ms }), kind }));
  return run(String(pid), {}, { pid, phases, threads, slowest_units: units });
}
