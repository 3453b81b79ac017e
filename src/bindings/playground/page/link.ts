// Puts a script into the fragment of an address, which a browser sends to no server.
// The fragment is `#script=` and the script as UTF-8, in zlib's format, in Base64 for URLs. zlib's checksum finds damage.

import { MAX_SCRIPT_BYTES } from "./sheets.ts";

const MARK = "#script=";
/** Mail and chat programs cut longer links. */
const MAX_CODE_LENGTH = 32_000;

export function hasScript(address: string): boolean {
  return address.includes(MARK);
}

/** It fails with a message for the user if the script is too long. */
export async function fragmentFor(script: string): Promise<string> {
  const plain = new Blob([script]);
  const packed = await new Response(plain.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  if (plain.size > MAX_SCRIPT_BYTES || (packed.byteLength * 4) / 3 > MAX_CODE_LENGTH) {
    throw new Error("This script is too long for a link. Download it under Scripts, and send the file.");
  }
  const code = btoa(String.fromCharCode(...new Uint8Array(packed)));
  return MARK + code.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** A short link could unpack to a huge text. So this gives `undefined` as soon as the text is too long. */
async function unpack(code: string): Promise<string | undefined> {
  const packed = Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (char) => char.charCodeAt(0));
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const chunks = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > MAX_SCRIPT_BYTES) return undefined;
    chunks.push(next.value);
  }
  return new Blob(chunks).text();
}

/** It fails with a message for the user if the link is damaged or too long. */
export async function scriptIn(address: string): Promise<string> {
  // A link that was copied from a sentence may have the full stop or the bracket after it.
  const code = /^[\w-]*/.exec(address.slice(address.indexOf(MARK) + MARK.length))?.[0] ?? "";
  const script = code.length > MAX_CODE_LENGTH ? undefined : await unpack(code).catch(() => {
    throw new Error("This link is damaged. Perhaps its end is missing. Ask for the whole link, or for the script as a file.");
  });
  if (script === undefined) throw new Error("The script in this link is too large. Ask for the script as a file.");
  return script;
}
