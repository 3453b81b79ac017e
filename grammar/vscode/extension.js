// Starts `mrflow lsp` for the scripts that are open. VS Code's own client library does the rest.

const { existsSync } = require("node:fs");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/**
 * The last of the starts and stops. Each waits for the one before it, so that two servers never run at once.
 * @type {Promise<void>}
 */
let lastChange = Promise.resolve();

/**
 * @param {vscode.ExtensionContext} context
 * @returns {Promise<void>}
 */
function activate(context) {
  const log = vscode.window.createOutputChannel("mrflow", { log: true });
  const restart = () => (lastChange = lastChange.then(stop).then(() => start(context, log)));
  context.subscriptions.push(
    log,
    vscode.commands.registerCommand("mrflow.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("mrflow.path") && restart()),
  );
  return restart();
}

/** @returns {Promise<void>} */
function deactivate() {
  return lastChange.then(stop);
}

/**
 * VS Code hides a workspace's own `mrflow.path` until the user trusts that workspace: see package.json.
 * @param {vscode.ExtensionContext} context
 * @returns {string}
 */
function chooseProgram(context) {
  const packed = context.asAbsolutePath(process.platform === "win32" ? "server/mrflow.exe" : "server/mrflow");
  return vscode.workspace.getConfiguration("mrflow").get("path", "") || (existsSync(packed) ? packed : "mrflow");
}

/**
 * @param {vscode.ExtensionContext} context
 * @param {vscode.LogOutputChannel} log
 * @returns {Promise<void>}
 */
async function start(context, log) {
  const command = chooseProgram(context);
  // Windows looks for a program in the working folder first, and by default that is the workspace.
  const options = vscode.workspace.isTrusted ? {} : { cwd: context.extensionPath };
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "mrflow" }));
  client = new LanguageClient("mrflow", { command, args: ["lsp"], options }, { documentSelector, outputChannel: log });
  try {
    await client.start();
  } catch {
    client = undefined;
    void vscode.window.showErrorMessage(
      "The mrflow program did not start. Install it, or write its full path in the setting mrflow.path.",
    );
  }
}

/** @returns {Promise<void>} */
async function stop() {
  // This fails if the server has crashed, and then there is nothing to stop.
  await client?.dispose().catch(() => undefined);
  client = undefined;
}

module.exports = { activate, deactivate };
