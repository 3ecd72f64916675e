//! Finds files by name, and lines in them. Like ripgrep, it leaves out what is hidden or ignored.

use std::io;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::gitignore::Gitignore;
use ignore::{DirEntry, WalkBuilder};
use toolwright_core::{Call, ForModel, Tool, tool, toolbox};

use super::folder::{Folder, Location};
use crate::util::{only_tool, shortened};

const MAX_FOUND: usize = 200;
const MAX_LINE_CHARS: usize = 300;
const MAX_LINE_BYTES: usize = 20_000_000;
const RULE_FILES: [&str; 2] = [".ignore", ".gitignore"];
const LEFT_OUT: &str = "Hidden and ignored files are left out unless `path` names them, and no binary file is read.";

/// The tool `find_files`, which lists the files under `root` that match a glob.
///
/// # Errors
///
/// If `root` is no folder that can be opened.
pub fn find_files(root: impl AsRef<Path>) -> io::Result<Tool> {
    Ok(only_tool(Finder(Folder::open("find_files", root.as_ref())?).into_tools()))
}

/// The tool `search_files`, which lists the lines under `root` that match a regular expression.
///
/// # Errors
///
/// If `root` is no folder that can be opened.
pub fn search_files(root: impl AsRef<Path>) -> io::Result<Tool> {
    Ok(only_tool(Searcher(Folder::open("search_files", root.as_ref())?).into_tools()))
}

struct Finder(Folder);

#[toolbox]
impl Finder {
    /// Find the files of the project by name. Use it when you do not know where a file is. It leaves out hidden files
    /// and what git ignores, and does not look inside files.
    #[tool(blocking, read_only, private_data, untrusted_output)]
    fn find_files(
        &self,
        #[context] call: &Call,
        /// A glob, such as `*.rs` or `src/**/test_*.py`. One without a slash matches in any folder.
        #[arg(max_length = 1000)]
        pattern: &str,
        /// The folder to look in. The whole project by default.
        path: Option<&str>,
    ) -> Result<String, ForModel> {
        let files = files(&self.0, path, Some(pattern), call).map_err(ForModel::new)?;
        Ok(report(files.take(MAX_FOUND + 1).map(|file| file.display().to_string()).collect()))
    }
}

struct Searcher(Folder);

#[toolbox]
impl Searcher {
    /// Find the lines of the project's files that match a regular expression. Use it to learn where something is
    /// defined or used. It leaves out hidden and binary files, and what git ignores.
    #[tool(blocking, read_only, private_data, untrusted_output)]
    fn search_files(
        &self,
        #[context] call: &Call,
        /// A regular expression, as ripgrep takes it. It matches within one line.
        #[arg(min_length = 1, max_length = 1000)]
        pattern: &str,
        /// The file or the folder to search. The whole project by default.
        path: Option<&str>,
        /// Only the files that match this glob, such as `*.rs`.
        #[arg(max_length = 1000)]
        glob: Option<&str>,
        /// Whether capitals and small letters match each other.
        #[arg(default)]
        ignore_case: bool,
    ) -> Result<String, ForModel> {
        let matcher =
            RegexMatcherBuilder::new().case_insensitive(ignore_case).multi_line(true).crlf(true).build(pattern);
        let matcher = matcher.map_err(|error| ForModel::new(format!("`pattern` is no valid expression: {error}")))?;
        let mut searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_LINE_BYTES))
            .build();
        let mut found = Vec::new();
        for path in files(&self.0, path, glob, call).map_err(ForModel::new)? {
            let given = path.display().to_string();
            // The walk goes by names, so a file may have become a link since.
            let Ok(file) = (Location { dir: &self.0.dir, path: &path, given: &given }).open_file() else { continue };
            let add = |number: u64, line: &str| {
                found.push(format!("{given}:{number}:{}", near_match(&matcher, line.trim_end())));
                Ok(found.len() <= MAX_FOUND)
            };
            if let Err(error) = searcher.search_reader(&matcher, file, Lossy(add)) {
                found.push(format!("[{given} was not searched to its end: {error}]"));
            }
            if found.len() > MAX_FOUND {
                break;
            }
        }
        Ok(report(found))
    }
}

