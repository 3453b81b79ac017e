// Connects the open sheet with the editor and the output.

import type { Engine } from "../engine/client.ts";
import type { Job } from "../engine/protocol.ts";
import type { App, RunOptions, Sheet } from "./app.ts";
import { codeBlock } from "./colours.ts";
import { fill, find } from "./dom.ts";
import { Editor } from "./editor.ts";
import { flagsButton } from "./flags.ts";
import { OutputTabs } from "./output.ts";
import { ParameterBoxes } from "./parameters.ts";
import { draftKey, draftOf, FIRST_SHEET, isChanged, isOwn, rememberOpenSheet, removeDrafts, saveDraft } from "./sheets.ts";
import { announce, closeNotice, whileBusy } from "./status.ts";
import { onChangeElsewhere } from "./storage.ts";
import { messageOf } from "./wording.ts";

export class Workspace implements App {
  sheet = FIRST_SHEET;
  readonly editor: Editor;
  readonly announce = announce;
  readonly whileBusy = whileBusy;
  readonly #output: OutputTabs;
  readonly #parameters: ParameterBoxes;
  readonly #openListeners: ((sheet: Sheet) => void)[] = [];
  #flags: Partial<Job> = {};
  #isFollowingOtherTab = false;

  constructor(readonly engine: Engine) {
    this.editor = new Editor(engine, {
      script: () => this.#job(),
      onChange: () => this.#textChanged(),
      onChecked: (hasError) => void this.#showParameters(hasError),
    });
    this.#output = new OutputTabs(engine, () => this.#job(), (span) => this.editor.select(span));
    const valuesChanged = () => {
      this.#output.scriptChanged();
      this.editor.recheck();
    };
    this.#parameters = new ParameterBoxes(find("parameters"), valuesChanged, () => void this.run());
    onChangeElsewhere((key) => key === draftKey(this.sheet) && this.#followOtherTab());
  }

  get text(): string {
    return this.editor.text;
  }

  set text(text: string) {
    this.editor.text = text;
  }

  open(sheet: Sheet): void {
    this.sheet = sheet;
    rememberOpenSheet(sheet);
    closeNotice("link");
    announce("");
    find("title").textContent = sheet.title;
    this.#parameters.open(sheet.id);
    this.#setFlags({});
    this.editor.load(draftOf(sheet));
    this.#showReset();
    this.#output.clear();
    for (const listener of this.#openListeners) listener(sheet);
  }

  /** Runs the sheet without being asked, if it is one of ours, as we wrote it, and cannot replace a stored file. */
  async runIfHarmless(): Promise<void> {
    const isOurs = this.sheet.id === FIRST_SHEET.id || this.sheet.id.startsWith("example/");
    if (isOurs && !isChanged(this.sheet) && !/\| store\b/.test(this.text)) await this.run();
  }

  onOpen(listener: (sheet: Sheet) => void): void {
    this.#openListeners.push(listener);
  }

  run(options?: RunOptions): Promise<void> {
    closeNotice("link");
    if (!options) return this.#output.run();
    const { view, trace, parameters = {}, ...flags } = options;
    this.#parameters.values = parameters;
    this.#setFlags(flags);
    return this.#output.show({ view, trace });
  }

  forgetDrafts(idPrefix: string): void {
    removeDrafts(idPrefix);
    if (this.sheet.id.startsWith(idPrefix)) this.text = this.sheet.start;
  }

  reset(): void {
    this.text = this.sheet.start;
    this.focusEditor();
    announce("The script has its first text again. Ctrl-Z brings yours back.");
  }

  format(): Promise<void> {
    const job = this.#job();
    return whileBusy("Formatting…", async () => {
      try {
        const { text, error } = await this.engine.format(job);
        if (job.text !== this.text) return;
        if (error) return announce(`The script cannot be formatted: ${error.message}`);
        this.text = text;
        announce("The script is formatted.");
      } catch (error) {
        announce(messageOf(error));
      }
    });
  }

  focusEditor(): void {
    this.editor.focus();
  }

  codeBlock(script: string): HTMLElement {
    return codeBlock(this.engine, script);
  }

  #job(): Job {
    const { path, files, now } = this.sheet;
    return { now, ...this.#flags, text: this.text, path, given: files, parameters: this.#parameters.values };
  }

  #setFlags(flags: Partial<Job>): void {
    this.#flags = flags;
    fill(find("flags"), flagsButton(flags, () => {
      this.#setFlags({});
      this.#output.scriptChanged();
      find("run").focus();
    }));
  }

  #textChanged(): void {
    if (!this.#isFollowingOtherTab) saveDraft(this.sheet, this.text);
    this.#showReset();
    this.#output.scriptChanged();
  }

  /** Otherwise the next key in this tab would overwrite all that was typed in the other one. */
  #followOtherTab(): void {
    this.#isFollowingOtherTab = true;
    this.text = draftOf(this.sheet);
    this.#isFollowingOtherTab = false;
  }

  /** The user's own scripts have no first text that is worth their work. */
  #showReset(): void {
    find("reset").hidden = isOwn(this.sheet) || !isChanged(this.sheet);
  }

  /** A half-typed script has no `param`s. Their boxes stay, so that the page does not jump. */
  async #showParameters(hasError: boolean): Promise<void> {
    const { sheet } = this;
    const parameters = await this.engine.parameters(this.#job()).catch(() => []);
    if (sheet === this.sheet && (parameters.length > 0 || !hasError)) this.#parameters.show(parameters);
  }
}
