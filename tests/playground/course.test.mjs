// The course in the playground: its lessons, its exercises, and a student's progress.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { openPanel, PHONE, rows, run, script, setScript, settled } from "./browser.mjs";
import { check, goTo, openCourse } from "./course.mjs";

const RIGHT = "Right, and on a second input too.";

// Starting the playground is the largest cost of a test, so the tests share one page.
const { page, panel } = await openCourse({ after });

test("a wrong answer is told why", async () => {
  await goTo(panel, "1a.");
  for (const [answer, verdict] of [
    ["load 'rhyme.txt' | split | count", /^Not yet\.Expectedfor\t2.*Your script gaveTEA\t1/s],
    ["load 'rhyme.txt' | split | cuont", /did you mean `count`\?/],
    ["['for 2', 'me 1', 'tea 3', 'you 1'] | fields word, count", /^Right for the example, but not for this input\.rhyme\.txtRain RAIN go/],
    ["range(0, 1000000000000)", /Your script gave0\n1\n.*…/s],
    ["load '../rhyme.txt'", /leads outside the sandbox/],
    ["load 'examples/data/poem.txt'", /^Not yet\..*poem\.txt/s],
  ]) {
    assert.match(await check(page, panel, answer), verdict);
  }
  await goTo(panel, "2b.");
  const twoJobs = "load 'pages' | split | map key, name = basename(file) | distinct | reduce collect(name).join(' ') by key";
  assert.match(await check(page, panel, twoJobs), /The script must be one job.*the tab Plan shows the jobs/s);

  await setScript(page, "range(0, 1000000000000) | sum n");
  await panel.getByRole("button", { name: "Check" }).click();
  await page.locator("#stop").click();
  await settled(page);
  assert.match(await panel.locator(".course-outcome").last().textContent(), /stopped/i);
  await panel.getByRole("button", { name: "Contents" }).click();
  await panel.getByText("0 of 26 exercises solved").waitFor();
});

test("progress and drafts survive a reload, until the course is reset", async () => {
  const answer = "load 'rhyme.txt' | set line = lower(line) | split | count";
  await goTo(panel, "1a.");
  assert.ok((await check(page, panel, answer)).startsWith(RIGHT));
  await goTo(panel, "1b.");
  await setScript(page, "load 'diary.txt' | count overall");

  await page.reload();
  await panel.getByRole("heading", { name: "1b." }).waitFor();
  await run(page);
  assert.deepEqual(await rows(page), [["3"]]);
  await goTo(panel, "1a.");
  assert.equal(await script(page), answer);

  await panel.getByRole("button", { name: "Contents" }).click();
  await panel.getByText("1 of 26 exercises solved").waitFor();
  await panel.getByRole("button", { name: "Reset the course" }).click();
  await panel.getByRole("button", { name: "Delete them" }).click();
  await panel.getByText("0 of 26 exercises solved").waitFor();
  await page.reload();
  await panel.getByText("0 of 26 exercises solved").waitFor();
  await goTo(panel, "1b.");
  assert.equal(await script(page), '# 1b. The most frequent long words\nload "diary.txt"\n');
});

test("an exercise leaves the student's files alone, and an answer may use a library among them", async () => {
  const files = await openPanel(page, "Files");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), files.getByRole("button", { name: "Add files" }).click()]);
  const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  await chooser.setFiles([file("rhyme.txt", "mine\n"), file("words.mr", "fn clean(text) = lower(text)\n")]);
  await files.getByText("rhyme.txt").waitFor();

  await openPanel(page, "Course");
  await goTo(panel, "1a.");
  const answer = "use 'words.mr'\nload 'rhyme.txt' | set line = clean(line) | split | count";
  assert.ok((await check(page, panel, answer)).startsWith(RIGHT));

  await (await openPanel(page, "Scripts")).getByRole("button", { name: "My script" }).first().click();
  await run(page, "load 'rhyme.txt'");
  assert.deepEqual(await rows(page), [["mine"]]);
  await openPanel(page, "Course");
});

