//! Sorting with one copy of the algorithm. The standard library's is compiled again for each type and closure.

use std::cmp::Ordering;

/// A stable sort.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let mut order = order_of(items.len(), &|one, other| compare(&items[one], &items[other]));
    for start in 0..order.len() {
        // Follows each cycle of the permutation once, and marks its places as settled.
        let mut place = start;
        while order[place] != start {
            let source = std::mem::replace(&mut order[place], place);
            items.swap(place, source);
            place = source;
        }
        order[place] = place;
    }
}

/// In order, and each once.
pub fn sorted_set<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    sort_by(&mut items, T::cmp);
    items.dedup();
    items
}

fn order_of(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    // For a small `Copy` type, the standard library would add a sorting network of 8 kB.
    struct Place(usize);
    let mut order: Vec<Place> = (0..length).map(Place).collect();
    order.sort_unstable_by(|Place(one), Place(other)| compare(*one, *other).then(one.cmp(other)));
    order.into_iter().map(|Place(place)| place).collect()
}
