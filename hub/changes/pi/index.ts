// Gives Pi `/implement CONTRACT`. The engine makes a worktree, and starts a second Pi there with agent.ts.

import { homedir } from "node:os";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { BorderedLoader, type ExtensionAPI, type ExtensionContext } from "@mariozechner/pi-coding-agent";
import { type Answer, ask, engineProgram, refusal } from "./protocol.ts";

const MAX_SECONDS = 86_400;
const MAX_LINES = 40;
const MAX_LINE_CHARACTERS = 400;
const AGENT = fileURLToPath(new URL("agent.ts", import.meta.url));
// The second Pi gets no other tool, and reads nothing that the contract does not cover.
const BARE = ["--no-extensions", "--no-skills", "--no-prompt-templates", "--no-context-files", "--no-themes"];

export default function (pi: ExtensionAPI) {
  let running: { stop: AbortController; reported: Promise<void> } | undefined;

  pi.registerFlag("implement-timeout", {
    description: "Seconds after which /implement gives up",
    type: "string",
    default: "600",
  });

  pi.registerCommand("implement", {
    description: "Carry out a contract in a worktree of its own, for review",
    async handler(typed, ctx) {
      if (running) return report(pi, ctx, refusal("CONFLICT", "another /implement is under way"));
      const stop = new AbortController();
      const reported = implement(pi, ctx, typed, stop.signal)
        .then((answer) => report(pi, ctx, answer))
        .finally(() => (running = undefined));
      running = { stop, reported };
      await ctx.ui.custom<void>((tui, theme, _keys, done) => {
        const loader = new BorderedLoader(tui, theme, "Implementing...");
        loader.onAbort = () => stop.abort();
        reported.then(done, done);
        return loader;
      });
      await reported;
    },
  });

  pi.on("session_shutdown", async () => {
    running?.stop.abort();
    await running?.reported;
  });
}

async function implement(pi: ExtensionAPI, ctx: ExtensionContext, typed: string, signal: AbortSignal): Promise<Answer> {
  const { model, cwd } = ctx;
  const contract = pathOf(typed);
  const seconds = Number(String(pi.getFlag("implement-timeout")));
  if (!contract) return refusal("INVALID_VALUE", "name a contract, as in: /implement linger.toml");
  if (!Number.isInteger(seconds) || seconds < 1 || seconds > MAX_SECONDS) {
    return refusal("INVALID_VALUE", `--implement-timeout takes whole seconds, from 1 to ${MAX_SECONDS}`);
  }
  const top = await pi.exec("git", ["rev-parse", "--show-toplevel"], { cwd });
  const request = { repo: top.stdout.replace(/\n$/, "") || cwd, contract: resolve(cwd, contract) };
  if (!model || !ctx.modelRegistry.hasConfiguredAuth(model)) {
    const checked = await ask({ operation: "check", ...request }, { seconds, signal });
    return checked.ok ? refusal("NO_MODEL", "Pi has no model; choose one with /login and /model") : checked;
  }
  const auth = await ctx.modelRegistry.getApiKeyAndHeaders(model);
  if (!auth.ok) return refusal("NO_MODEL", auth.error);

  const agent = [
    ...[process.execPath, process.argv[1], "--print", "--no-session", "--offline", ...BARE],
    ...["--extension", AGENT, "--tools", "read,replace"],
    ...["--provider", model.provider, "--model", model.id, "--thinking", pi.getThinkingLevel()],
  ];
  // In the environment, since any user of the machine can read a command line.
  const env = {
    ENGINE_PROGRAM: engineProgram(),
    ENGINE_PI_MODEL: JSON.stringify({ ...model, headers: auth.headers }),
    ENGINE_PI_KEY: auth.apiKey,
  };
  const answer = await ask({ operation: "attempt", ...request, agent, timeout: seconds }, { seconds, signal, env });
  return answer.ok && !answer.candidate_ref ? refusal("ENGINE_FAILED", "its answer names no candidate") : answer;
}

/** As it is typed, or as Pi completes it: `@"my folder/linger.toml"`. */
function pathOf(typed: string): string {
  const bare = typed.trim().replace(/^@/, "").replace(/^(["'])(.*)\1$/, "$2");
  return bare.replace(/^~(?=\/)/, homedir);
}

function report(pi: ExtensionAPI, ctx: ExtensionContext, answer: Answer): void {
  const content = wordsFor(answer).join("\n");
  pi.sendMessage({ customType: "implement", content: `\`\`\`\n${content}\n\`\`\``, display: true, details: answer });
  if (!ctx.hasUI) {
    console.error(content);
    if (!answer.ok) process.exitCode = 1;
  }
}

function wordsFor({ ok, cause, details, candidate_ref: ref, changed_paths = [], log = "" }: Answer): string[] {
  const failed = cause === "COMMAND_FAILED" || cause === "ENGINE_FAILED";
  const lines = ok
    ? [`Candidate: ${ref}`, ...some(changed_paths), `Review it: git show ${ref}`, `Take it: git cherry-pick ${ref}`]
    : [`Refused: ${cause}`, ...some([...details, ...(failed ? log.split("\n").filter(Boolean) : [])])];
  // Paths and errors are other people's text, and must not steer the terminal.
  return lines.map((line) => line.slice(0, MAX_LINE_CHARACTERS).replace(/[\p{Cc}\p{Cf}]/gu, " ").replaceAll("```", "'''"));
}

function some(lines: string[]): string[] {
  const more = lines.length > MAX_LINES ? [`and ${lines.length - MAX_LINES} more`] : [];
  return [...lines.slice(0, MAX_LINES), ...more].map((line) => `  ${line}`);
}
