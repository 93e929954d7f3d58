//! The real binary against real servers. `make test-services` starts them and runs this.

mod application;
mod aws;
mod aws_logins;
mod aws_web;
mod chart_sources;
mod clients;
mod cloud_control;
mod generated;
mod kubernetes;
mod openapi;
mod postgres;
#[path = "../e2e/project.rs"]
mod project;
mod psql;
mod registry;
mod relay;
mod rest;
mod servers;
mod state;
mod tenants;
