// Tries the playground that is about to be released.

import assert from "node:assert/strict";
import { test } from "node:test";

import { openPlayground, rows, run } from "../tests/playground/browser.mjs";

test("the playground counts words", async (context) => {
  const page = await openPlayground(context);
  await run(page, "['to be or not to be'] | split | count");
  const counts = (await rows(page)).map((cells) => cells.join(" "));
  assert.deepEqual(counts, ["be 2", "not 1", "or 1", "to 2"]);
});
