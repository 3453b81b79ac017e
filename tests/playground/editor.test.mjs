// The editor, and the scripts that it keeps.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { test } from "node:test";
import { ADDRESS, downloadWith, openPanel, openPlayground, reload, rows, run, script, setScript, settled } from "./browser.mjs";

test("the editor", async (t) => {
  const page = await openPlayground(t);

  await t.test("opens on word count, with its result and its colours", async () => {
    assert.deepEqual((await rows(page))[0], ["the", "7"]);
    await page.locator(".cm-content .mr-stage").first().waitFor();
    assert.deepEqual(await page.locator(".cm-content .mr-stage").allTextContents(), ["load", "split", "count", "top"]);
  });

  await t.test("completes paths, and the fields that are in the file", async () => {
    await setScript(page, "");
    for (const [typed, offered] of [['load "examples/data/sal', "sales.csv"], [" | sum qua", "quantity"]]) {
      await page.keyboard.insertText(typed);
      await page.getByRole("option", { name: offered }).click();
    }
    assert.match(await script(page), /^load "examples\/data\/sales.csv" \| sum quantity ?$/);
  });

  await t.test("explains a word to the mouse and to the keyboard", async () => {
    await setScript(page, "range(0, 3) | distinct");
    await page.locator(".mr-stage", { hasText: "distinct" }).hover();
    assert.match(await page.locator(".cm-tooltip-hover").textContent(), /^distinct/);
    await page.keyboard.press("Escape");
    await page.keyboard.press("Home");
    await page.keyboard.press("F1");
    await page.locator(".cm-tooltip-hover", { hasText: "range(" }).waitFor();
  });

  await t.test("marks a mistake in its place, also after letters outside ASCII", async () => {
    await setScript(page, '# 🐝 é\nload "examples/data/sales.csv" | sum quantty by city');
    await page.locator("#first-problem", { hasText: /^Line 2: .*quantty.*did you mean `quantity`/ }).waitFor();
    assert.equal(await page.locator(".cm-lintRange-error").textContent(), "quantty");
  });

  await t.test("leaves a very long line plain, so that it can be replaced at once", async () => {
    await setScript(page, `# short\nrange(0, 1)${" | map n".repeat(200)}`);
    await page.locator(".cm-content .mr-comment", { hasText: /^# short$/ }).waitFor();
    await page.locator(".cm-content .mr-stage").first().waitFor({ state: "detached" });
  });

  await t.test("formats, and can undo that", async () => {
    await setScript(page, "range(0,3)|where n>1");
    await page.getByRole("button", { name: "Format" }).click();
    await settled(page);
    assert.equal(await script(page), "range(0, 3) | where n > 1\n");
    await page.locator(".cm-content").press("ControlOrMeta+z");
    assert.equal(await script(page), "range(0,3)|where n>1");
  });

  await t.test("gives values to parameters, as text and never as code", async () => {
    await run(page, 'param word = "usual"\n[{a: word}]');
    assert.deepEqual(await rows(page), [["usual"]]);
    await page.getByRole("textbox", { name: "word" }).fill('1 + "1" & é');
    await page.keyboard.press("Enter");
    await settled(page);
    assert.deepEqual(await rows(page), [['1 + "1" & é']]);
    await run(page, "range(7, 8)");
    assert.deepEqual(await rows(page), [["7"]]);
  });

  await t.test("checks the script with the values of its parameters", async () => {
    await setScript(page, 'param input = "missing.csv"\nload input | sum quantty');
    await page.locator("#first-problem", { hasText: "missing.csv" }).waitFor();
    await page.getByRole("textbox", { name: "input" }).fill("examples/data/sales.csv");
    await page.locator("#first-problem", { hasText: "did you mean `quantity`" }).waitFor();
  });
});

test("the user's scripts", async (t) => {
  const page = await openPlayground(t);
  const choose = async (panel, name) => {
    await (await openPanel(page, panel)).getByRole("button", { name }).click();
    await settled(page);
  };

  await t.test("are not lost by opening an example, or by a reload", async () => {
    await setScript(page, "range(1, 3) # mine");
    await choose("Examples", /^grep/);
    assert.match((await rows(page))[0].join(" "), / 5\d\d /);
    await setScript(page, "range(5, 6) # a changed example");
    await reload(page);
    assert.equal(await script(page), "range(5, 6) # a changed example");
    assert.deepEqual(await rows(page), [], "a draft does not run unasked");
    await page.getByRole("button", { name: "Reset" }).click();
    assert.match(await script(page), /^# The lines that match/);
    await choose("Scripts", /^My script/);
    assert.equal(await script(page), "range(1, 3) # mine");
  });

  await t.test("include every example, and one that stores waits for Run", async () => {
    const names = readdirSync(new URL("../../examples", import.meta.url)).filter((name) => name.endsWith(".mr"));
    assert.deepEqual((await page.locator("#examples li b").allTextContents()).toSorted(), names.toSorted());
    await choose("Examples", /^sales/);
    assert.equal(await page.locator("#result").textContent(), "Press Run to see the result.");
  });

  await t.test("can be made, downloaded and deleted", async () => {
    await choose("Scripts", "New script");
    await page.keyboard.insertText("# é");
    const { name, bytes } = await downloadWith(page.getByRole("button", { name: "Download the open script" }));
    assert.deepEqual([name, bytes.toString()], ["New script.mr", "# é"]);
    page.once("dialog", (question) => question.accept());
    await choose("Scripts", "Delete New script");
    assert.deepEqual(await page.locator("#scripts li b").allTextContents(), ["My script"]);
  });

  await t.test("follow the changes in another tab", async () => {
    const other = await page.context().newPage();
    await other.goto(ADDRESS);
    await setScript(other, "# from the other tab");
    await page.locator(".cm-line", { hasText: "# from the other tab" }).waitFor();
  });
});

test("without storage, the page works and says that it keeps nothing", async (t) => {
  const before = () => Object.defineProperty(window, "localStorage", {
    get() {
      throw new DOMException("refused", "SecurityError");
    },
  });
  const page = await openPlayground(t, { before });
  assert.match(await page.locator("#notices").textContent(), /does not let the page keep your work/);
  await run(page, "range(4, 5)");
  assert.deepEqual(await rows(page), [["4"]]);
  await (await openPanel(page, "Examples")).getByRole("button", { name: /^sales/ }).click();
  await (await openPanel(page, "Scripts")).getByRole("button", { name: /^My script/ }).click();
  assert.equal(await script(page), "range(4, 5)");
});
