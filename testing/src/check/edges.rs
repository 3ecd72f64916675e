//! The values at the edges of a shape. The first is always a plain one.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Map, Number, Value};

use super::shape::{Field, Shape};

/// Of one list or object.
const MAX_EDGES: usize = 1000;
/// A list is filled with at most this much JSON.
const MAX_LIST_BYTES: usize = 1_000_000;
/// The first has characters of two, three and four bytes, so that any cut by bytes meets one.
const ODD_TEXTS: [&str; 5] = ["é日😀", " ", "a\n\t\"'\\%{}<>", "İß\u{301}\u{202e}\0", "-1"];

pub(super) fn edges(shape: &Shape) -> Vec<Value> {
    match shape {
        Shape::Values(values) => values.clone(),
        Shape::Integer { least, most, step } => integers(*least, *most, *step),
        Shape::Float { least, most } => {
            let numbers = [1.0, 0.0, -1.0, 0.1, f64::MIN_POSITIVE, f32::MAX.into(), *least, *most];
            distinct(numbers.map(|number| number.clamp(*least, *most).into()).into())
        }
        Shape::Text { shortest, longest } => texts(*shortest, *longest),
        Shape::Pattern(pattern) => matches(pattern),
        Shape::List { first, item, shortest, longest, is_unique } => {
            lists(first, item, *shortest, *longest, *is_unique)
        }
        Shape::Object(fields) => objects(fields),
        Shape::Either(shapes) => shapes.iter().flat_map(edges).take(MAX_EDGES).collect(),
    }
}

pub(super) fn integer(number: i128) -> Value {
    Number::from_i128(number).map(Value::Number).unwrap_or_default()
}

/// A schema does not show the size of a Rust integer, so the ends of each size are tried.
fn integers(least: i128, most: i128, step: i128) -> Vec<Value> {
    let mut numbers = vec![1, 0, -1, least, most];
    for bits in [8, 16, 32, 64] {
        numbers.extend([(1 << (bits - 1)) - 1, -(1 << (bits - 1)), (1 << bits) - 1]);
    }
    distinct(numbers.into_iter().map(|number| integer(number.clamp(least, most) * step)).collect())
}

fn texts(shortest: usize, longest: usize) -> Vec<Value> {
    let text = |part: &str, length: usize| -> Value {
        part.chars().cycle().take(length.clamp(shortest, longest)).collect::<String>().into()
    };
    let mut texts = vec![text("a", 1), text("a", 0)];
    texts.extend(ODD_TEXTS.map(|odd| text(odd, odd.chars().count())));
    texts.extend([text("日", 1), text("a😀", 3000), text("😀", 3000), text("a", longest)]);
    distinct(texts)
}

fn matches(pattern: &str) -> Vec<Value> {
    let Ok(strategy) = proptest::string::string_regex(pattern) else { return Vec::new() };
    let mut runner = TestRunner::deterministic();
    let mut texts = Vec::new();
    for _ in 0..8 {
        if let Ok(tree) = strategy.new_tree(&mut runner) {
            texts.push(tree.current().into());
        }
    }
    distinct(texts)
}

fn lists(first: &[Shape], item: &Shape, shortest: usize, longest: usize, is_unique: bool) -> Vec<Value> {
    let (starts, items): (Vec<Vec<Value>>, _) = (first.iter().map(edges).collect(), edges(item));
    let list = |length: usize, edge: usize| -> Value {
        let (mut list, mut bytes) = (Vec::new(), 0);
        for index in 0..length.clamp(shortest, longest) {
            let own = starts.get(index).unwrap_or(&items);
            let place = if is_unique { edge + index } else { edge };
            if own.is_empty() || is_unique && index >= starts.len() + own.len() || bytes > MAX_LIST_BYTES {
                break;
            }
            bytes += own[place % own.len()].to_string().len();
            list.push(own[place % own.len()].clone());
        }
        list.into()
    };
    let mut lists = vec![list(first.len().max(1), 0), list(0, 0), list(longest, 0)];
    for edge in 1..starts.iter().map(Vec::len).fold(items.len(), usize::max) {
        lists.push(list(first.len().max(1), edge));
        if items.get(edge).is_some_and(Value::is_number) {
            lists.push(list(2, edge));
        }
    }
    lists
}

/// The required fields alone, then each edge of each field, and then all fields at an edge together.
fn objects(fields: &[Field]) -> Vec<Value> {
    let all: Vec<(&Field, Vec<Value>)> = fields.iter().map(|field| (field, edges(&field.shape))).collect();
    let mut plain = Map::new();
    for (field, edges) in all.iter().filter(|(field, _)| field.is_required) {
        plain.insert(field.key.clone(), edges.first().cloned().unwrap_or_default());
    }
    let most = all.iter().map(|(_, edges)| edges.len()).max().unwrap_or(0);
    let mut objects = vec![Value::from(plain.clone())];
    // By edge and then by field, so that the limit takes from all fields alike.
    for edge in 0..most {
        for (field, edges) in all.iter().filter(|(field, _)| edge > 0 || !field.is_required) {
            if let Some(value) = edges.get(edge)
                && objects.len() < MAX_EDGES
            {
                let mut object = plain.clone();
                object.insert(field.key.clone(), value.clone());
                objects.push(object.into());
            }
        }
    }
    if all.len() > 1 {
        for edge in 0..most.min(16) {
            let members = all
                .iter()
                .filter_map(|(field, edges)| Some((field.key.clone(), edges.get(edge).or(edges.first())?.clone())));
            objects.push(members.collect());
        }
    }
    // Arithmetic fails on pairs, such as the least number and -1.
    let integers: Vec<_> =
        all.iter().filter(|(field, _)| matches!(field.shape, Shape::Integer { .. })).take(3).collect();
    for (index, (one, ones)) in integers.iter().enumerate() {
        for (other, others) in &integers[..index] {
            for (first, second) in ones.iter().flat_map(|first| others.iter().map(move |second| (first, second))) {
                let mut object = plain.clone();
                object.extend([(one.key.clone(), first.clone()), (other.key.clone(), second.clone())]);
                objects.push(object.into());
            }
        }
    }
    objects.truncate(2 * MAX_EDGES);
    objects
}

fn distinct(values: Vec<Value>) -> Vec<Value> {
    let mut kept = Vec::new();
    for value in values {
        if !kept.contains(&value) {
            kept.push(value);
        }
    }
    kept
}
