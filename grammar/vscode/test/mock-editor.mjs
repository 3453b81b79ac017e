// As much of the `vscode` module as the extension and the client library use.

import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const disposable = () => ({ dispose() {} });
const uri = (url) => ({
  scheme: "file",
  fsPath: fileURLToPath(url),
  path: fileURLToPath(url),
  toString: () => String(url),
});

/** Adds the members that no test looks at: classes, and functions that listen or register. */
function withStubs(members) {
  const stub = (name) =>
    /^[A-Z]/.test(name) ? withStubs(function () {}) : /^(on|register)/.test(name) ? disposable : undefined;
  return new Proxy(members, { get: (own, name) => own[name] ?? (typeof name === "string" ? stub(name) : undefined) });
}

// The client library copies the module's members, so its classes must be there before they are asked for.
const declarations = readFileSync(new URL("../node_modules/@types/vscode/index.d.ts", import.meta.url), "utf8");
const classNames = declarations.match(/(?<=export (?:class|enum) )\w+/g);
const classes = Object.fromEntries(classNames.map((name) => [name, withStubs(function () {})]));

class Emitter {
  #events = new EventEmitter();
  event = (listener) => (this.#events.on("fire", listener), disposable());
  fire = (value) => this.#events.emit("fire", value);
  dispose() {}
}

/** An editor with one folder, in which one script is open. `path` is the setting `mrflow.path`. */
export function mockEditor({ folder, text, isTrusted, path }) {
  const script = {
    uri: uri(pathToFileURL(join(folder, "job.mr"))),
    languageId: "mrflow",
    version: 1,
    getText: () => text,
  };
  const errors = [];
  const settingListeners = [];
  const events = new EventEmitter();
  const diagnostic = once(events, "diagnostic");
  const ignore = () => {};
  const log = {
    appendLine: ignore,
    append: ignore,
    error: ignore,
    warn: ignore,
    info: ignore,
    show: ignore,
    ...disposable(),
  };

  const vscode = withStubs({
    ...classes,
    version: "1.200.0",
    env: { language: "en", appName: "mock" },
    EventEmitter: Emitter,
    Uri: { parse: uri, file: (name) => uri(pathToFileURL(name)) },
    Diagnostic: function (range, message) {
      Object.assign(this, { range, message });
    },
    CancellationTokenSource: class {
      token = { isCancellationRequested: false };
      cancel() {}
    },
    commands: withStubs({}),
    languages: withStubs({
      match: (selector, document) =>
        Number(selector.some((filter) => filter.language === document.languageId && filter.scheme === "file")),
      createDiagnosticCollection: () => ({
        set: (_, found) => found?.length && events.emit("diagnostic", found[0].message),
        ...disposable(),
      }),
    }),
    window: withStubs({
      createOutputChannel: () => withStubs(log),
      showErrorMessage: async (message) => void errors.push(message),
      tabGroups: withStubs({ all: [] }),
      visibleTextEditors: [],
    }),
    workspace: withStubs({
      isTrusted,
      workspaceFolders: [{ uri: uri(pathToFileURL(folder)), name: "work" }],
      textDocuments: [script],
      notebookDocuments: [],
      getConfiguration: () => ({ get: (name, otherwise) => (name === "path" ? path : otherwise) }),
      onDidChangeConfiguration: (listener) => (settingListeners.push(listener), disposable()),
    }),
  });

  return {
    vscode,
    errors,
    firstDiagnostic: async () => (await diagnostic)[0],
    setPath(newPath) {
      path = newPath;
      const change = { affectsConfiguration: (name) => name === "mrflow.path" };
      return Promise.all(settingListeners.map((listener) => listener(change)));
    },
  };
}
