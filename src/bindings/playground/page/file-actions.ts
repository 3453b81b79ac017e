// What the user can do with one file or folder.

import type { Engine } from "../engine/client.ts";
import { showDialog } from "./dialog.ts";
import { download, element } from "./dom.ts";
import { pictureView } from "./picture.ts";
import { failureView } from "./problems.ts";
import { whileBusy } from "./status.ts";
import { baseName, byteSize, escapeControls } from "./wording.ts";

const MAX_PREVIEW_BYTES = 20_000;
const MAX_PICTURE_BYTES = 5_000_000;

/** Reads UTF-8, or UTF-16 with a byte order mark. */
export async function textOf(file: Blob): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.subarray(0, 2).join()];
  // With `stream`, a character that was cut in two at the end is left out.
  return new TextDecoder(encoding).decode(bytes, { stream: true });
}

async function previewOf(path: string, file: Blob): Promise<HTMLElement[]> {
  if (/\.svg$/i.test(path) && file.size <= MAX_PICTURE_BYTES) return [pictureView(file, "The picture in this file")];
  const text = await textOf(file.slice(0, MAX_PREVIEW_BYTES));
  const note = (message: string) => element("p", { class: "soft" }, message);
  if (text.includes("\0")) return [note(`${byteSize(file.size)}. This file is not plain text. Load it in a script to see its rows.`)];
  const extent = file.size > MAX_PREVIEW_BYTES ? `The first ${byteSize(MAX_PREVIEW_BYTES)} of ` : "";
  return [note(extent + byteSize(file.size)), element("pre", { tabindex: 0 }, text)];
}

export async function previewFile(path: string, file: Blob): Promise<void> {
  showDialog(escapeControls(path), ...(await previewOf(path, file).catch((error: unknown) => [failureView(error)])));
}

/** A folder is downloaded as a zip file. */
export async function downloadPath(engine: Engine, path: string): Promise<void> {
  const name = baseName(path.replace(/\/+$/, ""));
  const file = engine.read(path);
  try {
    download(file ? name : `${name}.zip`, file ?? (await whileBusy("Making a zip file…", () => engine.zip(path))));
  } catch (error) {
    showDialog("The download failed", failureView(error));
  }
}

export function loadStatement(path: string): string {
  // A plain "-" means standard input.
  const literal = path === "-" ? "./-" : escapeControls(path.replace(/["\\]/g, "\\$&"));
  return `load "${literal}"`;
}
