use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
};

use super::echo_lab;
use crate::{
    harness::streaming,
    provisioning::{Backend, on_both},
};

on_both!(it_carries_bytes_both_ways_on_loopback_and_outlasts_its_node);

/// All that comes back once `bytes` have been sent, and that direction has ended.
pub(super) fn echoed(address: &str, bytes: &[u8]) -> Vec<u8> {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    let _ = stream.write_all(bytes).and(stream.shutdown(Shutdown::Write));
    let _ = stream.read_to_end(&mut answer);
    answer
}

fn it_carries_bytes_both_ways_on_loopback_and_outlasts_its_node(backend: Backend) {
    let Some(site) = echo_lab(backend) else { return };
    let (mut forward, mut printed) = streaming(site.command("forward web:81"));
    let address = printed.next().unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    std::thread::scope(|threads| {
        for first in 0..3 {
            let (bytes, address): (Vec<u8>, _) = ((first..=u8::MAX).cycle().take(2 << 20).collect(), &address);
            threads.spawn(move || assert!(echoed(address, &bytes) == bytes));
        }
    });

    site.ok("stop web");
    assert_eq!(echoed(&address, b"lost"), b"");
    forward.wait_for("warning");
    site.ok("start web");
    assert_eq!(echoed(&address, b"back"), b"back");
    site.assert_sound();

    let (mut idle, mut printed) = streaming(site.command("forward web:99"));
    assert_eq!(echoed(&printed.next().unwrap(), b""), b"");
    idle.wait_for("nothing in `web` listens on port 99");
    for (line, code, words) in [
        ("forward wbe:80".to_owned(), 1, "there is no node `wbe`"),
        ("forward web:0".to_owned(), 2, "a port is 1 to 65535"),
        (format!("forward web:80 --listen {address}"), 3, "cannot listen on"),
    ] {
        let run = site.run(&line);
        assert!(run.code == Some(code) && run.stderr.contains(words), "{run}");
    }
}
