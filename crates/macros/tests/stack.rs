//! What `#[timed]` adds to an async function's future and stack. It is here because the library's own
//! tests are optimised, and an unoptimised build makes the most copies.
#![cfg(unix)]

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use timevar::timed;

type Reply = Pin<Box<dyn Future<Output = u8>>>;

#[async_trait::async_trait]
trait Store {
    async fn fetch(&self, key: &str) -> u8;
    fn call(&self) -> Reply;
}

fn finish(future: impl Future<Output = u8>) {
    let mut context = Context::from_waker(Waker::noop());
    assert_eq!(Box::pin(future).as_mut().poll(&mut context), Poll::Ready(1));
}

/// The same functions with and without the attribute, around a buffer that dwarfs all else.
macro_rules! around_a_buffer {
    ($module:ident $(#[$attribute:meta])?) => {
        mod $module {
            use super::*;

            pub struct Server;

            $(#[$attribute])?
            async fn read() -> u8 {
                let buffer = [1; BUFFER_BYTES];
                std::hint::black_box(&buffer);
                std::future::ready(()).await;
                std::hint::black_box(&buffer)[0]
            }

            $(#[$attribute])?
            async fn parse<T: From<u8>>() -> Result<T, ()> {
                Ok(read().await.into())
            }

            impl Server {
                $(#[$attribute])?
                pub async fn serve(&self) -> u8 {
                    parse().await.unwrap()
                }
            }

            #[async_trait::async_trait]
            impl Store for Server {
                $(#[$attribute])?
                async fn fetch(&self, _: &str) -> u8 {
                    self.serve().await
                }

                $(#[$attribute])?
                fn call(&self) -> Reply {
                    Box::pin(async { Server.fetch("").await })
                }
            }
        }
    };
}
around_a_buffer!(plain);
around_a_buffer!(with_attribute #[timed]);

const BUFFER_BYTES: usize = 256 << 10;

/// How far below this function's frame `work` writes to the stack.
fn stack_used_by(work: fn()) -> usize {
    const PAINTED: usize = 32 * BUFFER_BYTES;
    #[inline(never)]
    fn paint() -> *const u8 {
        std::hint::black_box(&[std::hint::black_box(0xA5u8); PAINTED]).as_ptr()
    }
    let measure = move || {
        // A thread's first event uses more stack than later ones.
        drop(timevar::scope!("first"));
        let bottom = paint();
        std::hint::black_box(work)();
        // SAFETY: the bytes are part of this thread's stack, which stays mapped.
        let is_untouched = |&at: &usize| unsafe { bottom.add(at).read_volatile() } == 0xA5;
        PAINTED - (0..PAINTED).take_while(is_untouched).count()
    };
    let thread = std::thread::Builder::new().stack_size(4 * PAINTED);
    thread.spawn(measure).unwrap().join().unwrap()
}

#[test]
fn the_attribute_adds_a_small_constant_to_a_future_and_its_stack() {
    timevar::init();
    let added = size_of_val(&with_attribute::Server.serve()) - size_of_val(&plain::Server.serve());
    assert!(added <= 3 * 160, "{added}");
    let pairs: [[fn(); 2]; 2] = [
        [
            || finish(plain::Server.serve()),
            || finish(with_attribute::Server.serve()),
        ],
        [
            || finish(plain::Server.call()),
            || finish(with_attribute::Server.call()),
        ],
    ];
    for [plain, timed] in pairs {
        let (plain, timed) = (stack_used_by(plain), stack_used_by(timed));
        assert!(plain >= BUFFER_BYTES, "{plain}");
        assert!(timed < plain + BUFFER_BYTES / 4, "{timed} against {plain}");
    }
    assert_eq!(timevar::snapshot().phase("read").unwrap().count(), 2);
}
