//! `#[timed]`: the names that it gives, the futures that it follows, and the code that it must not break.
#![deny(warnings)]

mod common;

use common::*;
use std::fmt::{Debug, Display};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use timevar::timed;

const WORK: Duration = Duration::from_millis(5);
const IDLE: Duration = Duration::from_millis(10);

/// Works in each of two polls.
async fn work() -> u8 {
    let mut polls = 0;
    let poll = |_: &mut Context| {
        spin(WORK);
        polls += 1;
        if polls == 2 {
            Poll::Ready(7)
        } else {
            Poll::Pending
        }
    };
    std::future::poll_fn(poll).await
}

/// Gives the output, and the time that was spent between polls.
fn finish<T>(future: impl Future<Output = T>) -> (T, Duration) {
    let (mut future, mut idle) = (pin!(future), Duration::ZERO);
    loop {
        if let Poll::Ready(output) = future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            return (output, idle);
        }
        let start = Instant::now();
        std::thread::sleep(IDLE);
        idle += start.elapsed();
    }
}

type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;
type Reply = Pin<Box<dyn Future<Output = u8>>>;

#[async_trait::async_trait]
trait Store {
    type Pending;
    async fn fetch(&self, key: &str) -> u8;
    fn call(&mut self) -> Self::Pending;
}

struct Disk;

#[async_trait::async_trait]
impl Store for Disk {
    type Pending = Pin<Box<dyn Future<Output = u8> + Sync + Send>>;

    #[timed]
    async fn fetch(&self, key: &str) -> u8 {
        work().await + key.len() as u8
    }

    #[timed]
    fn call(&mut self) -> Self::Pending {
        Box::pin(work())
    }
}

#[timed]
fn opaque<'a>(extra: &'a u8) -> impl Future<Output = u8> + Send + use<'a> {
    spin(WORK);
    async move { work().await + extra }
}

#[timed]
fn pinned() -> Pin<Box<impl std::future::Future<Output = u8>>> {
    Box::pin(work())
}

#[timed]
fn boxed(is_early: bool) -> BoxFuture<'static, u8> {
    if is_early {
        return Box::pin(work());
    }
    Box::pin(std::future::ready(0))
}

#[timed("given a name")]
fn aliased(is_early: bool) -> Reply {
    if is_early {
        return Box::pin(async { work().await });
    }
    Box::pin(std::future::ready(0))
}

#[timed]
fn passed_on(number: u8) -> Reply {
    match number {
        1 | 2 if number > 1 || number == 0 => return Box::pin(work()),
        _ => {}
    }
    Box::pin(std::future::ready(0))
}

#[timed]
#[track_caller]
fn tracked(is_early: bool) -> impl Future<Output = u8> {
    if is_early {
        return work();
    }
    work()
}

/// The output is not known to outlive the box.
#[timed]
fn unbounded<'a, T: Default>() -> Pin<Box<dyn Future<Output = T> + 'a>> {
    Box::pin(async {
        work().await;
        T::default()
    })
}

macro_rules! declare {
    ($name:ident, $result:ty, $body:block) => {
        #[timed]
        fn $name() -> $result $body
    };
}
declare!(declared, impl Future<Output = u8>, { work() });

fn check_future<F: Future<Output = u8>>(name: &str, works: u32, make: impl FnOnce() -> F) {
    let start = Instant::now();
    let (_, idle) = finish(make());
    let busy = start.elapsed() - idle;
    let profile = timevar::snapshot();
    let phase = profile
        .phase(name)
        .unwrap_or_else(|| panic!("{name}: {profile}"));
    let (total, span) = (phase.total_time().wall(), phase.spans().unwrap());
    assert_eq!((phase.count(), span.count()), (1, 1), "{name}");
    // The two clocks may differ a little in rate.
    assert!(
        (works * WORK).mul_f64(0.98) <= total && total <= busy.mul_f64(1.02),
        "{name}: {total:?} of {busy:?}"
    );
    assert!(
        span.total_time().wall() >= (2 * WORK + IDLE).mul_f64(0.98),
        "{name}"
    );
}

#[test]
fn a_returned_future_is_one_call_with_all_its_work_and_none_of_its_waiting() {
    isolated(&[], || {
        assert_eq!(finish(boxed(true)).0 + finish(opaque(&1)).0, 15);
        timevar::init();
        check_future("<Disk as Store>::fetch", 2, || Disk.fetch("key"));
        check_future("<Disk as Store>::call", 2, || Disk.call());
        check_future("opaque", 3, || opaque(&1));
        check_future("pinned", 2, pinned);
        check_future("boxed", 2, || boxed(true));
        check_future("given a name", 2, || aliased(true));
        check_future("passed_on", 2, || passed_on(2));
        check_future("tracked", 2, || tracked(true));
        check_future("unbounded", 2, unbounded);
        check_future("declared", 2, declared);
    });
}

#[timed]
async fn coerced(is_early: bool) -> Box<dyn Display> {
    if is_early {
        return Box::new(1);
    }
    if is_early {
        Box::new(2.0)
    } else {
        Box::new("late")
    }
}

