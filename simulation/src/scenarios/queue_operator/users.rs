//! What people do to the queues. None of it is a fault while the operator works.

use fastrand::Rng;
use serde_json::{Value, json};

use super::objects::{self, BROKEN_IMAGE, CRASHING_IMAGE, FIRST_IMAGE, NAMES};
use crate::ApiServer;
use crate::random::RngExt;

const MANAGER: &str = "kubectl-edit";

#[derive(Clone, Copy)]
pub enum Edit {
    /// The operator copies this field into the Deployment.
    Image,
    EveryImage,
    /// The operator converts this field for the policy.
    Retention,
    /// This field has no effect.
    Description,
    Settings,
    DeleteChild,
    SwitchPause,
    Delete,
    Recreate,
    /// The new queue's pod never becomes ready, or does not stay so.
    RecreateBroken,
}

impl Edit {
    /// Most edits are of the kinds that teach the rules something.
    pub fn pick(rng: &mut Rng) -> Edit {
        if rng.one_in(4) {
            rng.pick(&[Edit::Description, Edit::Settings, Edit::SwitchPause, Edit::Delete, Edit::Recreate])
        } else {
            rng.pick(&[Edit::Image, Edit::Retention, Edit::DeleteChild])
        }
    }

    /// Makes the edit on a random queue. If that queue does not exist, it is created instead.
    pub fn make(self, server: &mut ApiServer, rng: &mut Rng) {
        let name = rng.pick(&NAMES);
        let queue = objects::queue(name).key;
        let number = server.version();
        let image = json!({"image": format!("registry.test/broker:1.{number}.0")});
        match self {
            Edit::EveryImage => NAMES.iter().for_each(|name| edit_spec(server, name, image.clone())),
            Edit::RecreateBroken => create(server, name, rng.pick(&[BROKEN_IMAGE, CRASHING_IMAGE])),
            Edit::Recreate => create(server, name, FIRST_IMAGE),
            _ if server.get(&queue).is_null() => create(server, name, FIRST_IMAGE),
            Edit::Image => edit_spec(server, name, image),
            Edit::Retention => edit_spec(server, name, json!({"retention": number})),
            Edit::Description => edit_spec(server, name, json!({"description": format!("revision {number}")})),
            Edit::Settings => change_settings(server, name),
            Edit::DeleteChild => server.delete(&rng.pick(&[objects::policy(name), objects::deployment(name)]).key),
            Edit::SwitchPause => {
                let is_paused = server.get(&queue)["spec"]["paused"] == true;
                edit_spec(server, name, json!({"paused": !is_paused}));
            }
            Edit::Delete => server.delete(&queue),
        }
    }
}

/// Creates the queue in place of any with that name.
pub fn create(server: &mut ApiServer, name: &str, image: &str) {
    let address = objects::queue(name);
    server.delete(&address.key);
    if server.get(&objects::settings(name).key).is_null() {
        change_settings(server, name);
    }
    let spec = json!({"image": image, "retention": 1, "description": "new", "paused": false});
    server.apply_tracked(MANAGER, &address, json!({"spec": spec}));
}

pub fn change_settings(server: &mut ApiServer, name: &str) {
    let data = json!({"WORKERS": server.version().to_string()});
    server.apply_tracked(MANAGER, &objects::settings(name), json!({"data": data}));
}

/// Ends the pause and replaces a broken image, which is all that a working operator needs.
pub fn put_right(server: &mut ApiServer, name: &str) {
    edit_spec(server, name, json!({"paused": false}));
    let image = &server.get(&objects::queue(name).key)["spec"]["image"];
    if image == BROKEN_IMAGE || image == CRASHING_IMAGE {
        edit_spec(server, name, json!({"image": FIRST_IMAGE}));
    }
}

fn edit_spec(server: &mut ApiServer, name: &str, spec: Value) {
    let address = objects::queue(name);
    if !server.get(&address.key).is_null() {
        server.apply_tracked(MANAGER, &address, json!({"spec": spec}));
    }
}
