// Turns files into the form in which they go to the engine, and back.

import { EngineError } from "../engine/client.ts";
import type { Folder } from "./protocol.ts";

/** `folder.rs` has the same limit, for the files in a zip file. */
const MAX_MEBIBYTES = 32;
/** A function takes only a limited number of arguments. */
const BYTES_PER_CALL = 8192;

export async function toFolder(files: Record<string, Blob | string>): Promise<Folder> {
  const blobs = Object.entries(files).map(([path, content]) => ({ path, blob: new Blob([content]) }));
  if (blobs.reduce((total, { blob }) => total + blob.size, 0) > MAX_MEBIBYTES * 2 ** 20) {
    throw new EngineError(
      "refused",
      `the files have more than ${MAX_MEBIBYTES} MiB, which is too much for an assignment in the playground`,
      "open the students' copy of the assignment, which does not have the hidden cases",
    );
  }
  return Object.fromEntries(await Promise.all(blobs.map(async ({ path, blob }) => [path, await toCharacters(blob)])));
}

/** The files below one folder, by their paths inside it. */
export function filesBelow(files: Folder, folder: string): Record<string, Blob> {
  const inside = Object.entries(files).filter(([path]) => path.startsWith(`${folder}/`));
  return Object.fromEntries(inside.map(([path, bytes]) => [path.slice(folder.length + 1), toBlob(bytes)]));
}

async function toCharacters(blob: Blob): Promise<string> {
  const bytes = new Uint8Array(await blob.arrayBuffer());
  let characters = "";
  for (let start = 0; start < bytes.length; start += BYTES_PER_CALL) {
    characters += String.fromCharCode(...bytes.subarray(start, start + BYTES_PER_CALL));
  }
  return characters;
}

function toBlob(characters: string): Blob {
  return new Blob([new Uint8Array(characters.length).map((_, index) => characters.charCodeAt(index))]);
}
