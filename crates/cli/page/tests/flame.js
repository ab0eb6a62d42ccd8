// The flame graph.

import assert from "node:assert/strict";
import { test } from "node:test";
import { reader } from "./shared.js";

test("the flame graph has a trail to zoom out by, and Back gives the earlier view", async () => {
  await reader.report("service.json");
  const view = async () => [await reader.texts(".flame .trail > *"), await reader.texts(".label")];
  const whole = await view();
  await reader.picture("service");
  await reader.click(".label", "parse");
  const atParse = await view();
  assert.deepEqual(atParse, [
    ["all", "request", "parse"],
    ["all", "request", "parse", "lex", "decode"],
  ]);
  await reader.click(".label", "decode");
  assert.deepEqual((await view())[0], ["all", "request", "parse", "lex", "decode"]);
  await reader.back();
  assert.deepEqual(await view(), atParse);
  await reader.click(".flame .trail a", "all");
  assert.deepEqual(await view(), whole);
});
