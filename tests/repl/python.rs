//! What is particular to Python.

use super::Repl;
use crate::support::Signal;

#[test]
fn code_runs_as_one_unit() {
    let Some(repl) = Repl::of("python") else { return };
    let code = "def f(n):\n    n += 1\n\n    return n\nfor i in range(2):\n    print(f(i))";
    repl.run(code).ok().prints("1\n2\n");
    repl.run("\n    if f(0):\n        y = 5\n    y\n").ok().prints("5\n");
    repl.run("_ + 1").ok().prints("6\n");
    repl.run("None").ok().prints("");
}

#[test]
fn output_of_children_and_native_code_keeps_its_order() {
    let Some(repl) = Repl::of("python") else { return };
    repl.run(r#"import os; print("a"); os.system("echo b"); n = os.write(1, b"c\n")"#)
        .prints("a\nb\nc\n");
    let code = r#"import ctypes, sys; ctypes.CDLL(None).printf(b"a"); print("b", file=sys.stderr); print("c")"#;
    repl.run(code).ok().prints("ab\nc\n");
}

#[test]
fn a_traceback_has_only_the_users_frames() {
    let Some(repl) = Repl::of("python") else { return };
    repl.run("def f():\n    return 1 / 0").ok();
    let traceback = repl.run("x = 1\nf()").exits(1).prints("").says("    return 1 / 0\n").stderr;
    let frames: Vec<_> = traceback.lines().filter(|line| line.contains("File")).collect();
    assert_eq!(
        frames,
        [r#"  File "<call-2>", line 2, in <module>"#, r#"  File "<call-1>", line 2, in f"#]
    );
    repl.run("x").ok().prints("1\n");
}

#[test]
fn input_meets_the_end_of_input() {
    let Some(repl) = Repl::of("python") else { return };
    repl.call(&["input()"]).feed("typed\n").exits(1).says("EOFError");
}

#[test]
fn definitions_live_in_a_clean_main_module() {
    let Some(repl) = Repl::of("python") else { return };
    repl.run("[name for name in dir() if name[0] != '_'], __name__").prints("([], '__main__')\n");
    repl.run("class Point:\n    x = 1\ndef double(n): return n * 2").ok();
    repl.run("import pickle; type(pickle.loads(pickle.dumps(Point()))) is Point").prints("True\n");
    repl.run("import inspect; inspect.getsource(double)")
        .prints("'def double(n): return n * 2\\n'\n");
    let pool = "import multiprocessing as m\nwith m.get_context('fork').Pool(2) as p: r = p.map(double, [1, 2])\nr";
    repl.run(pool).ok().prints("[2, 4]\n");
}

#[test]
fn a_forked_child_ends_with_the_call() {
    let Some(repl) = Repl::of("python") else { return };
    repl.run("import os\npid = os.fork()\nif pid: print(os.waitpid(pid, 0)[1])").ok().prints("0\n");
    repl.run("pid > 0").ok().prints("True\n");
}

#[test]
fn future_annotations_last_and_are_not_there_before() {
    let Some(repl) = Repl::of("python") else { return };
    let annotations = "def f(a: int): pass\nf.__annotations__['a']";
    repl.run(annotations).ok().prints("<class 'int'>\n");
    repl.run("from __future__ import annotations").ok();
    repl.run(annotations).ok().prints("'int'\n");
}

#[test]
fn the_projects_modules_are_importable_and_do_not_disturb_the_driver() {
    let Some(repl) = Repl::of("python") else { return };
    for name in ["select", "traceback", "token", "textwrap"] {
        repl.home.write(format!("{name}.py"), "raise SystemExit('shadowed')");
    }
    repl.home.write("mine.py", "answer = 42");
    repl.run("import mine; mine.answer").ok().prints("42\n");
    repl.run("1 / 0").exits(1).says("Traceback");
}

#[test]
fn top_level_await_has_one_loop_that_runs_between_calls() {
    let Some(repl) = Repl::of("python") else { return };
    let code = "import asyncio, os
async def watch():
    while not os.path.exists('go'): await asyncio.sleep(0.01)
    print('seen')
    return 7
task = asyncio.create_task(watch())
await asyncio.sleep(0, 5)";
    repl.run(code).ok().prints("5\n");
    repl.home.write("go", "");
    repl.home.await_output("python", "seen");
    repl.run("await task").ok().prints("seen\n7\n");
    repl.run("asyncio.run(asyncio.sleep(0, 3))").ok().prints("3\n");
    assert!(!repl.run("await task; 1 / 0").exits(1).stderr.contains("asyncio"));
}

#[test]
fn an_interrupt_cancels_what_is_awaited() {
    let Some(repl) = Repl::of("python") else { return };
    repl.run("import asyncio").ok();
    let code = "try:\n    print('waiting'); await asyncio.sleep(600)\nfinally:\n    x = 1";
    let mut running = repl.begin(code, "waiting");
    running.signal(Signal::INT);
    running.finish().exits(130).says("KeyboardInterrupt");
    repl.run("await asyncio.sleep(0, x)").ok().prints("1\n");
}

#[test]
fn code_that_ignores_an_interrupt_is_left_at_the_second() {
    let Some(repl) = Repl::of("python") else { return };
    let code = "import signal, os, time
signal.signal(2, lambda *_: os.write(1, b'ignored'))
print('waiting'); time.sleep(600)";
    let mut running = repl.begin(code, "waiting");
    running.signal(Signal::INT);
    running.expect("ignored");
    running.signal(Signal::INT);
    running.finish().exits(75).says("--reset");
}

#[test]
fn an_exit_that_a_thread_holds_up_still_ends_the_job() {
    let Some(repl) = Repl::of("python") else { return };
    let code =
        "import threading, time; threading.Thread(target=time.sleep, args=[600]).start(); exit()";
    repl.run(code).exits(143).says("state was lost");
    repl.run("1").ok().prints("1\n");
}
