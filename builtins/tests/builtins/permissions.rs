use toolwright_builtins::{Permission, Permissions};

use super::*;

const EDITOR: &str = "str_replace_based_edit_tool";

fn allows(permissions: &Permissions, command: &str) -> bool {
    permissions.allows("bash", &json!({ "command": command }))
}

#[test]
fn a_rule_cannot_be_stretched() {
    let permissions = Permissions::new();
    for start in ["cargo test", "test", "export", "", " ", "A=1"] {
        permissions.add(Permission::command(start));
    }
    for command in ["cargo test", " cargo  'test' -p core", "cargo test 'a; b | c' \"d e\" é*.rs HEAD~1 '^a$'"] {
        assert!(allows(&permissions, command), "{command}");
    }
    let tails = [
        "ing",
        "; rm x",
        " && rm x",
        " & rm x",
        " | sh",
        "\nrm x",
        "\rrm x",
        " $(rm x)",
        " `rm x`",
        " \"$(rm x)\"",
        " \"`rm x`\"",
        " $X",
        " \"$X\"",
        " <(rm x)",
        " > x",
        " < x",
        " {a,b}",
        " \\'; rm x; \\'",
        " \"\\\"\"; rm x #\"",
        " '",
        " #'\nrm x #'",
        " $'a'",
        "() ( rm x )",
        "''x",
    ];
    for tail in tails {
        assert!(!allows(&permissions, &format!("cargo test{tail}")), "{tail}");
    }
    for command in [
        "cargo",
        "A=1 cargo test",
        "A=1 rm x",
        "'cargo test'",
        "test -v 'a[$(rm x)]'",
        "test -v 'a[$''(rm x)]'",
        "test -v a*",
        "export -a 'q=(<(rm x))'",
        "rm x",
    ] {
        assert!(!allows(&permissions, command), "{command}");
    }
}

/// Puts another command between all kinds of signs, in each kind of quotes. Bash itself judges those that are allowed.
#[cfg(unix)]
#[test]
fn what_a_rule_allows_runs_one_program_in_bash() {
    let permissions = Permissions::new();
    permissions.add(Permission::command("allowed"));
    let is_sign = |char: &char| char.is_ascii_punctuation() || char.is_ascii_whitespace();
    let signs: Vec<String> = ('\0'..='~').filter(is_sign).map(String::from).chain([String::new()]).collect();
    let mut commands = Vec::new();
    for quote in ["", "'", "\""] {
        for first in &signs {
            for second in &signs {
                for last in &signs {
                    commands.push(format!("allowed {quote}{first}{second}other{last}{quote}"));
                }
            }
        }
    }
    commands.retain(|command| allows(&permissions, command));
    assert!(commands.len() > 10_000);

    let mut script = "allowed() { echo -n .; }\nother() { echo \"$command\" >&2; }\n".to_owned();
    for command in &commands {
        script += &format!("command='{}'; eval \"$command\"\n", command.replace('\'', r"'\''"));
    }
    let root = folder(&[("script", &script)]);
    let output = std::process::Command::new("bash").arg("script").current_dir(&root).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(output.stdout.len(), commands.len());
    assert_eq!(std::fs::read_dir(&root).unwrap().count(), 1);
}

#[test]
fn always_covers_a_subcommand_or_the_very_command() {
    let cases = [
        ("git status -s", "git status .", "git push"),
        ("git -c a=b status", "git -c a=b status", "git -c a=b status ."),
        ("rm old", "rm old", "rm old new"),
        ("ls | wc", "ls | wc", "ls | wc; rm x"),
    ];
    for (asked, allowed, refused) in cases {
        let permissions = Permissions::new();
        permissions.add(Permission::for_call("bash", &json!({ "command": asked })).unwrap());
        assert!(allows(&permissions, allowed) && !allows(&permissions, refused), "{asked}");
    }
    assert_eq!(Permission::for_call("deploy", &json!({})), None);
}

#[test]
fn only_what_changes_nothing_is_allowed_at_first() {
    let permissions = Permissions::new();
    assert!(permissions.allows(EDITOR, &view("a")) && permissions.allows("bash", &json!({ "restart": true })));
    assert!(!permissions.allows("bash", &json!({ "restart": true, "command": "ls" })));

    let root = folder(&[]);
    let tool = toolwright_builtins::editor(&root).unwrap().approval();
    let tools = Toolbox::builder().tools(tool).approval(permissions.hook()).build().unwrap();
    assert_eq!(call(&tools, create("a", "x")).failure(), Some(toolwright::Failure::Denied));
    permissions.add(Permission::for_call(EDITOR, &create("b", "")).unwrap());
    ok(&tools, create("a", "x"));
}
