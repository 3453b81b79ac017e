// A teacher's assignment in the playground.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { rows, run, script, settled } from "./browser.mjs";
import { check, openCourse } from "./course.mjs";

const EXAMPLE = fileURLToPath(new URL("../../examples/assignment", import.meta.url));
const WORD_COUNT = "load 'in.txt' | split | count";
const HOMEWORK = {
  "assignment.toml": "",
  "task.md": "Count the words.",
  "solution.mr": WORD_COUNT,
  "open/small/in.txt": "b a\nb\n",
};

// Starting the playground is the largest cost of a test, so the tests share one page.
const { page, panel } = await openCourse({ after });

/** Gives the path of a new folder `hw` with these files. */
async function folderWith(t, files) {
  const parent = await mkdtemp(join(tmpdir(), "mrflow-"));
  t.after(() => rm(parent, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(parent, "hw", name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  }
  return join(parent, "hw");
}

async function open(path, label = "Open a folder") {
  await panel.getByRole("button", { name: "Contents" }).click();
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), panel.getByRole("button", { name: label }).click()]);
  await chooser.setFiles(path);
  return outcomeOfOpening();
}

/** The title of the assignment, or the message that refuses it. */
async function outcomeOfOpening() {
  const outcome = await panel.locator(".notice.error, h2:text-matches('^Assignment')").textContent();
  await settled(page);
  return outcome;
}

test("the example assignment checks answers, survives a reload, and leaves no secret in the browser", async () => {
  const session = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    const data = { items: [], files: [EXAMPLE], dragOperationsMask: 1 };
    await session.send("Input.dispatchDragEvent", { type, x: 100, y: 300, data });
  }
  assert.equal(await outcomeOfOpening(), "Assignment hw1");
  assert.match(await panel.textContent(), /The script may have at most 1 shuffle.*Expectedhill\t14\.0\nport\t15\.0/s);
  const kept = await page.evaluate(() => JSON.stringify(localStorage) + document.querySelector("#course").textContent);
  assert.doesNotMatch(kept, /winter|gaps|avg degrees/);

  const start = "load 'weather.txt' | fields station, degrees";
  assert.match(await check(page, panel, `${start} | max degrees by station`), /^Not yet\.failed open\/small.*failed open\/two-days/s);
  assert.match(await check(page, panel, `${start} | avg degrees by station | sort by lower(station)`), /too many shuffles.*the tab Plan/s);
  assert.match(await check(page, panel, "load '../../.mrflow-given/expected/small.txt'"), /leads outside the sandbox/);
  const right = `${start} | avg degrees by station`;
  assert.match(await check(page, panel, right), /^Right for every open case\..*passed open\/smallpassed open\/two-days$/);

  await page.reload();
  await panel.getByRole("heading", { name: "Assignment hw1" }).waitFor();
  assert.equal(await script(page), right);
  await page.getByRole("tab", { name: "Plan" }).click();
  await panel.getByRole("button", { name: "Run on this case" }).last().click();
  await settled(page);
  assert.ok(await page.locator("#result").isVisible());
  const twoDays = [["lake", "20.0"], ["port", "21.5"]];
  assert.deepEqual(await rows(page), twoDays);

  await page.reload();
  await panel.getByRole("heading", { name: "Assignment hw1" }).waitFor();
  await run(page);
  assert.deepEqual(await rows(page), twoDays, "the chosen case is kept");
  await panel.getByRole("button", { name: "Contents" }).click();
  await panel.getByRole("button", { name: "hw1 solved" }).waitFor();
});

test("an endless answer is stopped at the time limit, and the next case still runs", async (t) => {
  const settings = { "assignment.toml": "time_limit = 3600", "open/tiny/in.txt": "c\n" };
  await open(await folderWith(t, { ...HOMEWORK, ...settings }));
  // The hour of the first case passes at once. So the second case cannot be too slow on a busy machine.
  await page.evaluate(() => {
    const usual = setTimeout;
    window.setTimeout = (act, delay, ...rest) => {
      if (!(delay >= 3_600_000)) return usual(act, delay, ...rest);
      window.setTimeout = usual;
      return usual(act, 100);
    };
  });
  const endlessOnSmall = `let size = if (load 'in.txt' | count overall) > 1 then 1000000000000 else 1
    ${WORD_COUNT} | where (range(0, size) | max n) >= 0`;
  assert.equal(
    await check(page, panel, endlessOnSmall),
    "Not yet.timeout open/smallstopped at the time limit of 3600 spassed open/tiny",
  );
});

test("Run and Cost have the time that the assignment sets", async (t) => {
  await open(await folderWith(t, { ...HOMEWORK, "assignment.toml": "now = 2001-03-09T14:30:00Z" }));
  await run(page, "[{at: now()}]");
  assert.deepEqual(await rows(page), [["2001-03-09T14:30:00Z"]]);
  await run(page, "range(0, year(now())) | count by n");
  await panel.getByRole("button", { name: "Cost" }).click();
  await settled(page);
  assert.match(await panel.locator(".course-outcome").last().textContent(), /\b2,?001\b/);
});

test("a zip file from another system works, and the markup in its task is text", async (t) => {
  const task = [
    "\ufeff# Wörter <b>zählen</b>",
    "<script>document.title = 'ran'</script>",
    "<img src=x> ![a cat](https://example.org/cat.png) [run](javascript:void(0)) [read](https://example.org/)",
  ];
  const folder = await folderWith(t, {
    "download/week 1/assignment.toml": '\ufeffhints = ["<i>one</i>", "two"]\r\n',
    "download/week 1/task.md": task.join("\r\n\r\n"),
    "download/week 1/solution.mr": `\ufeff${WORD_COUNT} | partition by key % 2 | store "out"\r\n`,
    "download/week 1/open/small/in.txt": "\ufeffb ä\r\nb",
    "download/week 1/open/.DS_Store": "\0",
    "__MACOSX/download/._week 1": "\0",
  });
  execFileSync("python3", ["-m", "zipfile", "--create", "hw.zip", "download", "__MACOSX"], { cwd: folder });
  assert.equal(await open(join(folder, "hw.zip"), "Open a zip file"), "Assignment week 1");
  await panel.getByRole("heading", { name: "Wörter <b>zählen</b>" }).waitFor();
  assert.match(await panel.textContent(), /<script>document\.title.*<img src=x> a cat run read.*<i>one<\/i>/s);
  assert.equal(await panel.locator(".course-text :is(b, i, img, script)").count(), 0);
  assert.deepEqual(await panel.locator("a").evaluateAll((links) => links.map((link) => link.href)), ["https://example.org/"]);
  assert.match(await check(page, panel, WORD_COUNT), /a folder of parts is expected/);
  assert.match(await check(page, panel, `${WORD_COUNT} | partition by key % 2 | store "parts"`), /^Right/);
});

test("a folder that is no assignment is told what is wrong", async (t) => {
  for (const [files, message] of [
    [{ "notes.txt": "a" }, /it has no file assignment\.toml/],
    [{ ...HOMEWORK, "assignment.toml": "\npoint = 1" }, /hw\/assignment\.toml, line 2: unknown setting `point`/],
    [{ ...HOMEWORK, "solution.mr": "load 'other.txt'" }, /the model solution hw\/solution\.mr fails on the case open\/small/],
    [{ ...HOMEWORK, "assignment.toml": "time_limit = 0.1", "solution.mr": "range(0, 1000000000000) | sum n" }, /stopped at the time limit/],
  ]) {
    assert.match(await open(await folderWith(t, files)), message);
  }
});
