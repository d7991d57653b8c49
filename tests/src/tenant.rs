//! Users who are not administrators.

use serde_json::json;

use crate::control_plane::{certificate_user, kubeconfig};
use crate::{Client, Cluster, Identity, Kind, Run, wait_until};

/// A user with a namespace of their own.
pub struct Tenant<'a> {
    /// The user's name.
    pub name: String,
    /// Their namespace, which is also the default of their kubeconfig.
    pub namespace: String,
    /// To kube-apiserver, as this user.
    pub client: Client,
    /// Their client certificate.
    pub identity: Identity,
    /// The path of their kubeconfig.
    pub kubeconfig: String,
    cluster: &'a Cluster,
}

impl Tenant<'_> {
    /// kubectl, as this user.
    pub fn kubectl(&self, args: &[&str]) -> Run {
        self.cluster.kubectl(args).env("KUBECONFIG", &self.kubeconfig)
    }

    /// helm, as this user.
    pub fn helm(&self, args: &[&str]) -> Run {
        self.cluster.helm(args).env("KUBECONFIG", &self.kubeconfig)
    }

    /// Allows verbs on a resource, such as `secrets` or `caches/scale`, in their namespace, and waits for it to hold.
    pub fn grant(&self, verbs: &[&str], group: &str, resource: &str) {
        let role = self.cluster.sandbox.unique("role");
        let body = json!({
            "metadata": {"name": role},
            "rules": [{"apiGroups": [group], "resources": [resource], "verbs": verbs}],
        });
        self.cluster.admin.post(&self.rbac("roles"), &body).ok();
        self.bind("Role", &role);
        self.cluster.wait_allowed(&self.name, verbs[0], &self.namespace, group, resource);
    }

    /// Binds a `Role` or `ClusterRole` in their namespace. It does not wait.
    pub fn bind(&self, kind: &str, role: &str) {
        let body = json!({
            "metadata": {"generateName": "binding-"},
            "roleRef": {"kind": kind, "name": role},
            "subjects": [{"kind": "User", "name": self.name}],
        });
        self.cluster.admin.post(&self.rbac("rolebindings"), &body).ok();
    }

    fn rbac(&self, resource: &str) -> String {
        format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/{resource}", self.namespace)
    }
}

impl Cluster {
    /// To kube-apiserver, as a user with a client certificate and no rights. For groups, see [`Client::impersonating`].
    pub fn user(&self, name: &str) -> Client {
        self.anonymous.with_identity(&self.pki.client_ca.client(name, None))
    }

    /// A new user and namespace. The user may do everything to these kinds there, and nothing else.
    pub fn tenant(&self, kinds: &[&Kind]) -> Tenant<'_> {
        self.tenant_of(&self.namespace(), kinds)
    }

    /// As [`Self::tenant`], in a namespace that exists.
    pub fn tenant_of(&self, namespace: &str, kinds: &[&Kind]) -> Tenant<'_> {
        let (name, namespace) = (self.sandbox.unique("tenant"), namespace.to_owned());
        let identity = self.pki.client_ca.client(&name, None);
        let user = certificate_user(&self.sandbox, &name, &identity);
        let kubeconfig = kubeconfig(&self.sandbox, &name, self.apiserver.port, &user, &namespace);
        let client = self.anonymous.with_identity(&identity);
        let tenant = Tenant { name, namespace, client, identity, kubeconfig, cluster: self };
        for kind in kinds {
            tenant.grant(&["*"], &kind.group, &kind.plural);
        }
        tenant
    }

    /// Whether a user may do this. `resource` is as in a role, and `name` may be empty.
    pub fn is_allowed(
        &self,
        user: &str,
        verb: &str,
        namespace: &str,
        (group, resource, name): (&str, &str, &str),
    ) -> bool {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({
            "verb": verb, "namespace": namespace, "group": group,
            "resource": resource, "subresource": subresource, "name": name,
        });
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        self.admin.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).ok()["status"]["allowed"] == true
    }

    /// Waits until kube-apiserver's authorizer has seen the role that allows this.
    pub fn wait_allowed(&self, user: &str, verb: &str, namespace: &str, group: &str, resource: &str) {
        let what = format!("{user} to be allowed to {verb} {resource}");
        wait_until(&what, || self.is_allowed(user, verb, namespace, (group, resource, "")));
    }
}
