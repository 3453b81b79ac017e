import type { Failure } from "./protocol.ts";

export const HELP_USE_COMMAND = "run the script with the `mrflow` command, which has no such limit";

/**
 * Why a request has no answer. A mistake in a script is an answer, and never one of these.
 * `message` and `help` are for the user. The next request works again.
 */
export class EngineError extends Error implements Failure {
  constructor(
    readonly kind: Failure["kind"],
    message: string,
    readonly help: string | null = null,
  ) {
    super(message);
  }
}
