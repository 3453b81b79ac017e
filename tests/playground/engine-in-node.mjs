// Runs the playground's engine in Node's workers. The module must be built already.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Worker } from "node:worker_threads";

import { PROJECT, bundle, examples } from "../../src/bindings/playground/packing/parts.mjs";

export { PROJECT };

const client = bundle("engine/client.ts", { format: "esm" }).text;
const { Engine } = await import(`data:text/javascript,${encodeURIComponent(client)}`);
const module = WebAssembly.compile(await readFile(join(PROJECT, "target/playground/mrflow.wasm")));

const WORKER_SOURCE = `
  const { parentPort } = require("node:worker_threads");
  const addEventListener = (name, listener) => parentPort.addEventListener(name, listener);
  const postMessage = (message, { transfer } = {}) => parentPort.postMessage(message, transfer);
  ${bundle("engine/worker.ts").text}`;

/** A worker of Node that looks like one of a browser. */
class WebWorker extends EventTarget {
  #worker = new Worker(WORKER_SOURCE, { eval: true })
    .on("message", (data) => this.dispatchEvent(new MessageEvent("message", { data })))
    .on("error", () => this.dispatchEvent(new Event("error")));
  postMessage = (message, transfer) => this.#worker.postMessage(message, transfer);
  terminate = () => this.#worker.terminate();
}

/** An engine whose workers end with the test. */
export function openEngine(test, { withExamples = true } = {}) {
  const workers = [];
  test.after(() => Promise.all(workers.map((worker) => worker.terminate())));
  const startWorker = () => workers[workers.push(new WebWorker()) - 1];
  return new Engine({ module, startWorker, examples: withExamples ? examples() : {} });
}
