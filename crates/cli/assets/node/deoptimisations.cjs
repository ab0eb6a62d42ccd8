// Node loads this before a program that runs under `timevar run --jit --deoptimisations`. It has V8
// log which code it throws away and why, which no trace says. The program should notice as little as
// possible, and three things stand in the way of that:
//
// - The log is opened by arguments, which `fork` would pass on, and child processes would inherit it.
// - V8 also prints each deoptimisation that it logs. It can print to a file, but it opens that anew
//   each time, and aborts if no descriptor is free. So the log ends once descriptors might run short.
// - Node keeps a folder of cached code for each set of V8's flags, and would leave one for ours.
"use strict";

const fs = require("node:fs");
const { closeSync, constants, fchmodSync, openSync, readSync, readdirSync, statSync, writeSync } = fs;
const { execArgv, hrtime, pid } = process;

/** The first and the last of timevar's arguments. */
const FIRST_ARGUMENT = "--no-logfile-per-isolate";
const LAST_ARGUMENT = /^--logfile=(.*\/timevar-[^/]*\/v8)\/%p$/;
/** It is empty if a Worker was given no `NODE_OPTIONS`, and otherwise `=` and their value. */
const OPTIONS_OF_WORKER = "NODE_OPTIONS_OF_WORKER_BEFORE_TIMEVAR";
/** With a lower limit, a program could use its descriptors up between two looks. */
const LEAST_DESCRIPTORS = 4096;
const LOOK_MS = 250;

const buffer = Buffer.alloc(4096);

/**
 * The number that follows `label` in one of this process's files in /proc.
 * @param {string} name
 * @param {string} label
 */
function figure(name, label) {
  const file = openSync(`/proc/self/${name}`, "r");
  try {
    return Number.parseInt(buffer.toString("latin1", 0, readSync(file, buffer)).split(label)[1] ?? "", 10);
  } finally {
    closeSync(file);
  }
}

/**
 * Has `action` run before each call of some of a module's functions. A proxy looks its trap up first,
 * and finds none here, so no frame of ours shows in the stack of an error.
 * @param {any} exports
 * @param {string} names
 * @param {() => void} action
 */
function before(exports, names, action) {
  const traps = new Proxy({}, { get: (_, trap) => void (trap === "apply" && action()) });
  for (const name of names.split(" ")) exports[name] = new Proxy(exports[name], traps);
}

/**
 * Opens the log again under the number that V8 has for it, but so that child processes do not get it.
 * @param {string} log
 */
function keepFromChildren(log) {
  const { dev, ino } = statSync(log);
  const name = readdirSync("/proc/self/fd").find((name) => {
    const file = statSync(`/proc/self/fd/${name}`, { throwIfNoEntry: false });
    return file?.dev === dev && file.ino === ino;
  });
  const number = Number(name);
  // A file gets the lowest number that is free, so any lower ones are taken meanwhile.
  const fillers = [];
  do fillers.push(openSync("/dev/null", "r"));
  while (Math.max(...fillers) < number);
  closeSync(number);
  const again = openSync(log, "a");
  for (const filler of fillers) closeSync(filler);
  if (again !== number) throw new Error("the log has another number");
  return number;
}

/**
 * V8 logs each of these functions just before it first runs, which ties the log's clock to the trace's.
 * @param {number} file
 */
function markClock(file) {
  // The functions that write are logged at their first use too, and must not come in between.
  writeSync(file, `${hrtime.bigint()}\n`);
  for (const now of [() => hrtime.bigint(), () => hrtime.bigint(), () => hrtime.bigint()]) {
    writeSync(file, `timevar-clock,${now()}\n`);
  }
}

/**
 * @param {(cause: string) => void} stop
 * @param {number} limit
 */
function watchDescriptors(stop, limit) {
  const stopNow = () => stop("descriptors");
  let opened = 0;
  const count = () => ++opened > limit / 4 && stopNow();
  before(fs, "open openSync opendir opendirSync readFile", count);
  before(fs.promises, "open opendir readFile writeFile appendFile", count);
  for (const name of ["net.client.socket", "net.server.socket", "udp.socket", "child_process"]) {
    require("node:diagnostics_channel").subscribe(name, count);
  }
  setInterval(() => {
    opened = 0;
    try {
      if (figure("status", "FDSize:") > limit / 2) stopNow();
    } catch {
      stopNow();
    }
  }, LOOK_MS).unref();
}

