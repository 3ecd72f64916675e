//! Reads a command that bash would run as one program with plain arguments.

/// Outside quotes, beside letters and digits. Any other character may mean something to bash.
const PLAIN: &str = "-_./:=,+@%*?^";
/// All that keeps its meaning between double quotes.
const SPECIAL_IN_QUOTES: &str = "$`\\!";

/// Its words, without their quotes. `None` for anything else, such as a list, a pipe, a redirection or an expansion.
pub(super) fn simple_words(command: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for char in command.chars() {
        match (quote, char) {
            (None, ' ' | '\t') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(char);
                word.get_or_insert_default();
            }
            (Some(open), _) if char == open => quote = None,
            (Some('"'), _) if SPECIAL_IN_QUOTES.contains(char) => return None,
            // Bash expands it only at the start of a word, or after `=` or `:`. That runs nothing.
            (None, '~') if word.is_some() => word.get_or_insert_default().push(char),
            (None, _) if !char.is_alphanumeric() && !PLAIN.contains(char) => return None,
            _ => word.get_or_insert_default().push(char),
        }
    }
    words.extend(word);
    // After an assignment, the next word would be the program.
    let has_program = words.first().is_some_and(|first| !first.contains('='));
    if quote.is_none() && has_program { Some(words) } else { None }
}
