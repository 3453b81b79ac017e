// Scripts that are too large get a message, and the next one works. The stack and the memory are the browser's,
// so these run in Chromium, in a page that has only the engine.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { PLAYGROUND, POLICY, PROJECT, scriptsOfPage } from "../../src/bindings/playground/packing/parts.mjs";

const PATIENCE = { timeout: 300_000 };

const path = join(PROJECT, "target/playground/engine-only.html");
const scripts = scriptsOfPage("engine/browser.ts", join(PROJECT, "target/playground/mrflow.wasm"));
writeFileSync(path, `<!doctype html><meta charset="utf-8">${POLICY}${scripts.text}`);

const { chromium } = createRequire(PLAYGROUND)("playwright-core");
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
after(() => browser.close());
const page = await browser.newPage();
await page.goto(pathToFileURL(path).href);
await page.evaluate("void (window.engine = playground.openEngine())");

/** The start of what a script prints, or the message that it gets. */
function outcomeOf(text) {
  return page.evaluate(
    (job) =>
      window.engine.run(job).then(
        ({ error, printed }) => error?.message ?? printed.slice(0, 100).text(),
        ({ kind, message }) => `${kind}: ${message}`,
      ),
    { text },
  );
}

/** Rows of about 10,000 bytes. */
const wide = (count) => `let long = f"${"{0:1000}".repeat(10)}"\nrange(0, ${count}) | map a = f"{n}{long}"`;
const ENDLESS = wide(1e12);

const TOO_LARGE = {
  "endless output": [ENDLESS, /^the script prints more than 100 MB/],
  "an endless store": [`${ENDLESS} | store "out"`, /^tooLarge: .* 1 GiB of memory/],
  "a large store": [`${wide(21_000)} | store "out"`, /^tooLarge: .* at most 200 MB of files/],
  "an endless sort": [`${ENDLESS} | sort by a`, /^tooLarge: .* 1 GiB of memory/],
  "one large value": [`${wide(40_000)} | reduce collect(a)`, /memory/],
};

for (const [name, [text, message]] of Object.entries(TOO_LARGE)) {
  test(`${name} gets a message`, PATIENCE, async () => {
    assert.match(await outcomeOf(text), message);
    assert.equal(await outcomeOf("range(0, 3) | count"), "3\n");
    assert.equal(await page.evaluate(() => window.engine.list().some(({ origin }) => origin === "stored")), false);
  });
}

const lets = (count) => Array.from({ length: count }, (_, index) => `let t${index + 1} = t${index} | map value = value + 1\n`);
const DEEP = {
  brackets: (size) => [`[${"(1 + ".repeat(size)}0${")".repeat(size)}]`, size],
  operators: (size) => [`[0] | map value${" + 1".repeat(size)}`, size],
  stages: (size) => [`[0]${" | map value = value + 1".repeat(size)}`, size],
  jobs: (size) => [`[0]${" | reduce value = sum(value + 1)".repeat(size)}`, size],
  lets: (size) => [`let t0 = [0]\n${lets(size).join("")}t${size}`, size],
};

for (const [name, make] of Object.entries(DEEP)) {
  test(`many ${name} give the right result or a message`, PATIENCE, async () => {
    for (const size of [100, 990, 1990, 9000]) {
      const [text, result] = make(size);
      const outcome = await outcomeOf(text);
      if (size > 100 && outcome !== `${result}\n`) assert.match(outcome, /nested too deeply|at most|too (long|large)|more than/);
      else assert.equal(outcome, `${result}\n`);
      const checked = await page.evaluate((script) => window.engine.diagnostics(script).then(() => "", (error) => error.kind), { text });
      assert.match(checked, size > 100 ? /^(tooLarge)?$/ : /^$/);
    }
  });
}
