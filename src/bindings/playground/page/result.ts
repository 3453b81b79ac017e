// Shows what a run gave.

import type { Engine } from "../engine/client.ts";
import type { Counter, Job, Output, RunResult, Span } from "../engine/protocol.ts";
import { showDialog } from "./dialog.ts";
import { button, type Child, download, element, fill } from "./dom.ts";
import { downloadPath, previewFile } from "./file-actions.ts";
import { drawInSteps } from "./long-list.ts";
import { showPanel } from "./panels.ts";
import { pictureView } from "./picture.ts";
import { failureView, problemView } from "./problems.ts";
import { whileBusy } from "./status.ts";
import { tableView } from "./table.ts";
import { counted, escapeControls } from "./wording.ts";

const OUTPUTS_IN_STEP = 10;
const SMALL = { class: "button small" };

type OutputOf<Kind> = Extract<Output, { kind: Kind }>;

function plotView({ svg, text }: OutputOf<"plot">): HTMLElement {
  const picture = new Blob([svg]);
  return element(
    "div",
    {},
    pictureView(picture, `Plot: ${text.split("\n", 1)[0]}`),
    element("div", { class: "row" }, button("Download the picture", () => download("plot.svg", picture), SMALL)),
    element("details", {}, element("summary", {}, "The plot as text"), element("pre", { tabindex: 0 }, text)),
  );
}

function printedView({ format, text, isCut, rows }: OutputOf<"printed">): HTMLElement {
  const rest = text === null ? " It is not text, so you can only download it." : isCut && " Only the start is shown.";
  return element(
    "div",
    {},
    text && element("pre", { class: "block", tabindex: 0 }, text),
    element("p", { class: "soft" }, `${counted(rows, "row")} as ${format}.`, rest),
  );
}

function countersView(counters: Counter[]): HTMLElement {
  const list = element("dl", { class: "counters" });
  const more = drawInSteps(list, counters, 100, ({ name, value }) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, BigInt(value).toLocaleString("en"))),
  );
  return element("details", {}, element("summary", {}, "Counters"), list, more);
}

export class ResultView {
  constructor(
    private readonly engine: Engine,
    private readonly job: Job,
    private readonly result: RunResult,
    private readonly goTo: (span: Span) => void,
  ) {}

  draw(): Child[] {
    const { outputs, counters, warnings, error } = this.result;
    const list = element("div");
    const problems = [...(error ? [error] : []), ...warnings];
    const isEmpty = outputs.length === 0 && !error;
    const hasPrinted = outputs.some(({ kind, rows }) => kind === "printed" || (kind === "table" && rows > 0));
    return [
      ...problems.map((problem) => problemView(problem, this.goTo)),
      isEmpty && element("p", { class: "placeholder" }, "The script has no statement that gives rows."),
      list,
      drawInSteps(list, outputs, OUTPUTS_IN_STEP, (output) => this.#outputView(output)),
      element(
        "div",
        { class: "run-facts" },
        counters.some(({ value }) => value !== "0") && countersView(counters),
        hasPrinted && !error && button("Download all rows", () => this.#downloadPrinted(), SMALL),
      ),
    ];
  }

  /** A file that ends early must not look complete. */
  #downloadPrinted(): void {
    const { printed, printError } = this.result;
    if (printError) showDialog("These rows cannot be downloaded as they are", problemView(printError));
    else download(this.#printedName(), printed);
  }

  #printedName(): string {
    const printing = this.result.outputs.filter(({ kind }) => kind !== "stored" && kind !== "passed");
    const [first] = printing;
    if (printing.length > 1 || !first) return "rows.txt";
    if (first.kind === "printed") return `rows.${first.format === "text" ? "txt" : first.format}`;
    return first.kind === "table" ? "rows.tsv" : "rows.txt";
  }

  /** Of several outputs, each has the start of its statement as a heading. */
  #outputView(output: Output): HTMLElement {
    const { span } = output;
    const statement = span && this.job.text.slice(span.from, Math.min(span.to, span.from + 200)).replace(/\s+/g, " ");
    const heading = this.result.outputs.length > 1 && statement && element("h3", { class: "statement" }, statement);
    return element("div", { class: "statement-output" }, heading, this.#contentView(output));
  }

  #contentView(output: Output): HTMLElement {
    switch (output.kind) {
      case "table":
        return this.#tableOrPlot(output);
      case "plot":
        return plotView(output);
      case "printed":
        return printedView(output);
      case "stored":
        return this.#storedView(output);
      case "passed":
        return element("p", { class: "notice right" }, "The rows are as expected.");
    }
  }

  #storedView({ path, rows, files }: OutputOf<"stored">): HTMLElement {
    const file = this.engine.read(path);
    const show = file ? button("Show", () => previewFile(path, file), SMALL) : button("Show in Files", () => showPanel("files"), SMALL);
    const place = element("code", {}, escapeControls(path));
    return element(
      "div",
      { class: "notice right row" },
      element("span", {}, `Stored ${counted(rows, "row")} in `, place, file ? "." : ` (${counted(files, "file")}).`),
      show,
      button("Download", () => downloadPath(this.engine, path), SMALL),
    );
  }

  /** The plot comes from a second run, with `| plot` after the statement. So no earlier statement may store. */
  #tableOrPlot(output: OutputOf<"table">): HTMLElement {
    const table = tableView(output);
    const { outputs, error } = this.result;
    const storesBefore = outputs.slice(0, outputs.indexOf(output)).some(({ kind }) => kind === "stored");
    const { span } = output;
    if (!span || error || storesBefore || output.rows < 2) return table;

    const plot = element("div", { hidden: true });
    const show = async (isPlot: boolean) => {
      [table.hidden, plot.hidden] = [isPlot, !isPlot];
      [asTable.ariaPressed, asPlot.ariaPressed] = [String(!isPlot), String(isPlot)];
      if (!isPlot || plot.querySelector("img")) return;
      await whileBusy("Drawing the plot…", async () => fill(plot, await this.#plotOf(span).catch(failureView)));
    };
    const asTable = button("Table", () => show(false), { ...SMALL, "aria-pressed": "true" });
    const asPlot = button("Plot", () => show(true), { ...SMALL, "aria-pressed": "false" });
    const choice = element("div", { class: "choice", role: "group", "aria-label": "Show the rows as" }, asTable, asPlot);
    return element("div", { class: "table-or-plot" }, choice, table, plot);
  }

  async #plotOf({ to }: Span): Promise<HTMLElement> {
    const job = await this.engine.withDeclaredParameters({ ...this.job, text: `${this.job.text.slice(0, to)}\n| plot` });
    const { outputs, error } = await this.engine.run(job, 0);
    const last = outputs.at(-1);
    if (!error && last?.kind === "plot") return plotView(last);
    return element(
      "div",
      { class: "notice" },
      element("p", {}, "mrflow cannot choose a plot for these rows. End the pipeline with ", element("code", {}, "| plot VALUE by FIELD"), "."),
      error && element("p", { class: "soft" }, error.message),
    );
  }
}
