// The engine's requests for assignments and costs.

import assert from "node:assert/strict";
import { test as anyTest } from "node:test";

import { openEngine } from "./engine-in-node.mjs";

const test = (name, body) => anyTest(name, { timeout: 120_000 }, (context) => body(openEngine(context)));

const HOMEWORK = { "assignment.toml": "", "task.md": "", "solution.mr": "[today()]", "open/small/in.txt": "b a b" };
const open = (engine, files) => engine.course({ kind: "openAssignment", folder: { ...HOMEWORK, ...files } });
const cost = (engine, script, options = {}) => engine.course({ kind: "cost", script, files: { "in.txt": "b a b" }, options });
const plain = (tag, ...children) => ({ kind: "plain", tag, children });

test("a task has no HTML, no image, and no link except to the web", async (engine) => {
  const text = "<b>a</b> ![b](https://example.org/b.png) [c](javascript:alert(1)) [d](2-shuffle.md) *key*";
  const { task } = await open(engine, { "task.md": text });
  assert.deepEqual(task, [plain("p", "<b>a</b> ", "b ", "c ", "d ", plain("em", "key"))]);
});

test("the text of a very deep quote stays", async (engine) => {
  const { task } = await open(engine, { "task.md": `${">".repeat(50_000)} deep\n\nafter` });
  assert.match(JSON.stringify(task[0]), /"deep"/);
  assert.deepEqual(task.slice(1), [plain("p", "after")]);
});

test("the time of an assignment reaches the page and the cost", async (engine) => {
  assert.equal((await open(engine, {})).now, null);
  const { now, handout } = await open(engine, { "assignment.toml": `now = "2024-03-09T00:30:00+01:00"` });
  assert.deepEqual([now, handout["expected/small.txt"]], ["2024-03-08T23:30:00Z", "2024-03-08\n"]);
  const { text } = await cost(engine, "range(0, year(now())) | count by n", { now });
  assert.match(text, /total +2,?024\n/);
});

test("the cost names a statement that it leaves out", async (engine) => {
  const { text } = await cost(engine, `load "in.txt" | split | count | store "out"\nload "out" | count by line`);
  assert.match(text, /^the statement on line 2 is skipped: .*total +2\n/s);
});
