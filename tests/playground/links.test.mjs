// Links that carry a script.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { deflateSync, inflateSync } from "node:zlib";
import { ADDRESS, openPanel, openPlayground, reload, rows, run, script, setScript } from "./browser.mjs";

const SHARED = '# </script><img src=x> 🐝\n[{a: "é"}]';

function fragmentFor(text) {
  return `#script=${deflateSync(text).toString("base64url")}`;
}

test("a link", async (t) => {
  const page = await openPlayground(t, { fragment: fragmentFor(SHARED) });
  const notices = page.locator("#notices");
  const share = () => page.getByRole("button", { name: "Share", exact: true }).click();

  await t.test("opens its script, which waits for Run, also after a reload", async () => {
    assert.equal(await script(page), SHARED);
    assert.match(await notices.textContent(), /came from a link/);
    await reload(page);
    assert.deepEqual(await rows(page), []);
    await run(page);
    assert.deepEqual(await rows(page), [["é"]]);
  });

  await t.test("has the script in its fragment, and says who can open it", async () => {
    await share();
    const [address, code] = (await page.getByRole("textbox", { name: "Link" }).inputValue()).split("#script=");
    assert.deepEqual([address, inflateSync(Buffer.from(code, "base64url")).toString()], [ADDRESS, SHARED]);
    assert.match(await page.locator("dialog").textContent(), /works only here/);
    await page.keyboard.press("Escape");
  });

  await t.test("from another computer can be pasted, and replaces no script", async () => {
    await setScript(page, "# my changes");
    const panel = await openPanel(page, "Scripts");
    await panel.getByRole("textbox").fill(`file:///C:/Users/Ann/mrflow.html${fragmentFor(SHARED)}.`);
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Shared script 2" }).waitFor();
    assert.equal(await script(page), SHARED);
    await panel.getByRole("button", { name: "# my changes" }).click();
    assert.equal(await script(page), "# my changes");
  });

  await t.test("that is damaged or huge gets a message", async () => {
    const whole = fragmentFor(SHARED);
    const changed = whole.slice(0, 20) + (whole[20] === "A" ? "B" : "A") + whole.slice(21);
    const cases = [
      [whole.slice(0, -3), /damaged/],
      [changed, /damaged/],
      ["#script=%%%", /damaged/],
      [fragmentFor("#".repeat(20e6)), /too large/],
      [`#script=${"A".repeat(100_000)}`, /too large/],
    ];
    for (const [fragment, message] of cases) {
      await page.evaluate((hash) => void (location.hash = hash), fragment);
      assert.match(await notices.locator(".error").textContent(), message);
      await notices.getByRole("button", { name: "Close" }).click();
    }
    assert.equal(await script(page), "# my changes");
  });

  await t.test("is not made if it would be too long", async () => {
    await setScript(page, `# ${createHash("shake128", { outputLength: 30_000 }).digest("base64")}`);
    await share();
    assert.match(await page.locator("dialog").textContent(), /too long for a link/);
  });
});
