//! Our service account's token. kube reads the file once a minute, and until then a revoked token would fail every request.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Request, Response, StatusCode};
use kube::client::Body;
use parking_lot::Mutex;
use tower::{Service, ServiceExt};

/// The kubelet replaces a token minutes before it expires.
const REREAD_AFTER: Duration = Duration::from_secs(60);

/// The token, as its file last held it.
pub struct TokenFile {
    path: PathBuf,
    current: Mutex<(HeaderValue, Instant)>,
}

impl TokenFile {
    pub fn load(path: PathBuf) -> anyhow::Result<Self> {
        let header = read(&path)?;
        Ok(Self { path, current: Mutex::new((header, Instant::now())) })
    }

    fn header(&self, max_age: Duration) -> HeaderValue {
        let (header, read_at) = &mut *self.current.lock();
        if read_at.elapsed() >= max_age {
            *read_at = Instant::now();
            match read(&self.path) {
                Ok(new) => *header = new,
                Err(error) => tracing::warn!(error = format!("{error:#}"), "keeping the previous token"),
            }
        }
        header.clone()
    }
}

fn read(path: &std::path::Path) -> anyhow::Result<HeaderValue> {
    let read = || {
        let token = crate::tls::read_text(path)?;
        anyhow::ensure!(!token.is_empty(), "the file is empty");
        let mut header = HeaderValue::try_from(format!("Bearer {token}"))?;
        header.set_sensitive(true);
        Ok(header)
    };
    read().with_context(|| format!("cannot read the token {}", path.display()))
}

/// Sends a request with the token, if there is one. After a 401 the host has done nothing, so even a write can be sent
/// again if the file has a newer token.
pub async fn send<S, B>(
    token: Option<Arc<TokenFile>>,
    mut http: S,
    mut request: Request<Body>,
) -> Result<Response<B>, S::Error>
where
    S: Service<Request<Body>, Response = Response<B>>,
{
    let Some(token) = token else { return http.oneshot(request).await };
    let sent = token.header(REREAD_AFTER);
    request.headers_mut().insert(AUTHORIZATION, sent.clone());
    let (head, body) = request.into_parts();
    let again = body.try_clone().map(|body| Request::from_parts(head.clone(), body));
    let response = http.ready().await?.call(Request::from_parts(head, body)).await?;
    let newer = (response.status() == StatusCode::UNAUTHORIZED).then(|| token.header(Duration::ZERO));
    let Some((newer, mut again)) = newer.filter(|newer| *newer != sent).zip(again) else { return Ok(response) };
    again.headers_mut().insert(AUTHORIZATION, newer);
    http.oneshot(again).await
}
