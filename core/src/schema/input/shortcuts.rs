//! Finds the quick ways to check a node. Each gives the answer that the full check would.

use super::node::{Id, Limit, Node, Shortcut, Tag, Types};
use super::number::Number;
use crate::util::sort::sort_by;

pub(super) fn shortcut(node: &Node) -> Shortcut {
    match node.types {
        _ if node.is_shared || node.literals.is_some() || !node.branches.is_empty() => Shortcut::None,
        Types::STRING if node.limits.is_empty() => Shortcut::Strings,
        Types::BOOLEAN if node.limits.is_empty() => Shortcut::Booleans,
        Types::OBJECT if node.limits.is_empty() && node.object.is_some() => Shortcut::Objects,
        types if types.has(Types::INTEGER) => integers(&node.limits).unwrap_or_default(),
        _ => Shortcut::None,
    }
}

fn integers(limits: &[Limit]) -> Option<Shortcut> {
    let (mut least, mut most) = (i128::from(i64::MIN), i128::from(i64::MAX));
    for limit in limits {
        match *limit {
            Limit::Minimum(Number::Whole(low)) => least = least.max(low),
            Limit::Maximum(Number::Whole(high)) => most = most.min(high),
            Limit::Fits(Number::Whole(low), Number::Whole(high)) => (least, most) = (least.max(low), most.min(high)),
            _ => return None,
        }
    }
    Some(Shortcut::Integers { least: least.try_into().ok()?, most: most.try_into().ok()? })
}

/// `None` unless every branch is an object whose first tag has one key and a string of its own.
pub(super) fn tag(nodes: &[Node], branches: &[Id]) -> Option<Tag> {
    let first_tag =
        |id: Id| if nodes[id].types == Types::OBJECT { nodes[id].object.as_ref()?.tags.first() } else { None };
    let mut tag = Tag { key: first_tag(*branches.first()?)?.0.clone(), branches: Vec::new() };
    for id in branches {
        let (key, value) = first_tag(*id)?;
        if *key != tag.key {
            return None;
        }
        tag.branches.push((value.as_str()?.to_owned(), *id));
    }
    sort_by(&mut tag.branches, Ord::cmp);
    if tag.branches.windows(2).any(|pair| pair[0].0 == pair[1].0) { None } else { Some(tag) }
}
