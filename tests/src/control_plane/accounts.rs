//! ServiceAccounts that stand for people with few rights.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rcgen::{KeyPair, SigningKey};
use serde_json::{Value, json};

use super::ControlPlane;
use crate::fixtures::object;
use crate::wait_until;

const RBAC: &str = "rbac.authorization.k8s.io";
const NAMESPACE: &str = "people";

pub struct Account {
    /// The name that the cluster knows it by.
    pub user: String,
    pub token: String,
    pub token_file: PathBuf,
    pub kubeconfig: PathBuf,
}

impl ControlPlane {
    /// Makes an account that may do nothing.
    pub fn account(&self, name: &str) -> Account {
        self.apply(&object("v1", "ServiceAccount", &format!("{NAMESPACE}/{name}"), json!({})));
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest"});
        let granted = self.post(&format!("/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{name}/token"), &request);
        let token = granted["status"]["token"].as_str().expect("the request was granted").to_owned();

        let account = Account {
            user: format!("system:serviceaccount:{NAMESPACE}:{name}"),
            token_file: self.file(&format!("{name}.token")),
            kubeconfig: self.file(&format!("{name}.kubeconfig")),
            token,
        };
        let admin = std::fs::read(self.admin_kubeconfig()).expect("the folder is ours");
        let mut kubeconfig: Value = serde_json::from_slice(&admin).expect("it was written as JSON");
        kubeconfig["users"][0]["user"]["token"] = json!(account.token);
        std::fs::write(&account.kubeconfig, kubeconfig.to_string()).expect("the folder is ours");
        std::fs::write(&account.token_file, &account.token).expect("the folder is ours");
        account
    }

    /// Gives an account RBAC rules in one namespace or in all, and waits until they are in force. Returns the binding.
    pub fn allow(&self, account: &Account, namespace: Option<&str>, mut rules: Value) -> Value {
        let name = format!("grant-{}", fastrand::u64(..));
        let marker = json!({"apiGroups": ["markers"], "resources": [name], "verbs": ["get"]});
        rules.as_array_mut().expect("rules are a list").push(marker);
        self.apply(&object(&format!("{RBAC}/v1"), "ClusterRole", &name, json!({"rules": rules})));

        let (kind, path) = match namespace {
            Some(namespace) => ("RoleBinding", format!("{namespace}/{name}")),
            None => ("ClusterRoleBinding", name.clone()),
        };
        let fields = json!({
            "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": account.user}],
        });
        let binding = self.apply(&object(&format!("{RBAC}/v1"), kind, &path, fields));

        let asked = json!({"namespace": namespace, "group": "markers", "resource": name, "verb": "get"});
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
            "spec": {"user": account.user, "resourceAttributes": asked},
        });
        wait_until("the new role to be in force", || self.create(&review)["status"]["allowed"] == true);
        binding
    }

    /// The account's token, signed anew with the cluster's key so that it ends this many seconds from now. The cluster
    /// issues none that lasts under ten minutes.
    pub fn token_ending_in(&self, account: &Account, seconds: i64) -> String {
        let parts = Vec::from_iter(account.token.split('.'));
        let claims = URL_SAFE_NO_PAD.decode(parts[1]).expect("it is a JWT");
        let mut claims: Value = serde_json::from_slice(&claims).expect("its claims are JSON");
        let end = jiff::Timestamp::now().as_second() + seconds;
        claims["exp"] = json!(end);
        claims["iat"] = json!(end - 3600);
        claims["nbf"] = json!(end - 3600);
        let signed = format!("{}.{}", parts[0], URL_SAFE_NO_PAD.encode(claims.to_string()));

        let key = std::fs::read_to_string(self.file("accounts.key")).expect("the folder is ours");
        let key = KeyPair::from_pem(&key).expect("it was written as PEM");
        let der = key.sign(signed.as_bytes()).expect("the key can sign");
        let signature = as_two_numbers(&der, key.public_key_raw().len() / 2);
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}

/// A JWT has the two numbers of an ECDSA signature side by side, each as long as a coordinate of the key.
fn as_two_numbers(der: &[u8], length: usize) -> Vec<u8> {
    let numbers = yasna::parse_der(der, |it| it.collect_sequence_of(|number| Ok(number.read_bigint_bytes()?.0)));
    let padded = |number: Vec<u8>| [vec![0; length], number.clone()].concat().split_off(number.len());
    numbers.expect("it is a signature").into_iter().flat_map(padded).collect()
}
