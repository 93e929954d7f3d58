//! Real components in the sandbox. Every target is a folder or a loopback listener that the test
//! made.

mod aws;
mod batch;
mod catalog;
mod cluster_access;
mod compression;
mod contract_0_1;
mod credentials;
mod folders;
mod grant_noise;
mod helm;
mod http;
mod json_grants;
mod kubeconfig;
mod limits;
mod oauth2;
mod policy;
mod registry;
mod rig;
mod simulated_world;
mod simulator;
mod sources;
mod sprig;
mod tcp;
mod values;
