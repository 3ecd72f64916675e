//! A program with no `#[tool]` function.

use toolwright::{ProblemKind, Toolbox, tools};

#[test]
fn an_empty_registry_gives_the_likely_cause() {
    let error = Toolbox::registered().unwrap_err();
    assert_eq!(error.problems()[0].kind(), ProblemKind::NothingRegistered);
    assert!(error.to_string().contains("use that_crate as _;"), "{error}");
    assert!(Toolbox::new(tools![]).unwrap().definitions().is_empty());
}
