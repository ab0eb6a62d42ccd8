//! The `#[timed]` attribute. Use it as `timevar::timed`.
//!
//! It runs in the compiler. It reads only a function's signature, which spares every user the build
//! of a Rust parser, and wraps the body in one form of timevar's hidden macro `__timed!`. A function
//! that compiles without the attribute must compile with it, and do the same.

mod function;
mod returns;
mod tokens;

use function::{Function, ResultKind, with_impl_inferred};
use proc_macro::{Delimiter, Group, Literal, TokenStream, TokenTree};
use returns::{LABEL, as_breaks, has_return};
use tokens::{any_word, code, is_punct};

/// Times every call of a function as a phase.
///
/// It takes what `scope!` takes: `#[timed("lex")]`, `#[timed(group: "io", "read")]` or
/// `#[timed(Pass::Import)]`. With no argument, a free function's phase has the function's name. A
/// method's is `Lexer::step` or `<Lexer as Iterator>::next`, with the type's modules but not its crate.
///
/// An `async fn` is timed as by `Timed::timed`. So is the future that a function returns as
/// `impl Future` or as `Pin<Box<dyn Future>>`, under any alias, which covers `#[async_trait]`. Such
/// a function's own body is part of the same call.
///
/// An `async fn`'s future grows by about 100 bytes, and by at most one more copy of its arguments.
/// What its body holds is never copied, so the stack that it needs hardly grows either.
///
/// A future cannot be wrapped if the signature fixes its type, as `JoinHandle<T>` and
/// `impl Future + Clone` do, or if it is inside another value, such as a `Result`. Then only the
/// function's own body is timed.
#[proc_macro_attribute]
pub fn timed(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let Some(function) = Function::parse(item.clone()) else {
        let error = r##"::core::compile_error!("#[timed] goes on a function with a body"); #"##;
        return code(error, &[&item]);
    };
    let site = Site::new(&function, &arguments);
    let (mut body, statements) = split_inner_attributes(function.body.stream());
    body.extend(if function.is_async {
        time_async_body(&function, &site, &statements)
    } else {
        time_body(&function, &site, &statements)
    });
    let body = block(&function, body);
    function.signature.into_iter().chain(body).collect()
}

/// Expressions for the function's phase.
struct Site {
    /// Opens the phase, and gives its guard.
    scope: TokenStream,
    /// Gives the phase.
    phase: TokenStream,
}

impl Site {
    fn new(function: &Function, arguments: &TokenStream) -> Self {
        if !arguments.is_empty() {
            return Self {
                scope: code("::timevar::scope!(#)", &[arguments]),
                phase: code("::timevar::__phase!(#)", &[arguments]),
            };
        }
        let name = TokenTree::from(Literal::string(&function.name)).into();
        let has_receiver = code(&function.has_receiver.to_string(), &[]);
        let site = code("::timevar::__timed!(@site #, #)", &[&name, &has_receiver]);
        Self {
            scope: code("::timevar::Scope::__at(#, true)", &[&site]),
            phase: code("#.phase()", &[&site]),
        }
    }
}

fn time_async_body(function: &Function, site: &Site, statements: &TokenStream) -> TokenStream {
    // An async block takes its type from its first `return`. This one never runs. It gives the block
    // the function's type, so that the body's own results are coerced to that, as they were before.
    let typed = match &function.result_type[..] {
        [] => statements.clone(),
        [never] if is_punct(never, '!') => statements.clone(),
        result_type => code(
            "if false { return ::timevar::__private::value_of_type::<#>(); } #",
            &[&with_impl_inferred(result_type), statements],
        ),
    };
    code(
        "::timevar::__timed!(async_fn #, async move #)",
        &[&site.phase, &block(function, typed)],
    )
}

fn time_body(function: &Function, site: &Site, statements: &TokenStream) -> TokenStream {
    let result_type = TokenStream::from_iter(function.result_type.clone());
    // A closure catches every `return`, even one that a macro makes. But it would hide the caller from
    // `#[track_caller]`, and bodies that show no sign of a future are not put in one.
    let is_closure = !function.tracks_caller
        && (any_word(result_type.clone(), &|word| word.contains("Fut"))
            || has_return(statements) && function.body_has("async"));
    let with_breaks = as_breaks(statements.clone()).filter(|_| !is_closure);
    let inner = with_breaks.as_ref().unwrap_or(statements);
    let body = block(function, inner.clone());
    let evaluated = |annotation: TokenStream| {
        if is_closure {
            let template = "::timevar::__private::FutureCall::run_body(|| # #)";
            code(template, &[&annotation, &body])
        } else if with_breaks.is_some() {
            code(&format!("{LABEL}: #"), &[&body])
        } else {
            body.clone()
        }
    };
    let opaque = |form| {
        let parts = [
            &code(form, &[]),
            &site.phase,
            &evaluated(TokenStream::new()),
        ];
        code("::timevar::__timed!(# #, #)", &parts)
    };
    // Behind `impl Future` all results have one type, so either all are wrapped or none is.
    let wraps_all = is_closure || !has_return(inner);
    match function.result_kind() {
        ResultKind::ImplFuture if wraps_all => opaque("impl_future"),
        ResultKind::BoxedImplFuture if wraps_all => opaque("boxed_impl_future"),
        ResultKind::Named => {
            let body = evaluated(code("-> #", &[&result_type]));
            let parts = [&result_type, &site.scope, &site.phase, &body];
            code("::timevar::__timed!(named_type #, #, #, #)", &parts)
        }
        _ => code("let __timevar_guard = #; #", &[&site.scope, statements]),
    }
}

/// Braces with the span of the function's own, which gives the block the rules of the user's edition.
fn block(function: &Function, statements: TokenStream) -> TokenStream {
    let mut block = Group::new(Delimiter::Brace, statements);
    block.set_span(function.body.span());
    TokenTree::from(block).into()
}

/// Takes off any `#![…]`, which has to stay first in the function's body.
fn split_inner_attributes(body: TokenStream) -> (TokenStream, TokenStream) {
    let mut tokens = Vec::from_iter(body);
    let is_attribute = |three: &&[TokenTree]| matches!(three, [hash, bang, _] if is_punct(hash, '#') && is_punct(bang, '!'));
    let rest = tokens.split_off(3 * tokens.chunks(3).take_while(is_attribute).count());
    (tokens.into_iter().collect(), rest.into_iter().collect())
}
