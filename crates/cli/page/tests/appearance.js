// What holds on every page: safe names, a small size and readable colours.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { folder, isFirefox } from "./browser.js";
import { run, unit, wideBuild, write, writeProfile } from "./inputs.js";
import { reader } from "./shared.js";

/** @import { TestContext } from "node:test" */

test("names stay text everywhere, and the page asks for nothing", async () => {
  const name = `<!--<script><img src=x onerror="document.title='ran'">{data}&amp;`;
  const file = `</script>${name}\u202e\u001b`;
  const fields = { labels: { role: name, file }, slowest_units: [unit(file, { [name]: 5 })] };
  writeProfile(
    "names.json",
    ["a", "b"].map((id) => run(id, { outer: 1, [`outer/${name}`]: 9 }, fields)),
  );
  /** @type {string[]} */
  const requests = [];
  reader.page.on("request", (request) => void requests.push(request.url()));
  await reader.report("names.json");
  assert((await reader.texts(".label")).includes(name));
  assert.equal((await reader.names("Slowest units"))[0], `</script>${name}\\u{202e}\\u{1b} (function)`);
  await reader.click('[aria-label="Slowest processes"] a', name);
  await reader.click('[aria-label="Phases"] a', name);
  assert.deepEqual(await reader.texts("h2"), [name]);
  assert.deepEqual(
    [await reader.page.title(), (await reader.page.$$("img")).length],
    ["timevar: 2 runs, 2 threads, 1.00 s elapsed", 0],
  );
  assert.deepEqual(
    requests.filter((url) => !url.includes("page.html") && !url.startsWith("data:")),
    [],
  );
});

test("a build of 10,000 steps is small, and draws only what is in view", async () => {
  writeProfile("large.json", [], [wideBuild(10_000, 16).command]);
  await reader.report("large.json");
  assert(statSync(join(folder, "page.html")).size < 10e6);
  await reader.click("#tabs a", "Steps");
  assert((await reader.page.evaluate(() => document.querySelectorAll("*").length)) < 3000);
  await reader.page.type("#search", "file9999");
  await reader.settle();
  await reader.click("tbody a", "compile");
  assert.match(String(await reader.texts("pre")), /^g\+\+ .* -c components\/library8\/source\/file9999\.cc/);
});

/** Shows a build's page in dark colours, and gives the frame that it is in. @param {TestContext} context */
async function inDarkColours(context) {
  if (!isFirefox) {
    await reader.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
    context.after(() => reader.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "light" }]));
    await reader.settle();
    return reader.page.mainFrame();
  }
  // Firefox cannot change its preference while it runs, but a frame prefers the colours of the page around it.
  write("dark.html", '<iframe src="page.html" style="color-scheme: dark; width: 98vw; height: 96vh"></iframe>');
  await reader.page.goto(String(pathToFileURL(join(folder, "dark.html"))));
  const frame = reader.page.frames()[1] ?? assert.fail();
  await frame.waitForSelector(".label");
  return frame;
}

for (const scheme of ["light", "dark"]) {
  test(`text stands out from what is behind it, in ${scheme} colours`, async (context) => {
    await reader.report("lto");
    const frame = scheme === "dark" ? await inDarkColours(context) : reader.page.mainFrame();
    const { paper, least } = await frame.evaluate(() => {
      /** Relative luminance, as the accessibility guidelines define it. @type {(rgb: Iterable<number>) => number} */
      const luminance = ([r = 0, g = 0, b = 0]) =>
        0.2126 * (r / 255) ** 2.2 + 0.7152 * (g / 255) ** 2.2 + 0.0722 * (b / 255) ** 2.2;
      /** @type {(colour: string) => number[]} */
      const channels = (colour) => colour.match(/[\d.]+/g)?.map(Number) ?? [];
      /** @type {(element: Element) => Iterable<number>} */
      const behind = (element) => {
        if (element instanceof HTMLElement && element.matches(".label")) {
          const pen = element.closest(".sheet")?.querySelector("canvas")?.getContext("2d");
          return pen?.getImageData(element.offsetLeft + 9, element.offsetTop + 9, 1, 1).data ?? [];
        }
        const own = channels(getComputedStyle(element).backgroundColor);
        return own[3] === 0 && element.parentElement ? behind(element.parentElement) : own;
      };
      const contrasts = [...document.querySelectorAll("a, p, td, th, .label, footer")].map((element) => {
        const pair = [channels(getComputedStyle(element).color), behind(element)].map((it) => luminance(it) + 0.05);
        return Math.max(...pair) / Math.min(...pair);
      });
      return { paper: luminance(behind(document.body)), least: Math.min(...contrasts) };
    });
    assert.equal(paper < 0.1, scheme === "dark");
    assert(least >= 4.5, String(least));
    await reader.picture(scheme);
  });
}
