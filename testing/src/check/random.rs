//! Random values of a shape.

use proptest::prelude::*;
use proptest::strategy::{Union, ValueTree};
use proptest::test_runner::{RngSeed, TestRunner};
use proptest::{collection, option, sample};
use serde_json::Value;

use super::edges::{edges, integer};
use super::shape::Shape;

/// How much longer than the shortest a string or a list is at most. The edges have the longest.
const MORE_CHARS: usize = 40;
const MORE_ITEMS: usize = 4;

pub(super) fn random_values(shape: &Shape, seed: u64, count: usize) -> Vec<Value> {
    if shape.is_nothing() {
        return Vec::new();
    }
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..ProptestConfig::default() };
    let (strategy, mut runner) = (strategy(shape), TestRunner::new(config));
    (0..count).filter_map(|_| strategy.new_tree(&mut runner).ok()).map(|tree| tree.current()).collect()
}

fn strategy(shape: &Shape) -> BoxedStrategy<Value> {
    match *shape {
        Shape::Values(ref values) if values.is_empty() => Just(Value::Null).boxed(),
        Shape::Values(ref values) => sample::select(values.clone()).boxed(),
        Shape::Integer { least, most, step } => {
            let within = |limit: i128| (-limit).clamp(least, most)..=limit.clamp(least, most);
            let numbers = prop_oneof![within(20), within(1000), within(i32::MAX.into()), least..=most];
            or_edge(shape, numbers.prop_map(move |number| integer(number * step)))
        }
        Shape::Float { least, most } => {
            // The width of the whole range of floats is infinite.
            let (low, high) = ((-1e6f64).clamp(least, most), 1e6f64.clamp(least, most));
            or_edge(shape, (0.0..=1.0).prop_map(move |share: f64| (low + (high - low) * share).into()))
        }
        Shape::Text { shortest, longest } => {
            let lengths = shortest..=longest.min(shortest + MORE_CHARS);
            let ascii = collection::vec(proptest::char::range(' ', '~'), lengths.clone());
            let chars = prop_oneof![ascii, collection::vec(any::<char>(), lengths)];
            or_edge(shape, chars.prop_map(|chars| String::from_iter(chars).into()))
        }
        Shape::Pattern(ref pattern) => match proptest::string::string_regex(pattern) {
            Ok(texts) => texts.prop_map(Value::from).boxed(),
            Err(_) => Just(Value::Null).boxed(),
        },
        Shape::List { ref first, ref item, shortest, longest, .. } => {
            let first: Vec<_> = first.iter().take(longest).map(strategy).collect();
            let (fewest, most) = (shortest.saturating_sub(first.len()), longest - first.len());
            let rest = collection::vec(strategy(item), fewest..=most.min(fewest + MORE_ITEMS));
            (first, rest).prop_map(|(first, rest)| [first, rest].concat().into()).boxed()
        }
        Shape::Object(ref fields) => {
            let mut members = Vec::new();
            for field in fields {
                let member = (Just(field.key.clone()), strategy(&field.shape));
                members.push(if field.is_required {
                    member.prop_map(Some).boxed()
                } else {
                    option::of(member).boxed()
                });
            }
            members.prop_map(|members| members.into_iter().flatten().collect()).boxed()
        }
        Shape::Either(ref shapes) => Union::new(shapes.iter().map(strategy)).boxed(),
    }
}

fn or_edge(shape: &Shape, values: impl Strategy<Value = Value> + 'static) -> BoxedStrategy<Value> {
    prop_oneof![5 => values, 1 => sample::select(edges(shape))].boxed()
}
