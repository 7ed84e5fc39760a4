// One request to `engine change protocol`. The engine decides everything; this only carries the words.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Static, Type } from "typebox";
import { Value } from "typebox/value";

const MAX_ANSWER_BYTES = 8 * 2 ** 20;
const MAX_LOG_CHARACTERS = 1000;
const LATE_SECONDS = 10; // after its own time-out, before the engine is told to stop
const CLEAN_UP_SECONDS = 60; // after that, before it is killed

const Answer = Type.Object({
  version: Type.Literal(1),
  ok: Type.Boolean(),
  cause: Type.Union([Type.String(), Type.Null()]),
  details: Type.Array(Type.String()),
  candidate_ref: Type.Optional(Type.Union([Type.String(), Type.Null()])),
  changed_paths: Type.Optional(Type.Array(Type.String())),
  refused: Type.Optional(Type.Boolean()),
  text: Type.Optional(Type.String()),
});

/** `log` is the end of what the engine and the agent wrote to standard error. */
export type Answer = Static<typeof Answer> & { log?: string };

export function refusal(cause: string, detail: string): Answer {
  return { version: 1, ok: false, cause, details: [detail] };
}

/** ENGINE_PROGRAM, else the `engine` that was installed with this file, else the one on PATH. */
export function engineProgram(): string {
  const named = process.env.ENGINE_PROGRAM;
  if (named) return named.includes("/") ? resolve(named) : named;
  // This folder is PREFIX/lib/python3.N/site-packages/hub/changes/pi.
  const prefix = fileURLToPath(new URL("../../../../../..", import.meta.url));
  const installed = join(prefix, "bin", "engine");
  return import.meta.url.includes("-packages/hub/") && existsSync(installed) ? installed : "engine";
}

/** Resolves only once the engine has exited, and so has cleaned up. A fault of the engine's is a refusal too. */
export async function ask(
  request: object,
  options: { seconds: number; signal?: AbortSignal; env?: NodeJS.ProcessEnv },
): Promise<Answer> {
  const program = engineProgram();
  const engine = spawn(program, ["change", "protocol"], { env: { ...process.env, ...options.env } });
  const output: Buffer[] = [];
  let bytes = 0;
  let log = "";
  let stopped: Answer | undefined;
  let killer: NodeJS.Timeout | undefined;

  function stop(cause: string, detail: string) {
    if (stopped) return;
    stopped = refusal(cause, detail);
    engine.kill("SIGTERM");
    killer = setTimeout(() => {
      stopped = refusal(cause, `${detail}, and did not stop; the next change removes its worktree`);
      engine.kill("SIGKILL");
    }, CLEAN_UP_SECONDS * 1000);
  }

  const cancel = () => stop("INTERRUPTED", "it was cancelled");
  const late = () => stop("TIMED_OUT", `${program} gave no answer in time`);
  const deadline = setTimeout(late, (options.seconds + LATE_SECONDS) * 1000);
  options.signal?.addEventListener("abort", cancel);
  if (options.signal?.aborted) cancel();

  engine.stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes <= MAX_ANSWER_BYTES) output.push(chunk);
    else stop("ENGINE_FAILED", `${program} answered with more than ${MAX_ANSWER_BYTES / 2 ** 20} MiB`);
  });
  engine.stderr.setEncoding("utf8").on("data", (text: string) => {
    log = (log + text).slice(-MAX_LOG_CHARACTERS);
  });
  engine.stdin.on("error", () => {}); // it left without reading; its exit says more
  engine.stdin.end(JSON.stringify({ version: 1, ...request }));
  // A process that it left behind may hold these open for ever.
  engine.on("exit", () => setTimeout(() => [engine.stdout, engine.stderr].map((pipe) => pipe.destroy()), 2000).unref());

  const fault = await new Promise<Answer>((settle) => {
    engine.on("error", ({ code }: NodeJS.ErrnoException) =>
      settle(refusal("NO_ENGINE", `${program} cannot be started (${code}); set ENGINE_PROGRAM to the path of engine`)),
    );
    engine.on("close", (status, signal) =>
      settle(stopped ?? refusal("ENGINE_FAILED", `${program} ended (${signal ?? status}) with no answer of version 1`)),
    );
  });
  clearTimeout(deadline);
  clearTimeout(killer);
  options.signal?.removeEventListener("abort", cancel);
  // Its own word comes first: a change that was cancelled too late has a candidate all the same.
  const answer = bytes <= MAX_ANSWER_BYTES ? parse(Buffer.concat(output)) : undefined;
  return { ...(answer ?? fault), log };
}

function parse(output: Buffer): Answer | undefined {
  try {
    const answer: unknown = JSON.parse(output.toString());
    return Value.Check(Answer, answer) && answer.ok === (answer.cause === null) ? answer : undefined;
  } catch {
    return undefined;
  }
}
