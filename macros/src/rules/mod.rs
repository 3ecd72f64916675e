//! Rules that hold both when a tool compiles and when its toolbox is built.
//!
//! The runtime crate compiles these same files through `__shared_rules!`, so they use only the
//! standard library and `strsim`.

pub mod description;
pub mod docs;
pub mod names;
pub mod pattern;

macro_rules! source_of {
    ($($module:literal),*) => {
        concat!($("pub mod ", $module, " {\n", include_str!(concat!($module, ".rs")), "}\n"),*)
    };
}

pub const SOURCE: &str = source_of!("description", "docs", "names", "pattern");
