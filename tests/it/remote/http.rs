//! A published cache, and servers that misbehave.

use std::io::Write;
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use super::server::{Server, respond};
use super::*;

fn publish(folder: String, delay: Duration) -> Server {
    Server::start(move |request, stream| {
        sleep(delay);
        let name = request.split(' ').nth(1).and_then(|path| path.strip_prefix("/my%20cache/"));
        match name.and_then(|name| fs::read(Path::new(&folder).join(name)).ok()) {
            Some(bytes) => respond(stream, 200, &bytes),
            None => respond(stream, 404, b""),
        }
    })
}

#[test]
fn a_published_cache_serves_a_clone_and_takes_no_push() {
    let (first, folder) = pushed();
    let server = publish(folder, Duration::ZERO);
    let url = format!("{}/my cache/", server.url);
    let second = study();
    second.write(".labbook.yaml", format!("remote: {{url: '{url}'}}"));
    let keys = [("AWS_ACCESS_KEY_ID", "dummykey"), ("AWS_SECRET_ACCESS_KEY", "dummysecret")];
    assert_eq!(ran(Outcome::of(command(&second, "run", &[]).envs(keys))), 0);
    assert_same_results(&first, &second);
    let requests = server.requests();
    assert!(requests.iter().all(|request| request.starts_with("GET ") && !request.contains("dummy")));

    labbook(&second, "run", &[]).succeeds();
    labbook(&second, "push", &["--remote", &url]).exits(2, &["read-only"]);
    assert_eq!(server.requests(), requests, "neither a warm run nor a refused push asks anything");
    labbook(&second, "pull", &[]).succeeds();
}

#[test]
fn a_server_that_misbehaves_is_given_up() {
    fn trickle(stream: &mut TcpStream) {
        _ = stream.write_all(b"HTTP/1.1 200 -\r\nContent-Length: 1000000\r\n\r\n");
        while stream.write_all(b"x").is_ok() {
            sleep(Duration::from_millis(20));
        }
    }
    type Behaviour = fn(&mut TcpStream);
    let servers: [(Behaviour, &str); 7] = [
        (|_| sleep(Duration::from_secs(600)), "too slow"),
        (trickle, "too slow"),
        (|_| {}, "computing locally"),
        (|stream| respond(stream, 500, b""), "computing locally"),
        (|stream| respond(stream, 403, b""), "refused access"),
        (|stream| respond(stream, 200, b"<html>Sign in</html>"), "damaged"),
        (|stream| _ = stream.write_all(b"HTTP/1.1 200 -\r\nContent-Length: 99999999999\r\n\r\n"), "damaged"),
    ];
    let (first, _) = pushed();
    for (behave, cause) in servers {
        let server = Server::start(move |_, stream| behave(stream));
        let second = study();
        let timeout = if cause == "too slow" { 0.1 } else { 10.0 };
        user_settings(&second, &format!("{{url: '{}', timeout: {timeout}}}", server.url));
        assert_unharmed(&first, &second, labbook(&second, "run", &[]), cause);
    }
}

#[test]
fn delays_that_are_each_within_the_timeout_add_up() {
    let (first, folder) = pushed();
    let server = publish(folder, Duration::from_millis(900));
    let second = study();
    user_settings(&second, &format!("{{url: '{}/my cache', timeout: 0.6}}", server.url));
    assert_unharmed(&first, &second, labbook(&second, "run", &[]), "too slow");
}
