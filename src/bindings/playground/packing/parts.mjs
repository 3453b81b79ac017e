// The parts of the page that come from the project's files.

import { readFileSync, readdirSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

import { buildSync } from "esbuild";

export const PLAYGROUND = fileURLToPath(new URL("..", import.meta.url));
export const PROJECT = join(PLAYGROUND, "../../..");

/** The browser refuses every connection, so nothing can leave the page. */
export const POLICY = `<meta http-equiv="Content-Security-Policy" content="${[
  "default-src 'none'",
  "script-src 'unsafe-inline' 'wasm-unsafe-eval' blob:",
  "worker-src blob:",
  "style-src 'unsafe-inline'",
  "img-src data: blob:",
  "form-action 'none'",
  "base-uri 'none'",
].join("; ")}">`;

/**
 * The `<script>` elements of a page, with all that `engine/browser.ts` needs.
 * @param {string} entry the page's program
 * @param {string} modulePath
 * @returns {{ text: string, inputs: string[] }}
 */
export function scriptsOfPage(entry, modulePath) {
  const define = { WORKER_SOURCE: JSON.stringify(bundle("engine/worker.ts").text), EXAMPLES: JSON.stringify(examples()) };
  const { text, inputs } = bundle(entry, { define, globalName: "playground" });
  // esbuild escapes `</script`. These two would also change where the element ends.
  if (/<!--[^]*<script/i.test(text)) throw new Error("the program cannot stand in a <script> element");
  const module = gzipSync(readFileSync(modulePath), { level: 9 }).toString("base64");
  return { text: `<script id="engine-module" type="text/plain">${module}</script>\n<script>${text}</script>`, inputs };
}

/**
 * One file with all that it imports, and the paths of those files.
 * @param {string} entry a path below the playground's folder
 * @param {import("esbuild").BuildOptions} options
 * @returns {{ text: string, inputs: string[] }}
 */
export function bundle(entry, options = {}) {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: PLAYGROUND,
    entryPoints: [entry],
    target: "es2023",
    legalComments: "none",
    ...options,
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

/**
 * The texts of the examples and their data, by path.
 * @returns {Record<string, string>}
 */
export function examples() {
  const paths = readdirSync(join(PROJECT, "examples"), { recursive: true, encoding: "utf8" })
    .map((path) => `examples/${path.replaceAll(sep, "/")}`)
    .filter((path) => /^examples\/([^/]+\.mr|data\/.+)$/.test(path) && statSync(join(PROJECT, path)).isFile());
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  return Object.fromEntries(paths.toSorted().map((path) => [path, decoder.decode(readFileSync(join(PROJECT, path)))]));
}
