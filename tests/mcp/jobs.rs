//! Which jobs an agent sees and may touch, and how it learns of their end.

use serde_json::json;

use crate::support::Home;

#[test]
fn the_end_of_a_background_job_comes_once_with_the_next_result() {
    let home = Home::trusting();
    let (mut client, mut other, gate) = (home.mcp(), home.mcp(), home.gate());
    let removed = client.start(&gate.to_string());
    let job = client.start(&format!("{gate}; echo boom; exit 3"));
    client.bash("true").omits("meanwhile");
    gate.release();
    home.shx(&["wait", &removed, &job]).exits(3);
    home.shx(&["rm", &removed]).ok();
    other.bash("true").omits("meanwhile");
    let next = client
        .bash("true")
        .says(&format!("job {job} exited with code 3"))
        .says(&format!("output(job={job})"));
    assert_eq!(next["ended_jobs"][0]["exit_code"], 3);
    client.bash("true").omits("meanwhile");
}

#[test]
fn an_end_that_was_waited_for_is_not_news() {
    let home = Home::trusting();
    let mut client = home.mcp();
    let job = client.start("true");
    client.call("wait", json!({"job": job})).has("exit_code", 0).omits("meanwhile");
    client.call("jobs", json!({})).omits("meanwhile");
}

#[test]
fn jobs_outlive_the_server_and_a_person_can_stop_them() {
    let home = Home::trusting();
    let job = home.mcp().start("sleep 90");
    let mut next = home.mcp();
    next.call("jobs", json!({})).ok().says(&format!("job {job} is running: sleep 90"));
    home.shx(&["kill", &job]).ok();
    next.call("wait", json!({"job": job})).says("was killed");
}

#[test]
fn other_projects_are_out_of_reach() {
    let home = Home::trusting();
    let elsewhere = home.mkdir(home.root().join("elsewhere"));
    let job = home.call(&["run", "--bg", "--name", "theirs", "sleep 90"]).cwd(elsewhere).run().id();
    let mut client = home.mcp();
    client.call("jobs", json!({})).has("jobs", json!([])).says("no jobs");
    for tool in ["output", "wait", "kill"] {
        for job in [job.as_str(), "theirs"] {
            client.call(tool, json!({"job": job})).fails("there is no job");
        }
    }
}

#[test]
fn a_persons_job_can_be_read_but_not_changed() {
    let home = Home::trusting();
    let job = home.start(&["echo mine; cat"]);
    let mut client = home.mcp();
    client.call("wait", json!({"job": job, "until_output": "mine"})).prints("mine\n");
    client.call("jobs", json!({})).says("the user's");
    client.call("kill", json!({"job": job})).fails("agent");
    client.call("send", json!({"job": job, "eof": true})).fails("agent");
    assert_eq!(home.job(&job)["state"], "running");
}
