//! Finding an application's tree.

use std::collections::BTreeSet;

use apps_api::Release;
use apps_api::release::{HookPhase, Manifest, Phase};
use apps_client::HostError;
use apps_health::{CHILD_KINDS, Clue, Health, Node, ObjectId, Origin, Rules, Tree, Verdict};
use serde_json::Value;

use super::Inspector;

/// How many custom kinds are searched for a link between an operator's resource and its workloads.
const MAX_LINKING_KINDS: usize = 8;

impl Inspector {
    /// The objects that a release names, its hooks, and all that descends from them.
    pub async fn tree(&self, release: &Release) -> Result<Tree, HostError> {
        let Some(origin) = release.origin() else { return Ok(Tree::default()) };
        let (rules, manifest) = (self.rules(release).await, self.manifest(release, &origin).await?);
        let roots = self.roots(release, &origin, &rules, &manifest).await?;
        let hooks = self.hooks(&origin, &rules, &manifest.hooks).await?;
        self.descend(&origin, &rules, roots.into_iter().chain(hooks)).await
    }

    /// One object of the tree. It walks the tree only if the inventory does not have it.
    pub async fn find(&self, release: &Release, kind: &str, name: &str) -> Result<Option<Node>, HostError> {
        let named = Vec::from_iter(release.inventory().into_iter().filter(|id| id.kind == kind && id.name == name));
        let Some(origin) = release.origin().filter(|_| !named.is_empty()) else {
            return Ok(self.tree(release).await?.find(kind, name).cloned());
        };
        let found = self.read(&origin, &*self.rules(release).await, &named).await?;
        Ok(found.into_iter().map(|found| found.node).find(|node| !node.uid.is_empty()))
    }

    /// What the chart's templates made. While Helm is at work, only its record knows.
    pub async fn roots(
        &self,
        release: &Release,
        origin: &Origin,
        rules: &Rules,
        manifest: &Manifest,
    ) -> Result<Vec<Node>, HostError> {
        let is_ahead = Some(manifest.version) > release.latest().and_then(|latest| latest.version);
        let mut ids = if is_ahead || !release.has_inventory() { manifest.objects.clone() } else { release.inventory() };
        // The one too many tells the tree that it is not whole.
        ids.truncate(Tree::MAX_NODES + 1);
        let mut nodes = Vec::from_iter(self.read(origin, rules, &ids).await?.into_iter().map(|found| found.node));
        for node in &mut nodes {
            if node.verdict.health == Health::Missing && manifest.is_unfinished && release.phase() != Phase::Released {
                node.verdict = Verdict::new(Health::Missing, Clue::None, "", "it is not created yet");
            }
            manifest.excuse(node);
        }
        Ok(nodes)
    }

    /// Those that exist or have run. Helm deletes a hook as its policy says.
    pub async fn hooks(
        &self,
        origin: &Origin,
        rules: &Rules,
        hooks: &[(ObjectId, HookPhase)],
    ) -> Result<Vec<Node>, HostError> {
        let found = self.read(origin, rules, &Vec::from_iter(hooks.iter().map(|(id, _)| id.clone()))).await?;
        let nodes = found.into_iter().zip(hooks).filter_map(|(found, (_, phase))| {
            let mut node = found.node;
            node.is_hook = true;
            node.verdict = match phase {
                _ if !node.uid.is_empty() => node.verdict,
                HookPhase::NotRun => return None,
                HookPhase::Running => Verdict::in_progress("it is running"),
                HookPhase::Succeeded => Verdict::current("it has run"),
                HookPhase::Failed => Verdict::new(Health::Failed, Clue::Symptom, "HookFailed", "it has failed"),
            };
            Some(node)
        });
        Ok(nodes.collect())
    }

    /// A tree of `roots` and their descendants.
    pub async fn descend(
        &self,
        origin: &Origin,
        rules: &Rules,
        roots: impl IntoIterator<Item = Node>,
    ) -> Result<Tree, HostError> {
        let mut tree = Tree::new(&origin.helm_namespace);
        roots.into_iter().for_each(|node| tree.push(node));
        let (mut links, mut searched) = (BTreeSet::new(), BTreeSet::new());
        loop {
            for (api_version, kind) in CHILD_KINDS {
                self.adopt(&mut tree, rules, api_version, kind, &mut links).await?;
            }
            let known = tree.nodes().len();
            while let Some((api_version, kind)) = links.difference(&searched).next().cloned() {
                if self.served(&api_version, &kind).await.is_ok_and(|it| it.is_some_and(|it| it.is_namespaced)) {
                    // Anyone can name any kind as an owner, also one whose server is down.
                    let _ = self.adopt(&mut tree, rules, &api_version, &kind, &mut links).await;
                }
                searched.insert((api_version, kind));
            }
            if tree.nodes().len() == known {
                return Ok(tree);
            }
        }
    }

    /// Adds the children of one kind, and notes the custom kinds that own the others.
    async fn adopt(
        &self,
        tree: &mut Tree,
        rules: &Rules,
        api_version: &str,
        kind: &str,
        links: &mut BTreeSet<(String, String)>,
    ) -> Result<(), HostError> {
        // A tenant writes an application's ownerReferences, and could so bring in whatever others have let it own.
        let is_application = |api_version: &str| api_version.split('/').next() == Some(&self.group);
        for (namespace, labels) in tree.searches(kind) {
            let like = ObjectId { api_version: api_version.into(), kind: kind.into(), namespace, name: String::new() };
            let visit = |object: Value| {
                let room = MAX_LINKING_KINDS - links.len();
                let owners = tree.unknown_owners(&object).filter(|(version, _)| !is_application(version));
                links.extend(owners.take(room).map(|(version, kind)| (version.into(), kind.into())));
                tree.adopt(&object, |object| rules.judge(object));
            };
            self.list(&like, labels, visit).await?;
        }
        Ok(())
    }
}
