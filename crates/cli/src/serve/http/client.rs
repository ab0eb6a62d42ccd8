//! One connection, which carries one request and its response. No step of it waits.

use mio::net::TcpStream;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The most that is read as a request, and again after the response. A scraper sends under 1 KiB.
const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 100;

pub struct Request {
    pub method: String,
    pub target: String,
    /// The values of its `Accept` headers, with commas between them.
    pub accepted: String,
    /// When it should be answered. Whoever puts the answer off moves this.
    pub due: Instant,
}

pub struct Response {
    /// The code and its phrase, such as `200 OK`.
    pub status: &'static str,
    pub content_type: &'static str,
    /// Clients that get the same bytes share them.
    pub body: Rc<[u8]>,
}

impl Response {
    pub fn refusal(status: &'static str, reason: &str) -> Self {
        Self {
            status,
            content_type: "text/plain; charset=utf-8",
            body: reason.as_bytes().into(),
        }
    }
}

enum State {
    Receiving(Vec<u8>),
    Waiting(Request),
    Sending {
        head: String,
        body: Rc<[u8]>,
        sent: usize,
    },
    /// Closing a socket that has unread input would discard the response, so the client closes first.
    Leaving {
        received: usize,
    },
}

pub struct Client {
    stream: TcpStream,
    state: State,
    /// When it connected, or last took a part of its response. Sending a request bit by bit does
    /// not count, since that can go on for ever.
    pub last_progress: Instant,
}

/// Gives `None` if the request is not whole yet.
fn parse(received: &[u8]) -> Result<Option<Request>, Response> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    match request.parse(received) {
        Ok(httparse::Status::Complete(_)) => {}
        Ok(_) if received.len() < MAX_REQUEST_BYTES => return Ok(None),
        Ok(_) | Err(httparse::Error::TooManyHeaders) => {
            let status = "431 Request Header Fields Too Large";
            return Err(Response::refusal(status, "The request is too long.\n"));
        }
        Err(_) => return Err(Response::refusal("400 Bad Request", "That is not HTTP.\n")),
    }
    let headers = request.headers.iter();
    let accepted = headers.filter(|header| header.name.eq_ignore_ascii_case("Accept"));
    let accepted = accepted.map(|header| String::from_utf8_lossy(header.value));
    Ok(Some(Request {
        method: request.method.unwrap_or_default().into(),
        target: request.path.unwrap_or_default().into(),
        accepted: Vec::from_iter(accepted).join(","),
        due: Instant::now(),
    }))
}

impl Client {
    pub fn new(stream: TcpStream) -> Self {
        Self {
            stream,
            state: State::Receiving(Vec::new()),
            last_progress: Instant::now(),
        }
    }

    /// Its request, if that is whole and has no response yet.
    pub fn request(&self) -> Option<&Request> {
        match &self.state {
            State::Waiting(request) => Some(request),
            _ => None,
        }
    }

    /// Its request, if it is time for the response.
    pub fn due_request(&mut self) -> Option<&mut Request> {
        match &mut self.state {
            State::Waiting(request) if request.due <= Instant::now() => Some(request),
            _ => None,
        }
    }

    /// The body that it has yet to take all of.
    pub fn body(&self) -> Option<&Rc<[u8]>> {
        match &self.state {
            State::Sending { body, .. } => Some(body),
            _ => None,
        }
    }

    pub fn respond(&mut self, response: Response) {
        let wants_no_body = self.request().is_some_and(|it| it.method == "HEAD");
        let head = format!(
            "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n",
            response.status,
            response.content_type,
            response.body.len()
        );
        let body = if wants_no_body {
            Rc::default()
        } else {
            response.body
        };
        self.state = State::Sending {
            head,
            body,
            sent: 0,
        };
    }

    /// Goes as far as it can without waiting. Gives whether the connection is still needed.
    pub fn advance(&mut self) -> bool {
        loop {
            match self.step().map_err(|error| error.kind()) {
                Ok(true) | Err(io::ErrorKind::Interrupted) => {}
                Err(io::ErrorKind::WouldBlock) => return true,
                Ok(false) | Err(_) => return false,
            }
        }
    }

    /// Reads or writes once. Gives whether the connection is still needed.
    fn step(&mut self) -> io::Result<bool> {
        let mut buffer = [0; 4096];
        match &mut self.state {
            State::Receiving(received) => {
                let length = self.stream.read(&mut buffer)?;
                received.extend_from_slice(&buffer[..length]);
                match parse(received) {
                    Ok(None) => {}
                    Ok(Some(request)) => self.state = State::Waiting(request),
                    Err(refusal) => self.respond(refusal),
                }
                Ok(length > 0)
            }
            State::Waiting(_) => Err(io::ErrorKind::WouldBlock.into()),
            State::Sending { head, body, sent } => {
                *sent += self.stream.write(match sent.checked_sub(head.len()) {
                    None => &head.as_bytes()[*sent..],
                    Some(of_body) => &body[of_body..],
                })?;
                self.last_progress = Instant::now();
                if *sent == head.len() + body.len() {
                    self.state = State::Leaving { received: 0 };
                    self.stream.shutdown(Shutdown::Write)?;
                }
                Ok(true)
            }
            State::Leaving { received } => {
                let length = self.stream.read(&mut buffer)?;
                *received += length;
                Ok(length > 0 && *received < MAX_REQUEST_BYTES)
            }
        }
    }

    /// Closes the connection, and has the kernel drop whatever is left of the response.
    pub fn evict(self) {
        let _ = socket2::SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
    }
}
