// A slow suite that fails. It stays slow until the file `go` appears.

import assert from "node:assert";
import { existsSync } from "node:fs";
import process from "node:process";
import { setTimeout } from "node:timers/promises";

process.stdout.write(`suite started with ${process.argv.slice(2)}\n`);
while (!existsSync("go")) await setTimeout(20);
assert.equal(1 + 1, 3, "the sum is wrong");
