// Running the command and the browser, and reading what a page shows.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** @import { KeyInput, Page, Point } from "puppeteer-core" */

const target = resolve(process.env.CARGO_TARGET_DIR ?? join(import.meta.dirname, "../../../../target"));
const command = process.env.PAGE_COMMAND ?? join(target, "debug/timevar");
export const isFirefox = process.env.PAGE_BROWSER === "firefox";
export const PHONE_PX = 390;
const PATIENCE_MS = 60_000;

/** Where the inputs and the pages are written. */
export const folder = mkdtempSync(join(tmpdir(), "timevar-page-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
if (process.env.PAGE_INPUTS) cpSync(process.env.PAGE_INPUTS, folder, { recursive: true });
/** Where the pages that have been written are kept. */
const pages = process.env.PAGE_INPUTS ?? folder;

/** @type {(...args: string[]) => string} */
export function timevar(...args) {
  const env = { ...process.env, XDG_CACHE_HOME: join(target, "tmp") };
  return execFileSync(command, args, { cwd: folder, env, encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
}

/** The rows of the text report's table that has this heading, each as one string.
 * @type {(report: string, heading: RegExp) => string[]} */
export function textTable(report, heading) {
  // The page counts a table's rows in its title, and text in its first heading.
  const plain = report.replaceAll(/ \([\d,]+ of [\d,]+\)(?= {2})/g, "");
  const table = plain.split("\n\n").find((part) => heading.test(part)) ?? assert.fail(plain);
  return table
    .trim()
    .split("\n")
    .map((line) => line.trim().replace(/\s+/g, " "));
}

/** The contents of a file or of a folder's files, or nothing if there is neither. @type {(path: string) => Buffer[]} */
function contentsOf(path) {
  if (!existsSync(path)) return [];
  if (statSync(path).isFile()) return [readFileSync(path)];
  return readdirSync(path).flatMap((name) => contentsOf(join(path, name)));
}

/** Writes the page of `timevar report ARGS` as page.html. Tests and browsers share a page of the same inputs.
 * @type {(args: string[]) => void} */
function writeReport(args) {
  const inputs = args.flatMap((arg) => [Buffer.from(`${arg}\0`), ...contentsOf(resolve(folder, arg))]);
  const kept = join(pages, createHash("sha256").update(Buffer.concat(inputs)).digest("hex"));
  if (!existsSync(kept)) {
    timevar("report", ...args, "-o", "page.html");
    renameSync(join(folder, "page.html"), kept);
  }
  copyFileSync(kept, join(folder, "page.html"));
}

/** @type {(names: string[]) => string} */
function onPath(names) {
  const paths = (process.env.PATH ?? "").split(delimiter).flatMap((place) => names.map((name) => join(place, name)));
  return paths.find(existsSync) ?? assert.fail(`${names[0]} is not installed`);
}

// Without toolbars, spare processes and caches of past pages, a browser loads a page with a third of the CPU time.
const LEAN_CHROMIUM = [
  "--kiosk",
  "--disable-back-forward-cache",
  "--disable-software-rasterizer",
  "--disable-features=RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
];
const LEAN_FIREFOX = {
  "browser.pagethumbnails.capturing_disabled": true,
  "browser.sessionhistory.max_total_viewers": 0,
  "browser.translations.enable": false,
  "dom.ipc.processPrelaunch.enabled": false,
  "fission.autostart": false,
  "places.history.enabled": false,
  "reader.parse-on-load.enabled": false,
  "ui.prefersReducedMotion": 1,
};

/** @type {(scheme: "light" | "dark") => Promise<Page>} */
export async function launch(scheme) {
  const asRoot = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
  const browser = await puppeteer.launch({
    timeout: 180_000,
    ...(isFirefox
      ? {
          browser: "firefox",
          args: ["--kiosk"],
          executablePath: onPath(["firefox-esr", "firefox"]),
          extraPrefsFirefox: {
            "layout.css.prefers-color-scheme.content-override": scheme === "dark" ? 0 : 1,
            "dom.w3c_touch_events.enabled": 1,
            ...LEAN_FIREFOX,
          },
        }
      : {
          executablePath: onPath(["chromium", "google-chrome"]),
          args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...LEAN_CHROMIUM, ...asRoot],
        }),
  });
  const page = await browser.newPage();
  page.setDefaultTimeout(PATIENCE_MS);
  if (!isFirefox) await page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: scheme }]);
  return page;
}

