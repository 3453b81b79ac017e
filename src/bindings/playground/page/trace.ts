// The options of a trace, and the frame that shows its page.

import type { TraceOptions } from "../engine/protocol.ts";
import { appearance, onAppearanceChanged } from "./appearance.ts";
import { element, fill } from "./dom.ts";
import { flagsButton } from "./flags.ts";

/** An entry of a list, with the options that it stands for. */
type Choice = [label: string, options: TraceOptions];

const TASK_COUNTS = [1, 2, 3, 4, 6, 8];
const FAULTS: Choice[] = [
  ["none", {}],
  ["a wrong combiner", { naiveCombiner: true }],
  ["a wrong partitioner", { naivePartitioner: true }],
  ["a mapper fails", { failTask: 0 }],
  ["a reducer fails", { failReducer: 0 }],
  ["a slow mapper", { slowTask: 0 }],
];

function counts(option: "mappers" | "reducers"): Choice[] {
  return [["auto", {}], ...TASK_COUNTS.map((count): Choice => [String(count), { [option]: count }])];
}

export class TraceView {
  readonly controls = element("div", { class: "row options" });
  readonly #lists: { select: HTMLSelectElement; choices: Choice[] }[] = [];
  readonly #flags = element("span");
  /** The options that no list can show. */
  #others: TraceOptions = {};
  #frame: HTMLIFrameElement | undefined;

  constructor(private readonly onChange: () => void) {
    this.#addChoice("Mappers", counts("mappers"));
    this.#addChoice("Reducers", counts("reducers"));
    this.#addChoice("Fault", FAULTS);
    this.controls.append(this.#flags);
    this.controls.addEventListener("change", onChange);
    onAppearanceChanged(() => this.#sendAppearance());
  }

  get options(): TraceOptions {
    return Object.assign({}, this.#others, ...this.#lists.map(({ select, choices }) => choices[select.selectedIndex][1]));
  }

  set options(options: TraceOptions) {
    const others = new Map(Object.entries(options));
    for (const { select, choices } of this.#lists) {
      // The first choice of each list has no options, so one always fits.
      select.selectedIndex = choices.findLastIndex(([, own]) => Object.entries(own).every(([name, value]) => others.get(name) === value));
      for (const name of Object.keys(choices[select.selectedIndex][1])) others.delete(name);
    }
    this.#setOthers(Object.fromEntries(others));
  }

  #setOthers(others: TraceOptions): void {
    this.#others = others;
    fill(this.#flags, flagsButton(others, () => {
      this.#setOthers({});
      this.onChange();
    }));
  }

  /** The frame has an origin of its own, so its script cannot reach this page or its storage. */
  frame(page: string): HTMLElement {
    this.#frame = element("iframe", { title: "The trace, step by step", sandbox: "allow-scripts", srcdoc: page });
    this.#frame.addEventListener("load", () => this.#sendAppearance());
    return this.#frame;
  }

  #addChoice(label: string, choices: Choice[]): void {
    const select = element("select", {}, ...choices.map(([name]) => element("option", {}, name)));
    this.controls.append(element("label", {}, label, select));
    this.#lists.push({ select, choices });
  }

  #sendAppearance(): void {
    this.#frame?.contentWindow?.postMessage(appearance(), "*");
  }
}
