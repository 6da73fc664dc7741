"""Lets a test drive `shx mcp` through the official Python SDK, a line of JSON each way.

The argument is the protocol generation. Every question is answered with yes.
"""

import json
import os
import sys
from typing import Any

import anyio
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import ElicitResult

heard: dict[str, list[str]] = {"questions": [], "progress": []}


async def accept(_context: Any, question: Any) -> ElicitResult:
    heard["questions"].append(question.message)
    return ElicitResult(action="accept", content={})


async def note_progress(_progress: float, _total: float | None, message: str | None) -> None:
    heard["progress"].append(message or "")


async def main() -> None:
    server = StdioServerParameters(command="shx", args=["mcp"], env=dict(os.environ))
    mode = "legacy" if sys.argv[1] == "handshake" else "auto"
    async with Client(server, mode=mode, elicitation_callback=accept) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        print(json.dumps({"version": client.protocol_version, "tools": tools}), flush=True)
        while line := await anyio.to_thread.run_sync(sys.stdin.readline):
            call = json.loads(line)
            try:
                result = await client.call_tool(
                    call["name"], call["arguments"], call["seconds"], note_progress
                )
                reply = {"result": result.model_dump(mode="json", by_alias=True)}
            except MCPError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply | heard), flush=True)
            for messages in heard.values():
                messages.clear()


anyio.run(main)
