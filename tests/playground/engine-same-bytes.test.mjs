// A script prints, stores, counts and reports the same bytes in WebAssembly as with the command.
// The command is target/debug/mrflow, or the one in MRFLOW.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { PROJECT, openEngine } from "./engine-in-node.mjs";

const COMMAND = process.env.MRFLOW ?? join(PROJECT, "target/debug/mrflow");
const NOW = "2024-03-09T14:30:00Z";
const PATIENCE = { timeout: 600_000 };

/** The settings that the playground has by default, and others with which rows are spilled. */
const USUAL = { memory: 512 << 20 };
const CRAMPED = { memory: 1024, splitSize: 20, noCombiner: true };

/** The bytes of each file below a folder, by its path from there with `prefix` before it. */
function filesBelow(folder, prefix = "") {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  return new Map(paths.toSorted().map((path) => [prefix + path, readFileSync(join(folder, path))]));
}

const projectFiles = (folder, prefix) => filesBelow(join(PROJECT, folder), prefix);
const paragraphs = (path) => readFileSync(join(PROJECT, path), "utf8").trimEnd().split("\n\n");
/** One character for each byte, so that a difference can be read. */
const show = (bytes) => Buffer.from(bytes).toString("latin1");

/** The files that are not as they were given. The record of an output has a name that differs in each run. */
function changed(files, given) {
  const isNew = ([path, bytes]) => !path.includes(".mrflow-v1-") && !given.get(path)?.equals(bytes);
  return Object.fromEntries([...files].filter(isNew).map(([path, bytes]) => [path, show(bytes)]));
}

async function withCommand(job, files) {
  const root = mkdtempSync(join(tmpdir(), "mrflow-test-"));
  const [cwd, home] = [join(root, "work"), join(root, "home")];
  const given = new Map([...files, [job.path, Buffer.from(job.text)]]);
  for (const [path, bytes] of given) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), bytes);
  }
  const words = ["run", job.path, "--no-history", "--counters", "--threads=1", `--now=${NOW}`, `--memory=${job.memory}`];
  if (job.splitSize) words.push(`--split-size=${job.splitSize}`);
  if (job.noCombiner) words.push("--no-combiner");
  for (const [name, value] of Object.entries(job.parameters ?? {})) words.push("-p", `${name}=${value}`);
  const options = { cwd, env: { MRFLOW_HOME: home }, encoding: "buffer", maxBuffer: Infinity, timeout: 120_000 };
  const [error, printed, messages] = await new Promise((resolve) => {
    execFile(COMMAND, words, options, (...outcome) => resolve(outcome)).stdin.end();
  });
  const stored = changed(filesBelow(cwd), given);
  rmSync(root, { recursive: true });
  assert.ok(!error || typeof error.code === "number", error);
  return { failed: Boolean(error), printed: show(printed), messages: messages.toString(), stored };
}

async function inPlayground(engine, job, files) {
  const result = await engine.run({ ...job, now: NOW, given: toGiven(files) });
  // The command stops at a row that it cannot print.
  const error = result.printError ?? result.error;
  const counters = result.counters.map(({ name, value }) => `${name}=${value}`);
  const lines = [...result.warnings.map((warning) => warning.rendered), ...(error ? [error.rendered] : counters)];
  const stored = new Map();
  for (const { path } of result.stored) stored.set(path, Buffer.from(await engine.read(path).arrayBuffer()));
  for (const { path } of result.stored) engine.remove(path.split("/")[0]);
  return {
    failed: Boolean(error),
    printed: show(await result.printed.arrayBuffer()),
    messages: lines.map((line) => `${line}\n`).join(""),
    stored: changed(stored, files),
  };
}

const toGiven = (files) => Object.fromEntries([...files].map(([path, bytes]) => [path, new Blob([bytes])]));

/** What a run spills depends on the sizes of things in memory, and those are smaller with 32 bits. */
function withoutSpilling(outcome) {
  return { ...outcome, messages: outcome.messages.replace(/^(Spilled Records|Reduce shuffle bytes|Combine \w+ records|Reduce input records)=\d+\n/gm, "") };
}

/** Compares each job, which is a script or has one as its `text`. Gives what the playground made of them. */
async function compare(context, jobs, files = new Map(), settings = USUAL) {
  assert.ok(jobs.length > 0);
  const engine = openEngine(context, { withExamples: false });
  const comparable = settings === USUAL ? (outcome) => outcome : withoutSpilling;
  const [outcomes, faults] = [[], []];
  for (const written of jobs) {
    const job = { path: "script.mr", ...settings, ...(typeof written === "string" ? { text: written } : written) };
    const { files: own = files, ...request } = job;
    const both = [inPlayground(engine, request, own).catch((error) => ({ messages: error.message })), withCommand(job, own)];
    const [actual, expected] = await Promise.all(both);
    outcomes.push(actual);
    try {
      assert.deepEqual(comparable(actual), comparable(expected));
    } catch (fault) {
      faults.push(`${job.text.slice(0, 1000)}\n${fault.message.slice(0, 3000)}`);
    }
  }
  if (faults.length > 0) assert.fail(`${faults.length} of ${jobs.length} scripts differ:\n\n${faults.join("\n\n")}`);
  return outcomes;
}

