//! Random JSON, and random damage to it.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

pub fn one_of(values: Value) -> impl Strategy<Value = Value> + Clone {
    select(values.as_array().unwrap().clone())
}

pub fn key() -> impl Strategy<Value = String> + Clone {
    select(&["a", "b", "ab", "$c"][..]).prop_map(str::to_owned)
}

pub fn value() -> BoxedStrategy<Value> {
    let scalars =
        one_of(json!([null, true, 0, 1, 2, 2.0, -1, 1.5, 1e300, u64::MAX, "", "a", "A", "ab", "1", "null", "[1]"]));
    let nest = |inner: BoxedStrategy<Value>| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((key(), inner), 0..4).prop_map(Value::from_iter)
        ]
    };
    scalars.prop_recursive(3, 12, 3, nest).boxed()
}

/// Where, and then a new value, a removal, or a copy of another place.
pub type Damage = (Index, Option<Value>, Option<Index>);

pub fn damage() -> impl Strategy<Value = Vec<Damage>> {
    vec((any::<Index>(), proptest::option::of(value()), any::<Option<Index>>()), 1..4)
}

pub fn damaged(mut document: Value, damage: &[Damage]) -> Value {
    fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
        let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (index.to_string(), item));
        let members = value.as_object().into_iter().flatten();
        for (step, child) in items.chain(members.map(|(key, item)| (key.replace('~', "~0").replace('/', "~1"), item))) {
            pointers(child, format!("{pointer}/{step}"), found);
        }
        found.push(pointer);
    }
    for (place, new, source) in damage {
        let mut found = Vec::new();
        pointers(&document, String::new(), &mut found);
        let copy = source.map(|source| document.pointer(source.get::<String>(&found)).unwrap().clone());
        let target = document.pointer_mut(place.get::<String>(&found)).unwrap();
        match (copy.or(new.clone()), target) {
            (Some(new), target) => *target = new,
            (None, Value::Array(items)) => drop(items.pop()),
            (None, Value::Object(members)) => members.retain(|key, _| key.len() % 3 != 0),
            (None, target) => *target = Value::Null,
        }
    }
    document
}
