// Cuts scripts into tokens with the libraries that VS Code uses.

import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

await oniguruma.loadWASM(await readFile(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")));
const source = await readFile(new URL("../../mr.tmLanguage.json", import.meta.url), "utf8");
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => JSON.parse(source),
});
const grammar = await registry.loadGrammar("source.mrflow");

/** The tokens of each line, each with its text and its scopes from the outermost to the innermost. */
export function tokenize(script) {
  let state = textmate.INITIAL;
  return script.split("\n").map((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens.map(({ startIndex, endIndex, scopes }) => ({ text: line.slice(startIndex, endIndex), scopes }));
  });
}
