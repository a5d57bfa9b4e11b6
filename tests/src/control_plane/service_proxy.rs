//! Lets the API server's proxy reach a Service whose only pod is a process on loopback.
//!
//! The API server refuses an endpoint on loopback. So the pod has an address that is reserved for documentation, and
//! the API server sends its connections to pods through a Unix socket, behind which they all lead to that process.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};

use serde_json::json;

use super::ControlPlane;
use crate::fixtures::object;

const POD_IP: &str = "192.0.2.10";

impl ControlPlane {
    /// Restarts the API server, and makes the port `https` of the Service `NAMESPACE/NAME` lead to `address`.
    pub fn put_behind_service(&mut self, service: &str, address: &str) {
        let listener = UnixListener::bind(self.file("pods.sock")).expect("the folder is ours");
        let address = address.to_owned();
        std::thread::spawn(move || listener.incoming().flatten().for_each(|client| _ = tunnel(client, &address)));

        let connection = json!({"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "pods.sock"}}});
        let config = json!({
            "apiVersion": "apiserver.k8s.io/v1beta1", "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        });
        std::fs::write(self.file("egress.json"), config.to_string()).expect("the folder is ours");
        self.more_flags = "--egress-selector-config-file=egress.json";
        self.start_api_server();

        let (namespace, name) = service.split_once('/').expect("it has a namespace");
        let ports = json!([{"name": "https", "port": 8443}]);
        let spec = json!({"containers": [{"name": "driftlog", "image": "registry.example.com/driftlog"}]});
        let status = json!({"podIP": POD_IP, "podIPs": [{"ip": POD_IP}]});
        self.apply(&object("v1", "Pod", service, json!({"spec": spec, "status": status})));
        let pod = json!({"ip": POD_IP, "targetRef": {"kind": "Pod", "namespace": namespace, "name": name}});
        self.apply(&object("v1", "Endpoints", service, json!({"subsets": [{"addresses": [pod], "ports": ports}]})));
    }
}

fn tunnel(mut client: UnixStream, address: &str) -> io::Result<()> {
    // The client sends nothing after its CONNECT request until that is answered.
    BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
    let mut server = TcpStream::connect(address)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;

    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    std::thread::spawn(move || (io::copy(&mut from_client, &mut to_server), to_server.shutdown(Shutdown::Both)));
    std::thread::spawn(move || (io::copy(&mut server, &mut client), client.shutdown(Shutdown::Both)));
    Ok(())
}
