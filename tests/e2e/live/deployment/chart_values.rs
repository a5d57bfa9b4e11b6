//! What the chart makes of its values, with no cluster.

use serde_json::{Value, json};

use super::helm::{Helm, ON_OPENSHIFT, RELEASED_CHART, arguments, driftlog_offline};
use crate::live::assert_says;

#[test]
fn an_unquoted_off_reaches_the_daemon_as_a_mode() {
    let Some(helm) = Helm::offline() else { return };
    let rendered = helm.render("", "config: {mode: off, rules: {hot-loop: {mode: off}, write-fight: {mode: observe}}}");

    let listed = driftlog_offline("rules list --config config.yaml -o json", rendered.config());
    let listed: Value = serde_json::from_str(&listed.stdout).unwrap_or_else(|_| panic!("{}", listed.stderr));
    let running = listed["rules"].as_array().unwrap().iter().filter(|rule| rule["mode"] != "off");
    assert_eq!(Vec::from_iter(running.map(|rule| &rule["name"])), ["write-fight"]);
}

#[test]
fn the_schema_accepts_what_the_released_chart_accepted() {
    let Some(helm) = Helm::offline() else { return };
    let loose = "
        image: {repository: registry.example.com/driftlog, tag: 20260101, pullSecrets: null, unused: 1}
        config: {mode: null, rules: null, watch: [], guardrails: {attempts: 2}}
        rules: []
        rbac: {manifests: null}
        storage: {size: 1.5Gi, className: null}
        args: [--lease=shop/driftlog, --lease-duration, 60]
        envFrom: null
        monitoring: {enabled: 'true', labels: null}
        resources: null
        nodeSelector: null
        tolerations: [{operator: Exists}]
        global: {team: platform}";
    helm.run(&format!("template driftlog {RELEASED_CHART}"), loose);

    let rendered = helm.render("", loose);
    assert_eq!(rendered.get("StatefulSet", "driftlog")["spec"]["podManagementPolicy"], "OrderedReady");
    let arguments = arguments(&rendered.pod_spec()["containers"][0]);
    assert_eq!(arguments.iter().filter(|argument| argument.starts_with("--lease=")).count(), 1, "{arguments:?}");
    helm.run("lint --strict CHART --values platform-values.yaml", "monitoring: {enabled: true}");
}

#[test]
fn mistakes_are_refused_with_the_values_name() {
    let Some(helm) = Helm::offline() else { return };
    for (values, expected) in [
        ("config: {mode: on}", "/config/mode"),
        ("config: {rules: {hot-loop: {mode: enforced}}}", "/config/rules/hot-loop/mode"),
        ("storage: {size: 5GB}", "/storage/size"),
        ("access: {aprovers: []}", "aprovers"),
        ("access: {viewers: [{name: support}]}", "/access/viewers/0"),
        ("{replicas: 2, web: {enabled: false}}", "need web.enabled"),
        ("{replicas: 2, args: [--lease=shop/driftlog]}", "take --lease out of args"),
        ("{alertmanager: {openshift: true}, args: [--alertmanager=http://other]}", "the daemon's own token"),
        ("web: {ingress: {enabled: true}}", "web.ingress needs a host"),
        ("web: {route: {enabled: true}}", "a Route needs web.tlsSecret"),
        ("signIn: {proxy: oauth2-proxy, secret: client, image: proxy}", "signIn needs web.externalUrl"),
        ("networkPolicy: {enabled: true, webFrom: [{podSelector: {}}]}", "needs networkPolicy.apiServerCIDRs"),
    ] {
        assert_says(&helm.try_run("template driftlog CHART", values).stderr, &[expected]);
    }
}

#[test]
fn on_openshift_the_route_the_proxy_and_the_oauth_client_agree() {
    let Some(helm) = Helm::offline() else { return };
    let rendered = helm.render(&format!("{ON_OPENSHIFT} --values openshift-values.yaml"), "");
    let pod = rendered.pod_spec();
    assert_eq!(pod["securityContext"].get("runAsUser"), None);

    let service = rendered.get("Service", "driftlog-web");
    let issued = &service["metadata"]["annotations"]["service.beta.openshift.io/serving-cert-secret-name"];
    let volumes = pod["volumes"].as_array().unwrap();
    assert!(issued.is_string() && volumes.iter().any(|volume| volume["secret"]["secretName"] == *issued), "{pod}");
    assert_eq!(rendered.get("Route", "driftlog")["spec"]["port"]["targetPort"], service["spec"]["ports"][1]["name"]);
    assert_eq!(service["spec"]["ports"][1]["targetPort"], pod["containers"][1]["ports"][0]["name"]);

    let client = rendered.get("OAuthClient", "driftlog");
    assert_eq!(client["redirectURIs"], json!(["https://driftlog.apps.example.com/oauth/callback"]));
    assert_says(
        &arguments(&pod["containers"][1]).join("\n"),
        &[
            "--client-id=driftlog",
            "--scope=user:full",
            "--redirect-url=https://driftlog.apps.example.com/oauth/callback",
        ],
    );
    let stored = rendered.get("Secret", "driftlog-sign-in")["data"]["client-secret"].as_str().unwrap();
    let stored = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, stored).unwrap();
    assert_eq!(client["secret"], String::from_utf8(stored).unwrap());

    assert_says(
        &arguments(&pod["containers"][0]).join("\n"),
        &["--external-url=https://driftlog.apps.example.com", "--alertmanager=https://alertmanager-main."],
    );
    assert_eq!(rendered.get("RoleBinding", "driftlog-alertmanager")["metadata"]["namespace"], "openshift-monitoring");
}

#[test]
fn the_daemon_knows_every_flag_that_the_chart_passes() {
    let Some(helm) = Helm::offline() else { return };
    for values in ["platform-values.yaml", "openshift-values.yaml"] {
        let rendered = helm.render(&format!("{ON_OPENSHIFT} --values {values}"), "");
        let line = arguments(&rendered.pod_spec()["containers"][0]).join(" ").replace("$(POD_IP)", "127.0.0.1");
        // The flags are checked first, so only a command line that is right gets as far as the missing file.
        let refused = driftlog_offline(&line.replace("=/", "=absent/"), "");
        assert_says(&refused.stderr, &["absent/etc/driftlog/driftlog.conf"]);
    }
}
