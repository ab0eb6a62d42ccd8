//! `serve` goes on answering a prompt client, whatever its other clients do.
#![cfg(target_os = "linux")]

mod common;

use common::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

const SCRAPE: &[u8] = b"GET /metrics HTTP/1.1\r\nHost: test\r\n\r\n";
/// It is well under the time after which the server drops a stalled client anyway.
const TIMEOUT: Duration = Duration::from_secs(20);

struct Server {
    process: Background,
    address: SocketAddr,
}

impl Server {
    fn start(folder: &Path, descriptors: u32) -> Self {
        let script = format!("ulimit -n {descriptors}; exec \"$0\" serve . --listen 127.0.0.1:0");
        let mut command = Command::new("sh");
        command.args(["-c", &script, TIMEVAR]).current_dir(folder);
        let mut process = Background(command.stderr(Stdio::piped()).spawn().unwrap());
        let mut said = BufReader::new(process.0.stderr.take().unwrap()).lines();
        let line = said.next().unwrap().unwrap();
        let address = line.split('/').nth(2).unwrap().parse().unwrap();
        Self { process, address }
    }

    fn send(&self, bytes: &[u8]) -> TcpStream {
        let mut stream = TcpStream::connect_timeout(&self.address, TIMEOUT).unwrap();
        stream.set_read_timeout(Some(TIMEOUT)).unwrap();
        stream.set_write_timeout(Some(TIMEOUT)).unwrap();
        // The server may have dropped this client already.
        let _ = stream.write_all(bytes);
        stream
    }

    fn ask(&self, request: &[u8]) -> String {
        std::io::read_to_string(self.send(request)).unwrap()
    }

    fn peak_kib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id()));
        let status = status.unwrap();
        let rest = status.split_once("VmHWM:").unwrap().1;
        rest.split_whitespace().next().unwrap().parse().unwrap()
    }
}

/// Adds a run whose metrics are more than a megabyte, and so more than the sockets' buffers hold.
fn add_large_run(folder: &Path, id: usize) {
    let names = Vec::from_iter((0..300).map(|number| format!("{number:0>1000}")));
    let phases = Vec::from_iter(names.iter().map(|name| (&**name, 1, 1)));
    write_profile(
        folder.join(format!("{id}.json")),
        &id.to_string(),
        "f",
        &phases,
    );
}

fn assert_whole(response: &str) {
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let length = format!("Content-Length: {}\r\n", body.len());
    assert!(
        head.starts_with("HTTP/1.1 200") && head.contains(&length),
        "{head}"
    );
}

#[test]
fn stalled_clients_do_not_lock_out_a_prompt_one_or_take_the_descriptors_for_profiles() {
    for descriptors in [24, 1024] {
        let folder = tempfile::tempdir().unwrap();
        add_large_run(folder.path(), 0);
        let server = Server::start(folder.path(), descriptors);
        for (round, sent) in [&b""[..], b"GET /metrics HTTP/1.1\r\nX: ", SCRAPE]
            .iter()
            .enumerate()
        {
            let _stalled = Vec::from_iter((0..400).map(|_| server.send(sent)));
            let phase = format!("round {round}");
            write_profile(
                folder.path().join("new.json"),
                &phase,
                "f",
                &[(&phase, 1, 1)],
            );
            let response = server.ask(SCRAPE);
            assert_whole(&response);
            assert!(response.contains(&phase));
        }
    }
}

#[test]
fn clients_that_never_read_metrics_which_keep_changing_take_bounded_memory() {
    let folder = tempfile::tempdir().unwrap();
    add_large_run(folder.path(), 0);
    let server = Server::start(folder.path(), 1024);
    let (size, before) = (server.ask(SCRAPE).len() as u64, server.peak_kib());
    let stalled = (0..(80 << 20) / size).map(|id| {
        write_profile(folder.path().join("new.json"), "new", "f", &[("a", id, id)]);
        let mut client = server.send(SCRAPE);
        client.read_exact(&mut [0]).unwrap();
        client
    });
    let stalled = Vec::from_iter(stalled);
    assert_whole(&server.ask(SCRAPE));
    let grown = server.peak_kib() - before;
    assert!(stalled.len() < 200 && grown < 40 << 10, "{grown} KiB");
}

#[test]
fn each_kind_of_request_gets_its_status() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path(), 1024);
    let long = format!("GET /metrics HTTP/1.1\r\nX: {}", "x".repeat(20_000));
    let many = format!("GET /metrics HTTP/1.1\r\n{}", "X: x\r\n".repeat(200));
    for (request, status) in [
        ("GET /metrics?a=b HTTP/1.0\r\n\r\n", "200"),
        ("GET / HTTP/1.1\r\n\r\n", "404"),
        (
            "POST /metrics HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\nabc",
            "405",
        ),
        ("\x16\x03\x01", "400"),
        (&long, "431"),
        (&many, "431"),
    ] {
        assert_eq!(&server.ask(request.as_bytes())[9..12], status);
    }
    assert!(
        server
            .ask(b"HEAD /metrics HTTP/1.1\r\n\r\n")
            .ends_with("\r\n\r\n")
    );

    let mut slow = server.send(b"");
    for byte in SCRAPE {
        std::thread::sleep(Duration::from_millis(2));
        slow.write_all(&[*byte]).unwrap();
    }
    slow.shutdown(Shutdown::Write).unwrap();
    assert_whole(&std::io::read_to_string(slow).unwrap());

    let mut endless = server.send(b"GET /metrics HTTP/1.1\r\nX: ");
    let refusal = (0..1024).find_map(|_| endless.write_all(&[b'x'; 1 << 16]).err());
    assert_ne!(refusal.unwrap().kind(), std::io::ErrorKind::WouldBlock);
}
