//! What the second release saved, as one file and as a store's parts.

use pollster::block_on;
use serde_json::json;
use toolwright::store::{Changes, Lease, Listing, Parts, Query};
use toolwright::{Conversation, Store, StoreError};

use crate::fixture;

/// Holds the parts of one conversation, to be read.
struct Stored(Parts);

struct Unused;

impl Store for Stored {
    type Lease = Unused;

    async fn list(&self, _: &Query) -> Result<Vec<Listing>, StoreError> {
        Ok(Vec::new())
    }

    async fn delete(&self, _: &str) -> Result<bool, StoreError> {
        Ok(false)
    }

    async fn acquire(&self, _: &str) -> Result<(Unused, Parts), StoreError> {
        Ok((Unused, self.0.clone()))
    }

    async fn read_parts(&self, _: &str) -> Result<Parts, StoreError> {
        Ok(self.0.clone())
    }
}

impl Lease for Unused {
    async fn write(&self, _: &Changes) -> Result<(), StoreError> {
        Ok(())
    }

    async fn confirm(&self) -> Result<(), StoreError> {
        Ok(())
    }

    async fn release(&self) -> Result<(), StoreError> {
        Ok(())
    }
}

fn saved(name: &str) -> Conversation {
    serde_json::from_value(fixture(&format!("../released-2/saved-{name}"))).unwrap()
}

#[test]
fn each_save_opens_whole_in_both_forms() {
    for name in ["guessed-window", "set-aside", "sub-agent"] {
        let expected = fixture(&format!("../released-2/saved-{name}"));
        assert_eq!(json!(saved(name)), expected, "{name}");
        let parts = serde_json::from_value(fixture(&format!("../released-2/parts-{name}"))).unwrap();
        assert_eq!(json!(block_on(Stored(parts).read("chat")).unwrap()), expected, "{name}");
    }
}
