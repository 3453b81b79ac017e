// Runs the script, and fills the tabs for its result, its plan and its trace.

import type { Engine } from "../engine/client.ts";
import type { Job, RunResult, Span, TextResult } from "../engine/protocol.ts";
import type { RunOptions } from "./app.ts";
import { type Child, element, fill, find } from "./dom.ts";
import { failureView, problemView, wasStopped } from "./problems.ts";
import { ResultView } from "./result.ts";
import { announce, whileBusy } from "./status.ts";
import { Tabs } from "./tabs.ts";
import { TraceView } from "./trace.ts";
import { counted, duration, messageOf } from "./wording.ts";

/** The most rows of one table that the page can show. The download has all. */
const MAX_ROWS = 2000;

/** What a tab shows, and what the status line says about it. */
interface Drawing {
  content: Child[];
  summary: string;
}

/** The content of a tab. */
class Pane {
  /** The job that it shows or waits for. */
  job: Job | undefined;
  isWaiting = false;

  constructor(
    readonly container: HTMLElement,
    private readonly status: string,
    private readonly draw: (job: Job) => Promise<Drawing>,
  ) {}

  clear(...content: Child[]): void {
    this.job = undefined;
    this.#show(content);
  }

  /** An answer is dropped if a newer job has come in the meantime. */
  update(job: Job): Promise<void> {
    this.job = job;
    this.#setWaiting(true);
    return whileBusy(this.status, async () => {
      const drawing = await this.draw(job).catch((error: unknown) => ({
        content: [failureView(error)],
        summary: wasStopped(error) ? "Stopped." : `Error: ${messageOf(error)}`,
        hasFailed: true,
      }));
      if (this.job !== job) return;
      if ("hasFailed" in drawing) this.job = undefined;
      this.#show(drawing.content);
      announce(drawing.summary);
    });
  }

  #show(content: Child[]): void {
    this.#setWaiting(false);
    fill(this.container, ...content);
    this.container.scrollTo(0, 0);
  }

  #setWaiting(isWaiting: boolean): void {
    this.isWaiting = isWaiting;
    this.container.ariaBusy = String(isWaiting);
  }
}

function isSameJob(first: Job, second: Job): boolean {
  const [one, other] = [first, second].map((job) => JSON.stringify({ ...job, given: undefined }));
  return one === other;
}

function summaryOf({ outputs, warnings, error, stored, milliseconds }: RunResult): string {
  if (error) return `Error: ${error.message}`;
  const rows = outputs.reduce((sum, output) => sum + (output.kind === "table" ? output.rows : 0), 0);
  const facts = [
    outputs.some(({ kind }) => kind === "table") && counted(rows, "row"),
    stored.length > 0 && `${counted(stored.length, "file")} stored`,
    warnings.length > 0 && counted(warnings.length, "warning"),
  ].filter(Boolean);
  return `Done in ${duration(milliseconds)}${facts.length > 0 ? ": " : ""}${facts.join(", ")}.`;
}

export class OutputTabs {
  readonly #tabs = new Tabs(find("tabs"), () => this.#updateSelected());
  readonly #traceView = new TraceView(() => this.#trace.update(this.currentJob()));
  readonly #result = new Pane(find("result"), "Running…", (job) => this.#drawResult(job));
  readonly #plan = new Pane(find("plan"), "Planning…", (job) => this.#drawPlan(job));
  readonly #trace = new Pane(element("div", { class: "trace-content" }), "Tracing…", (job) => this.#drawTrace(job));
  readonly #panes: Record<string, Pane> = { result: this.#result, plan: this.#plan, trace: this.#trace };
  /** The panes whose input files have changed. */
  readonly #outdated = new Set<Pane>();

  constructor(
    private readonly engine: Engine,
    private readonly currentJob: () => Job,
    private readonly goTo: (span: Span) => void,
  ) {
    fill(find("trace"), this.#traceView.controls, this.#trace.container);
    engine.onFilesChanged(() => this.#outdated.add(this.#plan).add(this.#trace));
  }

  /** Runs the script. An open plan or trace is renewed first, since that is quick. */
  async run(): Promise<void> {
    this.#stopOwnWork();
    const panes = new Set([this.#selected, this.#result]);
    const updates = [...panes].map((pane) => pane.update(this.currentJob()));
    this.scriptChanged();
    await Promise.all(updates);
  }

  /** Shows one tab, with the output that belongs there. */
  async show({ view = "result", trace = {} }: RunOptions): Promise<void> {
    this.#stopOwnWork();
    this.#traceView.options = trace;
    this.#outdated.add(this.#trace);
    this.#tabs.show(view === "counters" ? "result" : view);
    const update = this.#selected.update(this.currentJob());
    this.scriptChanged();
    find("output").scrollIntoView({ block: "nearest" });
    await update;
    const counters = this.#result.container.querySelector<HTMLDetailsElement>(".run-facts details");
    if (view !== "counters" || !counters) return;
    counters.open = true;
    counters.scrollIntoView({ block: "nearest" });
  }

  /** Forgets all that belongs to the script before. */
  clear(): void {
    this.#stopOwnWork();
    this.#result.clear(element("p", { class: "placeholder" }, "Press Run to see the result."));
    this.#plan.clear();
    this.#trace.clear();
    this.#traceView.options = {};
    // Whoever opens a script may run it next. That would stop this update, and the worker would have to start again.
    queueMicrotask(() => this.#updateSelected());
  }

  scriptChanged(): void {
    const { job } = this.#selected;
    find("outdated").hidden = !job || isSameJob(job, this.currentJob());
  }

  get #selected(): Pane {
    return this.#panes[this.#tabs.selected];
  }

  /** New work must not wait behind a run that may never end. */
  #stopOwnWork(): void {
    if (Object.values(this.#panes).some((pane) => pane.isWaiting)) this.engine.stop();
  }

  /** Only the Run button runs a script, because a run may store files. */
  #updateSelected(): void {
    const [pane, job] = [this.#selected, this.currentJob()];
    const hasNewFiles = this.#outdated.delete(pane) && !pane.isWaiting;
    const isOutdated = hasNewFiles || !pane.job || !isSameJob(pane.job, job);
    if (pane !== this.#result && isOutdated) void pane.update(job);
    this.scriptChanged();
  }

  async #drawResult(wanted: Job): Promise<Drawing> {
    const job = await this.engine.withDeclaredParameters(wanted);
    const result = await this.engine.run(job, MAX_ROWS);
    return { content: new ResultView(this.engine, job, result, this.goTo).draw(), summary: summaryOf(result) };
  }

  async #drawPlan(job: Job): Promise<Drawing> {
    const answer = await this.engine.explain(await this.engine.withDeclaredParameters(job));
    return this.#drawText(answer, "The plan is ready.", (text) => element("pre", {}, text));
  }

  async #drawTrace(job: Job): Promise<Drawing> {
    const answer = await this.engine.trace(await this.engine.withDeclaredParameters(job), this.#traceView.options);
    return this.#drawText(answer, "The trace is ready.", (page) => this.#traceView.frame(page));
  }

  #drawText({ text, warnings, error }: TextResult, summary: string, view: (text: string) => HTMLElement): Drawing {
    const problems = [...(error ? [error] : []), ...warnings].map((problem) => problemView(problem, this.goTo));
    const empty = !error && element("p", { class: "placeholder" }, "The script has no statement that gives rows.");
    return { content: [...problems, text ? view(text) : empty], summary: error ? `Error: ${error.message}` : summary };
  }
}