/** A Worker with variables of its own still has our arguments, but loads this script only if those say so. */
function followIntoWorkers() {
  /** @type {any} */
  const threads = require("node:worker_threads");
  threads.Worker = new Proxy(threads.Worker, {
    construct(target, words, subclass) {
      const [file, options] = words;
      if (!options?.env || typeof options.env !== "object" || options.execArgv) {
        return Reflect.construct(target, words, subclass);
      }
      const env = { ...options.env };
      env[OPTIONS_OF_WORKER] = "NODE_OPTIONS" in env ? `=${env.NODE_OPTIONS}` : "";
      env.NODE_OPTIONS = `--require ${JSON.stringify(__filename)} ${env.NODE_OPTIONS ?? ""}`;
      return Reflect.construct(target, [file, { __proto__: options, env }], subclass);
    },
  });
}

/** @param {string} folder */
function moveCodeCache(folder) {
  /** @type {any} */
  const modules = require("node:module");
  const original = modules.enableCompileCache;
  if (original) modules.enableCompileCache = () => original(folder);
}

/**
 * @param {string} log
 * @param {boolean} isPrintedAnyway The user has asked V8 to print its deoptimisations.
 */
function start(log, isPrintedAnyway) {
  const v8 = require("node:v8");
  const setFlags = v8.setFlagsFromString;
  const printed = `${log}-printed`;
  let isStopped = false;
  /** @param {string} cause */
  const stop = (cause) => {
    if (isStopped) return;
    isStopped = true;
    setFlags("--no-log-deopt --no-log-code");
    try {
      const file = openSync(log, constants.O_WRONLY | constants.O_APPEND);
      writeSync(file, `timevar-stop,${hrtime.bigint()},${cause}\n`);
      closeSync(file);
    } catch {
      // The program has removed the log, or has given up its right to it.
    }
  };
  try {
    const limit = figure("limits", "Max open files");
    if (require("node:worker_threads").isMainThread) {
      // Workers then open no logs of their own.
      setFlags("--no-log");
      markClock(keepFromChildren(log));
      if (!isPrintedAnyway) {
        if (!(limit >= LEAST_DESCRIPTORS)) return stop("descriptors");
        // By its descriptor, V8 finds the file even if the program removes it or becomes another user.
        const file = openSync(printed, "w");
        fchmodSync(file, 0o666);
        writeSync(file, "\n");
        setFlags(`--redirect-code-traces-to=/proc/self/fd/${file} --redirect-code-traces --log-deopt`);
      }
    }
    if (!isPrintedAnyway) {
      watchDescriptors(stop, limit);
      v8.setFlagsFromString = function setFlagsFromString(flags) {
        // V8 empties the file when it first prints. Until then, it can still print where the program expects.
        if (/trace|print/.test(flags) && statSync(printed, { throwIfNoEntry: false })?.size === 1) {
          stop("flags");
          setFlags("--no-redirect-code-traces");
        }
        setFlags(flags);
      };
    }
  } catch {
    stop("error");
  }
}

delete require.cache[__filename];
const theirs = process.env[OPTIONS_OF_WORKER];
delete process.env[OPTIONS_OF_WORKER];
if (theirs === "") delete process.env.NODE_OPTIONS;
else if (theirs) process.env.NODE_OPTIONS = theirs.slice(1);
const [first, last] = [execArgv.indexOf(FIRST_ARGUMENT), execArgv.findIndex((word) => LAST_ARGUMENT.test(word))];
if (first >= 0 && last > first) {
  const ours = execArgv.splice(first, last - first + 1);
  const folder = LAST_ARGUMENT.exec(ours.at(-1) ?? "")?.[1];
  start(`${folder}/${pid}`, ours.includes("--log-deopt"));
  followIntoWorkers();
  moveCodeCache(`${folder}/cache`);
  require("node:module").syncBuiltinESMExports();
}
