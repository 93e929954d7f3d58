//! Reads one consistent state, while a writer may be compacting it. Nothing here writes.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use bytes::Bytes;
use caisson_formats::v1::head as stored;

use super::bucket::{Fault, FaultKind, Listing};
use super::head::{HeadVersion, Remote};
use super::layout::{StackFolder, environment_folder, epoch_of_segment};
use super::log::{Layer, Log};
use super::objects::{damaged_object, decode_edits, decode_head, decode_segment};
use crate::backend::StackKey;
use crate::error::{Error, Result};

const HEADS_READ_AT_ONCE: usize = 8;

/// A version of the head, and all the entries that it stands for.
pub(super) struct View {
    pub(super) version: HeadVersion,
    pub(super) log: Log,
}

/// What an attempt to read one segment found.
enum SegmentRead {
    Read(Layer),
    /// This is the error to give, unless compaction is why the segment is gone.
    Gone(Error),
}

impl Remote {
    /// Reads the head, as it would be once a rename that it mentions was tidied up.
    pub(super) fn read_settled_head(&self, stack: &StackKey) -> Result<HeadVersion> {
        self.settle(self.read_head(stack)?)
    }

    /// A rename takes effect when its source gives the state up. See the `renaming` module.
    pub(super) fn settle(&self, mut version: HeadVersion) -> Result<HeadVersion> {
        if let Some(incoming) = version.head.incoming.take() {
            let source = self.read_source_of(&incoming)?;
            if source.head.given_up.contains(&incoming.lease_id) {
                version.head.contents = incoming.contents;
                version.tail = Bytes::new();
            }
        }
        Ok(version)
    }

    pub(super) fn read_view(&self, stack: &StackKey) -> Result<View> {
        self.view_from(stack, self.read_settled_head(stack)?)
    }

    /// If compaction has deleted a segment of this settled version, it moves on to a later one.
    pub(super) fn view_from(&self, stack: &StackKey, mut version: HeadVersion) -> Result<View> {
        let folder = self.folder(stack);
        let mut layers: HashMap<String, Arc<Layer>> = HashMap::new();
        loop {
            // The newest segments are the first to be merged away, so they are read first.
            let mut segments = version.head.contents.segments.iter().rev();
            let Some(segment) = segments.find(|each| !layers.contains_key(&each.name)) else {
                break;
            };
            match self.read_segment(&folder, segment)? {
                SegmentRead::Read(layer) => {
                    layers.insert(segment.name.clone(), Arc::new(layer));
                }
                SegmentRead::Gone(error) => {
                    let later = self.read_settled_head(stack)?;
                    // Only a head that is deleted along with its log goes back to an earlier epoch.
                    if later.head.contents.segments.contains(segment)
                        || later.head.epoch < version.head.epoch
                    {
                        return Err(error);
                    }
                    version = later;
                }
            }
        }

        let Some(tail) = decode_edits(version.tail.clone()) else {
            return Err(damaged_object(&self.place, &folder.head(), "is cut short"));
        };
        let mut segments = Vec::new();
        for segment in &version.head.contents.segments {
            segments.push(layers[&segment.name].clone());
        }
        let log = Log { segments, tail };
        Ok(View { version, log })
    }

    fn read_segment(&self, folder: &StackFolder, segment: &stored::Segment) -> Result<SegmentRead> {
        if epoch_of_segment(&segment.name).is_none() {
            let problem = "names an object that is not a segment";
            return Err(damaged_object(&self.place, &folder.head(), problem));
        }
        let key = folder.segment(&segment.name);
        let damaged = |problem| damaged_object(&self.place, &key, problem);
        match self.get(&key) {
            Ok(Some(object)) => match decode_segment(&object.body, &segment.sha256) {
                Some(layer) => Ok(SegmentRead::Read(layer)),
                None => Err(damaged("fails its checksum")),
            },
            Ok(None) => Ok(SegmentRead::Gone(damaged("is missing"))),
            // AWS says this of an absent object too, unless the login may list the whole bucket.
            Err(fault) if fault.kind == FaultKind::Denied => {
                Ok(SegmentRead::Gone(self.failure("read", fault)))
            }
            Err(fault) => Err(self.failure("read", fault)),
        }
    }

    /// Returns the heads of the other stacks in this one's environment. A stack that this login may
    /// not read, or that this release cannot, is left out, so that it cannot block a new one.
    pub(super) fn read_neighbours(&self, stack: &StackKey) -> Result<Vec<stored::Head>> {
        let parent = environment_folder(&self.prefix, stack);
        let listed = match self.list(&parent, Listing::Folders) {
            Err(fault) if fault.kind == FaultKind::Denied => Vec::new(),
            other => other.map_err(|fault| self.failure("read", fault))?,
        };
        let mut folders = Vec::new();
        for folder in listed {
            folders.extend(StackFolder::from_listing(&parent, folder));
        }
        let own_folder = self.folder(stack);
        folders.retain(|folder| *folder != own_folder);

        let mut heads = Vec::new();
        for batch in folders.chunks(HEADS_READ_AT_ONCE) {
            for head in self.read_side_by_side(batch) {
                heads.extend(head.map_err(|fault| self.failure("read", fault))?);
            }
        }
        Ok(heads)
    }

    fn read_side_by_side(
        &self,
        folders: &[StackFolder],
    ) -> Vec<Result<Option<stored::Head>, Fault>> {
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for folder in folders {
                let read = move || self.read_neighbour(folder);
                threads.push(thread::Builder::new().spawn_scoped(scope, read));
            }
            let mut heads = Vec::new();
            for thread in threads {
                heads.push(match thread {
                    Ok(thread) => thread.join().expect("reading a head does not panic"),
                    Err(error) => Err(Fault::new(FaultKind::Refused, error)),
                });
            }
            heads
        })
    }

    fn read_neighbour(&self, folder: &StackFolder) -> Result<Option<stored::Head>, Fault> {
        let object = match self.get(&folder.head()) {
            Ok(Some(object)) => object,
            Err(fault) if fault.kind != FaultKind::Denied => return Err(fault),
            _ => return Ok(None),
        };
        let decoded = decode_head(&object.body, &folder.head(), &self.place);
        Ok(decoded.ok().map(|(head, _)| head))
    }
}
