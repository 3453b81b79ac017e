import type { Engine } from "./client.ts";

/** Starts the engine that is packed into this page. Call it once. Requests wait until it is ready. */
export declare function openEngine(): Engine;
