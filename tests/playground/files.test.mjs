// The user's own files, and those that scripts store.

import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { downloadWith, openPanel, openPlayground, rows, run, script, setScript, settled } from "./browser.mjs";

const ODD_NAME = `<img src=x> "São" it's [1] 数据.csv`;
const FILES = {
  [ODD_NAME]: Buffer.from("\ufeffcity,n\r\nSão Paulo,1\r\n", "utf16le"),
  "logs/a.txt": "one\n",
  "logs/deep/b.txt": "two\n",
  "project/job.mr": 'use "lib.mr"\r\nrange(1, 2) | map twice(n)\r\n',
  "project/lib.mr": "fn twice(n) = 2 * n\n",
  "evil.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>console.error("ran")</script></svg>',
};

/** Drags real files from outside the browser, as a file manager does. */
async function drop(target, files) {
  const { x, y } = await target.boundingBox();
  const session = await target.page().context().newCDPSession(target.page());
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    await session.send("Input.dispatchDragEvent", { type, x: x + 20, y: y + 20, data: { items: [], files, dragOperationsMask: 1 } });
  }
}

test("files", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "mrflow-"));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [path, content] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  const page = await openPlayground(t);
  const panel = page.locator("#files");
  const button = (name) => panel.getByRole("button", { name, exact: true });
  const choose = async (name, path) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(name).press("Enter")]);
    await chooser.setFiles(join(folder, path));
    await button(path).waitFor();
  };

  await t.test("and folders can be dropped, even on the editor", async () => {
    await setScript(page, "");
    await drop(page.locator(".cm-content"), [join(folder, ODD_NAME), join(folder, "logs")]);
    await button("Load logs").click();
    assert.equal(await script(page), 'load "logs"');
    await run(page, 'load "logs/**/*.txt" | map file, line');
    assert.deepEqual(await rows(page), [["logs/a.txt", "one"], ["logs/deep/b.txt", "two"]]);
  });

  await t.test("with any name can be seen and loaded", async () => {
    await button(ODD_NAME).click();
    assert.equal(await page.locator("dialog pre").textContent(), "city,n\r\nSão Paulo,1\r\n");
    await page.keyboard.press("Escape");
    await setScript(page, "");
    await button(`Load ${ODD_NAME}`).click();
    await run(page);
    assert.deepEqual(await rows(page), [["São Paulo", "1"]]);
  });

  await t.test("can be chosen with the keyboard, and a script finds its library", async () => {
    await choose("Add a folder", "project");
    await button("project").click();
    await button("Open project/job.mr").click();
    await page.getByRole("heading", { name: "job.mr" }).waitFor();
    await run(page);
    assert.deepEqual(await rows(page), [["2"]]);
  });

  await t.test("that are pictures run no script", async () => {
    await choose("Add files", "evil.svg");
    await button("evil.svg").click();
    assert.equal(await page.locator("dialog img").evaluate((image) => image.decode().then(() => image.naturalWidth)), 9);
    await page.keyboard.press("Escape");
  });

  await t.test("that a script stored can be downloaded, and a folder as a zip file", async () => {
    await run(page, 'range(1, 3) | store "é 1.csv"\nrange(1, 3) | store "out"');
    const file = await downloadWith(button("Download é 1.csv"));
    assert.deepEqual([file.name, file.bytes.toString()], ["é 1.csv", "n\n1\n2\n"]);
    const zip = await downloadWith(page.locator("#result").getByRole("button", { name: "Download", exact: true }).last());
    assert.equal(zip.name, "out.zip");
    writeFileSync(join(folder, zip.name), zip.bytes);
    await choose("Add files", zip.name);
    await run(page, 'load "out.zip"');
    assert.deepEqual(await rows(page), [["1"], ["2"]]);
  });

  await t.test("of the user are not replaced by a script, and can be removed", async () => {
    await run(page, 'range(1, 3) | store "logs/a.txt"');
    assert.match(await page.locator("#result .error").textContent(), /overwrite/);
    await (await openPanel(page, "Files")).getByRole("button", { name: "Remove logs" }).click();
    await settled(page);
    await run(page, 'load "logs"');
    assert.match(await page.locator("#result .error").textContent(), /logs/);
    assert.equal(await button("logs").count(), 0);
  });
});
