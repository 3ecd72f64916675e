//! Tools in a crate that forbids all it can, renames the dependency, and shadows the prelude.
//!
//! That it compiles without a warning is the test. A link to [`count_letters()`] resolves too.

#![forbid(unsafe_code, unused, nonstandard_style, rust_2018_idioms, non_local_definitions)]
#![deny(warnings, missing_docs, unreachable_pub, missing_debug_implementations, missing_copy_implementations)]
#![deny(unused_qualifications, unused_results, trivial_casts, single_use_lifetimes, unnameable_types)]
#![deny(clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::panic, clippy::absolute_paths)]

use std::future::ready;

use renamed::{tool, tools, Call, Tools};

const REPEAT: &str = "Repeat a word. Use it to make a point. Do not use it for anything long.";

/// Count the letters of a word. Use it for spelling questions. It does not count spaces.
///
/// # Errors
///
/// If the word is empty.
#[tool(crate = renamed, strict, example = { "word": "tree" }, timeout = "1s")]
pub async fn count_letters(
    /// The word.
    word: &str,
    /// Letters to leave out.
    #[arg(default, max_items = 5)]
    skip: &[char],
    #[context] _call: &Call,
) -> Result<usize, &'static str> {
    let count = ready(word.chars().filter(|letter| !skip.contains(letter)).count()).await;
    (!word.is_empty()).then_some(count).ok_or("the word is empty")
}

#[tool(crate = renamed, description = REPEAT, allow(undocumented_arguments))]
fn repeat(word: &str, #[arg(default = 2, maximum = 9)] times: usize) -> String {
    word.repeat(times)
}

/// The tools of this crate.
pub fn all() -> Tools {
    let mut all = tools![count_letters, repeat, shadowed::first_word];
    all.extend(methods::Counter(7).into_tools());
    all
}

/// A module with only methods.
pub mod methods {
    use renamed::{tool, toolbox};

    /// Holds a number.
    #[derive(Clone, Copy, Debug)]
    pub struct Counter(pub u128);

    #[toolbox(crate = renamed)]
    impl Counter {
        /// Read the counter. Use it to learn the current count. It does not change it.
        #[tool]
        const fn read_counter(&self) -> u128 {
            self.0
        }
    }
}

/// A module where the prelude's names mean something else.
pub mod shadowed {
    macro_rules! shadow {
        ($($name:ident)*) => {$(
            #[doc = "Not the prelude's."]
            #[derive(Clone, Copy, Debug)]
            pub struct $name;
        )*};
    }

    shadow!(Result Option Box String Vec Some None Ok Err Send Sync Default Into From Future Value);

    /// Give the first word of a text. Use it to find a greeting. It does not translate.
    #[renamed::tool(crate = renamed, strict, example = { "text": "Hello there" })]
    #[must_use]
    pub fn first_word(
        /// The text.
        #[arg(default = "hi you", min_length = 1)]
        text: &str,
    ) -> &str {
        text.split(' ').next().unwrap_or(text)
    }
}
