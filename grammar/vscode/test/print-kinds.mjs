// Prints a letter for each byte of a script, which says how the TextMate grammar colours it.
// tests/highlighting.rs compares the letters with the parser's view.

import { readFile } from "node:fs/promises";

import { tokenize } from "./tokenize.mjs";

const KINDS = [
  [/^comment/, "c"],
  [/^string\.regexp/, "r"],
  [/^string/, "s"],
  [/^constant\.numeric/, "d"],
  [/^(keyword\.(control|other|operator\.word)|storage|constant\.language)/, "k"],
  [/^meta/, "."],
];

const kindOfScope = (scope) => KINDS.find(([pattern]) => pattern.test(scope))?.[1];
const letters = ({ text, scopes }) =>
  (scopes.map(kindOfScope).findLast(Boolean) ?? ".").repeat(Buffer.byteLength(text));

const lines = tokenize(await readFile(process.argv[2], "utf8"));
console.log(lines.map((tokens) => tokens.map(letters).join("")).join("\n"));
