//! Lists of programs, flags and endings, each written as one string with spaces between its words.

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| word == it)
}

/// Whether `word` begins with one of the words of `list`.
#[cfg(target_os = "linux")]
pub fn has_prefix_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|it| word.starts_with(it))
}
