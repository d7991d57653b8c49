//! The log subresource: the logs of the pods in an application's tree.

mod container;
mod follow;

use apps_machinery::options::LogOptions;
use apps_machinery::text::quote;
use apps_machinery::{ApiError, Verb};
use container::Container;
use futures::{StreamExt, TryStreamExt, stream};

use super::call::Call;
use super::{get, resources};
use crate::http::reply::{self, Outcome};
use crate::http::request::ResourceRequest;
use crate::limits::MAX_LOG_STREAMS;

/// How many logs are opened ahead of the one that is being sent.
const AHEAD: usize = 8;

pub async fn get(call: &Call) -> Outcome {
    // Logs hold what a role that may get everything was never meant to see.
    let update = ResourceRequest { verb: Verb::Update, subresource: String::new(), ..call.target.clone() };
    call.server.authorizer.authorize_resource(&call.context, &update).await?;
    let options = LogOptions::parse(call.context.query())?;
    let (uid, containers) = containers(call, &options).await?;
    let missing = |what: &str, name: &str| format!("the application has no {what} {}", quote(name));

    let lines = match containers.first() {
        None if !options.pod.is_empty() => return Err(ApiError::new(404, "NotFound", missing("pod", &options.pod))),
        None if !options.container.is_empty() && !options.follow => {
            return Err(ApiError::bad_request(missing("container", &options.container)));
        }
        // The host chooses the container, or says which there are.
        Some(first) if !options.pod.is_empty() => {
            let (ticket, asked) = (call.flow.log_streams(1)?, first.sibling(&options.container));
            let log = asked.open(&call.server.client, &options, &options.start).await?;
            log.map_ok(move |chunk| (chunk, &ticket).0).boxed()
        }
        _ if options.follow && containers.len() > MAX_LOG_STREAMS => {
            let why =
                format!("{} containers are more than the {MAX_LOG_STREAMS} that can be followed", containers.len());
            return Err(ApiError::bad_request(why + "; name a pod or a container"));
        }
        _ if options.follow => follow::follow(call.clone(), options, uid, containers)?.map(Ok).boxed(),
        _ => {
            let (ticket, client) =
                (call.flow.log_streams(containers.len().min(AHEAD + 1))?, call.server.client.clone());
            let open = move |container: Container| {
                let (client, options) = (client.clone(), options.clone());
                async move { container.prefixed(container.open(&client, &options, &options.start).await) }
            };
            stream::iter(containers)
                .map(open)
                .buffered(AHEAD)
                .flatten()
                .map(move |lines| Ok((lines, &ticket).0))
                .boxed()
        }
    };
    let mut response = reply::stream(reply::TEXT, lines.take_until(call.server.draining.clone().cancelled_owned()));
    // A browser must not take a pod's text for a page.
    response.headers_mut().insert(http::header::X_CONTENT_TYPE_OPTIONS, http::HeaderValue::from_static("nosniff"));
    Ok(response)
}

/// The UID of the application's release, and the containers that are asked for, in the tree's order.
async fn containers(call: &Call, options: &LogOptions) -> Result<(Option<String>, Vec<Container>), ApiError> {
    let _turn = call.flow.tree().await?;
    let release = get::find(call).await?.release();
    let items = resources::tree(call, &release).await?.items();
    let pods = items.iter().filter(|item| options.pod.is_empty() || item.name == options.pod);
    let is_asked =
        |it: &Container| options.container.is_empty() || !options.pod.is_empty() || it.name == options.container;
    Ok((release.metadata.uid, pods.flat_map(Container::all_of).filter(is_asked).collect()))
}
