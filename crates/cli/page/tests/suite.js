// Every file of tests, in one process, so that one browser serves them all.

import { readdirSync } from "node:fs";
import { before } from "node:test";
import { isFirefox } from "./browser.js";
import "./shared.js";

const NOT_TESTS = ["browser.js", "inputs.js", "measure.js", "run.js", "shared.js", "suite.js"];

async function loadTests() {
  const files = readdirSync(import.meta.dirname).filter((file) => file.endsWith(".js") && !NOT_TESTS.includes(file));
  // The browsers start from opposite ends, so that each finds the later pages already written by the other.
  for (const file of isFirefox ? files.toReversed() : files) await import(`./${file}`);
}

const loading = loadTests();
// The run would end, and close the browser, if one file's tests were over before the next file had been loaded.
before(() => loading);
await loading;
