//! list.

use apps_machinery::ApiError;
use apps_machinery::options::ListOptions;
use futures::{StreamExt, stream};
use http::StatusCode;
use jiff::Timestamp;

use super::call::Call;
use super::chunks::{self, Chunk};
use super::present::Presenter;
use crate::http::reply::Outcome;
use crate::storage::{Page, Selection, Version};

pub async fn list(call: &Call) -> Outcome {
    let (presenter, options) = (Presenter::for_list(call)?, ListOptions::parse(call.context.query())?);
    respond(call, presenter, page(call, &options).await?).await
}

/// The objects that the options ask for.
pub async fn page(call: &Call, options: &ListOptions) -> Result<Page, ApiError> {
    call.server.store.list(&Selection::new(&call.kind, call.key(), options), options, &call.flow).await
}

/// Sends a page as the client reads it, so that its size costs no memory.
pub async fn respond(call: &Call, presenter: Presenter, Page { metadata, items }: Page) -> Outcome {
    let head = presenter.open_list(&metadata, !items.is_empty());
    let mut list = List { call: call.clone(), presenter: presenter.clone(), items, sent: 0, now: Timestamp::now() };
    let first = list.next_chunk(head).await?;
    if list.is_done() {
        return Ok(presenter.whole(StatusCode::OK, first));
    }
    let rest = stream::try_unfold(list, async |mut list| match list.is_done() {
        true => Ok(None),
        false => Ok(Some((list.next_chunk(Vec::new()).await?, list))),
    });
    Ok(presenter.stream(StatusCode::OK, stream::iter([Ok(first)]).chain(rest)))
}

struct List {
    call: Call,
    presenter: Presenter,
    items: Vec<Version>,
    sent: usize,
    now: Timestamp,
}

impl List {
    fn is_done(&self) -> bool {
        self.sent == self.items.len()
    }

    async fn next_chunk(&mut self, start: Vec<u8>) -> Result<Chunk, ApiError> {
        let Call { server, kind, flow, .. } = &self.call;
        let (count, mut chunk) = chunks::reserve(flow, start, self.items[self.sent..].iter()).await;
        for version in &self.items[self.sent..][..count] {
            let view = server.store.load(kind, version).await?.view(kind);
            self.presenter.write_list_item(&mut chunk.bytes, &view, self.now, self.sent == 0);
            self.sent += 1;
        }
        if self.is_done() {
            self.presenter.close_list(&mut chunk.bytes);
        }
        Ok(chunk)
    }
}
