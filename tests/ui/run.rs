//! Each mistake gives one error. Refresh with `TRYBUILD=overwrite cargo test -p toolwright-ui`.

#[test]
fn mistakes_give_one_clear_error_each() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}
