// Finds the parts of the engine that `pack.mjs` has put into the page.

import { Engine, EngineError } from "./client.ts";

declare const WORKER_SOURCE: string;
declare const EXAMPLES: Record<string, string>;

/** Starts the engine that is packed into this page. Call it once. Requests wait until it is ready. */
export function openEngine(): Engine {
  const address = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
  const module = compile().catch((error: unknown) => {
    const help = "use Chrome, Edge, Firefox or Safari in a version from 2024 or later";
    throw new EngineError("internal", `this browser cannot start mrflow: ${String(error)}`, help);
  });
  return new Engine({ module, startWorker: () => new Worker(address), examples: EXAMPLES });
}

async function compile(): Promise<WebAssembly.Module> {
  const packed = atob(document.getElementById("engine-module")?.textContent ?? "");
  const bytes = new Uint8Array(packed.length);
  // `Uint8Array.from` takes many times as long.
  for (let index = 0; index < bytes.length; index++) bytes[index] = packed.charCodeAt(index);
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(unpacked, { headers: { "Content-Type": "application/wasm" } }));
}
