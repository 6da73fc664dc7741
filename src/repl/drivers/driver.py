"""Evaluates calls in `__main__`. `../channel.rs` describes the protocol.

There is no thread, so user code may fork, and little is imported before it is needed,
so the first call costs about as much as the interpreter's own start.
"""

import builtins
import os
import sys

# With its own copies, the driver keeps working when user code replaces a builtin.
BUILTINS = dict(vars(builtins))
globals().update(BUILTINS)

# The project may have a `select.py` of its own.
project_path, sys.path = sys.path, [entry for entry in sys.path if entry]
import _ast
import _signal  # type: ignore[import-not-found]
import _socket
from select import POLLIN, poll

STANDARD_PATH, sys.path = sys.path, project_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from types import CodeType, FrameType
    from typing import Any

PATIENCE_SECONDS = 2
MOST_RESULTS = 32
LONGEST_TEXT = 1_000_000
CO_COROUTINE = 0x80
CO_FUTURE_ANNOTATIONS = 0x1000000


def standard(name: str) -> "Any":
    """A module of the standard library, even if a file of the project has its name."""
    path, sys.path = sys.path, STANDARD_PATH
    try:
        return __import__(name)
    finally:
        sys.path = path


def bounded(text: str) -> bytes:
    if len(text) > LONGEST_TEXT:
        half, over = LONGEST_TEXT // 2, len(text) - LONGEST_TEXT
        text = f"{text[:half]}\n[{over} characters left out; print it to see all]\n{text[-half:]}"
    return text.encode(errors="backslashreplace")


class Streams:
    """Standard output and error, which user code may close."""

    def __init__(self) -> None:
        self.spare = os.dup(1)

    def restore(self) -> None:
        for fd, name in (1, "stdout"), (2, "stderr"):
            closed = False
            try:
                os.fstat(fd)
            except OSError:
                os.dup2(self.spare, fd)
                closed = True
            stream = getattr(sys, name, None)
            if stream is None or getattr(stream, "closed", False):
                io = standard("io")
                raw = io.FileIO(fd, "w", closefd=False)
                stream = io.TextIOWrapper(raw, errors="backslashreplace", write_through=True)
                setattr(sys, name, stream)
                closed = True
            try:
                stream.flush()
            except Exception:
                pass  # The stream is the user's own, and so is its failure.
            if closed:
                os.write(self.spare, f"shx: the code closed {name}; it is open again\n".encode())


