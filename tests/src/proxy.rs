//! An HTTP proxy on loopback whose every tunnel leads to one control plane, whatever address is asked for.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::ControlPlane;
use crate::mock_server::read_request;

/// A proxy that records its CONNECT requests. After it is dropped, its thread ends at the next connection.
pub struct Proxy {
    /// The proxy's address, in the form `127.0.0.1:PORT`.
    pub address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn start(plane: &ControlPlane) -> Proxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback has a free port");
        let address = listener.local_addr().expect("it is bound").to_string();
        let server = plane.server().replace("https://", "");
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let weak = Arc::downgrade(&requests);
        std::thread::spawn(move || {
            for (client, requests) in listener.incoming().map_while(|client| client.ok().zip(weak.upgrade())) {
                requests.lock().expect("no holder panics").push(read_request(&client));
                _ = tunnel(client, &server);
            }
        });
        Proxy { address, requests }
    }

    /// The CONNECT requests since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().expect("no holder panics"))
    }
}

fn tunnel(mut client: TcpStream, server: &str) -> io::Result<()> {
    let server = TcpStream::connect(server)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    for (mut from, mut to) in [(client.try_clone()?, server.try_clone()?), (server, client)] {
        std::thread::spawn(move || {
            _ = io::copy(&mut from, &mut to);
            _ = to.shutdown(Shutdown::Both);
        });
    }
    Ok(())
}
