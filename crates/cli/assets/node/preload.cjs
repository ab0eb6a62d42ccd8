// Node loads this before a program that runs under `timevar run --jit`. It hides timevar's options
// from the program, starts the trace of V8's compilers, and has that written out as the program runs.
// Node keeps a trace in memory until it exits in order, so a server that a signal ends would leave none.
"use strict";

const fs = require("node:fs");

/** TurboFan's events are in the first category, and Maglev's in the second. */
const CATEGORIES = ["disabled-by-default-v8.turbofan", "disabled-by-default-v8.compile"];
/** The trace is written out after each fiftieth of the program's age, within these limits. */
const SHORTEST_MS = 200;
const LONGEST_MS = 5000;
/** How soon to look again when another thread is at work. */
const RETRY_MS = 50;

// The program may replace any of these, as test frameworks do.
const { readdirSync, readFileSync, statfsSync, writeFileSync } = fs;
const { pid, uptime } = process;
const later = setTimeout;

/** The trace stops for a moment while it is written out, and would lose a compilation under way. */
function isAnotherThreadRunning() {
  const others = readdirSync("/proc/self/task").filter((id) => id !== String(pid));
  return others.some((id) => {
    const state = readFileSync(`/proc/self/task/${id}/stat`, "latin1");
    return /^\) [RD]/.test(state.slice(state.lastIndexOf(")")));
  });
}

/**
 * Node aborts if it cannot write its trace. timevar has set enough aside for one more write.
 * @param {string} folder
 */
function isNearlyFull(folder) {
  try {
    const disk = statfsSync(folder);
    return disk.blocks > 0 && disk.bavail * disk.bsize < 2 ** 23;
  } catch (error) {
    // Older versions cannot tell. Otherwise the folder has gone, and the trace's next part with it.
    return !(error instanceof TypeError);
  }
}

/**
 * Node has one trace, so if the program starts its own, that goes to timevar's folder too. This leaves
 * word of where Node would have written it, and timevar copies it there when the process ends.
 * @param {import("node:trace_events").Tracing} ours
 * @param {string} folder
 */
function watchForOwnTrace(ours, folder) {
  const shared = Object.getPrototypeOf(ours);
  const original = shared.enable;
  shared.enable = function enable() {
    try {
      if (this !== ours) writeFileSync(`${folder}/../own-trace-${pid}`, process.cwd());
    } catch {
      // The program's call must work even so.
    }
    return original.call(this);
  };
}

/** @param {string} folder Where the trace goes. */
function trace(folder) {
  const tracing = require("node:trace_events").createTracing({ categories: CATEGORIES });
  watchForOwnTrace(tracing, folder);
  const writeOut = () => {
    let delay = RETRY_MS;
    try {
      if (isNearlyFull(folder)) return tracing.disable();
      if (!isAnotherThreadRunning()) {
        tracing.disable();
        tracing.enable();
        delay = Math.min(Math.max(uptime() * 20, SHORTEST_MS), LONGEST_MS);
      }
    } catch {
      // A thread has just ended, or the program has no descriptor to spare.
    }
    later(writeOut, delay).unref();
  };
  // The file is made by the first write, which must come before the program can remove its folder.
  tracing.enable();
  tracing.disable();
  tracing.enable();
  later(writeOut, SHORTEST_MS).unref();
}

delete require.cache[__filename];
const { NODE_OPTIONS_BEFORE_TIMEVAR: earlier, NODE_TRACE_FOLDER_OF_TIMEVAR: folder } = process.env;
// A Worker loads this script too, and finds the variables gone.
if (earlier !== undefined && folder !== undefined) {
  delete process.env.NODE_OPTIONS_BEFORE_TIMEVAR;
  delete process.env.NODE_TRACE_FOLDER_OF_TIMEVAR;
  if (earlier === "") delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = earlier.slice(1);
  trace(folder);
}
