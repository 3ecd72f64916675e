//! For asking a person in a terminal.

/// The text with its control characters written as escapes, but for line breaks and tabs.
///
/// Print what a model or a tool has written through this. Otherwise a command could redraw the question that asks for
/// its approval.
///
/// ```
/// assert_eq!(toolwright_builtins::printable("rm -r .\r\x1b[Kls\r\n"), "rm -r .\\r\\u{1b}[Kls\n");
/// ```
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for char in text.replace("\r\n", "\n").chars() {
        let changes_direction = matches!(char, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if changes_direction || char.is_control() && !matches!(char, '\n' | '\t') {
            shown.extend(char.escape_default());
        } else {
            shown.push(char);
        }
    }
    shown
}

/// Throws away what has been typed and not yet read. Call it before you ask for an approval, so that an earlier key cannot
/// answer a question that nobody has seen. It does nothing unless standard input is a terminal on Unix.
pub fn discard_typed_ahead() {
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
}
