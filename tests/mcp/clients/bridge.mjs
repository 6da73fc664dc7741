// Lets a test drive `shx mcp` through the official TypeScript SDK, a line of JSON each way.
// The argument is the protocol generation. Every question is answered with yes.

import process from "node:process";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const say = (value) => process.stdout.write(`${JSON.stringify(value)}\n`);
const mode = process.argv[2] === "handshake" ? "legacy" : "auto";
const client = new Client(
  { name: "bridge", version: "0" },
  { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } },
);
let heard;
client.setRequestHandler("elicitation/create", ({ params }) => {
  heard.questions.push(params.message);
  return { action: "accept", content: {} };
});

await client.connect(new StdioClientTransport({ command: "shx", args: ["mcp"], env: process.env }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
say({ version: client.getNegotiatedProtocolVersion(), tools });

for await (const line of createInterface({ input: process.stdin })) {
  const { seconds, ...call } = JSON.parse(line);
  heard = { questions: [], progress: [] };
  const onprogress = ({ message }) => heard.progress.push(message);
  const reply = await client.callTool(call, { timeout: seconds * 1000, onprogress }).then(
    (result) => ({ result }),
    (error) => ({ error: String(error) }),
  );
  say({ ...reply, ...heard });
}
await client.close();
