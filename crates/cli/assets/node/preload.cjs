// Node loads this before a program that runs under `timevar run --jit`. It hides timevar's options
// from the program, and has the trace of V8's compilers written out as the program runs. Node keeps
// a trace in memory until it exits in order, so a server that a signal ends would leave none.
"use strict";

// The program may replace any of these, as test frameworks do. Functions such as `readFileSync`
// are avoided, since they call the replacements.
const { access, closeSync, mkdirSync, openSync, readSync, readdirSync, statfsSync, writeSync } = require("node:fs");
const { cwd, nextTick, pid, uptime } = process;
const later = setTimeout;

/** The trace is written out after each fiftieth of the program's age, within these limits. */
const SHORTEST_MS = 200;
const LONGEST_MS = 5000;
/** How soon to look again when another thread is at work. */
const RETRY_MS = 50;

const buffer = Buffer.alloc(64);

/**
 * Whether a thread of this process waits for work, and neither runs nor waits for a file or the network.
 * @param {string} id
 */
function isIdle(id) {
  const file = openSync(`/proc/self/task/${id}/wchan`, "r");
  try {
    return /futex|epoll|ep_poll/.test(buffer.toString("latin1", 0, readSync(file, buffer)));
  } finally {
    closeSync(file);
  }
}

/**
 * Writing the trace out stops it for a moment, which would lose a compilation under way. It also blocks
 * this thread until one of libuv's pool has done the writing, so one of those must be free.
 */
function areOtherThreadsIdle() {
  try {
    return readdirSync("/proc/self/task").every((id) => id === String(pid) || isIdle(id));
  } catch {
    // A thread has just ended, or the program has no descriptor to spare.
    return false;
  }
}

/**
 * Node hangs if it cannot make its trace's file, and aborts if it cannot write to it. So the folder is
 * made again if the program has cleaned it away, and the room that is left stays for the write at exit.
 * @param {string} folder
 */
function hasRoom(folder) {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // Older versions of Node cannot tell.
    const disk = statfsSync?.(folder);
    return !disk?.blocks || disk.bavail * disk.bsize > 2 ** 23;
  } catch {
    return false;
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
    if (this !== ours && hasRoom(folder)) {
      try {
        const file = openSync(`${folder}/../own-trace-${pid}`, "w");
        writeSync(file, cwd());
        closeSync(file);
      } catch {
        // The program's call must work even so.
      }
    }
    return original.call(this);
  };
}

/**
 * Node makes its trace's file at the first write, which another user has no right to do. It would then hang.
 * @param {() => void} writeOut
 */
function writeOutBeforeNewUser(writeOut) {
  let isWritten = false;
  for (const name of /** @type {const} */ (["setuid", "seteuid"])) {
    const original = process[name];
    if (!original) continue;
    process[name] = new Proxy(original, {
      // A proxy looks its trap up first, and finds none here, so no frame of ours shows in the stack of an error.
      get apply() {
        if (!isWritten) writeOut();
        isWritten = true;
        return undefined;
      },
    });
  }
}

/**
 * Nothing is written before the program's first turn. That would start libuv's pool, whose size many
 * programs set in their first lines.
 * @param {string} folder Where the trace goes.
 */
function keepWritingOut(folder) {
  // Any change to the categories writes the trace out. This one is on anyway, and stays so.
  const tracing = require("node:trace_events").createTracing({ categories: ["disabled-by-default-v8.turbofan"] });
  watchForOwnTrace(tracing, folder);
  /** @param {number} delay */
  const comeBack = (delay) => later(look, delay).unref();
  const usualDelay = () => Math.min(Math.max(uptime() * 20, SHORTEST_MS), LONGEST_MS);
  const toggle = () => (tracing.enabled ? tracing.disable() : tracing.enable());
  writeOutBeforeNewUser(() => hasRoom(folder) && toggle());
  const writeOut = () => {
    if (!areOtherThreadsIdle()) return comeBack(RETRY_MS);
    toggle();
    return comeBack(usualDelay());
  };
  function look() {
    if (!hasRoom(folder)) comeBack(usualDelay());
    else if (!areOtherThreadsIdle()) comeBack(Math.max(RETRY_MS, usualDelay() / 10));
    // A pool whose threads all wait for locks looks idle too, but then this request does not come back.
    else access("/", writeOut);
  }
  nextTick(hasRoom, folder);
  comeBack(SHORTEST_MS);
}

delete require.cache[__filename];
const { NODE_OPTIONS_BEFORE_TIMEVAR: earlier, NODE_TRACE_FOLDER_OF_TIMEVAR: folder } = process.env;
// A Worker loads this script too, and finds the variables gone.
if (earlier !== undefined && folder !== undefined) {
  delete process.env.NODE_OPTIONS_BEFORE_TIMEVAR;
  delete process.env.NODE_TRACE_FOLDER_OF_TIMEVAR;
  if (earlier === "") delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = earlier.slice(1);
  keepWritingOut(folder);
}
