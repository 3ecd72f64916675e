use toolwright_builtins::{Memory, memory};

use super::*;

fn delete(path: &str) -> Value {
    json!({ "command": "delete", "path": path })
}

fn rename(old: &str, new: &str) -> Value {
    json!({ "command": "rename", "old_path": old, "new_path": new })
}

#[test]
fn notes_are_written_moved_and_deleted() {
    let outer = folder(&[]);
    let tools = toolbox(memory(outer.path().join("new")));
    ok(&tools, create("/memories/a.md", "one"));
    ok(&tools, create("/memories/b.md", ""));
    ok(&tools, replace("/memories/a.md", "one", "two"));
    fails(&tools, rename("/memories/a.md", "/memories/b.md"), "exists");
    ok(&tools, rename("/memories/a.md", "/memories/old/a.md"));
    fails(&tools, rename("/memories/old", "/memories/old/inner/x"), "into itself");
    assert_eq!(text_of(&outer, "new/old/a.md"), "two");
    ok(&tools, delete("/memories/old"));
    assert!(ok(&tools, view("/memories/")).ends_with(":\nb.md"));
}

#[test]
fn the_root_and_what_is_outside_it_are_safe() {
    let outer = folder(&[("secret", "key"), ("notes/a/b", "text")]);
    std::os::unix::fs::symlink("..", outer.path().join("notes/up")).unwrap();
    std::os::unix::fs::symlink(".", outer.path().join("notes/here")).unwrap();
    let tools = toolbox(memory(outer.path().join("notes")));
    for path in ["/memories", "/memories/", "/memories/.", "/memories//./"] {
        fails(&tools, delete(path), "cannot be deleted");
        fails(&tools, rename(path, "/memories/x"), "cannot be deleted");
    }
    for path in ["/memories/a/..", "/memories/../secret", "/memories2", "a/b", "/"] {
        fails(&tools, delete(path), "must be `/memories` or lie under it");
    }
    for input in [view("/memories/up/secret"), delete("/memories/up/secret"), rename("/memories/a", "/memories/up/a")] {
        fails(&tools, input, "outside");
    }
    ok(&tools, delete("/memories/here/"));
    assert_eq!((text_of(&outer, "secret"), text_of(&outer, "notes/a/b")), ("key".into(), "text".into()));
}

#[test]
fn a_full_memory_can_only_shrink() {
    let root = folder(&[("a/big", "0123456789ab")]);
    let tools = toolbox(Memory::new(&root).map(|memory| memory.max_bytes(10).into_tool()));
    fails(&tools, create("/memories/b", "x"), "it holds 12 bytes, this adds 1, and the limit is 10");
    ok(&tools, replace("/memories/a/big", "0", ""));
    ok(&tools, replace("/memories/a/big", "ab", ""));
    ok(&tools, create("/memories/.b", "x"));
    assert!(ok(&tools, view("/memories")).contains(".b"));
    fails(&tools, create(&format!("/memories{}", "/d".repeat(1000)), ""), "1000 files and folders");
}

#[test]
fn each_user_has_a_memory_of_their_own() {
    struct User(&'static str);
    let root = folder(&[]);
    let tools = toolbox(Memory::new(&root).map(|memory| memory.per_user(|user: &User| user.0.into()).into_tool()));
    let as_user = |name: &'static str, input: Value| {
        let call = json!({ "type": "tool_use", "id": "1", "name": "memory", "input": input });
        let reply = json!({ "content": [call], "stop_reason": "tool_use" });
        match pollster::block_on(tools.turn().context(User(name)).respond(&reply)).unwrap() {
            toolwright::TurnOutcome::Answered(message) => message.results()[0].clone(),
            other => panic!("{other:?}"),
        }
    };
    assert!(!as_user("ada", create("/memories/a", "mine")).is_error());
    for other in ["Ada", "bob/../ada", ".", "..", "ada/"] {
        assert!(as_user(other, view("/memories")).text().contains("is empty"), "{other}");
    }
    assert!(as_user("", view("/memories")).is_error());
    fails(&tools, view("/memories"), "as context");
    assert_eq!(text_of(&root, "ada/a"), "mine");
}
