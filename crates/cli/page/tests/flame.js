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

test("zooming out of the flame graph does not reopen an old search", async () => {
  await reader.report("service.json");
  await reader.click(".label", "parse");
  await reader.press("/", "x");
  await reader.click("#tabs a", "Phases");
  await reader.back();
  await reader.press("/", "Backspace");
  assert.deepEqual(await reader.texts(".flame .trail > *"), ["all", "request", "parse"]);
  await reader.click(".flame .trail a", "request");
  assert.deepEqual(await reader.texts(".flame .trail > *"), ["all", "request"]);
  assert.equal(await reader.page.$eval("input", (box) => box.value), "");
});
