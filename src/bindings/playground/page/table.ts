// Shows rows as a table.

import type { Field } from "../engine/protocol.ts";
import { showDialog } from "./dialog.ts";
import { button, element } from "./dom.ts";
import { drawInSteps } from "./long-list.ts";
import { counted } from "./wording.ts";

export interface Table {
  fields: Field[];
  /** The first rows. */
  cells: (string | null)[][];
  numeric: boolean[];
  /** The number of all rows. */
  rows: number;
}

const MAX_FIELDS = 200;
const MAX_CELL_LENGTH = 120;
const MAX_ROWS_IN_STEP = 100;
const MAX_CELLS_IN_STEP = 3000;

/** A long text is cut, and gets a button that shows the rest. */
function shortText(text: string, title: string): (string | Node)[] {
  if (text.length <= MAX_CELL_LENGTH) return [text];
  const start = text.slice(0, MAX_CELL_LENGTH).replace(/\p{Surrogate}$/u, "");
  const showAll = () => showDialog(title, element("pre", { class: "wrapped" }, text));
  return [start, button("…", showAll, { class: "button rest", "aria-label": "Show the rest", title: "Show the rest" })];
}

function nullView(): HTMLElement {
  return element("span", { class: "null", role: "img", "aria-label": "null", title: "null" }, "∅");
}

export function tableView({ fields, cells, numeric, rows }: Table): HTMLElement {
  const shown = fields.slice(0, MAX_FIELDS);
  const classOf = (index: number) => numeric[index] && "number";
  const heads = shown.map(({ name, type }, index) =>
    element("th", { scope: "col", class: classOf(index) }, ...shortText(name, "Name"), element("small", {}, ...shortText(type, "Type"))),
  );
  const drawRow = (row: (string | null)[]) => {
    const drawCell = (cell: string | null, index: number) =>
      element("td", { class: classOf(index) }, ...(cell === null ? [nullView()] : shortText(cell, "Value")));
    return element("tr", {}, ...row.slice(0, MAX_FIELDS).map(drawCell));
  };

  const body = element("tbody");
  const extent = element("span", { class: "soft extent" });
  const describe = (count: number) => {
    const ofRows = count < rows ? `The first ${count.toLocaleString("en")} of ${counted(rows, "row")}` : counted(rows, "row");
    const ofFields = shown.length < fields.length ? `, and the first ${MAX_FIELDS} of ${counted(fields.length, "field")}` : "";
    extent.textContent = ofRows + ofFields;
  };
  const step = Math.min(MAX_ROWS_IN_STEP, Math.ceil(MAX_CELLS_IN_STEP / shown.length));
  const more = drawInSteps(body, cells, step, drawRow, describe);
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...heads)), body);
  return element("div", { class: "rows" }, element("div", { class: "scroller", tabindex: 0 }, table), element("div", { class: "row" }, extent, more));
}
