//! Drives the engine's machine directly, with the real values component and a model cloud.

mod cloud;
mod dispatch;
mod planning;
mod recovery;
mod renaming;
mod replacing;
mod saved_plans;
mod simulation;
mod world;
