//! Builds ordered collections.

/// As `collect`, which would compile a sort and a bulk load for each type of map or set.
pub(crate) fn tree<T, C: Default + Extend<T>>(items: impl IntoIterator<Item = T>) -> C {
    let mut tree = C::default();
    tree.extend(items);
    tree
}