class Interpreter:
    """The user's state, and how code runs in it."""

    def __init__(self) -> None:
        self.names = vars(sys.modules["__main__"])
        self.flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self.calls = 0
        self.uncached: dict[str, str] = {}
        self.loop: "AbstractEventLoop | None" = None
        self.loop_failed = False
        self.streams = Streams()
        self.pid = os.getpid()
        _signal.signal(_signal.SIGINT, self.interrupt)

    def interrupt(self, _number: int, frame: "FrameType | None") -> None:
        """Raises only into user code. The stack says where that is; a flag would race."""
        while frame and frame.f_code is not Interpreter.execute.__code__:
            frame = frame.f_back
        if frame or (self.loop and standard("asyncio").current_task(self.loop)):
            raise KeyboardInterrupt

    def is_unfinished(self, source: str) -> bool:
        compiler = standard("codeop").CommandCompiler()
        compiler.compiler.flags |= self.flags
        try:
            return compiler(source) is None
        except Exception:
            return False

    def evaluate(self, source: str) -> "tuple[str, bytes]":
        self.calls += 1
        file = f"<call-{self.calls}>"
        self.uncached[file] = source
        try:
            value = self.execute(source, file)
            return ("nothing", b"") if value is None else ("value", bounded(value))
        except SystemExit:
            raise
        except BaseException as error:
            kind = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
            return kind, bounded(self.describe(error))
        finally:
            if os.getpid() != self.pid:
                os._exit(0)  # A forked child has reached the end of the call.
            _signal.signal(_signal.SIGINT, self.interrupt)
            self.streams.restore()

    def execute(self, source: str, file: str) -> "str | None":
        # `inspect` and `warnings` look for source lines too, and only an import reaches them.
        if "import" in source or "linecache" in sys.modules:
            self.cache_sources()
        codes = self.compile(source, file)
        if any(code.co_flags & CO_COROUTINE for code in codes):
            value = self.complete(codes)
        else:
            value = [eval(code, self.names) for code in codes][-1]
        if value is None:
            return None
        vars(builtins)["_"] = value
        return repr(value)

    def compile(self, source: str, file: str) -> "list[CodeType]":
        """The statements, and then the last one apart if it is an expression."""
        if source.lstrip("\r\n").startswith((" ", "\t")):
            source = standard("textwrap").dedent(source)
        tree: Any = compile(source, file, "exec", self.flags | _ast.PyCF_ONLY_AST)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
        codes = [compile(tree, file, "exec", self.flags)]
        self.flags |= codes[0].co_flags & CO_FUTURE_ANNOTATIONS
        if last:
            codes.append(compile(_ast.Expression(last.value), file, "eval", self.flags))
        return codes

    def cache_sources(self) -> None:
        cache = standard("linecache").cache
        while self.uncached:
            file, source = self.uncached.popitem()
            cache[file] = (len(source), None, [f"{line}\n" for line in source.split("\n")], file)

    def complete(self, codes: "list[CodeType]") -> object:
        """Runs a top-level `await`, on one loop for all calls: sessions and tasks belong to it."""
        asyncio = standard("asyncio")
        if not self.loop or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        asyncio.set_event_loop(self.loop)
        self.loop_failed = False

        async def caught() -> "tuple[object, BaseException | None]":
            # Caught here, the traceback has none of the loop's frames.
            try:
                for code in codes:
                    value = eval(code, self.names)
                    if code.co_flags & CO_COROUTINE:
                        value = await value
                return value, None
            except BaseException as error:
                return None, error

        task = self.loop.create_task(caught())
        try:
            value, error = self.loop.run_until_complete(task)
        except KeyboardInterrupt:
            task.cancel()
            _, error = self.loop.run_until_complete(task)
            error = KeyboardInterrupt().with_traceback(error and error.__traceback__)
        if error:
            raise error
        return value

    def idle_until_readable(self, fd: int) -> None:
        """Tasks that a call left on the loop carry on meanwhile."""
        try:
            if self.loop and not self.loop.is_closed() and not self.loop_failed:
                self.loop.add_reader(fd, self.loop.stop)
                try:
                    self.loop.run_forever()
                finally:
                    self.loop.remove_reader(fd)
            else:
                is_readable(fd, None)
        except (Exception, KeyboardInterrupt) as error:
            # From a task, a signal handler of the user's, or a loop that user code has broken.
            self.loop_failed = isinstance(error, Exception)
            os.write(self.streams.spare, bounded(self.describe(error) + "\n"))

    def describe(self, error: BaseException) -> str:
        """A traceback without the driver's frames."""
        theirs = dict(vars(builtins))
        vars(builtins).update(BUILTINS)
        try:
            self.cache_sources()
            report = standard("traceback").TracebackException.from_exception(error)
            parts = [report]
            for part in parts:
                part.stack[:] = [frame for frame in part.stack if frame.filename != "<shx>"]
                grouped = getattr(part, "exceptions", None) or []
                parts += filter(None, [part.__cause__, part.__context__, *grouped])
            return "".join(report.format()).rstrip("\n")
        except Exception:
            return f"{type(error).__name__} (its traceback could not be formatted)"
        finally:
            vars(builtins).update(theirs)


def is_readable(fd: int, milliseconds: "int | None") -> bool:
    poller = poll()
    poller.register(fd, POLLIN)
    return bool(poller.poll(milliseconds))


class Client:
    """One connection. Once it has gone, sending does nothing and receiving gives `gone`."""

    def __init__(self, fd: int) -> None:
        self.socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, fd)
        self.socket.settimeout(PATIENCE_SECONDS)
        self.buffer = bytearray()
        self.request = ""
        self.code = ""

    def is_here(self) -> bool:
        return self.socket.fileno() >= 0

    def has_spoken(self) -> bool:
        return self.is_here() and (bool(self.buffer) or is_readable(self.socket.fileno(), 0))

    def send(self, word: str, *numbers: int, text: bytes = b"") -> None:
        header = " ".join(map(str, [word, *numbers, len(text)]))
        try:
            self.socket.sendall(f"{header}\n".encode() + text, _socket.MSG_NOSIGNAL)
        except _socket.timeout:
            self.socket.close()
        except OSError:
            pass  # What it said before it left can still be read.

    def receive(self) -> "tuple[str, int, str]":
        try:
            while b"\n" not in self.buffer:
                self.fill()
            header, _, self.buffer = self.buffer.partition(b"\n")
            word, number, length = header.decode().split()
            while len(self.buffer) < int(length):
                self.fill()
            text, self.buffer = self.buffer[: int(length)], self.buffer[int(length) :]
            return word, int(number), text.decode()
        except _socket.timeout:
            self.send("dropped", int(bool(self.request)))
        except (OSError, ValueError):
            pass
        self.socket.close()
        return "gone", 0, ""

    def fill(self) -> None:
        data = self.socket.recv(1 << 16)
        if not data:
            raise ConnectionResetError
        self.buffer += data


