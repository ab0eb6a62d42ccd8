//! What `#[timed]` expands to. The attribute reads the function's signature, and picks one form of
//! the macro here. All of it runs on the thread that calls the function.
//!
//! A function that returns a future is one call, made of slices: the function's own body, and then
//! each poll of the future. The first slice counts the call.

use super::future::Call;
use super::{Scope, TimedFuture};
use crate::phase::Phase;
use std::marker::PhantomData;
use std::pin::Pin;

/// The body of a timed function. `$scope` opens its phase, and `$phase` only looks it up.
#[doc(hidden)]
#[macro_export]
macro_rules! __timed {
    // The body is pinned where it is made. Each move of it could put another copy on the stack.
    (async_fn $phase:expr, $future:expr) => {
        $crate::Timed::timed(::core::pin::pin!($future), $phase).await
    };
    (impl_future $phase:expr, $body:expr) => {{
        let (_guard, call) = $crate::__timed!(@begin $phase);
        call.timed($body)
    }};
    (boxed_impl_future $phase:expr, $body:expr) => {
        ::std::boxed::Box::pin($crate::__timed!(impl_future $phase, $body))
    };
    // Only the compiler can tell whether a named type is an alias of a boxed future.
    (named_type $type:ty, $scope:expr, $phase:expr, $body:expr) => {{
        let returns = $crate::__private::Returns::<$type>::NEW;
        let (_guard, call) = if returns.is_boxed_future() {
            $crate::__timed!(@begin $phase)
        } else {
            ($scope, $crate::__private::FutureCall::INERT)
        };
        #[allow(unused_braces, break_with_label_and_loop, clippy::diverging_sub_expression)]
        let result: $type = $body;
        #[allow(unreachable_code)]
        return returns.timed(call, result);
    }};
    (@begin $phase:expr) => {
        if $crate::__private::is_started() {
            $crate::__private::FutureCall::begin($phase)
        } else {
            ($crate::Scope::__INERT, $crate::__private::FutureCall::INERT)
        }
    };
    (@site $name:literal, $has_receiver:literal) => {{
        struct __Inner;
        static SITE: $crate::__private::Site =
            $crate::__private::Site::of_function($crate::__private::Function {
                name: $name,
                has_receiver: $has_receiver,
                module: ::core::module_path!(),
                inner_type: ::core::any::type_name::<__Inner>,
            });
        &SITE
    }};
}

/// Stands for a value in code that is compiled for its type alone, and takes no room on the stack.
pub fn value_of_type<T>() -> T {
    unreachable!("the attribute calls this only under `if false`")
}

/// A call of a function that returns a future. It holds the phase, if the call was recorded.
#[derive(Debug)]
pub struct FutureCall(Option<Phase>);

impl FutureCall {
    /// A call that was not recorded.
    pub const INERT: Self = Self(None);

    /// Counts the call, and gives the guard that times the function's own body.
    pub fn begin(phase: Phase) -> (Scope, Self) {
        let recorded = phase.group().is_recording().then_some(phase);
        (phase.enter_slice(true), Self(recorded))
    }

    /// Adds the polls of `future` to the call.
    #[inline]
    pub fn timed<F: Future>(self, future: F) -> TimedFuture<F> {
        TimedFuture {
            call: Call::counted(self.0),
            future,
        }
    }

    /// Runs a function's body as a closure, so that a `return` in it gives its value to the caller
    /// of this. The bound makes it `FnOnce`, which may return what it borrows.
    #[inline(always)]
    pub fn run_body<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
}

/// Chooses, at compile time, what to do with a function's result of type `R`.
///
/// Its own methods exist only where `R` is a boxed future. For any other type, a method call falls
/// through `Deref` to the methods of `ReturnsValue`.
#[derive(Debug)]
pub struct Returns<R>(PhantomData<fn() -> R>);

impl<R> Returns<R> {
    /// The only value.
    pub const NEW: Self = Self(PhantomData);
}

impl<R: BoxedFuture> Returns<R> {
    /// True.
    pub fn is_boxed_future(&self) -> bool {
        true
    }

    /// Adds the polls of `future` to the call. A call that was not recorded allocates nothing.
    pub fn timed(&self, call: FutureCall, future: R) -> R {
        match call.0 {
            Some(_) => future.boxed_again(call),
            None => future,
        }
    }
}

impl<R> std::ops::Deref for Returns<R> {
    type Target = ReturnsValue;

    #[inline(always)]
    fn deref(&self) -> &ReturnsValue {
        &ReturnsValue
    }
}

/// The methods of [`Returns`] for a result that is not a boxed future.
#[derive(Debug)]
pub struct ReturnsValue;

impl ReturnsValue {
    /// False.
    #[inline(always)]
    pub fn is_boxed_future(&self) -> bool {
        false
    }

    /// Gives `result` back.
    #[inline(always)]
    pub fn timed<R>(&self, _: FutureCall, result: R) -> R {
        result
    }
}

/// `Pin<Box<dyn Future>>`, with or without `Send` and `Sync`.
pub trait BoxedFuture {
    /// A future of the same type, whose polls are added to `call`.
    fn boxed_again(self, call: FutureCall) -> Self;
}

macro_rules! boxed_future {
    ($($auto_trait:ident)*) => {
        impl<'a, T> BoxedFuture for Pin<Box<dyn Future<Output = T> $(+ $auto_trait)* + 'a>> {
            fn boxed_again(self, call: FutureCall) -> Self {
                let timed: Pin<Box<dyn Future<Output = T> $(+ $auto_trait)* + '_>> =
                    Box::pin(call.timed(self));
                // SAFETY: only the lifetime changes. The new future holds the old one, which is valid
                // for `'a`, and nothing else that borrows. A safe cast would need `T: 'a`, which the
                // user's function need not promise.
                unsafe { std::mem::transmute::<_, Self>(timed) }
            }
        }
    };
}

boxed_future!();
boxed_future!(Send);
boxed_future!(Sync);
boxed_future!(Send Sync);
