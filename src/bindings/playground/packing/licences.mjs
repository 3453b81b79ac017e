// The licence notices of all that is in the page.

import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";

import { PLAYGROUND, PROJECT } from "./parts.mjs";

/** @typedef {{ name: string, version: string, license: string, authors?: string[], folder: string }} Library */

const TARGET = "wasm32-unknown-unknown";
const STANDARD_LIBRARY = "The Rust standard library (MIT OR Apache-2.0)\n\nCopyright (c) The Rust Project Contributors";

/**
 * @param {string[]} bundled the paths of the JavaScript files in the page
 * @returns {string}
 */
export function licences(bundled) {
  /** Many libraries have the same notice. @type {Map<string, { titles: string[], text: string }>} */
  const notices = new Map();
  for (const library of [...crates(), ...packages(bundled)]) {
    for (const text of noticesOf(library)) {
      const words = text.replace(/\s+/g, " ");
      const notice = notices.get(words) ?? { titles: [], text };
      notice.titles.push(`${library.name} ${library.version} (${library.license})`);
      notices.set(words, notice);
    }
  }
  const sections = [...notices.values()].map(({ titles, text }) => `${titles.join("\n")}\n\n${text}`);
  return [...sections, STANDARD_LIBRARY].join(`\n\n${"-".repeat(40)}\n\n`);
}

/**
 * @param {Library} library
 * @returns {string[]}
 */
function noticesOf({ folder, license, authors }) {
  let names = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|copyright|notice)/i.test(entry.name))
    .map((entry) => entry.name);
  // Where a library offers a choice, the page takes the MIT licence.
  if (!license.includes(" AND ") && names.some((name) => /mit/i.test(name))) {
    names = names.filter((name) => !/apache/i.test(name));
  }
  const texts = names.toSorted().map((name) => readFileSync(join(folder, name), "utf8").trim());
  return texts.length > 0 ? texts : [`By ${authors?.join(", ") || "its authors"}. The package has no licence file.`];
}

/** @returns {Library[]} mrflow, and then the crates that are linked into its module */
function crates() {
  /** @param {string[]} words */
  const cargo = (...words) =>
    execFileSync("cargo", [...words, "--locked", "--no-default-features", "--features=playground"], {
      cwd: PROJECT,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
  const tree = cargo("tree", `--target=${TARGET}`, "--edges=normal,no-proc-macro", "--prefix=none");
  const linked = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  /** @type {(Library & { manifest_path: string })[]} */
  const all = JSON.parse(cargo("metadata", "--format-version=1", `--filter-platform=${TARGET}`)).packages;
  return all
    .filter(({ name, version }) => linked.has(`${name} v${version}`))
    .map((crate) => ({ ...crate, license: crate.license ?? "see below", folder: dirname(crate.manifest_path) }))
    .toSorted((left, right) => Number(right.name === "mrflow") - Number(left.name === "mrflow"));
}

/**
 * @param {string[]} bundled
 * @returns {Library[]}
 */
function packages(bundled) {
  const folders = new Set(bundled.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  return [...folders].toSorted().map((path) => {
    const folder = join(PLAYGROUND, path);
    return { ...JSON.parse(readFileSync(join(folder, "package.json"), "utf8")), folder };
  });
}