/** A paragraph of tests/scripts/, with its flags. `--to` does what `store "-"` does. */
function scriptTest(paragraph) {
  const flags = /^# flags: (.*)/m.exec(paragraph)?.[1] ?? "";
  const parameters = Object.fromEntries([...flags.matchAll(/-p (\w+)=(\S*)/g)].map((found) => found.slice(1)));
  const format = /--to (\w+)/.exec(flags)?.[1];
  const job = { text: paragraph + (format ? `\n| store "-" as ${format}` : ""), parameters };
  if (paragraph.includes("faults/")) job.files = new Map([...SCRIPT_DATA, ...projectFiles("tests/faults", "faults/")]);
  return job;
}

const SCRIPT_DATA = projectFiles("tests/scripts/data");
/** A browser cannot start programs. engine-requests.test.mjs tests that it says so. */
const isPossible = ({ text }) => !/\|\s*stream\b/.test(text);
const SCRIPT_TESTS = readdirSync(join(PROJECT, "tests/scripts"))
  .filter((name) => name.endsWith(".mr"))
  .flatMap((name) => paragraphs(`tests/scripts/${name}`).map(scriptTest))
  .filter(isPossible);

test("the script tests", PATIENCE, async (context) => {
  assert.ok(SCRIPT_TESTS.length > 400);
  await compare(context, SCRIPT_TESTS, SCRIPT_DATA);
});

test("every fifth script test, with little memory", PATIENCE, async (context) => {
  await compare(context, SCRIPT_TESTS.filter((_, index) => index % 5 === 0), SCRIPT_DATA, CRAMPED);
});

test("the examples, with only the files that the page has", PATIENCE, async (context) => {
  const engine = openEngine(context);
  const onDisk = projectFiles("examples", "examples/");
  const scripts = [...onDisk.keys()].filter((path) => /^examples\/[^/]*\.mr$/.test(path));
  assert.deepEqual(engine.examples().map(({ path }) => path), scripts);
  const files = new Map();
  for (const { path } of engine.list()) files.set(path, Buffer.from(await engine.read(path).arrayBuffer()));
  for (const [path, bytes] of files) assert.deepEqual(bytes, onDisk.get(path));
  const outcomes = await compare(context, engine.examples().filter(isPossible), files);
  assert.ok(outcomes.every(({ failed }) => !failed));
});

test("inputs that are easy to get wrong", PATIENCE, async (context) => {
  const folders = readdirSync(join(PROJECT, "tests/cases")).map((name) => `tests/cases/${name}`);
  // A shell script makes links, which the playground does not have.
  const cases = folders.filter((folder) => !existsSync(join(PROJECT, folder, "setup.sh"))).map((folder) => projectFiles(folder));
  await compare(context, cases.map((files) => ({ text: files.get("job.mr").toString(), files })).filter(isPossible));
});

test("files that other programs wrote", PATIENCE, async (context) => {
  const folders = ["tests/parquet_writers/files", "tests/workbooks_data", "tests/compressed"];
  const files = folders.flatMap((folder) => [...projectFiles(folder)]).filter(([path]) => !path.endsWith(".py"));
  await compare(context, files.map((file) => ({ text: `load "${file[0]}" | store "-" as jsonl`, files: new Map([file]) })));
});

const TABLE = `range(0, 3000) | map n, half = n / 2, root = sqrt(n), name = f"né {n % 7}",
  day = date("2024-01-01") + days(n), list = [n, n + 1], gap = if n % 5 == 0 then null else n`;

test("every format and compression", PATIENCE, async (context) => {
  const texts = ["txt", "csv", "tsv", "jsonl", "json", "md"];
  const names = [...texts.flatMap((format) => ["", ".gz", ".zst", ".bz2"].map((ending) => format + ending)), "parquet", "xlsx"];
  const inFolders = ["text", "csv", "jsonl", "parquet"].flatMap((format) =>
    ["none", "gz", "zst"].map((codec) => `partition by n % 3 | store "out" as ${format} with compression = "${codec}"`),
  );
  const stores = [...names.map((name) => `store "out.${name}"`), ...inFolders, `partition by each name | store "out" as csv`];
  const scripts = stores.map((store) => {
    const load = store.includes(".md") ? "" : `load ${/"out[^"]*"/.exec(store)[0]} | sort by random(1) | take 5`;
    return `${TABLE}\n| ${store}\n${load}`;
  });
  const outcomes = await compare(context, [...scripts, `${TABLE} | plot lines root by n into "out.svg"`]);
  for (const { failed, stored, messages } of outcomes) assert.ok(!failed && Object.keys(stored).length > 0, messages);
});

test("large jobs that spill", PATIENCE, async (context) => {
  const rows = `range(0, 60000) | map k = n * 7919 % 20011, name = f"name {n * 31 % 9973}", x = n / 8`;
  const stages = [
    "sort by name, x desc",
    "reduce total = sum(x), middle = median(x), names = count_distinct(name) by k",
    `join (${rows} | take 30000 | map k, other = name) on k`,
    "scan total = sum(x) per name",
  ];
  const outcomes = await compare(context, stages.map((stage) => `${rows} | ${stage}`), new Map(), { memory: 1 << 20 });
  for (const { messages } of outcomes) assert.match(messages, /^Spilled Records=[1-9]/m);
});

test("numbers that do not fit in 32 bits", PATIENCE, async (context) => {
  const scripts = paragraphs("tests/playground/engine-32-bits.mr");
  const outcomes = await compare(context, scripts, SCRIPT_DATA);
  outcomes.forEach(({ failed, messages }, index) => assert.equal(failed, scripts[index].startsWith("# Fails"), messages));
});

test("the comparison notices a difference", PATIENCE, async (context) => {
  // Only the command can run this.
  await assert.rejects(compare(context, [`["a"] | stream ["/bin/cat"]`]), /1 of 1 scripts differ/);
});
