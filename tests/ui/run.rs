//! Each mistake gives one error. Refresh with `TRYBUILD=overwrite cargo test -p toolwright-ui`.

#[test]
fn mistakes_give_one_clear_error_each() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}

#[test]
fn the_readme_quotes_a_real_error() {
    let error = include_str!("cases/description_short.stderr").replace("cases/description_short.rs", "src/main.rs");
    assert!(include_str!("../../README.md").contains(&error));
}
