// Parses the statements that sluice sent to the fake Oracle with ANTLR's PL/SQL grammar.
// Usage: node parse.mjs NODE_FOLDER STATEMENTS_FOLDER
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const [modules, folder] = process.argv.slice(2);
const { antlr4tsSQL, SQLDialect } = createRequire(join(modules, "/"))("antlr4ts-sql");
const grammar = new antlr4tsSQL(SQLDialect.PLSQL);

/**
 * Returns the grammar's first complaint, or "".
 * @param {string} statement
 * @returns {string}
 */
function complaint(statement) {
  /** @type {string[]} */
  const messages = [];
  /** @type {{syntaxError: (...details: unknown[]) => void}} */
  const listener = { syntaxError: (...details) => void messages.push(String(details[4])) };
  grammar.getParseTree(grammar.getParser(grammar.getTokens(`${statement.replace(/;$/, "")};`, [listener]), [listener]));
  return (messages[0] ?? "").slice(0, 100);
}

/**
 * Returns a statement, the action of its job if it starts one, and the statements in that action.
 * @param {string} recorded
 * @returns {string[]}
 */
function unpack(recorded) {
  const inner = [...recorded.matchAll(/EXECUTE IMMEDIATE '((?:[^']|'')*)'/g)].map((match) => match[1].replaceAll("''", "'"));
  return [...recorded.split("\n-- with the action\n"), ...inner];
}

/** Statements that differ only in names and values are parsed once. @type {Map<string, string>} */
const byShape = new Map();
for (const file of readdirSync(folder)) {
  for (const statement of JSON.parse(readFileSync(join(folder, file), "utf8")).flatMap(unpack)) {
    const shape = statement.replace(/'(?:[^']|'')*'|"[^"]*"|\d+/g, "?").replace(/(, :?\?)+/g, "");
    if (!statement.startsWith("--")) byShape.set(shape, statement);
  }
}

// The manual lists the statements that the grammar lacks. In its table, … stands for a name or a value.
const page = readFileSync(new URL("../../docs/oracle.md", import.meta.url), "utf8");
const value = /(?:"[^"]*"(?:\."[^"]*")?|'[^']*'|\d+)/.source;
const gaps = [...page.matchAll(/^\| `(.+?)` \| .*https:/gm)].map(([, text]) => ({
  text,
  pattern: new RegExp(`^${text.replace(/[()]/g, "\\$&").replaceAll("…", value)}$`),
  used: false,
}));

const faults = [];
let parsed = 0;
for (const statement of byShape.values()) {
  const [problem, gap] = [complaint(statement), gaps.find((gap) => gap.pattern.test(statement))];
  if (problem === "") parsed++;
  else if (gap) gap.used = true;
  else faults.push(`${statement}\n  ${problem}`);
}
faults.push(...gaps.filter((gap) => !gap.used).map((gap) => `docs/oracle.md lists ${gap.text}, which no statement needs`));
if (byShape.size === 0 || complaint("SELECT FROM WHERE") === "") faults.push("there are no statements, or the grammar takes anything");

console.log(`${byShape.size} kinds of statement, of which the grammar takes ${parsed}`);
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
