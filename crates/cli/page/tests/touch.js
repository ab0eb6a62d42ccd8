// The charts under fingers, in a window as narrow as a phone's.

import assert from "node:assert/strict";
import { test } from "node:test";
import { isFirefox } from "./browser.js";
import { SAMPLE } from "./inputs.js";
import { reader } from "./shared.js";

/** @import { Point } from "puppeteer-core" */

/** The path of a finger that moves in a straight line. @type {(from: Point, right: number, down?: number) => Point[]} */
function path({ x, y }, right, down = 0) {
  return [0, 0.25, 0.5, 0.75, 1].map((part) => ({ x: Math.round(x + part * right), y: Math.round(y + part * down) }));
}

/** Where the timeline's axis begins and ends, in seconds, as its first two ticks tell. */
function stretchInView() {
  return reader.page.$eval(".timeline .axis", (axis) => {
    const [a, b] = [...axis.querySelectorAll("span")].map((tick) => ({
      time: Number.parseFloat(tick.textContent),
      x: Number.parseFloat(tick.style.left),
    }));
    const perPx = a && b ? (b.time - a.time) / (b.x - a.x) : Number.NaN;
    return { from: (a?.time ?? 0) - (a?.x ?? 0) * perPx, length: axis.clientWidth * perPx, perPx };
  });
}

test("a pinch on a label zooms the timeline and not the page, and a finger then drags it", async () => {
  await reader.reportOnPhone("processes.json");
  const whole = await stretchInView();
  const { x, y } = await reader.find(".label", "job3");
  await reader.touch(path({ x: x - 20, y }, -40), path({ x: x + 20, y }, 40));
  const zoomed = await stretchInView();
  assert(Math.abs(whole.length / zoomed.length - 3) < 0.3, JSON.stringify([whole, zoomed]));
  assert.equal(await reader.page.evaluate(() => visualViewport?.scale), 1);

  await reader.touch(path({ x: 300, y }, -200));
  const moved = await stretchInView();
  assert(Math.abs((moved.from - zoomed.from) / zoomed.perPx - 200) < 5, JSON.stringify([zoomed, moved]));
  assert.deepEqual(await reader.texts("h2"), []);
  await reader.picture("phone-timeline");
  await reader.reload();
  assert(Math.abs((await stretchInView()).from - moved.from) < 0.001);
  await reader.tap(".label", "job4");
  assert.deepEqual(await reader.texts("h2"), ["worker job4"]);
});

const skip = isFirefox && "the touches that Firefox makes for tests reach the page, but never scroll it";
test("a finger scrolls the lanes up and down, and a table sideways beneath its names", { skip }, async () => {
  await reader.reportOnPhone("wide.json");
  await reader.touch(path(await reader.find(".lanes", ""), 0, -200));
  await reader.page.waitForFunction(() => document.querySelector(".lanes")?.scrollTop);
  const { y } = await reader.find('[aria-label^="Slowest files"] td', "");
  await reader.touch(path({ x: 350, y }, -120));
  await reader.page.waitForFunction(
    () => document.querySelector('[aria-label^="Slowest files"]')?.parentElement?.scrollLeft === 82,
  );
  assert.equal((await reader.boxes('[aria-label^="Slowest files"] td'))[0]?.x, 14);
});

test("a tap on the flame graph gives the figure of its phase", async () => {
  await reader.reportOnPhone("service.json");
  await reader.tap(".label", "parse");
  assert.match(String(await reader.texts(".flame .status")), /^parse: 60\.0 ms, [\d.]+% of all$/);
  await reader.picture("phone-flame");
  await reader.tap(".flame .trail a", "request");
  assert.match(String(await reader.texts(".flame .status")), /^request: /);
});

test("a tap on a chart of the history gives the figures of that time", async () => {
  await reader.reportOnPhone(SAMPLE.replace("every-section", "service"), "--view", "history");
  await reader.tap(".plot", "");
  assert.match(String(await reader.texts(".charts .status")), /^From .* to /);
  assert(await reader.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await reader.picture("phone-history");
});
