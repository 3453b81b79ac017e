// Measures the playground in Chromium, beside the command on one thread.
//
//     src/bindings/playground/build && cargo build --release && node benches/playground.mjs [COMMAND]
//
// Each round opens the page from `file://` in a new browser, so nothing is compiled or cached yet. A job is timed
// from the press of Run until its table is shown. The first job also copies the files into the worker.
// The exit status is 1 if the first result takes over 1 s, or word count over 2 s.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { PLAYGROUND, PROJECT } from "../src/bindings/playground/packing/parts.mjs";

const ROUNDS = 5;
const FILE_BYTES = 20_000_000;
const FIRST_RESULT = "first result after opening";
const LIMITS_MS = new Map([[FIRST_RESULT, 1000], ["word count", 2000]]);

const JOBS = {
  "word count": `load "words.txt" | split | count`,
  "sums by key of a CSV file": `load "sales.csv" | reduce total = sum(price * quantity) by city`,
  "sort of a CSV file": `load "sales.csv" | sort by price desc, id`,
  "join of a CSV file with itself": `let sales = load "sales.csv"\nsales | join (sales | map id, other = city) on id | count by other`,
  "store as Parquet": `load "sales.csv" | store "out.parquet" overwrite\nload "out.parquet" | count`,
};

const page = join(PROJECT, "target/playground/mrflow.html");
const folder = join(PROJECT, "target/playground/bench");
const command = resolve(process.argv[2] ?? join(PROJECT, "target/release/mrflow"));

let seed = 1;
/** The same numbers in every run, from 0 to 1. */
function random() {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
}

/** One of 50,000 words. As in real text, the word of rank n is about 1/n as common as the first. */
function word() {
  const rank = Math.floor(50_000 ** random());
  return ((rank * 2654435761) % 36 ** (2 + (rank % 5))).toString(36) + rank.toString(36);
}

/**
 * @param {string} name
 * @param {(index: number) => string} lineAt
 * @returns {string} the file's path
 */
function writeInput(name, lineAt) {
  const lines = [];
  for (let bytes = 0; bytes < FILE_BYTES; bytes += lines[lines.length - 1].length) lines.push(`${lineAt(lines.length)}\n`);
  writeFileSync(join(folder, name), lines.join(""));
  return join(folder, name);
}

/** Runs in the page. It notes when the first row is there, and how long the work after a click takes. */
function watchPage() {
  /** @type {Record<string, number>} */
  const times = {};
  Object.assign(window, { times });
  addEventListener("click", () => Object.assign(times, { pressed: performance.now(), job: 0 }), true);
  new MutationObserver(() => {
    if (!document.querySelector("#result tbody tr")) return;
    times.first ??= performance.now();
    if (document.body.dataset.state === "ready") times.job ||= performance.now() - times.pressed;
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["data-state"] });
}

/**
 * @param {string[]} inputs
 * @returns {Promise<Record<string, number>>} milliseconds
 */
async function inBrowser(inputs) {
  /** @type {typeof import("../src/bindings/playground/node_modules/playwright-core/index.js")} */
  const { chromium } = createRequire(PLAYGROUND)("playwright-core");
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    const tab = await browser.newPage();
    /** @param {"first" | "job"} name */
    const measured = async (name) => {
      const time = await tab.waitForFunction((key) => Reflect.get(window, "times")[key], name, { polling: 100 });
      return Number(await time.jsonValue());
    };
    await tab.addInitScript(watchPage);
    await tab.goto(pathToFileURL(page).href);
    /** @type {Record<string, number>} */
    const times = { [FIRST_RESULT]: await measured("first") };

    const opener = tab.getByRole("navigation", { name: "Panels" }).getByRole("button", { name: "Files" });
    if ((await opener.getAttribute("aria-expanded")) === "false") await opener.click();
    const [chooser] = await Promise.all([tab.waitForEvent("filechooser"), tab.getByRole("button", { name: "Add files" }).click()]);
    await chooser.setFiles(inputs);
    await tab.locator("#status", { hasText: `Added ${inputs.length} files` }).waitFor();

    for (const [name, script] of Object.entries(JOBS)) {
      await tab.locator(".cm-content").focus();
      await tab.keyboard.press("ControlOrMeta+a");
      await tab.keyboard.insertText(script);
      await tab.locator("#run").click();
      times[name] = await measured("job");
      const cells = await tab.locator("#result tbody tr").first().locator("td").allTextContents();
      assert.equal(cells.join("\t"), withCommand(script).split("\n", 1)[0], name);
    }
    return times;
  } finally {
    await browser.close();
  }
}

/**
 * @param {string} script
 * @returns {string} what it prints
 */
function withCommand(script) {
  const words = ["run", "--threads=1", "--no-history", "-e", script];
  return execFileSync(command, words, { cwd: folder, encoding: "utf8", maxBuffer: Infinity });
}

/** @param {number[]} times */
function median(times) {
  return Math.round(times.toSorted((left, right) => left - right)[times.length >> 1]);
}

/** @param {string} script */
function timeCommand(script) {
  const started = performance.now();
  withCommand(script);
  return performance.now() - started;
}

mkdirSync(folder, { recursive: true });
const sale = (/** @type {number} */ id) => `${id},city ${Math.floor(random() * 500)},${(random() * 100).toFixed(2)},${1 + (id % 9)}`;
const inputs = [
  writeInput("words.txt", () => Array.from({ length: 12 }, word).join(" ")),
  writeInput("sales.csv", (id) => (id === 0 ? "id,city,price,quantity" : sale(id))),
];
const rounds = [];
for (let round = 0; round < ROUNDS; round++) rounds.push(await inBrowser(inputs));

console.log(`The page has ${(statSync(page).size / 1e6).toFixed(2)} MB. Each input has 20 MB. Medians of ${ROUNDS} rounds:\n`);
console.log("| what | playground | command, one thread |\n| --- | --- | --- |");
for (const [name, script] of [[FIRST_RESULT, ""], ...Object.entries(JOBS)]) {
  const time = median(rounds.map((times) => times[name]));
  console.log(`| ${name} | ${time} ms | ${script && `${median(rounds.map(() => timeCommand(script)))} ms`} |`);
  if (time > (LIMITS_MS.get(name) ?? Infinity)) process.exitCode = 1;
}
