//! A web server on loopback, for chart repositories and remote schemas.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

pub struct Request {
    pub path: String,
    pub authorization: Option<String>,
}

pub enum Response {
    Body(Vec<u8>),
    Status(u16),
    Redirect(String),
    /// Announces this many bytes, and sends none.
    Announce(u64),
}

/// Returns the server's URL, and the requests that it has had.
pub fn serve(respond: impl Fn(&Request) -> Response + Send + 'static) -> (String, mpsc::Receiver<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let url = format!("http://{}", listener.local_addr().expect("it is bound"));
    let (asked, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let mut headers = head.iter().filter_map(|line| line.split_once(": "));
            let request = Request {
                path: head[0].split(' ').nth(1).expect("a request line").to_owned(),
                authorization: headers.find(|it| it.0.eq_ignore_ascii_case("authorization")).map(|it| it.1.into()),
            };
            let (status, header, body) = match respond(&request) {
                Response::Body(body) => (200, format!("Content-Length: {}", body.len()), body),
                Response::Status(status) => (status, "Content-Length: 0".into(), Vec::new()),
                Response::Redirect(location) => (302, format!("Location: {location}"), Vec::new()),
                Response::Announce(bytes) => (200, format!("Content-Length: {bytes}"), Vec::new()),
            };
            let _ = asked.send(request);
            let _ = write!(stream, "HTTP/1.1 {status} \r\nConnection: close\r\n{header}\r\n\r\n");
            let _ = stream.write_all(&body);
        }
    });
    (url, requests)
}
