// The program of a worker.

import { EngineError } from "./error.ts";
import { Instance } from "./instance.ts";
import type { FromWorker, ToWorker } from "./protocol.ts";

let instance: Instance | undefined;

addEventListener("message", ({ data: { module, calls } }: MessageEvent<ToWorker>) => {
  try {
    const running = (instance ??= new Instance(module));
    const reply = calls.map((call) => running.call(call))[calls.length - 1];
    postMessage(reply satisfies FromWorker, { transfer: [...reply.download, ...reply.files] });
  } catch (error) {
    const { kind, message, help } = error instanceof EngineError ? error : cannotStart(error);
    postMessage({ failure: { kind, message, help } } satisfies FromWorker);
  }
});

function cannotStart(error: unknown): EngineError {
  return new EngineError("internal", `mrflow cannot start: ${String(error)}`, "close some other tabs, and try again");
}
