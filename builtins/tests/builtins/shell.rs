use std::sync::{Arc, Mutex};
use std::time::Duration;

use pollster::block_on;
use toolwright::{Control, Conversation, Event, Runner, ScriptedTransport, Stop};
use toolwright_builtins::{Shell, shell};

use super::*;

/// Starts children of every kind, and writes their ids to `pids`.
const CHILDREN: &str = "sleep 600 & echo $! > pids; timeout 600 sleep 600 & echo $! >> pids; \
    (setsid sleep 600 & echo $! >> pids); env -i setsid sleep 600 & echo $! >> pids; echo started; wait";

fn run(command: &str) -> Value {
    json!({ "command": command })
}

#[track_caller]
fn assert_children_end(root: &TempDir) {
    for id in text_of(root, "pids").lines() {
        let is_gone = || !fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
        let has_ended = (0..1000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            is_gone()
        });
        assert!(has_ended, "{id} still runs");
    }
}

fn runner(tools: &Toolbox, command: &str) -> Runner<ScriptedTransport> {
    Runner::new(ScriptedTransport::new().call("bash", run(command)).text("Done."), tools.clone(), "claude-sonnet-5-6")
}

fn run_in(conversation: &mut Conversation, runner: Runner<ScriptedTransport>) -> (Stop, String) {
    let place = conversation.messages().len() + 2;
    conversation.push_user("Go.").unwrap();
    let stop = block_on(runner.run(conversation)).unwrap().stop().clone();
    (stop, conversation.messages()[place]["content"][0]["content"].as_str().unwrap().to_owned())
}

#[test]
fn a_command_reports_its_output_and_its_status() {
    let root = folder(&[]);
    let tools = toolbox(shell(&root));
    assert!(ok(&tools, run("true")).contains("new shell"));
    assert_eq!(ok(&tools, run("echo 'it'\\''s'; printf err >&2")), "it's\nerr\n[Exit status 0.]");
    assert_eq!(ok(&tools, run("cat; cat <<END\né\nEND")), "é\n[Exit status 0.]");
    fails(&tools, run("(exit 7)"), "[Exit status 7.]");
    for open in ["echo 'a", "echo \"a", "echo $(a", "echo `a", "if true", "case a in", "[[ a", "a |", "{ a"] {
        fails(&tools, run(open), "[Exit status 2.]");
    }
    fails(&tools, run("cat /dev/tty"), "[Exit status 1.]");
    fails(&tools, run("a\0b"), "NUL");
    fails(&tools, json!({}), "give a `command`");
    assert_eq!(ok(&tools, run(&format!("echo {} | wc -c", "x".repeat(200_000)))), "200001\n[Exit status 0.]");
    let long = ok(&tools, run("echo first; yes | head -c 12000000; echo last"));
    assert!(long.len() <= 100_000 && long.starts_with("first") && long.ends_with("last\n[Exit status 0.]"));
}

#[test]
fn no_command_can_wedge_the_shell() {
    let root = folder(&[]);
    let tools = toolbox(Shell::new(&root).map(|shell| shell.timeout(Duration::from_secs(20)).into_tool()));
    let commands = [
        "exec >/dev/null 2>&1 <&-",
        "exec 97>&- 98>&-",
        "printf() { :; }; eval() { :; }",
        "break",
        "continue",
        "return",
        "echo $((1/0))",
        "set -e; false",
        "exec true",
        "kill -9 $$",
        "sleep 600 &",
        "printf '\\0 0\\0\\0'",
        "PATH=",
        "set -x",
    ];
    for command in commands {
        assert!(!call(&tools, run(command)).text().contains("Timed out"), "{command}");
        assert!(ok(&tools, run("echo alive")).contains("alive\n"), "{command}");
    }
}

#[test]
fn the_state_lasts_until_a_restart() {
    let root = folder(&[("it's here/a", "")]);
    let tools = toolbox(shell(&root));
    ok(&tools, run("cd it*; export KEPT='a\n$b'; own=1"));
    assert!(ok(&tools, run("echo $own; ls")).starts_with("1\na\n"));
    fails(&tools, run("exit 3"), "Exit status 3. The shell has ended");
    assert!(ok(&tools, run("echo \"$KEPT\"; ls")).starts_with("a\n$b\na\n"));
    ok(&tools, json!({ "restart": true }));
    assert!(ok(&tools, run("echo \"$KEPT\"; ls")).starts_with("\nit's here\n"));
}

