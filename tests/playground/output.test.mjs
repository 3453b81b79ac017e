// The tabs for the result, the plan and the trace.

import assert from "node:assert/strict";
import { test } from "node:test";
import { downloadWith, openPlayground, rows, run, setScript, settled } from "./browser.mjs";

const MARKUP = "</script><img src=x onerror=console.error(1)><b>";
const WORD_COUNT = 'load "examples/data/poem.txt" | split | count';

test("the output", async (t) => {
  const page = await openPlayground(t);
  const result = page.locator("#result");
  const press = async (name, role = "button") => {
    await page.locator("#output").getByRole(role, { name, exact: true }).click();
    await settled(page);
  };

  await t.test("tells null from empty text, and shows markup as text", async () => {
    await run(page, `[{\`${MARKUP}\`: "${MARKUP}", empty: "", missing: null}]`);
    assert.deepEqual(await rows(page), [[MARKUP, "", "∅"]]);
    assert.equal(await result.getByRole("img", { name: "null" }).count(), 1);
    assert.equal(await result.locator("img, b").count(), 0);
  });

  await t.test("shows the start of many rows, and downloads all", async () => {
    await run(page, "range(0, 50000)");
    assert.equal(await result.locator(".extent").textContent(), "The first 100 of 50,000 rows");
    await press("Show more");
    assert.deepEqual((await rows(page)).at(-1), ["199"]);
    const { name, bytes } = await downloadWith(result.getByRole("button", { name: "Download all rows" }));
    assert.equal(name, "rows.tsv");
    assert.equal(bytes.toString(), Array.from({ length: 50000 }, (_, n) => `${n}\n`).join(""));
  });

  await t.test("cuts a long cell, and shows the rest on request", async () => {
    await run(page, `[{a: "${"x".repeat(300)}!"}]`);
    assert.deepEqual(await rows(page), [[`${"x".repeat(120)}…`]]);
    await press("Show the rest");
    assert.equal(await page.locator("dialog pre").textContent(), `${"x".repeat(300)}!`);
    await page.keyboard.press("Escape");
  });

  await t.test("draws a plot, also of rows that have no `plot`", async () => {
    const width = () => result.locator("img").evaluate((image) => image.decode().then(() => image.naturalWidth));
    await run(page, `[{a: "${MARKUP}", n: 1}, {a: "b", n: 2}] | plot`);
    assert.equal(await width(), 800);
    await run(page, 'load "examples/data/sales.csv" | sum quantity by city # a comment');
    await press("Plot");
    assert.equal(await width(), 800);
    assert.equal(await result.locator("img").getAttribute("alt"), "Plot: sum by city");
    await press("Table");
    assert.ok(await result.getByRole("cell", { name: "São Paulo" }).isVisible());
  });

  await t.test("has counters and warnings", async () => {
    await run(page, '[{a: "1"}, {a: "x"}] | try map n = number(a) | count by n');
    assert.match(await result.locator(".warning").textContent(), /`try` .* 1 row/);
    assert.match(await result.locator(".counters").textContent(), /Reduce output records1/);
  });

  await t.test("has the usual diagnostic, which leads to its place", async () => {
    await run(page, 'load "examples/data/sales.csv" | sum quantty by city');
    assert.match(await result.locator(".error pre").textContent(), /no field `quantty`[^]*1 │ load[^]*did you mean `quantity`/);
    assert.match(await page.getByRole("status").first().textContent(), /^Error: there is no field/);
    await press("Show in the script");
    assert.equal(await page.evaluate(() => getSelection().toString()), "quantty");
  });

  await t.test("says what needs a process", async () => {
    await run(page, 'range(0, 3) | stream ["cat"]');
    assert.match(await result.locator(".error").textContent(), /browser|playground/);
  });

  await t.test("lets Stop end a run that would take hours, and runs again", async () => {
    await setScript(page, "range(0, 1e15) | where hash(text(n)) == 1 | count overall");
    await page.keyboard.press("ControlOrMeta+Enter");
    await page.getByRole("button", { name: "Stop" }).click();
    await settled(page);
    assert.equal(await page.locator("#status").textContent(), "Stopped.");
    await page.locator("#run").click();
    await run(page, "range(1, 2)");
    assert.deepEqual(await rows(page), [["1"]], "Run does not wait for the run before");
  });

  await t.test("lets Stop end a run that has only just begun, with a value in a box", async () => {
    await setScript(page, "param end = 1\nrange(0, end) | sum n");
    await page.getByRole("textbox", { name: "end" }).fill("1000000000000");
    await page.evaluate(() => ["#run", "#stop"].forEach((id) => document.querySelector(id).click()));
    await settled(page);
    assert.equal(await page.locator("#status").textContent(), "Stopped.");
  });

  await t.test("shows the plan, and renews it at Run", async () => {
    await setScript(page, WORD_COUNT);
    await press("Plan", "tab");
    assert.match(await page.locator("#plan").textContent(), /Job 1: count[^]*combine/);
    await run(page, `${WORD_COUNT} | sort by count`);
    assert.match(await page.locator("#plan").textContent(), /Job 2: sort/);
  });

  await t.test("steps through the trace, in a frame that cannot reach the page", async () => {
    await setScript(page, `[{key: "${MARKUP}"}, {key: "b"}, {key: "b"}] | count by key`);
    await press("Trace", "tab");
    const frame = page.frameLocator("#trace iframe");
    await frame.getByRole("button", { name: "Step forward" }).click();
    assert.equal(await frame.locator("#caption h1").textContent(), "Map");
    assert.equal(await frame.locator("img").count(), 0);
    assert.equal(await frame.locator("body").evaluate(() => origin), "null");

    await page.getByRole("combobox", { name: "Mappers" }).selectOption("3");
    await frame.getByText("mapper 2").first().waitFor();
    await page.getByRole("button", { name: "Dark colours" }).click();
    await frame.locator("html[data-theme=dark]").waitFor();
  });
});
