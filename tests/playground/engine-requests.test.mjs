// The requests of the engine, and what becomes of its files.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test as anyTest } from "node:test";

import { openEngine } from "./engine-in-node.mjs";

const test = (name, body) => anyTest(name, { timeout: 120_000 }, (context) => body(openEngine(context)));

const ENDLESS = { text: "range(0, 1000000000000000) | where n % 7 == 9 | count" };
const COUNT = { text: `load "in.txt" | split | count` };

async function printed(engine, job) {
  const result = await engine.run(typeof job === "string" ? { text: job } : job);
  assert.equal(result.error?.rendered, undefined);
  return result.printed.text();
}

const ownFiles = (engine) => engine.list().flatMap(({ path, origin }) => (origin === "example" ? [] : [`${origin} ${path}`]));
const marked = (text, { from, to }) => text.slice(from, to);

test("each statement gives its kind of output", async (engine) => {
  const statements = [
    `[{a: 1.50, b: ""}, {a: null, b: "x"}, {a: 3, b: "y"}]`,
    `range(0, 3) | store "out"`,
    `range(0, 2) | store "-" as csv`,
    `["a a b"] | split | count | plot`,
    `range(0, 2) | expect [0, 1]`,
  ];
  const text = `# 😀\n${statements.join("\n")}`;
  const { outputs, error, stored } = await engine.run({ text }, 2);
  assert.equal(error, null);
  assert.deepEqual(outputs.map(({ span }) => marked(text, span)), statements);
  assert.deepEqual(outputs.map(({ kind }) => kind), ["table", "stored", "printed", "plot", "passed"]);
  const [table, store, file, plot] = outputs;
  assert.deepEqual(table.fields, [{ name: "a", type: "number" }, { name: "b", type: "text" }]);
  assert.deepEqual([table.rows, table.cells, table.numeric], [3, [["1.5", ""], [null, "x"]], [true, false]]);
  assert.deepEqual([store.path, store.files, store.rows], ["out", 1, 3]);
  assert.deepEqual(stored.map(({ path }) => path), ["out/_SUCCESS", "out/part-m-00000"]);
  assert.equal(file.text, "n\n0\n1\n");
  assert.match(plot.svg, /^<svg /);
});

test("a value with a line break is shown, although it cannot be printed", async (engine) => {
  const { outputs, error, printError, printed: download } = await engine.run({ text: `["a", "b\\nc", "d"]` });
  assert.deepEqual([error, outputs[0].cells, await download.text()], [null, [["a"], ["b\\nc"], ["d"]], "a\n"]);
  assert.match(printError.message, /line break/);
});

test("an error in a library is marked at the call", async (engine) => {
  await engine.put("jobs/lib.mr", "fn half(x) = 1 / x");
  const text = `use "lib.mr"\n["😀"] | map half(0 * len(line))`;
  const { error } = await engine.run({ text, path: "jobs/main.mr" });
  assert.equal(marked(text, error.span), "half(0 * len(line))");
  assert.match(error.rendered, /lib\.mr:1/);
});

test("now() is the time of the browser", async (engine) => {
  const before = Date.now();
  const now = Date.parse((await printed(engine, "[now()]")).trim());
  assert.ok(before <= now && now <= Date.now());
});

test("what needs the command says so", async (engine) => {
  for (const text of [`["a"] | stream ["cat"]`, `load "-"`, `load "s3://bucket/a"`, `["a"] | store "hdfs:///out"`]) {
    for (const { error } of [await engine.run({ text }), await engine.trace({ text })]) {
      assert.match(error.message, /browser cannot/);
      assert.match(error.help, /`mrflow` command/);
    }
  }
});

test("Stop ends all jobs, and stored output can still be loaded and replaced", async (engine) => {
  await engine.put("in.txt", "b a b");
  const stores = `${COUNT.text} | store "out"\n${COUNT.text} | store "out.csv"`;
  await printed(engine, stores);
  const jobs = [engine.run({ text: `[1] | store "half"\n${ENDLESS.text}` }), engine.run(COUNT)];
  const stopped = jobs.map((job) => assert.rejects(job, { kind: "stopped" }));
  // The editor answers while the job runs.
  assert.deepEqual(await engine.diagnostics(COUNT), []);
  engine.stop();
  await Promise.all(stopped);
  assert.deepEqual(ownFiles(engine), ["user in.txt", "stored out.csv", "stored out/_SUCCESS", "stored out/part-r-00000"]);
  assert.equal(await printed(engine, `load "out.csv"`), "a\t1\nb\t2\n");
  await engine.put("in.txt", "c");
  assert.equal(await printed(engine, `${stores}\nload "out"`), "c\t1\n");
});

test("a store does not replace a file of the user", async (engine) => {
  await printed(engine, `[1] | store "out.txt"`);
  await engine.put("out.txt", "2\n");
  assert.match((await engine.run({ text: `[3] | store "out.txt"` })).error.message, /already exists/);
  assert.equal(await engine.read("out.txt").text(), "2\n");
});

test("a removed folder is gone for scripts too", async (engine) => {
  await printed(engine, `[1] | store "a/out"`);
  engine.remove("a");
  await engine.put("a", "x");
  assert.equal(await printed(engine, `load "a"`), "x\n");
  assert.deepEqual(ownFiles(engine), ["user a"]);
});

