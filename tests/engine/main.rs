//! Drives the engine's machine directly, with the real values component and a model cloud.

mod cloud;
mod dispatch;
mod guards;
mod half_made;
mod jobs;
mod planning;
mod recovery;
#[path = "../compat/released_api.rs"]
mod released_api;
mod renaming;
mod replacing;
mod replays;
mod requirements;
mod saved_plans;
mod scopes;
mod serial_groups;
mod simulation;
mod slow_servers;
mod world;
