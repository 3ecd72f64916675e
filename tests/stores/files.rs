use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};

use toolwright::Conversation;

use crate::common::*;

fn of(text: &str) -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user(text).unwrap();
    conversation
}

#[test]
fn a_reader_never_sees_half_a_save() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chat.json");
    let versions = [of(&"a".repeat(300_000)), of(&"b".repeat(200_000))];
    versions[0].save(&path).unwrap();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..30).for_each(|round| versions[round % 2].save(&path).unwrap());
            is_done.store(true, Ordering::Relaxed);
        });
        while !is_done.load(Ordering::Relaxed) {
            assert!(versions.contains(&Conversation::load(&path).unwrap()));
        }
    });
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn errors_name_the_file_and_leave_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let (missing, inner) = (folder.path().join("none/chat.json"), folder.path().join("inner"));
    assert_eq!(Conversation::load(&missing).unwrap_err().kind(), ErrorKind::NotFound);
    assert_has(of("Hi.").save(&missing).unwrap_err(), &["cannot save", "chat.json"]);
    std::fs::create_dir(&inner).unwrap();
    assert!(of("Hi.").save(&inner).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    std::fs::write(inner.join("cut.json"), r#"{"version":1,"messages":[{"#).unwrap();
    assert_has(Conversation::load(inner.join("cut.json")).unwrap_err(), &["cut.json", "EOF"]);
}

#[cfg(unix)]
#[test]
fn a_new_file_is_private_and_an_old_one_keeps_its_mode_and_its_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("chat.json"), folder.path().join("link.json"));
    let mode = || path.metadata().unwrap().permissions().mode() & 0o777;
    of("One.").save(&path).unwrap();
    assert_eq!(mode(), 0o600);
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    of("Two.").save(&link).unwrap();
    assert_eq!((mode(), Conversation::load(&path).unwrap()), (0o640, of("Two.")));
}
