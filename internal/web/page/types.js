// The files of this folder are joined into one module, and start() is called last.
// These are the engine's types as JSON; view*.go in internal/engine says what each field means.

/**
 * @typedef {"accept" | "reject" | "retry" | "cancel"} Action
 * @typedef {"attention" | "running" | "queued" | "done"} Lane
 * @typedef {Record<string, number>} Usage
 * @typedef {{id: number, name: string, started: string, ended?: string, live: boolean, stopped?: string}} Run
 * @typedef {{id: string, title: string, status: string, lane: Lane, reason?: string, after?: string, held?: boolean, next?: string,
 *   attempts?: number, level?: string, commit?: string, landed?: string, accepted?: boolean, actions?: Action[]}} Card
 * @typedef {{number: number, task?: string, title?: string, attempt?: number, stage: string, kind: string, since: string,
 *   action?: string, until?: string}} Worker
 * @typedef {{unit: string, run: number, total: number, limit?: number}} Amount
 * @typedef {{worker: number, task?: string, kind: string, label: string, start: string, end?: string}} Span
 * @typedef {{verdict: string, summary?: string, findings?: {severity?: string, file?: string, message: string}[]}} Report
 * @typedef {{name: string, path: string, size: number}} KeptFile
 * @typedef {{time: string, event: string, task?: string, role?: string, message: string, detail?: string, status?: string, outcome?: string,
 *   report?: Report, usage?: Usage, log?: string, baseline?: boolean, files?: KeptFile[]}} Step
 * @typedef {{number: number, started: string, ended: string, status?: string, outcome?: string, steps: Step[], diff?: string, no_diff?: string}} Attempt
 * @typedef {{name: string, command: string, result: string, failed_before: boolean, per_test_results: boolean, passed?: number}} CheckRecord
 * @typedef {{subject: {digest: {gitTree: string}}[], predicate: {level: string, pipeline: string, attempts: number, sandbox: string, usage?: Usage,
 *   checks: CheckRecord[], verdicts?: (Report & {role: string})[], approvals?: {path: string, by: string}[], remarks?: string[]}}} Receipt
 * @typedef {Card & {description?: string, criteria?: string[], usage?: Usage, history: Attempt[], receipt?: Receipt}} Task
 * @typedef {{id: string, title: string, type: string, standing?: string, question?: string, ends?: string[], child?: Graph}} GraphNode
 * @typedef {{id: string, status?: string, initial: string[], nodes: GraphNode[], edges: {from: string, to: string, label?: string}[]}} Graph
 * @typedef {{project: string, list: string, branch: string, run: Run | null, runs: Run[], headline: string, next?: string, problem?: string,
 *   tasks: Card[], lanes: Partial<Record<Lane, number>>, levels: Record<string, number>, finish?: string, workers: Worker[], spend: Amount[],
 *   curve: {time: string, usage: Usage}[], spans: Span[], earlier_spans?: number, feed: Step[],
 *   workflows: {file: string, graph?: Graph, problem?: string}[]}} View
 * @typedef {{made: string, view: View, tasks: Record<string, Task>, pictures: Record<string, string>}} Snapshot
 * @typedef {Node | string | number | false | null | undefined | Child[]} Child
 */