class Result:
    def __init__(self, kind: str, text: bytes = b"") -> None:
        self.kind = kind
        self.text = text
        self.span: "tuple[int, int] | None" = None


class Server:
    """Takes calls in turn, and keeps each result until somebody has it."""

    def __init__(self) -> None:
        os.set_inheritable(3, False)
        self.listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, 3)
        self.listener.setblocking(False)
        self.interpreter = Interpreter()
        self.queue: list[Client] = []
        self.waiters: list[Client] = []
        self.results: list[Result] = []
        self.shown = 0
        self.predecessor = int(os.environ.pop("SHX_REPL_PREDECESSOR", 0))
        os.register_at_fork(after_in_child=self.close)

    def close(self) -> None:
        self.listener.close()
        for client in self.queue + self.waiters:
            client.socket.close()

    def serve(self) -> None:
        while True:
            if self.queue:
                self.run(self.queue[0])
            else:
                self.interpreter.idle_until_readable(3)
                self.admit()
            self.answer_waiters()

    def admit(self) -> None:
        """Takes in new clients, and the last words of those that have left."""
        while is_readable(3, 0):
            try:
                client = Client(self.listener._accept()[0])  # type: ignore[attr-defined]
            except OSError as error:
                if self.queue or self.waiters:
                    break  # Out of descriptors: serving these frees some.
                sys.exit(f"shx: the REPL can take no more calls: {error}")
            client.request, _, client.code = client.receive()
            if client.request in ("run", "try"):
                self.queue.append(client)
            elif client.request == "wait":
                self.waiters.append(client)
        for client in self.queue + self.waiters:
            if client.has_spoken():
                self.hear(client)
        self.waiters = [waiter for waiter in self.waiters if waiter.is_here()]

    def hear(self, client: Client) -> "tuple[str, int]":
        word, offset, _ = client.receive()
        if word in ("got", "left"):
            self.shown = max(self.shown, offset)
        if word == "withdraw":
            client.request = word
        if word in ("left", "withdraw"):
            client.socket.close()
        return word, offset

    def run(self, client: Client) -> None:
        self.set_output_aside(client)
        client.send("turn", self.shown, self.predecessor)
        if self.hear(client)[0] == "go":
            self.predecessor = 0
        if client.request == "try" and self.interpreter.is_unfinished(client.code):
            self.deliver(Result("unfinished"), [client])
        elif client.request != "withdraw":
            result = Result(*self.interpreter.evaluate(client.code))
            self.admit()
            self.hand_over_results()
            if not self.deliver(result, [client, *self.waiters]):
                self.results = [*self.results, result][-MOST_RESULTS:]
        self.queue.pop(0).socket.close()

    def set_output_aside(self, client: Client) -> None:
        """Keeps the output of calls that nobody has collected out of this client's reply."""
        unmarked = [result for result in self.results if not result.span]
        if unmarked:
            client.send("mark")
            word, end = self.hear(client)
            if word == "at":
                for result in unmarked:
                    result.span, self.shown = (self.shown, end), end

    def deliver(self, result: Result, audience: "list[Client]") -> bool:
        for client in audience:
            client.send(result.kind, *(result.span or [self.shown]), text=result.text)
        return "got" in [self.hear(client)[0] for client in audience]

    def hand_over_results(self) -> None:
        self.results = [each for each in self.results if not self.deliver(each, self.waiters)]

    def answer_waiters(self) -> None:
        self.hand_over_results()
        if any(not call.is_here() and call.request != "withdraw" for call in self.queue):
            for waiter in self.waiters:
                waiter.send("busy")
        else:
            self.deliver(Result("idle"), self.waiters)
            while self.waiters:
                self.waiters.pop().socket.close()


sys.argv = [""]
server = Server()
try:
    server.serve()
finally:
    server.close()
