// The engine, as the page sees it.

import type {
  Completions, Example, FileEntry, Highlight, Hover, Job, Parameter, Problem, RunResult, Script, TextResult,
  TraceOptions,
} from "./protocol.ts";

/**
 * Why a request has no answer. A mistake in a script is an answer, and never one of these.
 * `message` and `help` are for the user. The next request works again.
 */
export class EngineError extends Error {
  constructor(
    readonly kind: "stopped" | "tooLarge" | "refused" | "internal",
    message: string,
    readonly help: string | null = null,
  ) {
    super(message);
  }
}

/** Jobs (`run`, `explain`, `trace`, `zip`, `course`) take turns in one worker. The editor's requests have another. */
export declare class Engine {
  /** The examples. Their data is among the files from the start, below `examples/`. */
  examples(): Example[];
  /** Adds or replaces a file. It fails with `refused` if the path is bad or the files would be too large. */
  put(path: string, content: Blob | Uint8Array<ArrayBuffer> | string): Promise<void>;
  /** Removes a file, or a folder with all that is in it. */
  remove(path: string): void;
  /** All files, sorted by path. */
  list(): FileEntry[];
  read(path: string): Blob | undefined;
  /** Calls `listener` whenever the files have changed. */
  onFilesChanged(listener: () => void): void;
  /** A folder as one zip file. */
  zip(folder: string): Promise<Blob>;

  /** `maxRows` is the most rows of each table that are given as cells. */
  run(job: Job, maxRows?: number): Promise<RunResult>;
  explain(job: Job): Promise<TextResult>;
  /** `text` is the whole stepping page, for the `srcdoc` of an `<iframe sandbox="allow-scripts">`. */
  trace(job: Job, options?: TraceOptions): Promise<TextResult>;
  /** Passes a request to `course::answer`. One that `isQuick` runs no script, and does not wait for jobs. */
  course<Answer>(request: unknown, options?: { isQuick?: boolean }): Promise<Answer>;
  /** Ends the job that runs and those that wait. Each fails with `stopped`, and stores nothing. */
  stop(): void;

  highlight(text: string): Promise<Highlight[]>;
  diagnostics(script: Script): Promise<Problem[]>;
  complete(script: Script, offset: number): Promise<Completions>;
  hover(script: Script, offset: number): Promise<Hover | null>;
  format(script: Script): Promise<TextResult>;
  /** The `param`s of a script and its libraries. There are none while it has a syntax error. */
  parameters(script: Script): Promise<Parameter[]>;
}
