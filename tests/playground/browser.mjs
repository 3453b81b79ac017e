// Opens the built playground from `file://` in Chromium. A test fails if the page asks the network for anything,
// or writes an error to the console.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { after } from "node:test";

const project = new URL("../../", import.meta.url);
const { chromium } = createRequire(new URL("src/bindings/playground/", project))("playwright-core");

export const ADDRESS = new URL("target/playground/mrflow.html", project).href;
export const LAPTOP = { width: 1366, height: 768 };
export const PROJECTOR = { width: 1024, height: 768 };
export const PHONE = { width: 360, height: 740 };

/** A wait that lasts this long would never have ended. */
const PATIENCE = 60_000;

let launched;
after(async () => (await launched)?.close());

function browser() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return (launched ??= chromium.launch({ executablePath, args: ["--disable-gpu"] }));
}

/**
 * Gives Playwright's page, in a new profile that is closed after the test.
 * `before` is a function that runs in the page before its own script. The other options are those of `newContext`.
 */
export async function openPlayground(test, { fragment = "", before, ...options } = {}) {
  const context = await (await browser()).newContext({ viewport: LAPTOP, ...options });
  context.setDefaultTimeout(PATIENCE);
  const faults = [];
  context.on("request", (request) => {
    const address = request.url();
    if (!address.startsWith(ADDRESS) && !/^(blob|data):/.test(address)) faults.push(`a request for ${address}`);
  });
  context.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  context.on("weberror", (fault) => faults.push(fault.error().stack));
  test.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  if (before) await context.addInitScript(before);
  const page = await context.newPage();
  await page.goto(ADDRESS + fragment);
  await settled(page);
  return page;
}

/** Waits until the page has started, and the engine has no work. */
export function settled(page) {
  return page.waitForSelector("body[data-state=ready]");
}

/** Opens "Examples", "Course" or "Files", and gives its element. */
export async function openPanel(page, name) {
  const opener = page.getByRole("navigation", { name: "Panels" }).getByRole("button", { name });
  if ((await opener.getAttribute("aria-expanded")) === "false") await opener.click();
  return page.locator(`#${await opener.getAttribute("aria-controls")}`);
}

/** The text in the editor. Of a long script, that is only the part near the screen. */
export async function script(page) {
  return (await page.locator(".cm-line").allTextContents()).join("\n");
}

export async function setScript(page, text) {
  await page.locator(".cm-content").focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(text);
}

/** Presses Run and waits for the result. With a `text`, that is first put into the editor. */
export async function run(page, text) {
  if (text !== undefined) await setScript(page, text);
  await page.locator("#run").click();
  await settled(page);
}

/** The cells of the result's tables, row by row. */
export function rows(page) {
  const cellsOf = (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent));
  return page.locator("#result tbody tr").evaluateAll(cellsOf);
}

/** Presses a button, and gives the name and the bytes of the file that it downloads. */
export async function downloadWith(button) {
  const [download] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
  return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
}

export async function reload(page) {
  await page.reload();
  await settled(page);
}
