use toolwright_builtins::{find_files, search_files};

use super::*;

fn project() -> TempDir {
    let outer = folder(&[
        (".gitignore", "*"),
        ("secret.rs", "needle"),
        ("root/.gitignore", "target\n*.log\n"),
        ("root/.env", "needle"),
        ("root/target/out.rs", "needle"),
        ("root/src/main.rs", "fn main() {}\r\n// Needle\r\n"),
        ("root/src/run.log", "needle"),
        ("root/src/deep/lib.rs", "a needle\n"),
        ("root/data.bin", "\0needle"),
    ]);
    std::os::unix::fs::symlink("..", outer.path().join("root/up")).unwrap();
    std::os::unix::fs::symlink("../secret.rs", outer.path().join("root/link.rs")).unwrap();
    outer
}

#[test]
fn files_are_found_by_glob() {
    let outer = project();
    let tools = toolbox(find_files(outer.path().join("root")));
    assert_eq!(ok(&tools, json!({ "pattern": "*.rs" })), "src/deep/lib.rs\nsrc/main.rs");
    assert_eq!(ok(&tools, json!({ "pattern": "./src/*" })), "src/main.rs");
    assert_eq!(ok(&tools, json!({ "pattern": "*", "path": "src" })), "src/deep/lib.rs\nsrc/main.rs");
    assert_eq!(ok(&tools, json!({ "pattern": "*", "path": "target" })), "target/out.rs");
    assert_eq!(ok(&tools, json!({ "pattern": outer.path().join("root/src/*.rs") })), "src/main.rs");
    fails(&tools, json!({ "pattern": "!*.rs" }), "cannot start with");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(outer.path().join("root/src/deep/.ignore"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(ok(&tools, json!({ "pattern": "*.rs" })), "src/main.rs");
    fails(&tools, json!({ "pattern": "[" }), "not valid");
    fails(&tools, json!({ "pattern": "*", "path": "up" }), "outside");
}

#[test]
fn lines_are_found_by_expression() {
    let outer = project();
    let tools = toolbox(search_files(outer.path().join("root")));
    assert_eq!(ok(&tools, json!({ "pattern": "needle" })), "src/deep/lib.rs:1:a needle");
    assert_eq!(
        ok(&tools, json!({ "pattern": "needle$", "ignore_case": true, "glob": "m*" })),
        "src/main.rs:2:// Needle"
    );
    assert_eq!(ok(&tools, json!({ "pattern": "needle", "path": ".env" })), ".env:1:needle");
    fails(&tools, json!({ "pattern": "main(" }), "no valid expression");
    fails(&tools, json!({ "pattern": "needle", "path": "link.rs" }), "outside");

    fs::write(outer.path().join("root/many"), format!("{}y\n", "x".repeat(1000)).repeat(1000)).unwrap();
    let many = ok(&tools, json!({ "pattern": "xy" }));
    assert_eq!(many.matches("xy").count(), 200);
    assert!(many.lines().count() == 201 && many.ends_with("Narrow the search to see others.]"));
}
