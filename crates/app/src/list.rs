//! `kubectl app list`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use apps_client::{Collection, Event, HostError, Listed, inform};
use apps_plugin::cluster::Cluster;
use apps_plugin::output::{self, Format};
use apps_plugin::{block_on, terminal};
use futures::{StreamExt, TryStreamExt, future, stream};
use serde_json::{Value, json};

use crate::application::{Application, age};
use crate::cli::Scope;
use crate::kinds::{Kind, explain};
use crate::table::{Cell, Table};

const KINDS_AT_ONCE: usize = 16;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// In all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only those with these labels, such as team=shop
    #[arg(short = 'l', long, value_name = "SELECTOR", default_value = "", hide_default_value = true)]
    selector: String,
    /// Then print a row for each change
    #[arg(short, long)]
    watch: bool,
    /// Leave out the headings
    #[arg(long)]
    no_headers: bool,
    /// Print the objects in this format
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// The namespace, the kind's place among the kinds, and the name: the order of the rows.
type Key = (String, usize, String);

struct Lister<'a> {
    args: &'a Args,
    kinds: Vec<Kind>,
    /// Each object's row when it was last printed, but for its age.
    shown: BTreeMap<Key, Vec<Cell>>,
    table: Table,
}

pub fn run(args: &Args, scope: &Scope) -> Result<()> {
    let cluster = scope.connection.open()?;
    let namespace = if args.all_namespaces { "" } else { scope.namespace(&cluster) };
    let kinds = Kind::all(&cluster)?;
    let collection = |kind: &Kind| Collection {
        path: kind.path(namespace, &[]),
        labels: args.selector.clone(),
        ..Collection::default()
    };
    let collections = Vec::from_iter(kinds.iter().map(collection).enumerate());
    let lists = stream::iter(collections).map(async |(index, it)| (index, list(&cluster, it.clone()).await, it));

    let (mut objects, mut allowed, mut refusal) = (BTreeMap::new(), Vec::new(), None);
    for (index, listed, collection) in block_on(lists.buffered(KINDS_AT_ONCE).collect::<Vec<_>>()) {
        match listed {
            Ok(listed) => {
                for json in listed {
                    let application: Application = serde_json::from_slice(json.as_ref())?;
                    objects.insert(key(index, &application), (application, json));
                }
                allowed.push((index, collection));
            }
            // A tenant has rights on some kinds only, and a kind can go at any time.
            Err(error) if matches!(error.code(), Some(403 | 404)) => refusal = Some(error),
            Err(error) => return Err(explain(&cluster, &error)),
        }
    }
    if let Some(error) = refusal.filter(|_| allowed.is_empty()) {
        return Err(explain(&cluster, &error));
    }
    let mut lister = Lister { args, kinds, shown: BTreeMap::new(), table: Table::default() };
    lister.print_all(&objects, namespace)?;
    if args.watch { block_on(lister.follow(&cluster, allowed)) } else { Ok(()) }
}

async fn list(cluster: &Cluster, collection: Collection) -> Result<Vec<impl AsRef<[u8]> + use<>>, HostError> {
    let item = |listed| future::ok(if let Listed::Item(json) = listed { Some(json) } else { None });
    apps_client::list(cluster.client.clone(), collection, None).try_filter_map(item).try_collect().await
}

fn key(kind: usize, application: &Application) -> Key {
    (application.metadata.namespace.clone(), kind, application.metadata.name.clone())
}

