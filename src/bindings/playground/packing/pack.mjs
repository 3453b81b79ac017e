// Packs the module, the page and the examples into one HTML file: `node pack.mjs MODULE PAGE`.

import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { licences } from "./licences.mjs";
import { PLAYGROUND, POLICY, bundle, scriptsOfPage } from "./parts.mjs";

/** A teacher must be able to send the page by mail. */
const MAX_BYTES = 8_000_000;

const [modulePath, pagePath] = process.argv.slice(2);
rmSync(pagePath, { force: true });

const scripts = scriptsOfPage("page/main.ts", modulePath);

/** @type {Record<string, string>} */
const parts = {
  head: `${POLICY}\n<style>${bundle("page/page.css").text}</style>`,
  scripts: scripts.text,
  licences: licences(scripts.inputs).replaceAll("&", "&amp;").replaceAll("<", "&lt;"),
};
const markup = readFileSync(join(PLAYGROUND, "page/page.html"), "utf8");
for (const name of Object.keys(parts)) {
  if (markup.split(`<!-- ${name} -->`).length !== 2) throw new Error(`page.html must have <!-- ${name} --> once`);
}
const page = Buffer.from(markup.replace(/<!-- (\w+) -->/g, (comment, name) => parts[name] ?? comment));
if (page.length >= MAX_BYTES) throw new Error(`the page has ${page.length} bytes, but must have under ${MAX_BYTES}`);
writeFileSync(pagePath, page);
console.log(`wrote ${pagePath} (${(page.length / 1e6).toFixed(2)} MB)`);