test("given files and examples never take the place of a file of the user", async (engine) => {
  await engine.put("in.txt", "mine");
  const given = { "in.txt": "theirs" };
  assert.equal(await printed(engine, { ...COUNT, given }), "theirs\t1\n");
  await printed(engine, { text: `["x"] | store "in.txt" overwrite`, given });
  assert.equal(await printed(engine, COUNT), "mine\t1\n");
  const [poem, original] = ["examples/data/poem.txt", await engine.read("examples/data/poem.txt").text()];
  await printed(engine, `["x"] | store "examples" overwrite`);
  await engine.put(poem, "new");
  assert.equal(await printed(engine, `load "${poem}"`), "new\n");
  engine.remove("examples");
  assert.equal(await printed(engine, `load "${poem}"`), original);
});

test("a bad path and too many bytes are refused", async (engine) => {
  await engine.put("a/b", "");
  for (const path of ["", "/x", "../x", "a//c", "a", "a/b/c", "x\n"]) {
    await assert.rejects(engine.put(path, "x"), { kind: "refused" }, path);
  }
  await assert.rejects(engine.put("large", new Uint8Array(200_000_001)), /at most 200 MB/);
  assert.deepEqual(ownFiles(engine), ["user a/b"]);
});

test("a folder is downloaded as a zip file", async (engine) => {
  await printed(engine, `["ä", "b"] | map key = line, n = 1 | partition by each key | store "results/out"`);
  const input = Buffer.from(await (await engine.zip("results/out")).arrayBuffer());
  const list = "import io, sys, zipfile; z = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read())); print([(n, z.read(n).decode()) for n in z.namelist()])";
  const stored = engine.list().filter(({ origin }) => origin === "stored");
  const texts = await Promise.all(stored.map(async ({ path }) => [path.replace("results/", ""), await engine.read(path).text()]));
  const expected = texts.map((pair) => `(${pair.map((text) => JSON.stringify(text).replaceAll('"', "'")).join(", ")})`);
  assert.equal(texts.length, 3);
  assert.equal(execFileSync("python3", ["-X", "utf8", "-c", list], { input, encoding: "utf8" }), `[${expected.join(", ")}]\n`);
  await assert.rejects(engine.zip("results/o"), /no folder/);
});

test("the editor knows the fields of a file, and counts UTF-16 units", async (engine) => {
  await engine.put("sales.csv", "product,price\ntea,2\n");
  const text = `# 😀\ud83d\nload "sales.csv" | where pric`;
  const [problem] = await engine.diagnostics({ text });
  assert.deepEqual([problem.severity, marked(text, problem.span)], ["error", "pric"]);
  const completions = await engine.complete({ text }, text.length);
  assert.deepEqual([marked(text, completions), completions.candidates[0].text], ["pric", "price"]);
  assert.equal(marked(text, await engine.hover({ text }, text.indexOf("where") + 1)), "where");
  const highlights = (await engine.highlight(text)).map((part) => `${part.kind} ${marked(text, part)}`);
  assert.deepEqual(highlights, ["comment # 😀\ud83d", "stage load", `text "sales.csv"`, "pipe |", "stage where"]);
  await engine.put("sales.csv", "product,pric\ntea,20\n");
  assert.deepEqual(await engine.diagnostics({ text: `${text} > 1` }), []);
  assert.equal((await engine.complete({ text: `load "sa` }, 8)).candidates[0].text, "sales.csv");
});

test("the editor knows the definitions of a library", async (engine) => {
  await engine.put("lib.mr", "# Twice as much.\nfn double(x) = 2 * x");
  const text = `use "lib.mr"\n[1] | map double(value)`;
  const { blocks } = await engine.hover({ text }, text.indexOf("double"));
  assert.match(blocks.map((block) => block.text).join("\n"), /Twice as much/);
});

test("a script is formatted, and lists its parameters", async (engine) => {
  assert.equal((await engine.format({ text: "[1]|count" })).text, "[1] | count\n");
  assert.match((await engine.format({ text: "[1] | | count" })).error.rendered, /script\.mr:1/);
  const text = "# How many?\nparam n = 2\nrange(0, n)";
  assert.deepEqual(await engine.parameters({ text }), [{ name: "n", default: "2", help: "How many?" }]);
  assert.equal(await printed(engine, { text, parameters: { n: "1" } }), "0\n");
  assert.match((await engine.run({ text, parameters: { m: "1" } })).error.message, /no parameter `m`/);
});

test("every example can be explained and traced", async (engine) => {
  for (const example of engine.examples()) {
    assert.deepEqual(await engine.diagnostics(example).then((all) => all.filter(({ severity }) => severity === "error")), []);
    assert.match((await engine.explain(example)).text, /Job|job/, example.path);
    if (example.path.endsWith("streaming.mr")) continue;
    assert.match((await engine.trace(example, { reducers: 2 })).text, /^<!doctype html>/, example.path);
  }
  assert.match((await engine.trace(engine.examples()[0], { mappers: 0 })).error.message, /from 1 to 64/);
});

test("the editor checks a script with the values of its parameters", async (engine) => {
  await engine.put("sales.csv", "product,price\ntea,2\n");
  const text = `param path = "none.csv"\nload path | where price > 1`;
  assert.match((await engine.diagnostics({ text }))[0].message, /none\.csv/);
  assert.deepEqual(await engine.diagnostics({ text, parameters: { path: "sales.csv", gone: "1" } }), []);
});
