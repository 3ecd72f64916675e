use std::os::unix::fs::{PermissionsExt, symlink};

use toolwright_builtins::{Editor, editor};

use super::*;

fn insert(line: usize, text: &str) -> Value {
    json!({ "command": "insert", "path": "a", "insert_line": line, "insert_text": text })
}

#[test]
fn no_path_or_link_leads_out() {
    let outer = folder(&[("secret", "key"), ("root/a", "text"), ("root-2/b", "key")]);
    let root = outer.path().join("root");
    symlink("../secret", root.join("relative")).unwrap();
    symlink(outer.path(), root.join("absolute")).unwrap();
    symlink("../new", root.join("dangling")).unwrap();
    let (tools, beside) = (toolbox(editor(&root)), format!("{}-2/b", root.display()));
    let through = format!("{}/../secret", root.display());
    for path in
        ["../secret", "..", "../new", "relative", "absolute/secret", "absolute/x/y", "dangling", &beside, &through]
    {
        for input in [view(path), create(path, "x"), replace(path, "key", "x")] {
            fails(&tools, input, "outside");
        }
    }
    assert_eq!((text_of(&outer, "secret").as_str(), fs::read_dir(&outer).unwrap().count()), ("key", 3));
    assert_eq!(ok(&tools, view(root.join("a").to_str().unwrap())), "     1\ttext\n");
}

#[test]
fn edits_keep_line_ends_and_the_byte_order_mark() {
    let cases = [
        ("a\r\nb\r\nc\r\n", replace("a", "a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\r\n"),
        ("a\r\nb\nc\r\n", replace("a", "\nc\n", ""), "a\r\nb"),
        ("a\r\nb\r\n", replace("a", "\r\nb", "é"), "aé\r\n"),
        ("\u{feff}a\r\n", insert(0, "top"), "\u{feff}top\r\na\r\n"),
        ("a\nb", insert(2, "c"), "a\nb\nc"),
        ("a\nb", insert(1, "c\n"), "a\nc\nb"),
        ("", insert(0, "c"), "c\n"),
        ("\u{feff}a\r\n", create("a", "x\ny\n"), "\u{feff}x\r\ny\r\n"),
    ];
    for (before, input, after) in cases {
        let root = folder(&[("a", before)]);
        ok(&toolbox(editor(&root)), input);
        assert_eq!(text_of(&root, "a"), after);
    }
}

#[test]
fn a_write_replaces_the_file_and_keeps_its_mode_and_its_link() {
    let root = folder(&[("bin/run", "old")]);
    let (tools, path) = (toolbox(editor(&root)), root.path().join("bin/run"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("bin/run", root.path().join("link")).unwrap();
    let reader = fs::File::open(&path).unwrap();
    ok(&tools, replace("link", "old", "new"));
    assert_eq!((text_of(&root, "bin/run"), std::io::read_to_string(reader).unwrap()), ("new".into(), "old".into()));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o750);
    assert!(root.path().join("link").is_symlink() && fs::read_dir(root.path().join("bin")).unwrap().count() == 1);

    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    fails(&tools, create("bin/run", "x"), "read-only");
}

#[test]
fn a_failed_edit_says_where_and_changes_nothing() {
    let text = "fn main() {\n    let total = 1;\n    aaa\n    let total = 1;\n}\n";
    let root = folder(&[("a", text)]);
    let tools = toolbox(editor(&root));
    fails(&tools, replace("a", "let total", ""), "at lines 2, 4;");
    fails(&tools, replace("a", "aa", ""), "at lines 3, 3;");
    fails(
        &tools,
        replace("a", "fn main() {\n\tlet total = 1;", ""),
        "nearest is at line 1:\n     1\tfn main() {\n     2\t    let",
    );
    fails(&tools, replace("a", "let totol = 1;", ""), "nearest is at line 2");
    fails(&tools, replace("a", "zzz", ""), "No line is like it");
    fails(&tools, replace("a", "", "x"), "is empty");
    fails(
        &tools,
        json!({ "command": "str_replace", "path": "a", "old_str": "main", "file_text": "x" }),
        "as `new_str`",
    );
    fails(&tools, json!({ "command": "str_replace", "path": "a", "old_str": "main", "new": "x" }), "new");
    fails(&tools, json!({ "command": "create", "path": "a" }), "needs `file_text`");
    fails(&tools, insert(6, "x"), "give 0 to 5");
    assert_eq!(text_of(&root, "a"), text);
}

#[test]
fn each_kind_of_file_gets_a_clear_answer() {
    let gif = "GIF89a\x01\x00\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;";
    let long = "a line of text\n".repeat(9000);
    let root = folder(&[("pixel", gif), ("bad.png", "\0"), ("data", "a\0b"), ("empty", ""), ("long", &long)]);
    fs::write(root.path().join("latin"), b"caf\xe9").unwrap();
    fs::File::create(root.path().join("huge")).unwrap().set_len(1 << 32).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(root.path().join("pipe")).status().unwrap().success());
    let tools = toolbox(editor(&root));
    assert_eq!(call(&tools, view("pixel")).content()[0]["type"], "image");
    fails(&tools, view("bad.png"), "cannot be shown: ");
    fails(&tools, view("data"), "binary");
    fails(&tools, view("huge"), "it has 4294967296 bytes");
    fails(&tools, view("pipe"), "no ordinary file");
    fails(&tools, view("missing"), "does not exist");
    fails(&tools, replace("latin", "caf", "x"), "another encoding");
    fails(&tools, create(".", "x"), "is a folder");
    fails(&tools, create("new/", "x"), "names a folder");
    fails(&tools, create("new/../../x", "x"), "without `..`");
    assert!(!root.path().join("new").exists());
    assert!(ok(&tools, view("latin")).contains("not UTF-8") && ok(&tools, view("empty")).contains("empty"));
    assert!(ok(&tools, view("long")).ends_with("Go on with `view_range` [2274, -1].]"));
    let range = |range: Value| json!({ "command": "view", "path": "long", "view_range": range });
    assert_eq!(ok(&tools, range(json!([9000, 99_999]))), "  9000\ta line of text\n");
    fails(&tools, range(json!([9001, -1])), "lines 1 to 9000");
}

#[test]
fn a_folder_is_listed_two_levels_deep() {
    let root = folder(&[("b", ""), ("a/x", ""), ("a/y/z", ""), (".git/config", "")]);
    let tools = toolbox(editor(&root));
    ok(&tools, create("c/d/e", ""));
    assert!(ok(&tools, view(".")).ends_with(":\na/\na/x\na/y/\nb\nc/\nc/d/"));
    assert!(editor(root.path().join("b")).unwrap_err().to_string().contains("`editor` cannot use"));
}

#[test]
fn edits_of_two_chats_do_not_undo_each_other() {
    let root = folder(&[("a", "")]);
    let tools = toolbox(editor(&root));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| ok(&tools, insert(0, "line")));
        }
    });
    assert_eq!(text_of(&root, "a").lines().count(), 8);
}

#[test]
fn a_diff_shows_the_change_without_making_it() {
    let root = folder(&[("a", "one\ntwo\n")]);
    let editor = Editor::new(&root).unwrap();
    assert_eq!(editor.diff(&replace("a", "two", "2")).unwrap(), "--- a\n+++ a\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    assert_eq!(editor.diff(&view("a")).unwrap(), "");
    assert!(editor.diff(&replace("a", "three", "3")).unwrap_err().to_string().contains("not found"));
    assert_eq!(text_of(&root, "a"), "one\ntwo\n");
}
