use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::output::{Output, Screen};
use crate::permissions::{Setup, needed};

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// The name of the ServiceAccount, and of the roles
    #[arg(long, default_value = "driftlog")]
    name: String,
    /// The namespace of the ServiceAccount
    #[arg(short, long, default_value = "driftlog")]
    namespace: String,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self, screen: &mut Screen) -> Result<()> {
        let permissions = needed(&self.setup.settings()?, &self.setup.lease)?;
        let mut verbs = BTreeMap::<_, Vec<&str>>::new();
        for it in &permissions {
            verbs.entry((&it.namespace, &it.group, &it.name, &it.resource)).or_default().push(it.verb);
        }
        let mut resources = BTreeMap::<_, Vec<&str>>::new();
        for ((namespace, group, name, resource), verbs) in verbs {
            resources.entry((namespace, group, name, verbs)).or_default().push(resource);
        }
        let mut roles = BTreeMap::<_, Vec<Value>>::new();
        for ((namespace, group, name, verbs), resources) in resources {
            let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
            name.iter().for_each(|name| rule["resourceNames"] = json!([name]));
            roles.entry(namespace.as_deref()).or_default().push(rule);
        }
        let objects = Vec::from_iter(roles.into_iter().flat_map(|(namespace, rules)| self.role(namespace, rules)));
        if self.output.is_json() {
            return screen.json(&json!({"apiVersion": "v1", "kind": "List", "items": objects}));
        }
        screen.line("# Printed by `driftlog rbac`. A Role in a namespace that your cluster lacks is not needed there.");
        objects.iter().try_for_each(|object| {
            screen.line("---");
            screen.yaml(object)
        })
    }

    /// And its binding.
    fn role(&self, namespace: Option<&str>, rules: Vec<Value>) -> [Value; 2] {
        let (api_version, kind) = (format!("{RBAC}/v1"), if namespace.is_some() { "Role" } else { "ClusterRole" });
        let mut metadata = json!({"name": self.name});
        namespace.iter().for_each(|namespace| metadata["namespace"] = json!(namespace));
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version, "kind": format!("{kind}Binding"), "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": self.name},
                "subjects": [{"kind": "ServiceAccount", "namespace": self.namespace, "name": self.name}],
            }),
        ]
    }
}
