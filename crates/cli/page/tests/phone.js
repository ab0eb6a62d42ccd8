// The page in a narrow window, and by touch.

import assert from "node:assert/strict";
import { test } from "node:test";
import { timevar } from "./browser.js";
import { reader } from "./shared.js";

test("names stay readable in a narrow window, and the page does not scroll sideways", async () => {
  timevar("report", "lto", "-o", "narrow.html");
  for (const width of [800, 360]) {
    await reader.load("narrow.html", width);
    for (const tab of ["Summary", "Steps", "Phases", "Units"]) {
      await reader.click("#tabs a", tab);
      const cells = await reader.boxes("tbody td:first-child");
      assert(cells.length && cells.every((cell) => cell.width >= 200), `${tab} at ${width} px`);
      assert.equal(await reader.page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
      await reader.picture(`${tab}-${width}`);
    }
  }
});
