//! Resolves one URI against another, as RFC 3986 does. A URI here is only a name: nothing is fetched.

/// `reference` has no fragment.
pub(super) fn join(base: &str, reference: &str) -> String {
    if reference.is_empty() {
        return base.to_owned();
    }
    if reference.split('/').next().is_some_and(|first| first.contains(':')) {
        return reference.to_owned();
    }
    let (scheme, rest) = base.split_at(base.find(':').map_or(0, |colon| colon + 1));
    if reference.starts_with("//") {
        return format!("{scheme}{reference}");
    }
    let host_end = rest.strip_prefix("//").map_or(0, |host| 2 + host.find('/').unwrap_or(host.len()));
    let (host, path) = rest.split_at(host_end);
    let mut segments: Vec<&str> = path.split('/').collect();
    segments.pop();
    if reference.starts_with('/') || segments.is_empty() && !host.is_empty() {
        segments = vec![""];
    }
    for segment in reference.trim_start_matches('/').split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop_if(|last| !last.is_empty())),
            _ => segments.push(segment),
        }
    }
    format!("{scheme}{host}{}", segments.join("/"))
}
