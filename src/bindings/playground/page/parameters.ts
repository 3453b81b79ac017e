// The boxes in which the user gives values to a script's `param`s.

import type { Parameter } from "../engine/protocol.ts";
import { element, fill } from "./dom.ts";
import { load, save } from "./storage.ts";

const MAX_BOXES = 100;

export class ParameterBoxes {
  #key = "";
  #values = new URLSearchParams();
  #shown: Parameter[] = [];

  constructor(
    private readonly container: HTMLElement,
    private readonly onChange: () => void,
    private readonly onEnter: () => void,
  ) {}

  /** An empty box gives no value, so its `param` has the default. */
  get values(): Record<string, string> {
    return Object.fromEntries(this.#values);
  }

  set values(values: Record<string, string>) {
    this.#values = new URLSearchParams(values);
    this.#draw();
  }

  /** Each sheet has its own values. */
  open(sheetId: string): void {
    this.#key = `parameters/${sheetId}`;
    this.#values = new URLSearchParams(load(this.#key));
    this.show([]);
  }

  show(parameters: Parameter[]): void {
    // New boxes would take the focus from a user who is typing a value.
    if (JSON.stringify(parameters) === JSON.stringify(this.#shown)) return;
    this.#shown = parameters;
    this.#draw();
  }

  #draw(): void {
    this.container.hidden = this.#shown.length === 0;
    fill(this.container, ...this.#shown.slice(0, MAX_BOXES).map((parameter) => this.#box(parameter)));
  }

  #box({ name, default: usual, help }: Parameter): HTMLElement {
    const input = element("input", {
      value: this.#values.get(name) ?? "",
      placeholder: usual ?? "needs a value",
      title: help || undefined,
      autocapitalize: "off",
      autocomplete: "off",
      spellcheck: "false",
    });
    input.addEventListener("input", () => {
      if (input.value) this.#values.set(name, input.value);
      else this.#values.delete(name);
      save(this.#key, this.#values.toString() || undefined);
      this.onChange();
    });
    input.addEventListener("keydown", ({ key, ctrlKey, metaKey, isComposing }) => {
      if (key === "Enter" && !ctrlKey && !metaKey && !isComposing) this.onEnter();
    });
    return element("label", {}, element("code", {}, name), input);
  }
}
