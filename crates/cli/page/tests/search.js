// The search.

import assert from "node:assert/strict";
import { test } from "node:test";
import { reader } from "./shared.js";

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
