// The charts of a service's history.

import assert from "node:assert/strict";
import { test } from "node:test";
import { textTable, timevar } from "./browser.js";
import { SAMPLE } from "./inputs.js";
import { reader } from "./shared.js";

test("a service's history is drawn over time, with its step and the command that compares it", async () => {
  const service = SAMPLE.replace("every-section", "service");
  await reader.report(service);
  assert.match(String((await reader.texts(".findings li"))[0]), /^A step change began at .* request went from/);
  assert.match(String(await reader.texts("pre")), /^timevar diff .* --new-since /);
  await reader.click("#tabs a", "Over time");
  assert.deepEqual(await reader.texts(".charts h4"), ["Kinds of unit", "Phases"]);
  const names = await reader.texts(".series a");
  assert.deepEqual(names.toSorted(), ["parse", "query", "request", "request", "wait for work"]);
  await reader.picture("history");

  // The text has a row for each stretch, with its start, its length, its calls and their mean.
  const stretches = textTable(timevar("report", service, "--view", "history", "--name", "query"), /^phase/).slice(1);
  const query = names.indexOf("query");
  /** @type {(stretch: string | undefined) => Promise<void>} */
  const assertPointedAt = async (stretch = "") => {
    const [start, , , , mean, unit] = stretch.split(" ");
    assert(String(await reader.texts(".charts .status")).startsWith(`From ${start} to`));
    assert.equal((await reader.texts(".figure"))[query], `${mean} ${unit}`);
  };
  const plot = (await reader.boxes(".plot"))[query] ?? assert.fail();
  await reader.page.mouse.move(plot.x + 2, plot.y + 5);
  await assertPointedAt(stretches[0]);
  await reader.page.mouse.move(0, 0);
  await reader.page.focus('[aria-label="Charts"]');
  await reader.press("ArrowLeft", "ArrowLeft");
  await assertPointedAt(stretches.at(-2));

  /** Whether the chart of `query` is over half full, a quarter and three quarters of the way across. */
  const isHigh = () =>
    reader.page.$$eval(
      ".plot path",
      (all, at) => [0.22, 0.78].map((x) => all[at]?.isPointInFill(new DOMPoint(x, 0.4))),
      query,
    );
  assert.deepEqual(await isHigh(), [false, true]);
  await reader.page.select('[aria-label="What to draw"]', "calls a second");
  assert.equal((await isHigh())[0], true);

  await reader.report(service, "--since", "2s");
  assert.match(String(await reader.texts("#notice")), /^This window covers /);
});
