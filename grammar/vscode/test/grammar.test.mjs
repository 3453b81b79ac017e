// The scopes that themes choose colours by. tests/highlighting.rs compares the grammar with the parser.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { tokenize } from "./tokenize.mjs";

/** Checks the innermost scope of some tokens. They are given in the order of the script. */
function check(script, ...expected) {
  const tokens = tokenize(script).flat();
  for (const [text, scope] of expected.map((pair) => pair.split(" is "))) {
    const position = tokens.findIndex((token) => token.text.trim() === text);
    assert.notEqual(position, -1, `${script} has no token ${text}`);
    const [token] = tokens.splice(0, position + 1).slice(-1);
    assert.equal(token.scopes.at(-1), `${scope}.mrflow`, `${text} in ${script}`);
  }
}

test("definitions", () => {
  check('use "lib/clean.mr" as c', "use is keyword.control.import", "as is keyword.other", "c is variable.other");
  check(
    "param `least n` = 3",
    "param is storage.type",
    "`least n` is variable.other.constant",
    "3 is constant.numeric",
  );
  check(
    "fn bmi(w,\n  h) = let m = h / 100; w / (m * m)",
    "fn is storage.type",
    "bmi is entity.name.function.definition",
    "w is variable.parameter",
    "h is variable.parameter",
    "let is storage.type",
    "m is variable.other.constant",
    "/ is keyword.operator",
    "/ is keyword.operator",
  );
});

test("stages, also those of a library", () => {
  check(
    'load "a" | try split | c.big(3) | tidy | # why\n\n  left join b\ncount',
    "load is keyword.control.stage",
    "| is keyword.operator.pipe",
    "try is keyword.control",
    "split is keyword.control.stage",
    "c is entity.name.namespace",
    "big is entity.name.function.stage",
    "tidy is entity.name.function.stage",
    "why is comment.line.number-sign",
    "left join is keyword.control.stage",
    "count is variable.other",
  );
});

test("a word is a keyword only in its place", () => {
  check(
    "t | count count by by_day, 销量 | sort by desc desc | map count(x), x.top, x.len()",
    "count is keyword.control.stage",
    "count is variable.other",
    "by is keyword.other",
    "by_day is variable.other",
    "销量 is variable.other",
    "desc is variable.other",
    "desc is keyword.other",
    "count is entity.name.function",
    "top is variable.other.property",
    "len is entity.name.function",
  );
});

test("texts", () => {
  check(
    String.raw`f"{{a\n{ {k: "}"}.k :>5}" + 'C:\new' + "\q # b"`,
    "{{ is constant.character.escape",
    String.raw`\n is constant.character.escape`,
    "{ is punctuation.definition.template-expression",
    "k is variable.other.property",
    "} is string.quoted.double",
    ":>5 is constant.other.format-spec",
    "} is punctuation.definition.template-expression",
    String.raw`C:\new is string.quoted.single`,
    String.raw`\q is invalid.illegal.escape`,
    "# b is string.quoted.double",
  );
});

test("half-typed text does not colour the next line", () => {
  for (const start of ['"a', "'a", 'f"a', 'f"{a', "`a", "x ~ /a", "t | split /[a", "t | count"]) {
    check(`${start}\nlet x = 1`, "let is storage.type", "1 is constant.numeric");
  }
});

test("a script of the examples", async () => {
  const script = await readFile(new URL("../../../examples/pagerank.mr", import.meta.url), "utf8");
  check(script, "let is storage.type", "load is keyword.control.stage", "repeat is keyword.control.stage");
});
