//! Installs the custom kinds that the rules read.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Api, wait_until};

const READ_BY_RULES: [&str; 11] = [
    "catalogsources.operators.coreos.com",
    "clusterserviceversions.operators.coreos.com",
    "clusterversions.config.openshift.io",
    "configs.imageregistry.operator.openshift.io",
    "controlplanecomponents.hypershift.openshift.io",
    "hostedclusters.hypershift.openshift.io",
    "imagecontentsourcepolicies.operator.openshift.io",
    "imagedigestmirrorsets.config.openshift.io",
    "installplans.operators.coreos.com",
    "operatorconditions.operators.coreos.com",
    "subscriptions.operators.coreos.com",
];

/// The folder of the minimal CRDs that are checked in with the tests.
fn small_crds() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("crds")
}

/// The folder of OpenShift's real CRDs: `DRIFTLOG_TEST_CRDS`, or else `shared/crds` beside the checkout. Each file is
/// named after its CRD.
fn real_crds() -> PathBuf {
    let beside_checkout = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/crds");
    std::env::var_os("DRIFTLOG_TEST_CRDS").map_or_else(beside_checkout, PathBuf::from)
}

impl Api {
    /// Installs every CRD that the rules read. It uses OpenShift's real CRDs if they are available, and minimal ones
    /// otherwise.
    pub fn install_crds(&self) {
        self.install_from(&[real_crds(), small_crds()], &READ_BY_RULES);
    }

    /// Like [`Api::install_crds`], but always uses the minimal CRDs.
    pub fn install_small_crds(&self) {
        self.install_from(&[small_crds()], &READ_BY_RULES);
    }

    /// Installs one definition, such as `widgets.example.com`.
    pub fn install_crd(&self, name: &str) {
        self.install_from(&[real_crds(), small_crds()], &[name]);
    }

    /// Installs the namespaced kinds `Thing0`, `Thing1` and so on, five to each API group.
    pub fn install_many_crds(&self, count: usize) {
        let install = |number| {
            let group = format!("g{}.example.com", number / 5);
            let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
            self.apply(&json!({
                "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
                "metadata": {"name": format!("thing{number}s.{group}")},
                "spec": {
                    "group": group, "scope": "Namespaced",
                    "names": {"kind": format!("Thing{number}"), "plural": format!("thing{number}s")},
                    "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
                },
            }))
        };
        for crd in Vec::from_iter((0..count).map(install)) {
            self.wait_until_served(&crd["spec"]);
        }
    }

    pub fn uninstall_crd(&self, name: &str) {
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
        });
        self.delete(&crd);
        wait_until(&format!("{name} to be gone"), || !self.exists(&crd));
    }

    fn install_from(&self, folders: &[PathBuf], names: &[&str]) {
        let install = |name: &&str| {
            let read = |folder: &PathBuf| std::fs::read_to_string(folder.join(format!("{name}.yaml"))).ok();
            let yaml = folders.iter().find_map(read).unwrap_or_else(|| panic!("there is no definition of {name}"));
            self.apply_text(&format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"), &yaml)
        };
        for crd in Vec::from_iter(names.iter().map(install)) {
            self.wait_until_served(&crd["spec"]);
        }
    }

    fn wait_until_served(&self, spec: &Value) {
        let [group, version, plural] = [&spec["group"], &spec["versions"][0]["name"], &spec["names"]["plural"]]
            .map(|part| part.as_str().expect("the server checked the definition"));
        let root = format!("/apis/{group}/{version}");
        wait_until(&format!("{plural}.{group} to be served"), || {
            self.answers(&format!("{root}/{plural}")) && self.answers(&root)
        });
    }
}