impl Lister<'_> {
    fn print_all(&mut self, objects: &BTreeMap<Key, (Application, impl AsRef<[u8]>)>, namespace: &str) -> Result<()> {
        let headings = ["NAMESPACE", "NAME", "READY", "AGE", "VERSION", "STATUS"].map(Cell::plain);
        let mut rows = Vec::from_iter((!self.args.no_headers).then(|| headings[self.first_column()..].to_vec()));
        rows.extend(objects.iter().filter_map(|(key, (application, _))| self.changed_row(key, application, false)));
        let parsed = || objects.values().map(|(_, json)| serde_json::from_slice::<Value>(json.as_ref()));
        match self.args.output {
            Some(format) if self.args.watch => parsed().try_for_each(|object| document(format, &object?).map(drop)),
            Some(format) => {
                let items = parsed().collect::<Result<Vec<_>, _>>()?;
                output::print(&format.text(&json!({"apiVersion": "v1", "kind": "List", "items": items}))?)
            }
            None if objects.is_empty() && !self.args.watch => {
                let place = if namespace.is_empty() { String::new() } else { format!(" in the namespace {namespace}") };
                terminal::note(format_args!("there are no applications{place}"));
                Ok(())
            }
            None => output::print_styled(&self.table.lines(&rows)),
        }
    }

    async fn follow(mut self, cluster: &Cluster, collections: Vec<(usize, Collection)>) -> Result<()> {
        let watch = |(kind, collection)| inform(cluster.client.clone(), collection).map(move |event| (kind, event));
        let mut events = stream::select_all(collections.into_iter().map(watch));
        let mut unlisted = BTreeSet::new();
        while let Some((kind, event)) = events.next().await {
            let is_read = match event {
                Event::ListBegins => {
                    unlisted.extend(self.shown.keys().filter(|key| key.1 == kind).cloned());
                    true
                }
                Event::ListItem(json) | Event::Applied(json) => self.print_change(kind, &json, false, &mut unlisted)?,
                Event::Deleted(json) => self.print_change(kind, &json, true, &mut unlisted)?,
                // These went while no watch was open.
                Event::ListDone(_) => {
                    for (namespace, _, name) in Vec::from_iter(unlisted.extract_if(.., |key| key.1 == kind)) {
                        let gone = json!({"metadata": {"namespace": namespace, "name": name}}).to_string();
                        self.print_change(kind, gone.as_bytes(), true, &mut unlisted)?;
                    }
                    true
                }
                Event::Failed(error) if matches!(error.code(), Some(401 | 403)) => {
                    return Err(explain(cluster, &error));
                }
                Event::Failed(_) | Event::Bookmark(_) => true,
            };
            if !is_read {
                break;
            }
        }
        Ok(())
    }

    /// False once the reader has gone.
    fn print_change(&mut self, kind: usize, json: &[u8], is_gone: bool, unlisted: &mut BTreeSet<Key>) -> Result<bool> {
        let application: Application = serde_json::from_slice(json)?;
        let key = key(kind, &application);
        unlisted.remove(&key);
        match (self.changed_row(&key, &application, is_gone), self.args.output) {
            (None, _) => Ok(true),
            (Some(_), Some(format)) => document(format, &serde_json::from_slice(json)?),
            (Some(row), None) => output::print_styled_part(&self.table.lines(&[row])),
        }
    }

    /// None if it would read as the last time.
    fn changed_row(&mut self, key: &Key, application: &Application, is_gone: bool) -> Option<Vec<Cell>> {
        let Application { metadata, status, .. } = application;
        let headline =
            apps_health::headline(&status.conditions, status.suspended, metadata.deletion_timestamp.is_some());
        let ready = application.ready().map_or("Unknown", |ready| &ready.status);
        let mut row = vec![
            Cell::plain(&key.0),
            Cell::plain(format_args!("{}/{}", self.kinds[key.1].singular, key.2)),
            Cell::styled(if is_gone { "False" } else { ready }, application.style()),
            Cell::plain(&status.version),
            Cell::plain(if is_gone { "Deleted" } else { &headline }),
        ];
        let before = if is_gone { self.shown.remove(key) } else { self.shown.insert(key.clone(), row.clone()) };
        (before.as_ref() != Some(&row)).then(|| {
            row.insert(3, Cell::plain(age(metadata.creation_timestamp.as_ref())));
            row.split_off(self.first_column())
        })
    }

    fn first_column(&self) -> usize {
        usize::from(!self.args.all_namespaces)
    }
}

fn document(format: Format, object: &Value) -> Result<bool> {
    let start = if matches!(format, Format::Yaml) { "---\n" } else { "" };
    output::print_part(format!("{start}{}", format.text(object)?).as_bytes())
}