#[test]
fn a_command_gets_only_the_listed_variables() {
    assert!(std::env::var("CARGO_PKG_NAME").is_ok());
    let root = folder(&[]);
    let variables = ok(&toolbox(Shell::new(&root).map(|shell| shell.env("OWN", "1").into_tool())), run("env"));
    assert!(variables.contains("OWN=1") && variables.contains("PATH=") && !variables.contains("CARGO_PKG_NAME"));
}

#[test]
fn each_chat_has_its_own_shell_and_the_oldest_makes_room() {
    let root = folder(&[]);
    let tools = toolbox(Shell::new(&root).map(|shell| shell.max_shells(2).into_tool()));
    let (mut ada, mut bob) = (Conversation::new(), Conversation::new());
    run_in(&mut ada, runner(&tools, "export name=ada; sleep 600 & echo $! > pids"));
    assert!(run_in(&mut bob, runner(&tools, "echo \"<$name>\"")).1.starts_with("<>"));
    let mut ada: Conversation = serde_json::from_value(json!(ada)).unwrap();
    assert!(run_in(&mut ada, runner(&tools, "echo \"<$name>\"")).1.starts_with("<ada>"));

    run_in(&mut bob, runner(&tools, "true"));
    run_in(&mut Conversation::new(), runner(&tools, "true"));
    assert_children_end(&root);
    assert!(run_in(&mut ada, runner(&tools, "echo $name")).1.starts_with("ada\n[Exit status 0. This was the first"));
}

#[test]
fn a_timeout_kills_every_child() {
    let root = folder(&[]);
    let limit = Duration::from_secs(2);
    let tools = toolbox(Shell::new(&root).map(|shell| shell.timeout(limit).into_tool()));
    fails(&tools, run(CHILDREN), "started\n[Timed out after 2s");
    assert_children_end(&root);

    let tools = builder(shell(&root).unwrap()).timeout(limit).build().unwrap();
    assert_eq!(call(&tools, run(CHILDREN)).failure(), Some(toolwright::Failure::Timeout));
    assert_children_end(&root);
}

#[test]
fn progress_streams_and_a_cancel_kills_every_child() {
    let (root, control, shown) = (folder(&[]), Control::new(), Arc::new(Mutex::new(String::new())));
    let (tools, for_hook) = (toolbox(shell(&root)), shown.clone());
    let cancelling = runner(&tools, CHILDREN).control(control.clone()).cancel_grace(Duration::from_secs(60));
    let cancelling = cancelling.on_event(move |event| {
        if let Event::Progress { message, .. } = event {
            for_hook.lock().unwrap().push_str(message);
            control.cancel();
        }
    });
    let (stop, text) = run_in(&mut Conversation::new(), cancelling);
    assert_eq!((stop, shown.lock().unwrap().as_str()), (Stop::Cancelled, "started\n"));
    assert!(text.contains("started\n[Stopped"), "{text}");
    assert_children_end(&root);
}

#[test]
fn it_needs_approval_unless_the_risk_is_accepted() {
    let root = folder(&[]);
    assert!(Toolbox::new(shell(&root).unwrap()).unwrap_err().to_string().contains("needs approval"));
    let unapproved = || Toolbox::builder().tools(Shell::new(&root).unwrap().approval(false).into_tool());
    assert!(unapproved().build().is_err() && unapproved().allow_unapproved_sending(true).build().is_ok());
}

#[test]
fn the_model_is_told_where_the_shell_is() {
    let root = folder(&[("b/a", "")]);
    let tools = toolbox(shell(&root));
    assert!(ok(&tools, run("cd b")).ends_with("The shell is in `b`.]"));
    ok(&tools, run("mv ../b ../c; exit"));
    fails(&tools, run("touch here"), "did not run, because the shell's folder is gone");
    assert!(ok(&tools, run("ls")).starts_with("c\n[Exit status 0. This was the first command of a new shell.]"));
}

#[test]
fn set_e_holds_for_one_command() {
    let root = folder(&[]);
    let tools = toolbox(shell(&root));
    ok(&tools, run("set -euo pipefail"));
    fails(&tools, run("test -f nope && echo yes"), "[Exit status 1.]");
}

#[test]
fn a_job_goes_on_writing_between_commands() {
    let root = folder(&[]);
    let tools = toolbox(shell(&root));
    ok(&tools, run("(sleep 0.5; seq 100000) & echo $! > pids"));
    assert_children_end(&root);
    assert!(
        ok(&tools, run("echo next")).contains("100000\n[That is the latest output of jobs in the background.]\nnext")
    );
}