test("the solution of every exercise is right, and no hint names a command", async () => {
  await panel.getByRole("button", { name: "Contents" }).click();
  await panel.getByRole("heading", { name: "The course" }).waitFor();
  const titles = await panel.locator(".course-lessons .menu .menu-item").allTextContents();
  assert.equal(titles.length, 26);
  for (const title of titles) {
    await goTo(panel, title);
    assert.doesNotMatch(await panel.textContent(), /mrflow (run|trace|explain|learn)/, title);
    const solution = await panel.locator("details", { hasText: "A solution" }).locator("pre").textContent();
    assert.ok((await check(page, panel, solution)).startsWith(RIGHT), title);
  }
  await panel.getByRole("button", { name: "Contents" }).click();
  await panel.getByText("26 of 26 exercises solved").waitFor();
});

/** Presses the button of each example in turn. It runs in the page, because that is much quicker. */
async function runExamples(examples) {
  const outcomes = [];
  for (const example of examples) {
    const button = example.querySelector("button");
    button?.click();
    while (document.body.dataset.state === "busy") await new Promise((resolve) => setTimeout(resolve, 1));
    const pane = example.querySelector(".course-outcome") ?? document.querySelector("[role=tabpanel]:not([hidden])");
    const next = example.nextElementSibling;
    outcomes.push({
      shown: example.querySelector("pre").textContent,
      action: button?.textContent,
      caption: next?.matches("figure") && next.querySelector("figcaption")?.textContent,
      below: next?.querySelector("pre")?.textContent,
      error: pane.querySelector(".notice.error")?.textContent,
      text: pane.querySelector("iframe")?.srcdoc ?? pane.textContent,
      // A table shows a tab inside a cell as `\t`.
      rows: [...pane.querySelectorAll("tbody tr")].map((row) =>
        [...row.cells].map((cell) => cell.textContent.replaceAll("\\t", "\t")).join("\t")
      ),
    });
  }
  return outcomes;
}

test("every example of every lesson gives what the lesson shows, or says that it needs the command", async () => {
  const withoutButton = [];
  const squeeze = (text) => text.replaceAll(/\s+/g, "");
  for (let number = 1; number <= 13; number++) {
    await goTo(panel, `${number}.`);
    const outcomes = await panel.locator(".course-example").evaluateAll(runExamples);
    assert.ok(outcomes.length > 2);
    for (const { shown, action, caption, below, error, text, rows: given } of outcomes) {
      const [command, ...printed] = shown.trimEnd().split("\n");
      if (!action) {
        withoutButton.push(command);
      } else if (caption === "The error says") {
        for (const line of below.split("\n")) assert.ok(squeeze(error).includes(squeeze(line)), shown);
      } else {
        assert.equal(error, undefined, shown);
        if (caption === "Output") assert.deepEqual(given, below.replace(/\n$/, "").split("\n").filter((line) => line !== "(nothing)"), shown);
        if (action === "Run" && command.startsWith("$") && !printed.includes("…")) {
          // The lines of a warning are indented.
          assert.deepEqual(given, printed.filter((line) => !line.startsWith(" ")), shown);
          for (const line of printed.slice(given.length)) assert.ok(text.includes(line), shown);
        }
        if (action === "Show the trace") assert.match(text, /^<!doctype html>/i, shown);
        if (action === "Show the plan" || action === "Show the cost") {
          for (const line of printed) assert.ok(line === "…" || text.includes(line), `${shown}\n${text}`);
        }
      }
    }
  }
  assert.deepEqual(withoutButton.map((command) => command.split(/ {2}/)[0]), [
    "mrflow learn",
    "$ mrflow run count.mr --split-size 1 --threads 3",
  ]);
});

test("on a phone, the keyboard follows links to the glossary and to lessons, and back", async () => {
  await page.setViewportSize(PHONE);
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  await goTo(panel, "13.");
  await panel.getByRole("link", { name: "spill", exact: true }).press("Enter");
  await panel.getByRole("heading", { name: "Glossary" }).waitFor();
  assert.match(await focused(), /^spill/);
  await panel.getByRole("button", { name: "Back" }).press("Enter");
  await panel.getByRole("heading", { name: "13.", level: 2 }).waitFor();
  await panel.getByRole("link", { name: "lesson 3" }).press("Enter");
  await panel.getByRole("heading", { name: /^3\. /, level: 2 }).waitFor();
  assert.match(await focused(), /^3\. /);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
});
