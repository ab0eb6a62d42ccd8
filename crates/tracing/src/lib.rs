//! A [`Layer`] that turns the spans a program already has into timevar phases.
//!
//! ```
//! use tracing_subscriber::prelude::*;
//! timevar::init();
//! tracing_subscriber::registry().with(timevar_tracing::layer()).init();
//! tracing::info_span!("parse").in_scope(|| ());
//! assert_eq!(timevar::snapshot().phase("parse").unwrap().count(), 1);
//! ```

use std::cell::{Cell, RefCell};
use timevar::{Group, Phase, Token};
use tracing_core::span::{Attributes, Id};
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Times each span, while it is entered, as the phase of its name.
///
/// The phase's group is the crate in the span's target. Each entry is a call, so an instrumented
/// future counts one per poll.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TimevarLayer;

/// The layer.
pub fn layer() -> TimevarLayer {
    TimevarLayer
}

const CACHED_CALLSITES: usize = 128;

struct Local {
    /// By the address of their metadata.
    callsites: [Cell<Option<(&'static Metadata<'static>, Phase)>>; CACHED_CALLSITES],
    /// Most spans are entered once, straight after they are made. This saves those a trip to the registry.
    newest: Cell<Option<(u64, Phase)>>,
    entered: RefCell<Vec<(u64, Token)>>,
}

thread_local! {
    static LOCAL: Local = const {
        Local { callsites: [const { Cell::new(None) }; CACHED_CALLSITES], newest: Cell::new(None), entered: RefCell::new(Vec::new()) }
    };
}

impl Local {
    #[inline]
    fn phase(&self, callsite: &'static Metadata<'static>) -> Phase {
        #[cold]
        fn named(callsite: &Metadata) -> Phase {
            Phase::in_group(
                Group::new(callsite.target().split("::").next().unwrap_or_default()),
                callsite.name(),
            )
        }
        let slot = &self.callsites[std::ptr::from_ref(callsite).addr() / 8 % CACHED_CALLSITES];
        let cached = slot
            .get()
            .filter(|cached| std::ptr::eq(cached.0, callsite))
            .unwrap_or_else(|| (callsite, named(callsite)));
        slot.set(Some(cached));
        cached.1
    }
}

// A thread that is past its destructors has no `LOCAL`, and its spans go untimed.
impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TimevarLayer {
    fn on_new_span(&self, span: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let _ = LOCAL.try_with(|local| local.newest.set(Some((id.into_u64(), local.phase(span.metadata())))));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        let _ = LOCAL.try_with(|local| {
            let newest =
                local.newest.take().filter(|newest| newest.0 == id.into_u64()).map(|newest| newest.1);
            let phase = newest.or_else(|| context.metadata(id).map(|callsite| local.phase(callsite)))?;
            local
                .entered
                .try_borrow_mut()
                .ok()
                .map(|mut entered| entered.push((id.into_u64(), timevar::push(phase))))
        });
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        let _ = LOCAL.try_with(|local| {
            let mut entered = local.entered.try_borrow_mut().ok()?;
            let at = entered.iter().rposition(|entered| entered.0 == id.into_u64())?;
            // Spans entered since then end with this one, and are counted as left open.
            let token = entered[at..].iter().map(|entered| entered.1).find(|token| token.to_bits() != 0);
            entered.truncate(at);
            token.map(timevar::pop)
        });
    }
}
