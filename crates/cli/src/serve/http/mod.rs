//! A small HTTP server for `timevar serve`, on one thread.
//!
//! Invariants: no client can make it wait, and its clients, their buffers and their responses are
//! all bounded. At a bound it drops the client that has stalled for longest. Servers that refuse
//! the newcomer instead let idle clients lock a scraper out.

mod client;

pub use client::{Request, Response};

use client::Client;
use itertools::Itertools;
use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

const MAX_CLIENTS: usize = 256;
/// How many descriptors are left for reading and archiving profiles.
const SPARE_DESCRIPTORS: usize = 8;
/// How many connections the kernel may hold while a response is being worked out.
const BACKLOG: i32 = 1024;
/// The kernel would otherwise buffer megabytes for each client that does not read.
const SEND_BUFFER_BYTES: usize = 128 << 10;
/// The bodies that are being sent may take this much memory. `BODIES_OF_ANY_SIZE` of them may take
/// more, so that a few scrapers of a very large folder do not drive each other out.
const MAX_BODY_BYTES: usize = 16 << 20;
const BODIES_OF_ANY_SIZE: usize = 4;
/// A client that stalls for this long is dropped, even if there is room for it.
const PATIENCE: Duration = Duration::from_secs(60);
/// A client that has stalled for less than this is not dropped for a newcomer, which stays queued.
/// A flood of connections would otherwise drive a prompt client out before it could say a word.
const GRACE: Duration = Duration::from_millis(20);
const LISTENER: Token = Token(0);

pub struct Server {
    poll: Poll,
    events: Events,
    listener: TcpListener,
    /// When to accept next. The listener signals only arrivals, and not that some are still queued.
    accept_at: Option<Instant>,
    clients: HashMap<Token, Client>,
    capacity: usize,
    last_token: Token,
    /// When `wait` last returned.
    paused: Instant,
}

impl Server {
    pub fn listen(address: &str) -> io::Result<Self> {
        let (listener, poll) = (std::net::TcpListener::bind(address)?, Poll::new()?);
        listener.set_nonblocking(true)?;
        let socket = socket2::SockRef::from(&listener);
        socket.set_send_buffer_size(SEND_BUFFER_BYTES)?;
        socket.listen(BACKLOG)?;
        // Taking descriptors shows how many are free, whatever the limit and whatever was inherited.
        let copies = (0..MAX_CLIENTS + SPARE_DESCRIPTORS).map_while(|_| listener.try_clone().ok());
        let free = Vec::from_iter(copies).len();
        let mut listener = TcpListener::from_std(listener);
        let registry = poll.registry();
        registry.register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            poll,
            events: Events::with_capacity(MAX_CLIENTS + 1),
            listener,
            accept_at: None,
            clients: HashMap::new(),
            capacity: free.saturating_sub(SPARE_DESCRIPTORS).max(free / 2).max(1),
            last_token: LISTENER,
            paused: Instant::now(),
        })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves the clients until one needs a response, or for `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> io::Result<()> {
        // Sending gets as much time as the caller took, so a stream of requests cannot starve it.
        let start = Instant::now();
        let (earliest, latest) = (start + (start - self.paused).min(timeout), start + timeout);
        self.evict_while(|_, stalest| stalest.last_progress + PATIENCE < start);
        loop {
            let due = self
                .clients
                .values()
                .filter_map(|it| Some(it.request()?.due))
                .min();
            let (now, end) = (
                Instant::now(),
                due.map_or(latest, |it| it.clamp(earliest, latest)),
            );
            if now >= end {
                self.paused = now;
                return Ok(());
            }
            let wake = self.accept_at.map_or(end, |at| at.min(end));
            let timeout = Some(wake.saturating_duration_since(now));
            match self.poll.poll(&mut self.events, timeout) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                other => other?,
            }
            for token in self.events.iter().map(|event| event.token()) {
                if token == LISTENER {
                    self.accept_at.get_or_insert(now);
                } else if self.clients.get_mut(&token).is_some_and(|it| !it.advance()) {
                    self.clients.remove(&token);
                }
            }
            if self.accept_at.is_some_and(|at| at <= Instant::now()) {
                self.accept_at = self.accept();
            }
        }
    }

    /// Gives each client whose request is due its response, unless `response_to` puts that off.
    pub fn answer(&mut self, mut response_to: impl FnMut(&mut Request) -> Option<Response>) {
        self.clients.retain(|_, client| {
            client
                .due_request()
                .and_then(&mut response_to)
                .is_none_or(|response| {
                    client.respond(response);
                    client.advance()
                })
        });
        self.evict_while(|server, _| {
            let bodies = server.clients.values().filter_map(Client::body);
            let sizes = Vec::from_iter(bodies.unique_by(|it| it.as_ptr()).map(|it| it.len()));
            sizes.len() > BODIES_OF_ANY_SIZE && sizes.iter().sum::<usize>() > MAX_BODY_BYTES
        });
    }

    /// Takes one connection, so that the clients are served between any two. Gives when to go on.
    fn accept(&mut self) -> Option<Instant> {
        let now = Instant::now();
        let make_room = |server: &mut Self, capacity: usize| {
            server.evict_while(|server, stalest| {
                server.clients.len() >= capacity && stalest.last_progress + GRACE < now
            });
        };
        make_room(self, self.capacity);
        if self.clients.len() >= self.capacity {
            return Some(now + GRACE / 4);
        }
        let mut stream = match self.listener.accept() {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
            // The system has no room for a connection, or that one has already failed.
            Err(_) => {
                make_room(self, self.clients.len());
                return Some(now + GRACE / 4);
            }
        };
        self.last_token = Token(self.last_token.0.wrapping_add(1).max(1));
        let (token, both) = (self.last_token, Interest::READABLE | Interest::WRITABLE);
        if self
            .poll
            .registry()
            .register(&mut stream, token, both)
            .is_ok()
        {
            self.clients.insert(token, Client::new(stream));
        }
        Some(now)
    }

    /// Drops the client that has stalled for longest, as long as `is_due` says so of it. One that
    /// waits for its response has not stalled.
    fn evict_while(&mut self, is_due: impl Fn(&Self, &Client) -> bool) {
        loop {
            let stalled = self.clients.iter().filter(|it| it.1.request().is_none());
            let stalest = stalled.min_by_key(|(_, client)| client.last_progress);
            let token = stalest.filter(|it| is_due(self, it.1)).map(|it| *it.0);
            match token.and_then(|token| self.clients.remove(&token)) {
                Some(client) => client.evict(),
                None => return,
            }
        }
    }
}