/** A reader of one page. Each action waits until the page has drawn its result. */
export class Reader {
  /** @type {unknown[]} */
  errors = [];
  #pages = 0;

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    page.on("pageerror", (error) => this.errors.push(error));
  }

  async settle() {
    await this.page.evaluate(async (patience) => {
      const deadline = performance.now() + patience;
      do {
        if (performance.now() > deadline) throw new Error(`The page never showed ${location.hash}.`);
        await new Promise(requestAnimationFrame);
      } while (document.getElementById("views")?.dataset.address !== location.hash);
      await new Promise(requestAnimationFrame);
    }, PATIENCE_MS);
  }

  /** A window as narrow as a phone's also takes touches. @type {(file: string, width?: number) => Promise<void>} */
  async load(file, width = 1200) {
    const isPhone = width <= PHONE_PX && !isFirefox;
    if (this.page.viewport()?.width !== width)
      await this.page.setViewport({ width, height: 900, isMobile: isPhone, hasTouch: isPhone });
    // Without a query of its own, a second visit to one file would keep the state of the first.
    await this.page.goto(`${pathToFileURL(join(folder, file))}?${this.#pages++}`);
    await this.settle();
  }

  async reload() {
    await this.page.reload();
    await this.settle();
  }

  /** As `report`, at the width of a phone. @type {(...args: string[]) => Promise<void>} */
  async reportOnPhone(...args) {
    writeReport(args);
    await this.load("page.html", PHONE_PX);
  }

  /** Writes the page of `timevar report ARGS`, and opens it. @type {(...args: string[]) => Promise<void>} */
  async report(...args) {
    writeReport(args);
    await this.load("page.html");
  }

  /** @type {(...keys: KeyInput[]) => Promise<void>} */
  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
      await this.settle();
    }
  }

  async back() {
    const before = await this.page.evaluate(() => location.hash);
    await this.page.evaluate(() => history.back());
    await this.page.waitForFunction((address) => location.hash !== address, {}, before);
    await this.settle();
  }

  /**
   * Calls `reading` in the page, on the elements that match. Puppeteer's `$$eval` would first fetch each of them.
   * @type {<Result>(selector: string, reading: (all: Element[], text: string) => Result, text?: string) => Promise<Result>}
   */
  async read(selector, reading, text = "") {
    const args = `[...document.querySelectorAll(${JSON.stringify(selector)})], ${JSON.stringify(text)}`;
    return JSON.parse(String(await this.page.evaluate(`JSON.stringify((${reading})(${args}) ?? null)`)));
  }

  /** The text of the visible elements that match. @type {(selector: string) => Promise<string[]>} */
  texts(selector) {
    return this.read(selector, (all) => all.filter((it) => it.checkVisibility()).map((it) => it.textContent));
  }

  /** Scrolls to the first visible match that starts with `text`, and gives its middle.
   * @type {(selector: string, text: string) => Promise<Point>} */
  async find(selector, text) {
    const point = await this.read(
      selector,
      (all, wanted) => {
        const element = all.find((it) => it.checkVisibility() && it.textContent.startsWith(wanted));
        element?.scrollIntoView({ block: "center" });
        const box = element?.getClientRects()[0];
        return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
      },
      text,
    );
    return point ?? assert.fail(`no ${selector} starts with ${text}: ${await this.texts(selector)}`);
  }

  /** Clicks, with the mouse, what `find` finds. @type {(selector: string, text: string) => Promise<void>} */
  async click(selector, text) {
    const { x, y } = await this.find(selector, text);
    await this.page.mouse.click(x, y);
    await this.settle();
  }

  /** Taps what `find` finds. @type {(selector: string, text: string) => Promise<void>} */
  async tap(selector, text) {
    await this.touch([await this.find(selector, text)]);
  }

  /** Puts a finger down for each path, moves them all along their paths, and lifts them.
   * @type {(...paths: Point[][]) => Promise<void>} */
  async touch(...paths) {
    const fingers = [];
    for (const [start, ...path] of paths)
      if (start) fingers.push({ path, handle: await this.page.touchscreen.touchStart(start.x, start.y) });
    while (fingers.some(({ path }) => path.length))
      for (const { path, handle } of fingers) for (const { x, y } of path.splice(0, 1)) await handle.move(x, y);
    // A finger that leaves in motion starts a fling, and Chromium takes the next tap as a wish to stop that.
    if (paths.some((path) => path.length > 1)) await new Promise((done) => setTimeout(done, 200));
    for (const { handle } of fingers) await handle.end();
    await this.settle();
  }

  /** The rows of a visible table, from its headings down, without their bars.
   * @type {(title: string) => Promise<string[][]>} */
  async table(title) {
    // A title is followed by a count if its table lacks some rows.
    const named = `table:is([aria-label="${title}"], [aria-label^="${title} ("])`;
    const rows = await this.read(`${named} tr`, (all) =>
      all
        .filter((row) => row.checkVisibility())
        .map((row) => [...row.querySelectorAll("th, td:not(.bar, .key)")].map((cell) => cell.textContent)),
    );
    assert(rows.length, `no table is called ${title}: ${await this.texts("h3")}`);
    return rows;
  }

  /** @type {(title: string) => Promise<(string | undefined)[]>} */
  async names(title) {
    return (await this.table(title)).slice(1).map((row) => row[0]);
  }

  /** The rows of a table, each as one string. @type {(title: string) => Promise<string[]>} */
  async lines(title) {
    return (await this.table(title)).map((row) => row.filter(Boolean).join(" "));
  }

  /** Where the visible elements that match are.
   * @type {(selector: string) => Promise<{x: number, y: number, width: number, height: number}[]>} */
  boxes(selector) {
    return this.read(selector, (all) =>
      all.filter((it) => it.checkVisibility()).map((it) => it.getBoundingClientRect().toJSON()),
    );
  }

  /** The first cell of the row that has the focus, or the text of any other element that has it. */
  focused() {
    return this.page.evaluate(
      () => (document.activeElement?.querySelector("td") ?? document.activeElement)?.textContent,
    );
  }

  /** Saves a picture if PAGE_PICTURES names a folder. @type {(name: string) => Promise<void>} */
  async picture(name) {
    const pictures = process.env.PAGE_PICTURES;
    if (!pictures) return;
    mkdirSync(pictures, { recursive: true });
    await this.page.screenshot({ path: `${join(pictures, name)}-${isFirefox ? "firefox" : "chromium"}.png` });
  }
}
