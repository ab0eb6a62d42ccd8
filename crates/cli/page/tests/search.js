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

test("search trims spaces, and Enter opens its first result", async () => {
  await reader.report("service.json");
  await reader.page.type("#search", " lex ");
  await reader.settle();
  assert.deepEqual(await reader.names("Phases"), ["lex"]);
  assert.equal(await reader.page.$eval("input", (box) => box.value), " lex ");
  // The rows around the match come before it.
  await reader.press("Enter");
  assert.deepEqual(await reader.texts("h2"), ["lex"]);
  await reader.back();
  assert.equal(await reader.focused(), "lex");
});

test("/ brings the search box into view, and Escape goes back to where the reader was", async () => {
  await reader.report("processes.json");
  await reader.page.evaluate(() => scrollTo(0, 200));
  await reader.press("/");
  assert(((await reader.boxes("#search"))[0]?.y ?? -1) >= 0);
  await reader.press("j", "Escape");
  assert.equal(await reader.page.evaluate(() => scrollY), 200);
});
