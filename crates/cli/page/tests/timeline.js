// The timeline.

import assert from "node:assert/strict";
import { test } from "node:test";
import { reader } from "./shared.js";

test("a lane's label is the file's name", async () => {
  await reader.report("wide.json");
  const labels = await reader.read(".label", (all) =>
    all.map((it) => ({ text: it.textContent, isCut: it.scrollWidth > it.clientWidth })),
  );
  assert(labels.length > 50);
  assert.deepEqual(
    labels.filter(({ text, isCut }) => isCut || !/^file\d+\.cc$/.test(text)),
    [],
  );
});

test("each of 100 lanes is readable", async () => {
  await reader.report("wide.json");
  const seen = new Set();
  const height = await reader.page.$eval(".lanes", (it) => it.scrollHeight);
  for (let top = 0; top < height; top += 450) {
    await reader.page.$eval(".lanes", (it, top) => it.scrollTo({ top }), top);
    await reader.settle();
    const boxes = await reader.boxes(".label");
    for (const [at, a] of boxes.entries()) {
      const overlaps = boxes
        .slice(at + 1)
        .filter((b) => Math.abs(a.y - b.y) < a.height && a.x + a.width - b.x > 1 && b.x + b.width - a.x > 1);
      assert(a.height >= 16 && !overlaps.length, JSON.stringify([a, overlaps]));
    }
    for (const label of await reader.texts(".label")) seen.add(label);
  }
  assert.equal([...seen].filter((label) => label.startsWith("file")).length, 400);
});

test("the timeline zooms, and opens a step, by keyboard", async () => {
  await reader.report("wide.json");
  const lastTick = async () => Number.parseFloat((await reader.texts(".axis span")).at(-1) ?? "");
  const whole = await lastTick();
  await reader.page.focus(".lanes");
  await reader.press("+", "+");
  assert((await lastTick()) < 0.75 * whole);
  await reader.press("0", "ArrowDown", "ArrowDown", "ArrowRight");
  assert.equal(await lastTick(), whole);
  const [status = ""] = await reader.texts(".status");
  await reader.press("Enter");
  assert.deepEqual(await reader.texts("h2"), status.split(":").slice(0, 1));
  await reader.back();
  assert.equal(await reader.page.evaluate(() => document.activeElement?.ariaLabel), "Timeline");
});

test("zooming centres on the chosen bar", async () => {
  await reader.report("processes.json");
  await reader.page.focus(".timeline .lanes");
  await reader.press("ArrowDown", "ArrowDown", "ArrowDown", "+", "+", "+");
  const [[area], [chosen]] = [await reader.boxes(".timeline .lanes"), await reader.boxes(".chosen")];
  assert(area && chosen && chosen.width > area.width - 30);
  // The third process runs from 0.6 s to 2.4 s, and the last ends at 4.2 s.
  const times = (await reader.texts(".axis span")).map(Number.parseFloat);
  assert(times.includes(1.5) && times.every((time) => Math.abs(time - 1.5) <= 4.2 / 16), String(times));
});
