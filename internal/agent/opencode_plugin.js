// Bridle's plugin for opencode. It runs the hooks, and prints what `opencode run` keeps to itself.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

/** @type {{start?: string, preTool?: string, hide?: string}} */
const config = JSON.parse(readFileSync(new URL("plugin.json", import.meta.url), "utf8"));

/**
 * @param {string} command
 * @param {object} payload
 */
function runHook(command, payload) {
  return spawnSync("/bin/sh", ["-c", command], { input: JSON.stringify(payload), encoding: "utf8", timeout: 60_000 });
}

/** @param {object} event */
function print(event) {
  process.stdout.write(JSON.stringify(event) + "\n");
}

/** @param {{directory: string}} project */
export const Bridle = async ({ directory }) => {
  /** @type {Set<string>} */
  const subagents = new Set();
  if (config.start) runHook(config.start, {});
  return {
    /**
     * Throwing denies the call, so a hook that breaks denies it too.
     * @param {{tool: string}} input
     * @param {{args: object}} output
     */
    "tool.execute.before": async (input, output) => {
      if (!config.preTool) return;
      const hook = runHook(config.preTool, { tool_name: input.tool, tool_input: output.args, cwd: directory });
      if (hook.status !== 0) throw new Error(hook.stderr || "Bridle could not check this call, so it is denied.");
      if (hook.stdout) throw new Error(JSON.parse(hook.stdout).hookSpecificOutput.permissionDecisionReason);
    },

    /**
     * @param {object} _input
     * @param {{env: Record<string, string>}} output
     */
    "shell.env": async (_input, output) => {
      if (config.hide) output.env[config.hide] = "";
    },

    /** @param {{event: {type: string, properties: any}}} input */
    event: async ({ event: { type, properties } }) => {
      const { info, part, status } = properties;
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      if (type === "session.status" && status.type === "retry") {
        const sessionID = subagents.has(properties.sessionID) ? undefined : properties.sessionID;
        print({ type: "bridle_retry", sessionID, message: status.message, next: status.next });
      }
      if (type === "message.part.updated" && part.type === "step-finish" && subagents.has(part.sessionID)) {
        print({ type: "bridle_subagent_step", part });
      }
    },
  };
};
