// The OpenCode plugin of git-lease. `git lease init --client opencode` writes it, and overwrites any change.
// It only carries events to the guard and its answers back.
import { spawnSync } from "node:child_process";
import { isMainThread } from "node:worker_threads";

const GUARD: string = "git-lease";

type Reply = { refusal?: string; context?: string; toasts?: string[] };
type Call = { tool: string; sessionID: string; callID: string };
type Part = Call & { type: string; state?: { status: string } };
type BusEvent = { type: string; properties: { sessionID?: string; info?: { id: string; parentID?: string }; part?: Part } };
type Host = { directory: string; client: { tui: { showToast: (request: object) => Promise<unknown> } } };

export const GitLease = async ({ directory, client }: Host): Promise<Record<string, unknown>> => {
  const parents = new Map<string, string>();
  const sessions = new Set<string>();
  const inputs = new Map<string, unknown>();

  const show = (message: string): void => {
    const toast = async (): Promise<unknown> => client.tui.showToast({ body: { message, variant: "warning", duration: 30000 } });
    toast().catch((): void => {});
  };

  // A guard that is missing, slow or broken blocks nothing.
  const send = (event: string, id: string, rest: object = {}): Reply => {
    let session = id;
    for (let up = parents.get(session); up !== undefined; up = parents.get(session)) session = up;
    sessions.add(session);
    const child = session === id ? {} : { agent_id: id, parent_id: parents.get(id) };
    const input = JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory, pid: process.pid, ...child, ...rest });
    try {
      const reply = JSON.parse(spawnSync(GUARD, ["hook", "opencode"], { input, encoding: "utf8", timeout: 30000 }).stdout) as Reply;
      reply.toasts?.forEach(show);
      return reply;
    } catch {
      return {};
    }
  };
  const fields = (call: Call): object => ({ tool_name: call.tool, tool_use_id: call.callID, tool_input: inputs.get(call.callID) });
  const endSessions = (): void => {
    [...sessions].forEach((session: string): Reply => send("SessionEnd", session));
    sessions.clear();
  };
  process.once("exit", endSessions);

  return {
    // The terminal client runs its plugins in a worker, which gets no `exit`.
    dispose: async (): Promise<void> => endSessions(),
    event: async ({ event }: { event: BusEvent }): Promise<void> => {
      const { info, sessionID, part } = event.properties;
      if (event.type === "session.created" && info) {
        if (info.parentID) parents.set(info.id, info.parentID);
        // In a terminal client's own worker, a further session is that terminal's `/new`. In a server it may be anyone's.
        const isCleared = !isMainThread && !info.parentID && sessions.size > 0;
        send("SessionStart", info.id, { source: isCleared ? "clear" : "startup" });
      } else if (event.type === "session.idle" && sessionID) {
        send("Stop", sessionID);
      } else if (event.type === "session.deleted" && info) {
        send("SessionEnd", info.id);
      } else if (part?.type === "tool" && part.state?.status === "error" && inputs.has(part.callID)) {
        // A tool that throws gets no `tool.execute.after`.
        send("PostToolUseFailure", part.sessionID, fields(part));
        inputs.delete(part.callID);
      }
    },
    "chat.message": async ({ sessionID }: { sessionID: string }): Promise<void> => {
      send("UserPromptSubmit", sessionID);
    },
    "shell.env": async ({ sessionID }: { sessionID?: string }, { env }: { env: Record<string, string> }): Promise<void> => {
      // The user's own terminal has no session.
      env.GIT_LEASE_AGENT = sessionID ?? "";
    },
    "tool.execute.before": async (call: Call, { args }: { args: unknown }): Promise<void> => {
      inputs.set(call.callID, args);
      const { refusal } = send("PreToolUse", call.sessionID, fields(call));
      if (refusal) {
        inputs.delete(call.callID);
        throw new Error(refusal);
      }
    },
    "tool.execute.after": async (call: Call, result: { output?: string } | undefined): Promise<void> => {
      const { context } = send("PostToolUse", call.sessionID, fields(call));
      inputs.delete(call.callID);
      if (context && result) result.output = `${result.output ?? ""}\n\n${context}`;
    },
  };
};
