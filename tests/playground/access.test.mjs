// The page by keyboard alone, on screens of each size, and in light and dark.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openPanel, openPlayground, PHONE, PROJECTOR, reload, rows, run, settled } from "./browser.mjs";

const WIDE_SCRIPT = `param p = 1\n[{a: "${"x".repeat(200)}", b: "${"y".repeat(100)}"}] | count by a, b\nrange(0, 9) | plot`;

/** The id of the focused element, or else its text. */
function focused(page) {
  return page.evaluate(() => document.activeElement.id || document.activeElement.ariaLabel || document.activeElement.textContent);
}

async function assertFits(page, where) {
  const excess = await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  assert.equal(excess, 0, `the page scrolls sideways at ${where}`);
  const { x, width } = await page.locator("#run").boundingBox();
  assert.ok(x >= 0 && x + width <= page.viewportSize().width, `Run is out of reach at ${where}`);
}

async function assertAllFits(page) {
  await run(page, WIDE_SCRIPT);
  for (const name of ["Plan", "Trace", "Result"]) {
    await page.getByRole("tab", { name }).click();
    await settled(page);
    await assertFits(page, name);
  }
  for (const name of ["Examples", "Course", "Scripts", "Files"]) {
    await openPanel(page, name);
    await assertFits(page, name);
  }
}

/** WCAG's contrast of each text of the page with its background, at its lowest. */
function lowestContrast() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (canvas.fillStyle of colours) canvas.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((c) => (c <= 10 ? c / 3294 : (c / 269 + 0.052) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const backgrounds = (part) => (part ? [...backgrounds(part.parentElement), getComputedStyle(part).backgroundColor] : []);
  const hasText = (part) => part.checkVisibility() && [...part.childNodes].some((node) => node instanceof Text && node.data.trim());
  const contrasts = [...document.querySelectorAll("#page *")].filter(hasText).map((part) => {
    const [text, back] = [luminance([getComputedStyle(part).color]), luminance(backgrounds(part))];
    return Math.max(text / back, back / text);
  });
  return Math.min(...contrasts);
}

test("on a projector", async (t) => {
  const page = await openPlayground(t, { viewport: PROJECTOR, colorScheme: "dark" });
  const { keyboard } = page;

  await t.test("the keyboard leads into the editor, out of it, and through the tabs", async () => {
    await keyboard.press("Tab");
    await keyboard.press("Enter");
    assert.equal(await focused(page), "Script");
    await keyboard.press("ControlOrMeta+a");
    await keyboard.insertText('range(2, 3) | map n, b = "a" # ');
    await keyboard.press("ControlOrMeta+Enter");
    await settled(page);
    assert.deepEqual(await rows(page), [["2", "a"]]);
    assert.match(await page.locator("[role=status]#status").textContent(), /^Done in .*: 1 row\.$/);

    await keyboard.press("Tab");
    assert.equal(await focused(page), "result-tab");
    assert.equal(await page.locator(":focus").evaluate((tab) => getComputedStyle(tab).outlineStyle), "solid");
    for (const [key, name] of [["ArrowRight", "Plan"], ["End", "Trace"], ["ArrowRight", "Result"]]) {
      await keyboard.press(key);
      assert.equal(await page.getByRole("tab", { selected: true }).textContent(), name);
      assert.ok(await page.getByRole("tabpanel", { name }).isVisible());
    }
    await keyboard.press("Shift+Tab");
    await keyboard.press("Shift+Tab");
    assert.equal(await focused(page), "run");
  });

  await t.test("the keyboard follows into a panel that it opens", async () => {
    await page.getByRole("button", { name: "Scripts", exact: true }).press("Enter");
    assert.equal(await focused(page), "New script");
    await openPanel(page, "Examples");
    assert.equal(await focused(page), "Examples");
  });

  await t.test("the colours follow the system and the switch, with enough contrast", async () => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await run(page, 'range(0, 2) | where not n > 5 | map "a" # note\nmistake');
    await page.locator("#first-problem").waitFor();
    assert.equal(await background(), "rgb(14, 17, 24)");
    assert.ok((await page.evaluate(lowestContrast)) >= 4.5);
    await page.getByRole("button", { name: "Dark colours" }).click();
    assert.ok((await page.evaluate(lowestContrast)) >= 4.5);
    await reload(page);
    assert.equal(await background(), "rgb(244, 245, 249)");
  });

  await t.test("the text can be twice as large, and all still fits", async () => {
    const size = () => page.locator(".cm-line").first().evaluate((line) => parseFloat(getComputedStyle(line).fontSize));
    const usual = await size();
    for (let step = 0; step < 5; step++) {
      await page.getByRole("button", { name: "larger text" }).click();
      await assertFits(page, `step ${step}`);
    }
    assert.equal(await size(), 2 * usual);
    await assertAllFits(page);
  });
});

test("on a phone, the first screen has the script and its result, and nothing scrolls sideways", async (t) => {
  const page = await openPlayground(t, { viewport: PHONE, hasTouch: true, isMobile: true });
  const { y, height } = await page.locator("#result td").first().boundingBox();
  assert.ok(y + height < PHONE.height);
  await assertAllFits(page);
  await (await openPanel(page, "Examples")).getByRole("button", { name: /^grep/ }).tap();
  assert.ok(await page.locator("#examples").isHidden(), "the list makes room for the example");
});
