// Builds the .vsix files, unpacks them as VS Code does, and runs them with the real client library and server.
// Only the `vscode` module is a mock. MRFLOW names the program, if it is not the debug build.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import yauzl from "yauzl";

import { mockEditor } from "./mock-editor.mjs";

const project = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const PROGRAM = resolve(process.env.MRFLOW ?? project("target/debug/mrflow"));
const LIMIT = { timeout: 60_000 };
const folder = mkdtempSync(join(tmpdir(), "mrflow-extension-"));
const read = (path) => readFileSync(join(folder, path), "utf8");
const files = {};

/** Gives the names of the files in the package. */
async function buildAndUnpack(name, ...options) {
  const out = join(folder, `${name}.vsix`);
  execFileSync(process.execPath, [project("grammar/vscode/package.mjs"), "--out", out, ...options], LIMIT);
  const zip = await promisify(yauzl.open)(out, { autoClose: false });
  const entries = [];
  await new Promise((done) => zip.on("entry", (entry) => entries.push(entry)).on("end", done));
  const unpack = async (entry) => {
    const path = join(folder, name, entry.fileName);
    const content = await buffer(await promisify(zip.openReadStream).call(zip, entry));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: (entry.externalFileAttributes >>> 16) & 0o777 });
  };
  await Promise.all(entries.map(unpack));
  zip.close();
  return entries.map((entry) => entry.fileName).toSorted();
}

/** Makes a program that notes each of its starts, and then becomes the real one. */
function notingProgram(name) {
  const path = join(folder, name, "mrflow");
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.log`, "");
  writeFileSync(path, '#!/bin/sh\necho "$* in $PWD" >> "$0.log"\nexec "$MRFLOW" "$@"\n', { mode: 0o755 });
  process.env.MRFLOW = PROGRAM;
  return { path, starts: () => readFileSync(`${path}.log`, "utf8") };
}

/** Activates an unpacked extension in an editor that has one script open, with a mistake in it. */
async function activate(context, name, settings) {
  const extensionPath = join(folder, name, "extension");
  const editor = mockEditor({ folder, text: "range(1, 3) | cuont", isTrusted: true, path: "", ...settings });
  const require = createRequire(import.meta.url);
  const module = { exports: {} };
  const load = new Function("module", "exports", "require", read(`${name}/extension/extension.js`));
  load(module, module.exports, (id) => (id === "vscode" ? editor.vscode : require(id)));
  context.after(module.exports.deactivate);
  await module.exports.activate({
    extensionPath,
    asAbsolutePath: (path) => join(extensionPath, path),
    subscriptions: [],
  });
  return editor;
}

before(async () => {
  files.plain = await buildAndUnpack("plain");
  files.packed = await buildAndUnpack("packed", "--server", notingProgram("server").path);
});
after(() => rmSync(folder, { recursive: true }));

test("the package has the grammar, the client and, if one is given, the server", () => {
  const own = "LICENSE.txt extension.js language-configuration.json mr.tmLanguage.json package.json readme.md";
  const plain = ["[Content_Types].xml", "extension.vsixmanifest", ...own.split(" ").map((name) => `extension/${name}`)];
  assert.deepEqual(files.plain, plain);
  assert.deepEqual(files.packed, [...plain, "extension/server/mrflow"]);
  assert.doesNotMatch(read("plain/extension.vsixmanifest"), /TargetPlatform/);
  assert.ok(read("packed/extension.vsixmanifest").includes(`TargetPlatform="${process.platform}-${process.arch}"`));
  assert.match(read("plain/extension/LICENSE.txt"), /==== vscode-languageclient ====\s+Copyright/);

  const { contributes, capabilities, version } = JSON.parse(read("plain/extension/package.json"));
  assert.equal(
    read(`plain/extension/${contributes.grammars[0].path}`),
    readFileSync(project("grammar/mr.tmLanguage.json"), "utf8"),
  );
  assert.equal(JSON.parse(read(`plain/extension/${contributes.languages[0].configuration}`)).comments.lineComment, "#");
  assert.deepEqual(
    capabilities.untrustedWorkspaces.restrictedConfigurations,
    Object.keys(contributes.configuration.properties),
  );
  assert.equal(execFileSync(PROGRAM, ["--version"], { encoding: "utf8" }), `mrflow ${version}\n`);
});

test("the packed server comes before the one on the PATH", LIMIT, async (context) => {
  const onPath = notingProgram("bin");
  process.env.PATH = dirname(onPath.path);
  const editor = await activate(context, "packed");
  assert.match(await editor.firstDiagnostic(), /cuont/);
  assert.equal(read("packed/extension/server/mrflow.log"), `lsp in ${folder}\n`);
  assert.equal(onPath.starts(), "");
});

test("without a packed server, the PATH is searched, but no untrusted workspace", LIMIT, async (context) => {
  const onPath = notingProgram("bin");
  process.env.PATH = dirname(onPath.path);
  const editor = await activate(context, "plain", { isTrusted: false });
  assert.match(await editor.firstDiagnostic(), /cuont/);
  assert.equal(onPath.starts(), `lsp in ${join(folder, "plain/extension")}\n`);
});

test("the setting comes first, and a wrong one can be mended", LIMIT, async (context) => {
  const editor = await activate(context, "packed", { path: join(folder, "nothing") });
  assert.match(editor.errors.at(-1), /mrflow\.path/);
  const chosen = notingProgram("a folder with spaces");
  await editor.setPath(chosen.path);
  assert.match(await editor.firstDiagnostic(), /cuont/);
  assert.equal(chosen.starts(), `lsp in ${folder}\n`);
});
