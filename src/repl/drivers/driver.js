// Evaluates calls in the global scope. ../channel.rs describes the protocol.
/* global rewrite, isUnfinished, syntaxReport */

const { fstatSync, openSync, writeSync } = require("fs");
const { createServer } = require("net");
const { Writable } = require("stream");
const { inspect } = require("util");
const { Script } = require("vm");

// User code may declare any of these names for itself.
const { Atomics, Buffer, Error, Int32Array, Math, Number, Object, Promise } = globalThis;
const { SharedArrayBuffer, SyntaxError, TypeError, process } = globalThis;
const { clearTimeout, setImmediate, setTimeout, eval: evalGlobally } = globalThis;
const GLOBAL = globalThis;
const PARSER_NEEDS = ["Array", "BigInt", "Object", "RegExp", "String", "SyntaxError", "parseFloat", "parseInt"];
const BUILTINS = PARSER_NEEDS.map((name) => [name, GLOBAL[name]]);

const PATIENCE_MS = 2000;
const MOST_RESULTS = 32;
const LONGEST_TEXT = 1_000_000;

// Standard output and error

const spareOutput = openSync("/dev/stdout", "w");

/** Node's own streams queue what a full pipe refuses: out of order, without limit, and lost in a crash. */
function writeAll(fd, bytes) {
  for (let done = 0; done < bytes.length; ) {
    try {
      done += writeSync(fd, bytes, done);
    } catch (error) {
      // A child process has made the pipe non-blocking.
      if (error.code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function say(text) {
  writeAll(spareOutput, Buffer.from(`${text}\n`));
}

let owed = null;

/** `console` passes the same callback every time, and a loop that prints must not fill the memory with it. */
function callSoon(callback) {
  if (owed?.callback !== callback) {
    const debt = { callback, times: 0 };
    process.nextTick(() => {
      if (owed === debt) owed = null;
      while (debt.times-- > 0) callback();
    });
    owed = debt;
  }
  owed.times++;
}

function directStream(fd) {
  const stream = Object.assign(new Writable({ autoDestroy: false }), { fd });
  // With none of Writable's bookkeeping, an interrupt cannot leave a write half done.
  stream.write = (chunk, ...rest) => {
    writeAll(fd, typeof chunk === "string" ? Buffer.from(chunk, rest.find(Buffer.isEncoding)) : chunk);
    if (typeof rest.at(-1) === "function") callSoon(rest.at(-1));
    return true;
  };
  stream.end = (chunk, ...rest) => {
    if (typeof chunk === "function") process.nextTick(chunk);
    else stream.write(chunk ?? "", ...rest);
    process.nextTick(() => stream.emit("finish"));
    return stream;
  };
  return stream;
}

const STREAMS = { stdout: 1, stderr: 2 };
for (const [name, fd] of Object.entries(STREAMS)) {
  Object.defineProperty(process, name, { value: directStream(fd), configurable: true });
}

function restoreStreams() {
  for (const name in STREAMS) {
    try {
      fstatSync(STREAMS[name]);
    } catch {
      // There is no dup2 here, but each open takes the lowest free number.
      while (openSync(`/dev/fd/${spareOutput}`, "w") < STREAMS[name]);
      say(`shx: the code closed ${name}; it is open again`);
    }
  }
}

// Interrupts

// While this is on, SIGINT stops a script that asked for `breakOnSigint`, and otherwise does nothing.
// A listener, such as a library's that exits, would take the signal from it, so listeners are not wired up.
process.binding("contextify").startSigintWatchdog();
for (const event of ["newListener", "removeListener"]) {
  for (const hook of process.listeners(event)) {
    process.off(event, hook).on(event, (type, listener) => type === "SIGINT" || hook(type, listener));
  }
}

const guard = new Script("this['<shx>']()", { filename: "<shx>" });

function interruptibly(action) {
  define("<shx>", { value: action });
  return guard.runInThisContext({ breakOnSigint: true, displayErrors: false });
}

/** Runs on a thread. At SIGINT it tells the main thread, and stops whatever keeps that from hearing. */
function watch() {
  const { parentPort, workerData: heard } = require("worker_threads");
  let missed = process.binding("contextify").watchdogHasPendingSigint();
  for (;;) {
    try {
      const sleep = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0)";
      if (!missed) require("vm").runInThisContext(sleep, { breakOnSigint: true });
    } catch {
      // Interrupted.
    }
    missed = false;
    Atomics.store(heard, 0, 0);
    parentPort.postMessage(null);
    if (Atomics.wait(heard, 0, 0, 250) === "timed-out") {
      const session = new (require("inspector").Session)();
      session.connectToMainThread();
      session.post("Runtime.terminateExecution");
      Atomics.wait(heard, 0, 0, 250);
      session.disconnect();
    }
  }
}

let watcher;
let abandonCall;

/** Code that runs after an `await` or in a callback is outside `interruptibly`. Only then is a thread worth its memory. */
function watchCallbacks() {
  if (watcher) return;
  const heard = new Int32Array(new SharedArrayBuffer(4));
  const { Worker } = require("worker_threads");
  watcher = new Worker(`(${watch})()`, { eval: true, workerData: heard, env: {}, execArgv: [] });
  watcher.on("message", () => {
    Atomics.store(heard, 0, 1);
    Atomics.notify(heard, 0);
    abandonCall?.();
  });
  watcher.unref();
}

// Evaluation

function bounded(text) {
  const [half, over] = [LONGEST_TEXT / 2, text.length - LONGEST_TEXT];
  if (over <= 0) return text;
  return `${text.slice(0, half)}\n[${over} characters left out; print it to see all]\n${text.slice(-half)}`;
}

/** What was thrown, with only the user's frames. Rewriting moves columns, so they are left out. */
function describe(thrown) {
  try {
    const text = inspect(thrown)
      .replace(/\n +at (?:.*[( ])?(?:node:|<shx>|\[eval\]).*?( \{|,)?$/gm, "$1")
      .replace(/\n +at eval \(<anonymous>\)$/, "")
      .replace(/(at )(?:async )?eval \((<call-\d+>:\d+:\d+)\)/g, "$1$2")
      .replace(/(<call-\d+>:\d+):\d+/g, "$1");
    return bounded(thrown instanceof Error ? text : `Uncaught ${text}`);
  } catch {
    return "Uncaught exception (it could not be formatted)";
  }
}

function withBuiltins(action) {
  const replaced = BUILTINS.filter(([name, value]) => GLOBAL[name] !== value);
  const theirs = replaced.map(([name]) => [name, Object.getOwnPropertyDescriptor(GLOBAL, name)]);
  for (const [name, value] of replaced) define(name, { value, writable: true });
  try {
    return action();
  } finally {
    for (const [name, descriptor] of theirs) define(name, descriptor);
  }
}

function define(name, descriptor) {
  Object.defineProperty(GLOBAL, name, { ...descriptor, configurable: true });
}

/** What rewritten code knows as `$shx`, whichever call it is in. */
const RUNTIME = {
  freeze(...names) {
    for (const name of names) {
      const value = GLOBAL[name];
      const set = () => {
        throw new TypeError("Assignment to constant variable.");
      };
      define(name, { get: () => value, set });
    }
  },
  expect(module, specifier, ...names) {
    const missing = names.find((name) => !(name in module));
    if (missing) throw new SyntaxError(`The module '${specifier}' has no export named '${missing}'`);
    return module;
  },
};

const INTERRUPTED = { kind: "interrupted", text: "Interrupted" };
let calls = 0;

function failure(thrown) {
  return thrown?.code === "ERR_SCRIPT_EXECUTION_INTERRUPTED" ? INTERRUPTED : { kind: "error", text: describe(thrown) };
}

function success([value] = []) {
  if (value === undefined) return { kind: "nothing", text: "" };
  return { kind: "value", text: bounded(interruptibly(() => inspect(value))) };
}

function start(source, finish) {
  const abandon = (abandonCall = () => finish(INTERRUPTED));
  // A promise cannot be cancelled, but an interrupted call need never hear that it settled.
  const unlessInterrupted = (awaited) =>
    Promise.resolve(awaited).finally(() => abandonCall === abandon || new Promise(() => {}));
  const file = `<call-${++calls}>`;
  let call;
  try {
    call = withBuiltins(() => rewrite(source));
  } catch (error) {
    return finish(error.loc ? { kind: "error", text: syntaxReport(error, source, file) } : failure(error));
  }
  const load = (script) => evalGlobally(`${script}\n//# sourceURL=${file}`);
  if (/\b(await|async|then|import)\b/.test(source)) watchCallbacks();
  (async () => {
    const running = interruptibly(() => {
      const body = load(`(async $shx => {${call.body}\n})`);
      for (const name of call.names) define(name, { value: GLOBAL[name], writable: true, enumerable: true });
      if (call.functions) load(call.functions);
      return body({ ...RUNTIME, unlessInterrupted });
    });
    return success(await running);
  })().then(finish, (thrown) => finish(failure(thrown)));
}

async function evaluate(source) {
  // On a stack of its own, which the watcher may unwind.
  const result = await new Promise((finish) => setImmediate(start, source, finish));
  abandonCall = null;
  restoreStreams();
  if (process.getActiveResourcesInfo().some((kind) => kind !== "PipeWrap")) watchCallbacks();
  return result;
}

process.on("uncaughtException", (thrown) => say(describe(thrown)));
process.on("unhandledRejection", (thrown) => say(describe(thrown)));

// The channel

const GONE = { word: "gone" };

/** One connection. Once it has gone, sending does nothing and receiving gives `gone`. */
class Client {
  isHere = true;
  request = "";
  frames = [];
  #chunks = [];
  #length = 0;
  #needed = 0;
  #wake = null;

  constructor(socket) {
    this.socket = socket;
    socket.on("data", (chunk) => this.#take(chunk));
    socket.on("error", () => {});
    for (const event of ["end", "close"]) socket.on(event, () => this.#push(GONE));
  }

  #take(chunk) {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
    while (this.#length >= this.#needed) {
      const bytes = Buffer.concat(this.#chunks);
      const start = bytes.indexOf("\n") + 1;
      if (!start) return;
      const [word, number, length] = bytes.toString("latin1", 0, start).split(" ");
      const end = (this.#needed = start + Number(length));
      if (!(end <= bytes.length)) return;
      this.#push({ word, number: Number(number), text: bytes.toString("utf8", start, end) });
      [this.#chunks, this.#length, this.#needed] = [[bytes.subarray(end)], bytes.length - end, 0];
    }
  }

  #push(frame) {
    this.frames.push(frame);
    this.#wake?.();
  }

  send(word, numbers = [], text = "") {
    if (this.isHere) this.socket.write(`${[word, ...numbers, Buffer.byteLength(text)].join(" ")}\n${text}`);
  }

  async receive() {
    if (this.isHere && !this.frames.length) {
      let timer;
      await new Promise((wake) => {
        this.#wake = wake;
        // A callback may have held up the loop, so look at the socket once more.
        timer = setTimeout(() => setImmediate(wake), PATIENCE_MS);
      });
      clearTimeout(timer);
      if (!this.frames.length) this.send("dropped", [this.request ? 1 : 0]);
    }
    const frame = (this.isHere && this.frames.shift()) || GONE;
    if (frame === GONE) this.close();
    return frame;
  }

  close() {
    this.isHere = false;
    this.socket.destroySoon();
  }
}

const arrivals = [];
const queue = [];
let waiters = [];
let results = [];
let shown = 0;
let predecessor = process.env.SHX_REPL_PREDECESSOR ?? 0;
delete process.env.SHX_REPL_PREDECESSOR;

async function hear(client) {
  const frame = await client.receive();
  if (frame.word === "got" || frame.word === "left") shown = Math.max(shown, frame.number);
  if (frame.word === "withdraw") client.request = frame.word;
  if (frame.word === "left" || frame.word === "withdraw") client.close();
  return frame;
}

/** Takes in new clients, and the last words of those that have left. */
async function admit() {
  // A turn of the loop accepts one connection, and the next reads it.
  for (let known = -1; known < accepted; ) {
    known = accepted;
    await new Promise(setImmediate);
  }
  for (const client of arrivals.splice(0)) {
    ({ word: client.request, text: client.code } = await client.receive());
    if (client.request === "run" || client.request === "try") queue.push(client);
    else if (client.request === "wait") waiters.push(client);
  }
  for (const client of [...queue, ...waiters]) if (client.frames.length) await hear(client);
  waiters = waiters.filter((waiter) => waiter.isHere);
}

async function deliver({ kind, text, span }, audience) {
  for (const client of audience) client.send(kind, span ?? [shown], text);
  let collected = false;
  for (const client of audience) if ((await hear(client)).word === "got") collected = true;
  return collected;
}

/** Keeps the output of calls that nobody has collected out of this client's reply. */
async function setOutputAside(client) {
  const unmarked = results.filter((result) => !result.span);
  if (!unmarked.length) return;
  client.send("mark");
  const { word, number: end } = await hear(client);
  if (word === "at") for (const result of unmarked) [result.span, shown] = [[shown, end], end];
}

async function run(client) {
  await setOutputAside(client);
  client.send("turn", [shown, predecessor]);
  if ((await hear(client)).word === "go") predecessor = 0;
  if (client.request === "try" && withBuiltins(() => isUnfinished(client.code))) {
    await deliver({ kind: "unfinished" }, [client]);
  } else if (client.request !== "withdraw") {
    const result = { ...(await evaluate(client.code)) };
    await admit();
    await handOverResults();
    if (!(await deliver(result, [client, ...waiters]))) results = [...results, result].slice(-MOST_RESULTS);
  }
  queue.shift().close();
}

async function handOverResults() {
  for (const result of results.splice(0)) if (!(await deliver(result, waiters))) results.push(result);
}

async function answerWaiters() {
  await handOverResults();
  if (queue.some((call) => !call.isHere && call.request !== "withdraw")) {
    for (const waiter of waiters) waiter.send("busy");
  } else {
    await deliver({ kind: "idle" }, waiters);
    for (const waiter of waiters.splice(0)) waiter.close();
  }
}

let accepted = 0;
let serving = false;

/** Takes calls in turn, and keeps each result until somebody has it. */
async function serve() {
  serving = true;
  while (queue.length || arrivals.length) {
    await (queue.length ? run(queue[0]) : admit());
    await answerWaiters();
  }
  serving = false;
}

// A worker or a forked child would otherwise start with the driver's options.
process.execArgv = [];
createServer((socket) => {
  accepted++;
  arrivals.push(new Client(socket));
  if (!serving) serve();
}).listen({ fd: 3, backlog: 4096 });
