//! Makes a failing input small. It works on the JSON, so that an edge value shrinks as a random one does.

use proptest::num::i128::BinarySearch;
use proptest::strategy::ValueTree;
use serde_json::Value;
use toolwright_core::internal::util::{elements, members};

use super::edges::integer;
use super::subject::{Fault, FaultKind, Subject, Verdict};

const MAX_CALLS: usize = 1000;
/// Each call that fails in this way takes the whole timeout.
const MAX_TIMEOUTS: usize = 3;

struct Shrinker<'a> {
    subject: &'a Subject<'a>,
    smallest: Fault,
    calls_left: usize,
}

pub(super) async fn shrink(subject: &Subject<'_>, fault: Fault) -> Fault {
    let mut shrinker = Shrinker { subject, smallest: fault, calls_left: MAX_CALLS };
    loop {
        let before = shrinker.smallest.input.clone();
        let mut pending = vec![String::new()];
        while let Some(pointer) = pending.pop() {
            shrinker.shrink_at(&pointer).await;
            let value = shrinker.at(&pointer);
            pending.extend((0..elements(&value).len()).map(|index| format!("{pointer}/{index}")));
            pending.extend(
                members(&value).map(|(key, _)| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))),
            );
        }
        if shrinker.smallest.input == before || shrinker.calls_left == 0 {
            return shrinker.smallest;
        }
    }
}

impl Shrinker<'_> {
    fn at(&self, pointer: &str) -> Value {
        self.smallest.input.pointer(pointer).cloned().unwrap_or_default()
    }

    async fn shrink_at(&mut self, pointer: &str) {
        match self.at(pointer) {
            Value::Object(mut object) => {
                for key in object.clone().keys() {
                    let mut without = object.clone();
                    without.retain(|other, _| other != key);
                    if self.try_value(pointer, without.clone().into()).await {
                        object = without;
                    }
                }
            }
            Value::Array(items) => self.shorten(pointer, items, |items| items.into()).await,
            // A shorter string may be refused only because it has lost its format.
            Value::String(text) if self.smallest.kind != FaultKind::Refused => {
                self.shorten(pointer, text.chars().collect(), |chars| String::from_iter(chars).into()).await;
            }
            Value::Number(number) => match number.as_i128() {
                Some(whole) => self.bisect(pointer, whole, integer).await,
                None => {
                    let whole = (number.as_f64().unwrap_or_default() as i64).into();
                    if self.try_value(pointer, integer(whole)).await {
                        self.bisect(pointer, whole, integer).await;
                    }
                }
            },
            _ => {}
        }
    }

    /// Cuts off the end, then the start, and then takes out single parts.
    async fn shorten<T: Clone + Send + Sync>(&mut self, pointer: &str, mut parts: Vec<T>, join: fn(&[T]) -> Value) {
        let length = |value: Value| value.as_str().map_or(elements(&value).len(), |text| text.chars().count());
        self.bisect(pointer, parts.len() as i128, |kept| join(&parts[..kept as usize])).await;
        parts.truncate(length(self.at(pointer)));
        self.bisect(pointer, parts.len() as i128, |kept| join(&parts[parts.len() - kept as usize..])).await;
        parts.drain(..parts.len() - length(self.at(pointer)));
        for index in (0..parts.len().min(50)).rev() {
            let mut without = parts.clone();
            without.remove(index);
            if self.try_value(pointer, join(&without)).await {
                parts = without;
            }
        }
    }

    /// Looks for the number nearest to zero whose value still fails.
    async fn bisect(&mut self, pointer: &str, start: i128, value: impl Fn(i128) -> Value) {
        let mut search = BinarySearch::new(start);
        let mut has_next = search.simplify();
        while has_next {
            let fails = self.try_value(pointer, value(search.current())).await;
            has_next = if fails { search.simplify() } else { search.complicate() };
        }
    }

    /// Keeps the value if the input is valid with it, and fails in the same way.
    async fn try_value(&mut self, pointer: &str, value: Value) -> bool {
        if self.calls_left == 0 {
            return false;
        }
        let mut input = self.smallest.input.clone();
        let Some(place) = input.pointer_mut(pointer) else { return false };
        *place = value;
        if input == self.smallest.input || !self.subject.function.accepts(&input) {
            return input == self.smallest.input;
        }
        self.calls_left -= 1;
        let Verdict::Failed(fault) = self.subject.call(&input).await else { return false };
        if fault.kind == FaultKind::Timeout {
            self.calls_left = self.calls_left.saturating_sub(MAX_CALLS / MAX_TIMEOUTS);
        }
        let is_same = fault.kind == self.smallest.kind;
        if is_same {
            self.smallest = fault;
        }
        is_same
    }
}