/// Sorted, and relative to the folder. No link is followed.
fn files(
    folder: &Folder,
    path: Option<&str>,
    glob: Option<&str>,
    call: &Call,
) -> Result<impl Iterator<Item = PathBuf>, String> {
    let location = folder.locate(path.unwrap_or("."))?;
    let inside = folder.dir.canonicalize(location.path).map_err(|error| location.explain(error))?;
    let root = &folder.real_path;
    let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| compile(folder.locate(glob)?.path)).transpose()?;
    let start = root.join(&inside);
    // The walker would read the rules of every folder above the start, also outside the root.
    let above: Vec<&Path> = start.ancestors().skip(1).take_while(|above| above.starts_with(root)).collect();
    if !above.iter().copied().chain([start.as_path()]).all(has_plain_rules) {
        return Err("a `.gitignore` or an `.ignore` here is a pipe or a device; remove it".to_owned());
    }
    let files = above.iter().flat_map(|above| RULE_FILES.map(|name| above.join(name)));
    let rules: Vec<Gitignore> = files.map(|file| Gitignore::new(file).0).collect();
    let is_walked = move |entry: &DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let mut matches = rules.iter().map(|rules| rules.matched(entry.path(), is_folder));
        let is_ignored = matches.find(|found| !found.is_none()).is_some_and(|nearest| nearest.is_ignore());
        !is_ignored && (!is_folder || has_plain_rules(entry.path()))
    };
    let mut walk = WalkBuilder::new(&start);
    let walk = walk
        .parents(false)
        .require_git(false)
        .git_global(false)
        .filter_entry(is_walked)
        .sort_by_file_name(Ord::cmp)
        .build();
    Ok(walk.take_while(|_| !call.is_cancelled()).filter_map(move |entry| {
        let entry = entry.ok().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))?;
        let (from_root, from_start) = (entry.path().strip_prefix(root).ok()?, entry.path().strip_prefix(&start).ok()?);
        let is_wanted = glob.as_ref().is_none_or(|glob| glob.is_match(from_root) || glob.is_match(from_start));
        if is_wanted { Some(from_root.to_owned()) } else { None }
    }))
}

/// Reading a pipe would wait for ever.
fn has_plain_rules(folder: &Path) -> bool {
    RULE_FILES
        .iter()
        .filter_map(|name| folder.join(name).metadata().ok())
        .all(|rules| rules.is_file() || rules.is_dir())
}

/// The part of a long line where the match is.
fn near_match(matcher: &RegexMatcher, line: &str) -> String {
    let found = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = (0..=found.saturating_sub(MAX_LINE_CHARS / 2)).rfind(|start| line.is_char_boundary(*start));
    match start {
        Some(start @ 1..) => format!("[{start} bytes before] {}", shortened(&line[start..], MAX_LINE_CHARS)),
        _ => shortened(line, MAX_LINE_CHARS),
    }
}

fn compile(glob: &Path) -> Result<GlobMatcher, String> {
    let glob = glob.to_string_lossy();
    if glob.starts_with('!') {
        return Err("a glob cannot start with `!`; name the files that you want".to_owned());
    }
    let glob = if glob.contains('/') { glob.trim_start_matches("./").to_owned() } else { format!("**/{glob}") };
    let built = GlobBuilder::new(&glob).literal_separator(true).build();
    Ok(built.map_err(|error| format!("the glob is not valid: {}", error.kind()))?.compile_matcher())
}

fn report(mut found: Vec<String>) -> String {
    if found.is_empty() {
        return format!("Nothing matches. {LEFT_OUT}");
    }
    if found.len() > MAX_FOUND {
        found.truncate(MAX_FOUND);
        found.push(format!("[These are the first {MAX_FOUND}. Narrow the search to see others.]"));
    }
    found.join("\n")
}
