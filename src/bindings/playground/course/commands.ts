// Reads a command of a lesson, such as `mrflow trace words.mr --mappers 1`, so that the playground can do the same.

import type { RunOptions } from "../page/app.ts";
import type { TextFiles } from "./protocol.ts";

export interface Command {
  script: string;
  /** The file that the script is in, unless it comes after `-e`. */
  path?: string;
  options: RunOptions;
  measuresCost: boolean;
}

const VIEWS = new Map<string | undefined, RunOptions["view"]>([["run", "result"], ["explain", "plan"], ["trace", "trace"]]);

/** Gives `undefined` if the playground cannot do all that the command says. */
export function readCommand(line: string, files: TextFiles): Command | undefined {
  const words = [...line.matchAll(/'([^']*)'|\S+/g)].map(([word, quoted]) => quoted ?? word);
  const next = (): string => words.shift() ?? "";
  const view = next() === "mrflow" ? VIEWS.get(next()) : undefined;
  const path = next();
  const script = path === "-e" ? next() : files[path];
  if (view === undefined || script === undefined) return undefined;

  const trace: RunOptions["trace"] = {};
  const options: RunOptions = { view, trace };
  const command: Command = { script, path: path === "-e" ? undefined : path, options, measuresCost: false };
  const readers = new Map<string, () => unknown>(Object.entries({
    "-p": () => {
      const [name = "", ...value] = next().split("=");
      options.parameters = { ...options.parameters, [name]: value.join("=") };
    },
    "--no-combiner": () => (options.noCombiner = true),
    "--counters": () => (options.view = "counters"),
    // The lessons give it in M.
    "--memory": () => (options.memory = Number.parseInt(next()) * 2 ** 20),
    "--cost": () => (command.measuresCost = true),
    "--mappers": () => (trace.mappers = Number(next())),
    "--reducers": () => (trace.reducers = Number(next())),
    "--key": () => (trace.key = next()),
    "--naive-combiner": () => (trace.naiveCombiner = true),
    "--naive-partitioner": () => (trace.naivePartitioner = true),
    "--fail-task": () => (trace.failTask = 0),
    "--fail-reducer": () => (trace.failReducer = 0),
    "--slow-task": () => (trace.slowTask = 0),
  }));
  while (words.length > 0) {
    const read = readers.get(next());
    if (!read) return undefined;
    read();
  }
  return command;
}
