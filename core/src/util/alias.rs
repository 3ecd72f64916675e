//! Stand-ins for names that an API refuses.

use std::collections::HashMap;

use super::hash::Fnv;
use super::sort::sorted_set;

/// An alias for each of `names` that is not valid. It differs from every other name and alias, and does not depend on
/// their order. A valid name has at most `longest` ASCII characters, and may hold letters, digits, `_` and `-`.
pub(crate) fn aliases(names: Vec<&str>, is_valid: fn(&str) -> bool, longest: usize) -> HashMap<String, String> {
    let names = sorted_set(names);
    let plain = |name: &str| -> String {
        name.chars().map(|char| if is_valid(char.encode_utf8(&mut [0; 4])) { char } else { '_' }).collect()
    };
    let mut users: HashMap<String, usize> = HashMap::new();
    for name in &names {
        *users.entry(plain(name)).or_default() += 1;
    }
    let mut aliases = HashMap::new();
    for name in names.iter().filter(|name| !is_valid(name)) {
        let mut alias = plain(name);
        if users[&alias] > 1 || !is_valid(&alias) {
            let start: String = alias.chars().take(longest - 9).collect();
            let mut hash = Fnv::of(name) as u32;
            while users.contains_key(&alias) {
                alias = format!("{start}_{hash:08x}");
                hash = hash.wrapping_add(1);
            }
            users.insert(alias.clone(), 1);
        }
        aliases.insert((*name).to_owned(), alias);
    }
    aliases
}
