// One running copy of the WebAssembly module. `exports.rs` is the other side of this border.

import { EngineError, HELP_USE_COMMAND } from "./error.ts";
import type { Call, Changes, Reply } from "./protocol.ts";

interface Exports {
  memory: WebAssembly.Memory;
  mrflow_answer(requestLength: number, bytesLength: number): void;
}

type Outcome = { answer: unknown; changes: Changes | null } | { refusal: { message: string; help: string | null } };

export class Instance {
  readonly #exports: Exports;
  /** The request, and the bytes beside it. */
  #inputs: Uint8Array[] = [];
  /** What the module has sent on each `Channel`. */
  #sent: ArrayBuffer[][] = [];

  constructor(module: WebAssembly.Module) {
    const view = (start: number, length: number) => new Uint8Array(this.#exports.memory.buffer, start, length);
    const imports: WebAssembly.Imports = {
      browser: { date_now: Date.now, performance_now: () => performance.now() },
      page: {
        receive: (which: number, start: number) => view(start, this.#inputs[which].length).set(this.#inputs[which]),
        send: (channel: number, start: number, length: number) => {
          this.#sent[channel].push(view(start, length).slice().buffer);
        },
      },
    };
    for (const { module: group, name } of WebAssembly.Module.imports(module)) {
      (imports[group] ??= {})[name] ??= libraryImport(name);
    }
    this.#exports = new WebAssembly.Instance(module, imports).exports as unknown as Exports;
  }

  /** After any error but `refused`, the instance must not be used again. */
  call({ bytes, ...request }: Call): Reply {
    const [replies, download, files, panics]: ArrayBuffer[][] = (this.#sent = [[], [], [], []]);
    // Rust refuses half of a surrogate pair, so each becomes U+FFFD, which has the same length.
    const mend = (_: string, value: unknown) => (typeof value === "string" ? value.replace(/\p{Cs}/gu, "\ufffd") : value);
    this.#inputs = [new TextEncoder().encode(JSON.stringify(request, mend)), new Uint8Array(bytes ?? new ArrayBuffer(0))];
    try {
      this.#exports.mrflow_answer(this.#inputs[0].length, this.#inputs[1].length);
    } catch (trap) {
      throw explainTrap(trap, new TextDecoder().decode(panics[0]));
    } finally {
      this.#inputs = this.#sent = [];
    }
    const outcome: Outcome = JSON.parse(new TextDecoder().decode(replies[0]));
    if ("refusal" in outcome) throw new EngineError("refused", outcome.refusal.message, outcome.refusal.help);
    return { ...outcome, download, files, memoryBytes: this.#exports.memory.buffer.byteLength };
  }
}

/** Some libraries import JavaScript through wasm-bindgen. Of that, mrflow needs only `Date.now` for workbooks. */
function libraryImport(name: string): () => number {
  if (name.startsWith("__wbg_now_")) return Date.now;
  return () => {
    throw new Error(`the playground does not provide ${name}`);
  };
}

/** `panic` is the message of the panic that came before the trap, or is empty. */
function explainTrap(trap: unknown, panic: string): EngineError {
  const cause = panic || String(trap);
  // Rust aborts without a panic only when it gets no memory.
  if (panic ? panic.includes("capacity overflow") : /unreachable|allocation failed|out of memory/i.test(cause)) {
    return new EngineError(
      "tooLarge",
      "the script needs more than the 1 GiB of memory that the playground has",
      `use less data, for example with \`take\`, or ${HELP_USE_COMMAND}`,
    );
  }
  // The browser's stack gives an exception. The module's own stack runs over the start of its memory.
  if (!panic && /call stack|too much recursion|out of bounds/i.test(cause)) {
    return new EngineError(
      "tooLarge",
      "the script or its data is nested too deeply for a browser",
      "divide the longest expression or pipeline into several statements, or run the script with the `mrflow` command",
    );
  }
  return new EngineError(
    "internal",
    `mrflow stopped unexpectedly: ${cause}`,
    "if the script loads a Parquet or Excel file, that file is probably damaged; otherwise this is a bug in mrflow",
  );
}
