//! What is particular to Node.

use super::Repl;
use crate::support::Signal;

#[test]
fn any_name_can_be_declared_again() {
    let Some(repl) = Repl::of("node") else { return };
    repl.run("let v = nope").exits(1).says("nope is not defined");
    for (declaration, value) in [
        ("let v = await Promise.resolve(2)", "2\n"),
        ("const v = 3", "3\n"),
        ("const v = v + 1", "4\n"),
        ("function v() {}", "[Function: v]\n"),
        ("class v {}", "[class v]\n"),
        ("let [, {a: v = 5}] = [0, {}]", "5\n"),
        ("for (var v of [6]);", "6\n"),
        ("import {sep as v} from 'node:path'", "'/'\n"),
        ("export const v = 7", "7\n"),
        ("let v", ""),
    ] {
        repl.run(declaration).ok().prints("");
        repl.run("v").ok().prints(value);
    }
}

#[test]
fn the_language_keeps_its_meaning() {
    let Some(repl) = Repl::of("node") else { return };
    repl.run("const c = 1; c = 2").exits(1).says("Assignment to constant");
    repl.run("c = 2").exits(1).says("Assignment to constant");
    repl.run("{ let inner = 1 }\ntypeof inner").ok().prints("'undefined'\n");
    repl.run("const r = f()\nfunction f() { return g() }\nfunction g() { return 1 }\nr")
        .prints("1\n");
    repl.run("function g() { return 2 }; f() // the new g").ok().prints("2\n");
    repl.run("'use strict'; function self() { return this }; [self()]").prints("[ undefined ]\n");
    repl.run("async function a() { await 1 }; `${a}`").prints("'async function a() { await 1 }'\n");
    repl.run("let sum = 0; for await (const n of [1, 2]) sum += await n\nsum").prints("3\n");
    repl.run("{a: 1, b: 2}").ok().prints("{ a: 1, b: 2 }\n");
    repl.run("Promise.resolve(1)").ok().prints("Promise { 1 }\n");
}

#[test]
fn packages_come_from_the_project() {
    let Some(repl) = Repl::of("node") else { return };
    repl.home.write("package.json", r#"{"type": "module"}"#);
    repl.home.write("node_modules/old/index.js", "module.exports = 1");
    repl.home.write("node_modules/new/package.json", r#"{"type": "module", "exports": "./i.js"}"#);
    repl.home.write("node_modules/new/i.js", "export default 2; export const three = 3");
    repl.home.write("mine.js", "export const four = 4");
    repl.run("import two, {three} from 'new'\nimport * as all from 'new'").ok().prints("");
    let code = "[require('old'), two, three, all.three, (await import('./mine.js')).four]";
    repl.run(code).ok().prints("[ 1, 2, 3, 3, 4 ]\n");
    repl.run("import {five} from 'new'").exits(1).says("no export named 'five'");
    repl.run("import 'absent'").exits(1).says("Cannot find package 'absent'");
}

#[test]
fn a_stack_has_only_the_users_frames() {
    let Some(repl) = Repl::of("node") else { return };
    repl.run("let a\nfunction f() {\n  throw new Error('boom')\n}").ok();
    let stack = repl.run("\nf()").exits(1).stderr;
    assert_eq!(stack, "Error: boom\n    at f (<call-1>:3)\n    at <call-2>:2\n");
    repl.run("throw 3").exits(1).says("Uncaught 3");
}

#[test]
fn a_throw_in_a_timer_or_a_stray_rejection_is_only_printed() {
    let Some(repl) = Repl::of("node") else { return };
    repl.run(
        "x = 1; setTimeout(() => { throw new Error('timer') }); Promise.reject(new Error('stray'))",
    )
    .ok();
    repl.home.await_output("node", "Error: timer");
    repl.home.await_output("node", "Error: stray");
    repl.run("x").ok().shows("1\n").quiet();
}

#[test]
fn an_interrupt_stops_code_wherever_it_runs() {
    let Some(repl) = Repl::of("node") else { return };
    repl.run("x = 1; process.on('SIGINT', () => process.exit())").ok();
    for code in [
        "console.log('go'); await new Promise(() => {})",
        "await 1; console.log('go'); while (true) {}",
        "await new Promise(() => setTimeout(() => { console.log('go'); while (true) {} }))",
        "console.log('go'); while (true) await 1",
        "console.log('go'); while (true) {}",
    ] {
        let mut running = repl.begin(code, "go");
        running.signal(Signal::INT);
        running.finish().exits(130).says("Interrupted");
        repl.run("await new Promise((done) => setTimeout(done, 1, x))").ok().prints("1\n");
    }
}

#[test]
fn an_interrupted_call_does_not_resume() {
    let Some(repl) = Repl::of("node") else { return };
    let mut running =
        repl.begin("x = 1; console.log('go'); await new Promise((r) => wake = r); x = 2", "go");
    running.signal(Signal::INT);
    running.finish().exits(130);
    repl.run("wake(); await new Promise(setImmediate); x").ok().prints("1\n");
}

#[test]
fn workers_forks_and_pipes_to_stdout_work() {
    let Some(repl) = Repl::of("node") else { return };
    repl.home.write("child.js", "console.log(process.execArgv)");
    repl.run("await events.once(child_process.fork('child.js'), 'exit'); 1").ok().prints("[]\n1\n");
    let worker = "new worker_threads.Worker('require(`worker_threads`).parentPort.postMessage(2)', {eval: true})";
    repl.run(&format!("await events.once({worker}, 'message')")).ok().prints("[ 2 ]\n");
    let piped =
        "await stream.promises.pipeline(stream.Readable.from(['a', 'b\\n']), process.stdout)";
    repl.run(&format!("{piped}; {piped}")).ok().prints("ab\nab\n");
}
