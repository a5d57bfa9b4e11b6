//! The checker `lease`: no write leaves without the Lease.

use driftlog_engine::WriteRequest;

use super::{Checked, fail, require};
use crate::disk::STORE_ID;
use crate::world::World;

/// Judges a write at the moment when it leaves, by true time and by the Lease as the API server has it.
pub fn lease_is_held(world: &World, write: &WriteRequest) -> Checked {
    let id = &write.remedy;
    let Some(lease) = world.server.lease() else { return fail("lease", format!("{id} left, and there is no Lease")) };
    let holder = &lease.object["spec"]["holderIdentity"];
    require!("lease", holder == STORE_ID, "{id} left while {holder} held the Lease");

    let age = world.clocks.now - lease.written_at;
    let is_recent = age <= world.leases.time_for_writes();
    require!("lease", is_recent, "{id} left {age} after the last renewal of the Lease");

    let rival = world.leases.rival_deadline();
    let may_rival_write = rival.is_some_and(|deadline| deadline.allows_a_write_at(world.clocks.read_correct()));
    require!("lease", !may_rival_write, "{id} left while the rival daemon could write too");
    Ok(())
}
