//! Valid strings of each known `format`: a plain one first, and then those at its edges.

pub(super) fn samples(format: &str) -> Option<&'static [&'static str]> {
    Some(match format {
        "date" => &["2024-02-29", "0001-01-01", "9999-12-31", "1970-01-01"],
        "date-time" => {
            &["2024-02-29T12:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999Z", "1969-12-31T23:59:59-12:00"]
        }
        "time" => &["12:00:00Z", "00:00:00Z", "23:59:59.999+14:00"],
        "partial-date-time" => &["2024-02-29T12:00:00", "0001-01-01T00:00:00", "9999-12-31T23:59:59.999"],
        "partial-time" => &["12:00:00", "00:00:00", "23:59:59.999"],
        "duration" => &["PT1H", "PT0S", "P400DT23H59M59S"],
        "uuid" => &["123e4567-e89b-42d3-a456-426614174000", "00000000-0000-0000-0000-000000000000"],
        // Names that never resolve, and addresses that are kept for documents: a tool may connect to what it is given.
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" => {
            &["https://example.invalid/", "https://user@example.invalid:8443/a%20b/../c?d=e&f#g"]
        }
        "email" | "idn-email" => &["ada@example.invalid", "a.b+c@sub.example.invalid"],
        "hostname" | "idn-hostname" => &["example.invalid", "a-1.b.example.invalid"],
        "ipv4" => &["192.0.2.1", "203.0.113.255"],
        "ipv6" => &["2001:db8::1", "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff"],
        "ip" => &["192.0.2.1", "2001:db8::1"],
        "byte" | "base64" => &["YQ==", ""],
        "json-pointer" => &["/a", "", "/a~1b/0"],
        "regex" => &["a", "^(a|b)*$"],
        _ => return None,
    })
}
