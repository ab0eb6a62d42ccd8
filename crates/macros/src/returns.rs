//! Making a body's `return`s leave only the body, so that the code after it gets their values.
//!
//! A `return` in a closure, an `async` block or an inner function is not the function's own, and a macro may put its
//! arguments in any of those. Wherever that could be so, the word is left as it is.

use crate::tokens::{any_word, code, is_punct, is_word};
use proc_macro::{Delimiter, Group, Spacing, TokenStream, TokenTree};

pub const LABEL: &str = "'__timevar_body";

/// `statements` with a `break` to `LABEL` for each of the function's own `return`s, or `None` if there is none.
pub fn as_breaks(statements: TokenStream) -> Option<TokenStream> {
    let tokens = Vec::from_iter(statements);
    let (mut changed, mut has_changed, mut is_in_doubt) = (TokenStream::new(), false, false);
    for (at, token) in tokens.iter().enumerate() {
        let before = &tokens[..at];
        // Nothing that has `return`s of its own goes on past the end of a statement.
        is_in_doubt = !is_punct(token, ';') && (is_in_doubt || may_begin_own_body(token, before));
        let replacement = match token {
            _ if is_in_doubt => None,
            TokenTree::Group(_) if before.last().is_some_and(|it| is_punct(it, '!')) => None,
            TokenTree::Group(group) => as_breaks(group.stream()).map(|inner| {
                let mut new = Group::new(group.delimiter(), inner);
                new.set_span(group.span());
                TokenTree::from(new).into()
            }),
            _ => is_word(token, "return").then(|| code(&format!("break {LABEL}"), &[])),
        };
        has_changed |= replacement.is_some();
        changed.extend(replacement.unwrap_or_else(|| token.clone().into()));
    }
    has_changed.then_some(changed)
}

pub fn has_return(statements: &TokenStream) -> bool {
    any_word(statements.clone(), &|word| word == "return")
}

fn may_begin_own_body(token: &TokenTree, before: &[TokenTree]) -> bool {
    let keywords = ["async", "fn", "gen", "macro_rules"];
    keywords.iter().any(|it| is_word(token, it)) || is_punct(token, '|') && !is_operator(before)
}

/// Whether a `|` after these tokens surely stands between two values or patterns, and so begins no closure.
fn is_operator(before: &[TokenTree]) -> bool {
    const BEFORE_A_VALUE: [&str; 11] = [
        "break", "const", "if", "in", "match", "move", "mut", "return", "static", "while", "yield",
    ];
    match before {
        [earlier @ .., TokenTree::Punct(bar)] if *bar == '|' => {
            bar.spacing() == Spacing::Joint && is_operator(earlier)
        }
        // These end a label and an attribute.
        [.., quote, TokenTree::Ident(_)] if is_punct(quote, '\'') => false,
        [.., hash, TokenTree::Group(_)] if is_punct(hash, '#') => false,
        [.., word @ TokenTree::Ident(_)] => !BEFORE_A_VALUE.iter().any(|it| is_word(word, it)),
        [.., TokenTree::Group(group)] => {
            matches!(
                group.delimiter(),
                Delimiter::Parenthesis | Delimiter::Bracket
            )
        }
        [.., TokenTree::Literal(_)] => true,
        _ => false,
    }
}
