//! Finds the types that apply themselves again to the same value, and so would never end.

use super::node::{Id, Node};
use crate::util::sort::sort_by;

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Closed,
}

/// At least one node of each loop. Only the first `targets` nodes can be referred to, so each is one of those.
pub(super) fn find_loops(nodes: &[Node], targets: usize) -> Vec<Id> {
    let mut visits = vec![Visit::NotYet; nodes.len()];
    let mut found = Vec::new();
    let mut path: Vec<(Option<Id>, Vec<Id>)> = vec![(None, (0..targets).rev().collect())];
    while let Some((id, pending)) = path.last_mut() {
        let Some(next) = pending.pop() else {
            if let Some(id) = id {
                visits[*id] = Visit::Closed;
            }
            path.pop();
            continue;
        };
        match visits[next] {
            Visit::Open => found.push(next),
            Visit::Closed => {}
            Visit::NotYet => {
                visits[next] = Visit::Open;
                path.push((Some(next), nodes[next].in_place()));
            }
        }
    }
    sort_by(&mut found, Ord::cmp);
    found.dedup();
    found
}
