//! The model's bucket, and all that can go wrong on the way to it.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::{LEASE_TIME, SharedWorld};
use crate::s3::bucket::{Bucket, Condition, EntityTag, Fault, FaultKind, Listing, Object};
use crate::s3::objects::{checksum, decode_head};

/// At most this many processes are paused at once.
const MOST_PAUSED: usize = 3;

pub(super) struct Server {
    /// Each object's body, and the time at which it was stored.
    objects: BTreeMap<String, (Bytes, Duration)>,
    now: Duration,
    /// MinIO lets `If-Match` pass for an absent object. AWS does not, and may deny a read of one.
    is_like_minio: bool,
    /// Requests whose senders have given up on them.
    in_flight: Vec<Write>,
    paused: usize,
    is_calm: bool,
}

#[derive(Clone)]
enum Write {
    Put(String, Bytes, Condition),
    Delete(String),
}

/// One process's way to the server.
pub(super) struct Connection {
    world: SharedWorld,
    is_killed: AtomicBool,
}

impl Server {
    pub(super) fn new(is_like_minio: bool) -> Self {
        Self {
            objects: BTreeMap::new(),
            now: Duration::ZERO,
            is_like_minio,
            in_flight: Vec::new(),
            paused: 0,
            is_calm: false,
        }
    }

    pub(super) fn let_leases_expire(&mut self) {
        self.now += 2 * LEASE_TIME;
    }

    pub(super) fn calm_down(&mut self) {
        self.is_calm = true;
        for write in std::mem::take(&mut self.in_flight) {
            self.apply(write);
        }
    }

    pub(super) fn count_objects(&self) -> usize {
        self.objects.len()
    }

    /// Returns the tag of an object that it stored.
    fn apply(&mut self, write: Write) -> Option<EntityTag> {
        let (key, body, condition) = match write {
            Write::Put(key, body, condition) => (key, body, condition),
            Write::Delete(key) => {
                self.objects.remove(&key);
                return None;
            }
        };
        let holds = match (self.objects.get(&key), condition) {
            (None, Condition::Absent) => true,
            (None, Condition::Unchanged(_)) => self.is_like_minio,
            (Some(_), Condition::Absent) => false,
            (Some((old, _)), Condition::Unchanged(tag)) => tag_of(old) == tag,
        };
        if !holds {
            return None;
        }
        if let Some((old, stored_at)) = self.objects.get(&key)
            && let (Some(old), Some(new)) = (lease_id_in(old), lease_id_in(&body))
        {
            let has_expired = self.now - *stored_at > LEASE_TIME;
            assert!(old == new || has_expired, "a live lease was taken over");
        }
        let tag = tag_of(&body);
        self.objects.insert(key, (body, self.now));
        Some(tag)
    }
}

impl Connection {
    pub(super) fn new(world: SharedWorld) -> Self {
        Self {
            world,
            is_killed: AtomicBool::new(false),
        }
    }

    fn rolls(&self, one_in: u32) -> bool {
        let mut world = self.world.lock();
        !world.server.is_calm && world.random.u32(..one_in) == 0
    }

    /// Lets the rest of the world go on while this process stands still.
    fn maybe_pause(&self) {
        if self.rolls(10) {
            let mut world = self.world.lock();
            let count = world.server.in_flight.len();
            if count > 0 {
                let index = world.random.usize(..count);
                let write = world.server.in_flight.swap_remove(index);
                if world.server.apply(write).is_some() {
                    world.note("a late write landed");
                }
            }
        }
        if self.rolls(60) {
            self.world.lock().server.let_leases_expire();
        }
        if self.world.lock().server.paused == MOST_PAUSED || !self.rolls(30) {
            return;
        }
        self.world.lock().server.paused += 1;
        if self.rolls(2) {
            self.world.lock().server.let_leases_expire();
        }
        let steps = self.world.lock().random.usize(1..12);
        for _ in 0..steps {
            self.world.step();
        }
        self.world.lock().server.paused -= 1;
    }

    /// Serves one request, with a chance of every fault before and after it. `write` is the
    /// request itself, if it could change something later.
    fn exchange<T>(
        &self,
        write: Option<Write>,
        serve: impl FnOnce(&mut Server) -> T,
    ) -> Result<T, Fault> {
        // A killed process sends nothing more, whatever its code goes on to try.
        if self.is_killed.load(Ordering::SeqCst) || std::thread::panicking() {
            return Err(Fault::new(FaultKind::Refused, "killed"));
        }
        self.maybe_pause();
        if self.rolls(60) {
            return Err(Fault::new(FaultKind::Refused, "refused"));
        }
        let is_killed = self.rolls(100);
        self.is_killed.store(is_killed, Ordering::SeqCst);
        if self.rolls(if is_killed { 2 } else { 20 }) {
            self.world.lock().server.in_flight.extend(write);
            return Err(Fault::new(FaultKind::Transient, "timed out"));
        }
        let reply = serve(&mut self.world.lock().server);
        self.maybe_pause();
        if is_killed || self.rolls(20) {
            return Err(Fault::new(FaultKind::Transient, "the reply was lost"));
        }
        Ok(reply)
    }
}

impl Bucket for Connection {
    fn get(&self, key: &str, _: Option<Instant>) -> Result<Option<Object>, Fault> {
        let object = self.exchange(None, |server| {
            let (body, stored_at) = server.objects.get(key)?;
            Some(Object {
                body: body.clone(),
                tag: tag_of(body),
                age: Some(server.now - *stored_at),
            })
        })?;
        let mut world = self.world.lock();
        if object.is_none() && key.contains("/log/") {
            world.note("a segment was gone");
        }
        if object.is_none() && !world.server.is_like_minio {
            return Err(Fault::new(FaultKind::Denied, "denied"));
        }
        Ok(object)
    }

    fn put(
        &self,
        key: &str,
        body: &Bytes,
        condition: &Condition,
        _: Option<Instant>,
    ) -> Result<Option<EntityTag>, Fault> {
        let write = Write::Put(key.to_owned(), body.clone(), condition.clone());
        self.exchange(Some(write.clone()), |server| server.apply(write))
    }

    fn delete(&self, key: &str) -> Result<(), Fault> {
        let write = Write::Delete(key.to_owned());
        self.exchange(Some(write.clone()), |server| drop(server.apply(write)))
    }

    fn list(&self, folder: &str, _: Listing) -> Result<Vec<String>, Fault> {
        self.exchange(None, |server| {
            let keys = server.objects.keys();
            keys.filter(|key| key.starts_with(folder))
                .cloned()
                .collect()
        })
    }

    fn pause(&self, _: Duration) {}
}

fn lease_id_in(object: &Bytes) -> Option<String> {
    let (head, _) = decode_head(object, "", "").ok()?;
    Some(head.lease?.id)
}

fn tag_of(body: &[u8]) -> EntityTag {
    EntityTag(checksum(body))
}
