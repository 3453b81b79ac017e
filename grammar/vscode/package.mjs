// Builds the .vsix file.
//
//     node package.mjs [--server PROGRAM [--target PLATFORM]] [--out FILE]
//
// With a server, the file is for one platform: by default this computer's, such as linux-x64.

import { chmod, copyFile, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const COPIED = ["README.md", "language-configuration.json", "../mr.tmLanguage.json"];

/**
 * Puts the files of the extension into an empty folder, with all its code in one file.
 * @param {string} folder
 * @returns {Promise<void>}
 */
async function collectExtension(folder) {
  await Promise.all(COPIED.map((path) => copyFile(join(HERE, path), join(folder, basename(path)))));
  const { metafile } = await build({
    absWorkingDir: HERE,
    entryPoints: ["extension.js"],
    outfile: join(folder, "extension.js"),
    bundle: true,
    minify: true,
    metafile: true,
    platform: "node",
    target: "node20",
    external: ["vscode"],
  });
  await writeFile(join(folder, "LICENSE.txt"), await collectLicenses(Object.keys(metafile.inputs)));
  const manifest = JSON.parse(await readFile(join(HERE, "package.json"), "utf8"));
  const unused = { scripts: undefined, dependencies: undefined, devDependencies: undefined };
  await writeFile(join(folder, "package.json"), JSON.stringify({ ...manifest, ...unused }, null, 2));
  await writeFile(join(folder, ".vscodeignore"), "");
}

/**
 * The licences of mrflow, and of each package that has code in the bundle.
 * @param {string[]} sources
 * @returns {Promise<string>}
 */
async function collectLicenses(sources) {
  const packages = new Set(sources.flatMap((path) => path.match(/^.*node_modules\/[^/]+/) ?? []));
  const texts = ["../..", ...packages].map(async (folder) => {
    const names = (await readdir(join(HERE, folder))).filter((name) => /^licen[cs]e/i.test(name));
    const licenses = await Promise.all(names.map((name) => readFile(join(HERE, folder, name), "utf8")));
    return `==== ${packages.has(folder) ? basename(folder) : "mrflow"} ====\n\n${licenses.join("\n")}\n`;
  });
  return (await Promise.all(texts)).join("");
}

/**
 * @param {string} program
 * @param {string} target
 * @param {string} folder
 * @returns {Promise<void>}
 */
async function collectServer(program, target, folder) {
  const copy = join(folder, "server", target.startsWith("win32") ? "mrflow.exe" : "mrflow");
  await mkdir(join(folder, "server"));
  await copyFile(program, copy);
  await chmod(copy, 0o755);
}

/** @returns {Promise<void>} */
async function main() {
  const text = /** @type {const} */ ({ type: "string" });
  const { values } = parseArgs({ options: { server: text, target: text, out: text } });
  const target = values.target ?? (values.server ? `${process.platform}-${process.arch}` : undefined);
  // npm runs a script in the package's folder, but the user wrote the paths in another one.
  const start = process.env.INIT_CWD ?? ".";
  const folder = await mkdtemp(join(tmpdir(), "mrflow-vsix-"));
  try {
    await collectExtension(folder);
    if (values.server && target) {
      await collectServer(resolve(start, values.server), target, folder);
    }
    const packagePath = resolve(start, values.out ?? "mrflow.vsix");
    await createVSIX({ cwd: folder, packagePath, target, dependencies: false, allowMissingRepository: true });
  } finally {
    await rm(folder, { recursive: true });
  }
}

try {
  await main();
} catch (error) {
  console.error(`cannot build the extension: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