#[timed]
async fn nested<F>(
    parse: F,
) -> Result<(impl Fn(u8) -> u8, &'static [u8]), Box<dyn std::error::Error>>
where
    F: Fn() -> Result<u8, std::num::ParseIntError>,
{
    let first = parse()?;
    Ok((move |second| first + second, &[1, 2]))
}

#[timed]
async fn borrowed(text: &(String,), _: impl Debug) -> &str {
    &text.0
}

#[timed]
fn cloneable() -> impl Future<Output = u8> + Clone {
    std::future::ready(3)
}

#[timed]
fn concrete(slot: &mut u8) -> std::future::Ready<&mut u8> {
    std::future::ready(slot)
}

#[timed]
fn lent(slot: &mut (u8, u8)) -> impl Future<Output = &mut u8> {
    std::future::ready(&mut slot.1)
}

#[timed]
#[track_caller]
fn located() -> impl Future<Output = u32> {
    std::future::ready(std::panic::Location::caller().line())
}

#[timed]
#[rustfmt::skip]
fn one_line<T: Fn(u8) -> u8>(function: T) -> Box<dyn Display> { Box::new(function(1)) }

/// Only the last two `return`s are its own.
#[timed]
#[track_caller]
#[allow(clippy::needless_return, reason = "they are what is tested")]
#[rustfmt::skip]
fn with_inner_returns(mut sum: u8) -> u8 {
    fn inner() -> u8 { return 1 }
    sum += inner();
    macro_rules! in_closure { ($($body:tt)*) => { [0].map(|_| { $($body)* })[0] } }
    sum += in_closure!(return 1);
    let (plain, moved) = (|| return 1, move |_: u8, _: u8| -> u8 { return 1 });
    let nested = |_: u8| || { return 1 };
    sum += plain() + moved(0, 0) + nested(0)() + finish(async { return 1 }).0;
    assert_eq!(stringify!(return), "return");
    if sum > 9 || sum == 0 { return { sum -= 1; sum } }
    return sum;
}

#[timed]
fn diverging() -> u8 {
    panic!("on purpose")
}

#[test]
fn functions_compile_and_answer_as_they_do_without_the_attribute() {
    isolated(&[], || {
        timevar::init();
        let answers = [true, false].map(|is_early| finish(coerced(is_early)).0.to_string());
        assert_eq!(answers, ["1", "late"]);
        assert_eq!(finish(nested(|| "4".parse())).0.unwrap().0(1), 5);
        assert!(finish(nested(|| "x".parse())).0.is_err());
        assert_eq!(finish(borrowed(&("text".into(),), ())).0, "text");
        assert_eq!(finish(cloneable().clone()).0, 3);
        assert_eq!(
            *finish(concrete(&mut 4)).0 + *finish(lent(&mut (0, 5))).0,
            9
        );
        assert_eq!(finish(located()).0, line!());
        assert_eq!(one_line(|number| number + 1).to_string(), "2");
        assert_eq!([0, 10].map(with_inner_returns), [6, 15]);
        assert!(std::panic::catch_unwind(diverging).is_err());
        let profile = timevar::snapshot();
        assert_eq!(
            [
                "coerced",
                "nested",
                "cloneable",
                "concrete",
                "one_line",
                "diverging"
            ]
            .map(|name| count(&profile, name)),
            [2, 2, 1, 1, 1, 1]
        );
        // An ordinary call has a length, which a slice of a future's call has not.
        assert!(profile.phase("one_line").unwrap().max().is_some());
    });
}

struct Lexer<'a>(&'a str);
struct Parser<T>(T);
#[allow(non_camel_case_types)]
struct c_state;

trait Step {
    #[timed]
    fn step(&self) {}
}

impl Lexer<'_> {
    #[timed]
    fn step(&self) -> usize {
        #[timed]
        fn helper() {}
        helper();
        self.0.len()
    }
}

impl Parser<u8> {
    #[timed]
    async fn step() {}
}

impl Parser<String> {
    #[timed]
    fn step() {}
}

impl c_state {
    #[timed]
    fn r#loop(&self) {}
}

impl Step for c_state {}

mod other {
    use timevar::timed;

    pub struct Lexer;

    impl Lexer {
        #[timed]
        pub fn step() {}
    }

    impl<T> super::Parser<T> {
        #[timed]
        pub fn new(value: T) -> Self {
            Self(value)
        }
    }

    impl super::Step for super::Lexer<'_> {
        #[timed]
        fn step(&self) {}
    }

    #[allow(non_snake_case)]
    pub mod Capital {
        #[timevar::timed]
        pub fn step() {}
    }
}

#[test]
fn methods_are_named_after_their_types_and_free_functions_are_not() {
    isolated(&[], || {
        timevar::init();
        Lexer("").step();
        Step::step(&Lexer(""));
        finish(Parser::<u8>::step());
        Parser::<String>::step();
        Parser::new(0);
        c_state.r#loop();
        c_state.step();
        other::Lexer::step();
        other::Capital::step();
        let profile = timevar::snapshot();
        let mut names = Vec::from_iter(profile.phases().iter().map(|phase| phase.name()));
        names.sort_unstable();
        assert_eq!(
            names,
            [
                "<Lexer as Step>::step",
                "Lexer::step",
                "Parser::new",
                "Parser<String>::step",
                "Parser<u8>::step",
                "Step::step",
                "c_state::loop",
                "helper",
                "other::Lexer::step",
                "step",
            ]
        );
    });
}
