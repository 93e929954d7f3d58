//! A server with an authority of its own, and requests that name the bucket in the host.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use caisson_tests::listener::Authority;

use super::commands::STACK;
use super::relay::Request;
use super::site::Site;
use crate::project::Project;

/// Ends TLS on loopback, and passes each request on to MinIO.
struct Front {
    address: String,
    authority: Authority,
    certified_name: String,
    /// Each client first asks for a tunnel, so that the name it wants is never looked up.
    is_proxy: bool,
    requests: Mutex<Vec<Request>>,
}

impl Front {
    fn start(certified_name: &str, is_proxy: bool) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let front = Arc::new(Self {
            address: listener.local_addr().unwrap().to_string(),
            authority: Authority::generate(),
            certified_name: certified_name.to_owned(),
            is_proxy,
            requests: Mutex::default(),
        });
        let serving = front.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serving = serving.clone();
                thread::spawn(move || serving.serve(client));
            }
        });
        front
    }

    /// Returns `None` if the client hangs up, as it does when it distrusts the certificate.
    fn serve(&self, mut client: TcpStream) -> Option<()> {
        if self.is_proxy {
            Request::read(&client)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        }
        let mut secured = self.authority.secure(&self.certified_name, client);
        let request = Request::read(&mut secured)?;
        self.requests.lock().unwrap().push(request.clone());
        secured.write_all(&request.forward()).ok()?;
        secured.flush().ok()
    }

    fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn trust(project: &mut Project, authority: &Authority) {
    project.write("../roots.pem", authority.pem());
    project.set("AWS_CA_BUNDLE", project.path("../roots.pem"));
}

fn project_at(site: &Site, endpoint: &str) -> Project {
    let mut project = site.project(STACK);
    let location = format!("s3://{}/team?endpoint={endpoint}", site.bucket().name);
    project.set("CAISSON_STATE", location);
    project
}

fn check_apply_lands(project: &Project, site: &Site) {
    project.run("apply --yes").ok();
    project.run("plan").ok().prints("No changes");
    assert_eq!(site.store().read_state().unwrap().records.len(), 3);
}

#[test]
fn a_private_authority_is_trusted_only_once_it_is_named() {
    let (site, front) = (Site::new(), Front::start("127.0.0.1", false));
    let mut project = project_at(&site, &format!("https://{}", front.address));
    project.run("plan").exits(1).says("set AWS_CA_BUNDLE");
    trust(&mut project, &Authority::generate());
    project.run("plan").exits(1).says("cannot reach");
    assert!(front.requests().is_empty());

    trust(&mut project, &front.authority);
    check_apply_lands(&project, &site);
}

#[test]
fn a_certificate_for_another_name_is_refused_although_its_authority_is_trusted() {
    let (site, front) = (Site::new(), Front::start("other.test", false));
    let mut project = project_at(&site, &format!("https://{}", front.address));
    trust(&mut project, &front.authority);
    project.run("plan").exits(1).says("certificate");
    assert!(front.requests().is_empty());
}

#[test]
fn the_bucket_can_be_named_in_the_host() {
    let site = Site::new();
    let host = format!("{}.s3.test", site.bucket().name);
    let front = Front::start(&host, true);
    let mut project = project_at(&site, "https://s3.test&addressing=virtual");
    project.set("HTTPS_PROXY", format!("http://{}", front.address));
    trust(&mut project, &front.authority);
    check_apply_lands(&project, &site);

    let requests = front.requests();
    assert!(requests.iter().any(Request::writes_head));
    for request in requests {
        assert_eq!(request.header("host"), Some(host.as_str()));
        let path = request.path();
        assert!(
            path.starts_with("/team/") || path.starts_with("/?"),
            "{path}"
        );
    }
}
