// Makes the inputs, and then runs the suite in both browsers at once, or only in the one that PAGE_BROWSER names.
// Any arguments go to Node, as in `npm test -- --test-name-pattern=zoom`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { folder } from "./browser.js";
import { makeSharedInputs } from "./inputs.js";

/** @param {string} browser */
async function runSuite(browser) {
  const args = ["--test-reporter=spec", ...process.argv.slice(2), join(import.meta.dirname, "suite.js")];
  const env = { ...process.env, PAGE_BROWSER: browser, PAGE_INPUTS: folder };
  const suite = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  const [report, [status]] = await Promise.all([text(suite.stdout), once(suite, "exit")]);
  console.log(`In ${browser}:\n${report}`);
  if (status !== 0) process.exitCode = 1;
}

makeSharedInputs();
await Promise.all((process.env.PAGE_BROWSER ? [process.env.PAGE_BROWSER] : ["chromium", "firefox"]).map(runSuite));
