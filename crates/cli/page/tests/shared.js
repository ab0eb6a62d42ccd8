// The browser and the inputs that the tests share. The browser is Chromium, unless PAGE_BROWSER=firefox is set.

import assert from "node:assert/strict";
import { after, afterEach } from "node:test";
import { launch, Reader } from "./browser.js";
import { makeSharedInputs } from "./inputs.js";

if (!process.env.PAGE_INPUTS) makeSharedInputs();

export const reader = new Reader(await launch("light"));

afterEach(() => assert.deepEqual(reader.errors.splice(0), []));
after(() => reader.page.browser().close());
