// Requests that take turns in one worker.

import { EngineError } from "./error.ts";
import type { FileMap, Files, PageFile } from "./files.ts";
import type { Call, FileEntry, FromWorker, Reply, Requests, Script, ToWorker } from "./protocol.ts";

/** WebAssembly never gives memory back. So a worker that has grown beyond this is replaced. */
const MAX_KEPT_BYTES = 512 << 20;

/** What the engine needs from the place where it runs. */
export interface Host {
  module: Promise<WebAssembly.Module>;
  startWorker(): Worker;
  /** The texts of the examples and their data, by path. */
  examples: Record<string, string>;
}

export type Answered<Answer> = Reply<Answer> & { stored: FileEntry[]; milliseconds: number };

export class Queue {
  #worker: Worker;
  /** The files and the state that the worker has. */
  #copy = new Map<string, PageFile>();
  #state: object | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #stopper = new AbortController();

  /** A request that takes longer than `maxSeconds` fails. */
  constructor(
    private readonly host: Host,
    private readonly files: Files,
    private readonly maxSeconds?: number,
  ) {
    this.#worker = host.startWorker();
  }

  /** `needs` says which files the request sees: none, the page's, or also those that are given with a script. */
  ask<Name extends keyof Requests>(
    name: Name,
    values: Requests[Name][0],
    needs: "nothing" | Pick<Script, "given"> = {},
  ): Promise<Answered<Requests[Name][1]>> {
    const { signal } = this.#stopper;
    this.#waiting++;
    const turn = this.#last.then(() => this.#answer({ name, arguments: values }, needs, signal));
    this.#last = turn.catch(() => {}).then(() => this.#waiting--);
    return turn as Promise<Answered<Requests[Name][1]>>;
  }

  stop(): void {
    if (this.#waiting === 0) return;
    this.#stopper.abort(new EngineError("stopped", "stopped"));
    this.#stopper = new AbortController();
  }

  async #answer(call: Call, needs: "nothing" | Pick<Script, "given">, signal: AbortSignal): Promise<Answered<unknown>> {
    signal.throwIfAborted();
    const module = await this.host.module;
    try {
      const updates = needs === "nothing" ? [] : await this.#updates(this.files.all(needs.given));
      const started = performance.now();
      const reply = await this.#exchange({ module, calls: [...updates, call] }, signal);
      const stored = this.files.takeChanges(reply, this.#copy);
      if (reply.memoryBytes > MAX_KEPT_BYTES) this.#replaceWorker();
      return { ...reply, stored, milliseconds: performance.now() - started };
    } catch (error) {
      this.#replaceWorker();
      throw error;
    }
  }

  /** The calls that give the worker exactly these files. */
  async #updates(wanted: FileMap): Promise<Call[]> {
    const [had, hadState] = [this.#copy, this.#state];
    const { state } = this.files;
    [this.#copy, this.#state] = [new Map(wanted), state];
    const calls: Call[] = [];
    for (const path of had.keys()) {
      if (!wanted.has(path)) calls.push({ name: "remove", arguments: { path } });
    }
    if (state !== hadState) calls.push({ name: "restoreState", arguments: { state } });
    const put = async ([path, { content, modified }]: [string, PageFile]): Promise<Call> => {
      return { name: "put", arguments: { path, modified }, bytes: await content.arrayBuffer() };
    };
    return calls.concat(await Promise.all([...wanted].filter(([path, file]) => had.get(path) !== file).map(put)));
  }

  #exchange(message: ToWorker, signal: AbortSignal): Promise<Reply> {
    signal.throwIfAborted();
    const finished = new AbortController();
    const untilFinished = { signal: finished.signal };
    let timer: ReturnType<typeof setTimeout> | undefined;
    return new Promise<Reply>((resolve, reject) => {
      const receive = ({ data }: MessageEvent<FromWorker>) => {
        if ("failure" in data) reject(new EngineError(data.failure.kind, data.failure.message, data.failure.help));
        else resolve(data);
      };
      const fail = () => reject(new EngineError("internal", "the browser has stopped mrflow", "reload the page"));
      this.#worker.addEventListener("message", receive, untilFinished);
      this.#worker.addEventListener("messageerror", fail, untilFinished);
      this.#worker.addEventListener("error", fail, untilFinished);
      signal.addEventListener("abort", () => reject(signal.reason), untilFinished);
      if (this.maxSeconds) {
        const tooSlow = new EngineError("tooLarge", `the editor got no answer within ${this.maxSeconds} seconds`);
        timer = setTimeout(() => reject(tooSlow), this.maxSeconds * 1000);
      }
      this.#worker.postMessage(message, message.calls.flatMap((call) => call.bytes ?? []));
    }).finally(() => {
      finished.abort();
      clearTimeout(timer);
    });
  }

  #replaceWorker(): void {
    this.#worker.terminate();
    this.#worker = this.host.startWorker();
    this.#copy = new Map();
    this.#state = undefined;
  }
}
