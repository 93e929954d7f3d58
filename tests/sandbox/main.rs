//! Real components in the sandbox. Every target is a folder or a loopback listener that the test
//! made.

mod aws;
mod cluster_access;
mod compression;
mod credentials;
mod folders;
mod grant_noise;
mod http;
mod kubeconfig;
mod limits;
mod policy;
mod registry;
mod rig;
mod simulator;
mod sources;
mod tcp;
mod values;
