// The engine, as the page sees it.

import { Files, toEntries } from "./files.ts";
import type {
  Completions, Example, FileEntry, Highlight, Hover, Job, Parameter, Problem, RunResult, Script, TextResult,
  TraceOptions,
} from "./protocol.ts";
import { type Host, Queue } from "./queue.ts";

export { EngineError } from "./error.ts";

/** Nobody presses Stop for the editor's requests, so they have a time limit. */
const MAX_EDITOR_SECONDS = 10;

/** Jobs (`run`, `explain`, `trace`, `zip`, `course`) take turns in one worker. The editor's requests have another. */
export class Engine {
  readonly #files: Files;
  readonly #jobs: Queue;
  readonly #editor: Queue;

  constructor(private readonly host: Host) {
    this.#files = new Files(host.examples);
    this.#jobs = new Queue(host, this.#files);
    this.#editor = new Queue(host, this.#files, MAX_EDITOR_SECONDS);
  }

  /** The examples. They and their data are among the files from the start, below `examples/`. */
  examples(): Example[] {
    const scripts = Object.entries(this.host.examples).filter(([path]) => path.endsWith(".mr"));
    return scripts.map(([path, text]) => ({ path, text }));
  }

  /** Adds or replaces a file. It fails with `refused` if the path is bad or the files would be too large. */
  put(path: string, content: Blob | Uint8Array<ArrayBuffer> | string): Promise<void> {
    return this.#files.put(path, new Blob([content]));
  }

  /** Removes a file, or a folder with all that is in it. The examples stay. */
  remove(path: string): void {
    this.#files.remove(path);
  }

  /** All files, sorted by path. */
  list(): FileEntry[] {
    return toEntries(this.#files.all());
  }

  read(path: string): Blob | undefined {
    return this.#files.all().get(path)?.content;
  }

  /** Calls `listener` whenever the files have changed. */
  onFilesChanged(listener: () => void): void {
    this.#files.listeners.push(listener);
  }

  /** A folder as one zip file. */
  async zip(folder: string): Promise<Blob> {
    return new Blob((await this.#jobs.ask("zip", { folder })).download, { type: "application/zip" });
  }

  /** Drops the values of `param`s that the script no longer has. It takes its turn with the jobs, so `stop` ends it. */
  async withDeclaredParameters(job: Job): Promise<Job> {
    const { text, path, given, parameters = {} } = job;
    const values = Object.entries(parameters);
    if (values.length === 0) return job;
    const { answer } = await this.#jobs.ask("parameters", { script: { text, path } }, { given });
    const declared = new Set(answer.map(({ name }) => name));
    return { ...job, parameters: Object.fromEntries(values.filter(([name]) => declared.has(name))) };
  }

  /** `maxRows` is the most rows of each table that are given as cells. Very wide rows make them fewer. */
  async run({ given, ...job }: Job, maxRows = 1000): Promise<RunResult> {
    const { answer, download, stored, milliseconds } = await this.#jobs.ask("run", { job, maxRows }, { given });
    return { ...answer, printed: new Blob(download), stored, milliseconds };
  }

  async explain({ given, ...job }: Job): Promise<TextResult> {
    return (await this.#jobs.ask("explain", { job }, { given })).answer;
  }

  /** `text` is the whole stepping page, for the `srcdoc` of an `<iframe sandbox="allow-scripts">`. */
  async trace({ given, ...job }: Job, options: TraceOptions = {}): Promise<TextResult> {
    return (await this.#jobs.ask("trace", { job, options }, { given })).answer;
  }

  /** Passes a request to `course::answer`. One that `isQuick` runs no script, and does not wait for jobs. */
  async course<Answer>(request: unknown, { isQuick = false } = {}): Promise<Answer> {
    return (await (isQuick ? this.#editor : this.#jobs).ask("course", { request })).answer as Answer;
  }

  /** Ends the job that runs and those that wait. Each fails with `stopped`, and stores nothing. */
  stop(): void {
    this.#jobs.stop();
  }

  async highlight(text: string): Promise<Highlight[]> {
    return (await this.#editor.ask("highlight", { text }, "nothing")).answer;
  }

  async diagnostics({ given, ...script }: Script): Promise<Problem[]> {
    return (await this.#editor.ask("diagnostics", { script }, { given })).answer;
  }

  async complete({ given, ...script }: Script, offset: number): Promise<Completions> {
    return (await this.#editor.ask("complete", { script, offset }, { given })).answer;
  }

  async hover({ given, ...script }: Script, offset: number): Promise<Hover | null> {
    return (await this.#editor.ask("hover", { script, offset }, { given })).answer;
  }

  async format({ text, path }: Script): Promise<TextResult> {
    return (await this.#editor.ask("format", { script: { text, path } }, "nothing")).answer;
  }

  /** The `param`s of a script and its libraries. There are none while it has a syntax error. */
  async parameters({ given, ...script }: Script): Promise<Parameter[]> {
    return (await this.#editor.ask("parameters", { script }, { given })).answer;
  }
}
