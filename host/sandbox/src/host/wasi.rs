//! WASI, with the calls wrapped through which the host learns of a denial.
//!
//! wasmtime-wasi confines paths and enforces read-only folders. The rules added
//! here are on new symbolic links, and on pipes and devices.

use std::path::{Component as Step, Path};

use caisson_model::setup::Rights;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, LinkerInstance, Resource, ResourceType};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::filesystem::{Descriptor, Dir, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::bindings::sockets::network;
use wasmtime_wasi::p2::{FsResult, TcpSocket, UdpSocket};
use wasmtime_wasi::{FsPerms, OpenMode};

use super::data::{DenialSeverity, Host};
use super::files::{through_a_link, while_reading};
use super::mounts::Place;
use crate::grants::{Denial, Folders};
use crate::paths::normalise;
use crate::text::quoted;

/// This must be the version that wasmtime-wasi links. If it is not, the tests of denials fail.
const VERSION: &str = "0.2.12";

type Fd = Resource<Descriptor>;
type Answer<T> = Result<(Result<T, ErrorCode>,)>;

#[derive(Clone, Copy, PartialEq)]
enum PathUse {
    Look,
    Read,
    Write,
}

pub(super) fn link(linker: &mut Linker<Host>) -> Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    linker.allow_shadowing(true);
    let mut types = interface(linker, "filesystem/types")?;
    wrap_reads(&mut types)?;
    wrap_writes(&mut types)?;
    wrap_links(&mut types)?;
    interface(linker, "filesystem/preopens")?.func_wrap("get-directories", |mut store, ()| {
        Ok((store.data_mut().preopens()?,))
    })?;
    interface(linker, "cli/environment")?.func_wrap("get-environment", |mut store, ()| {
        let denial =
            Denial::of("read environment variables").because("pass what it needs in its `config`");
        store.data_mut().note(DenialSeverity::Hint, denial);
        Ok((Vec::<(String, String)>::new(),))
    })?;
    interface(linker, "sockets/tcp-create-socket")?
        .func_wrap("create-tcp-socket", no_socket::<TcpSocket>)?;
    interface(linker, "sockets/udp-create-socket")?
        .func_wrap("create-udp-socket", no_socket::<UdpSocket>)?;
    linker.allow_shadowing(false);
    Ok(())
}

fn interface<'a>(linker: &'a mut Linker<Host>, name: &str) -> Result<LinkerInstance<'a, Host>> {
    linker.instance(&format!("wasi:{name}@{VERSION}"))
}

fn no_socket<T>(
    mut store: StoreContextMut<Host>,
    _: (network::IpAddressFamily,),
) -> Result<(Result<Resource<T>, network::ErrorCode>,)> {
    store
        .data_mut()
        .note(DenialSeverity::Failure, wrong_network("open a WASI socket"));
    Ok((Err(network::ErrorCode::AccessDenied),))
}

fn wrong_network(attempt: &str) -> Denial {
    Denial::of(attempt)
        .because("drivers reach the network only through the host's `http` and `tcp` imports")
}

/// Wraps a method of `descriptor`, giving its body the store's data.
macro_rules! wrap {
    ($types:ident, $name:literal, |$host:ident, $($argument:ident: $kind:ty),*| $body:block) => {
        $types.func_wrap_async(
            concat!("[method]descriptor.", $name),
            |mut store, ($($argument,)*): ($($kind,)*)| {
                Box::new(async move {
                    let $host: &mut Host = store.data_mut();
                    $body
                })
            },
        )
    };
}

fn wrap_reads(types: &mut LinkerInstance<Host>) -> Result<()> {
    wrap!(
        types,
        "open-at",
        |host, fd: Fd, follow: PathFlags, path: String, how: OpenFlags, flags: DescriptorFlags| {
            let writes = how.contains(OpenFlags::CREATE)
                || how.contains(OpenFlags::TRUNCATE)
                || flags.contains(DescriptorFlags::WRITE);
            let reading = if how.contains(OpenFlags::DIRECTORY) {
                PathUse::Look
            } else {
                PathUse::Read
            };
            let place = host.place(&fd, &path);
            let is_new = how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
            if !is_new && host.refuses_special_file(&fd, follow, &path, writes).await {
                return Ok((Err(ErrorCode::NotPermitted),));
            }
            let opened = host
                .filesystem()
                .open_at(fd, follow, path, how, flags)
                .await;
            if let Ok(opened) = &opened {
                host.mounts.places.insert(
                    opened.rep(),
                    Place {
                        path: normalise(&place.path),
                        ..place
                    },
                );
            }
            host.explain(
                opened,
                if writes { PathUse::Write } else { reading },
                &[place],
            )
        }
    )?;
    wrap!(
        types,
        "stat-at",
        |host, fd: Fd, follow: PathFlags, path: String| {
            let place = host.place(&fd, &path);
            let result = host.filesystem().stat_at(fd, follow, path).await;
            host.explain(result, PathUse::Look, &[place])
        }
    )?;
    wrap!(types, "sync", |host, fd: Fd| {
        sync(host.table.get(&fd)?.clone()).await
    })
}

fn wrap_writes(types: &mut LinkerInstance<Host>) -> Result<()> {
    macro_rules! wrap_change {
        ($name:literal, $method:ident) => {
            wrap!(types, $name, |host, fd: Fd, path: String| {
                let place = host.place(&fd, &path);
                let result = host.filesystem().$method(fd, path).await;
                host.explain(result, PathUse::Write, &[place])
            })
        };
    }
    wrap_change!("create-directory-at", create_directory_at)?;
    wrap_change!("remove-directory-at", remove_directory_at)?;
    wrap_change!("unlink-file-at", unlink_file_at)?;
    wrap!(
        types,
        "set-times-at",
        |host,
         fd: Fd,
         follow: PathFlags,
         path: String,
         accessed: NewTimestamp,
         modified: NewTimestamp| {
            // This too opens the file.
            if host.refuses_special_file(&fd, follow, &path, true).await {
                return Ok((Err(ErrorCode::NotPermitted),));
            }
            let place = host.place(&fd, &path);
            let result = host
                .filesystem()
                .set_times_at(fd, follow, path, accessed, modified)
                .await;
            host.explain(result, PathUse::Write, &[place])
        }
    )?;
    wrap!(
        types,
        "rename-at",
        |host, from_fd: Fd, from: String, to_fd: Fd, to: String| {
            let places = [host.place(&from_fd, &from), host.place(&to_fd, &to)];
            let result = host.filesystem().rename_at(from_fd, from, to_fd, to).await;
            host.explain(result, PathUse::Write, &places)
        }
    )
}

fn wrap_links(types: &mut LinkerInstance<Host>) -> Result<()> {
    wrap!(types, "link-at", |host,
                             from_fd: Fd,
                             follow: PathFlags,
                             from: String,
                             to_fd: Fd,
                             to: String| {
        let places = [host.place(&from_fd, &from), host.place(&to_fd, &to)];
        let result = host
            .filesystem()
            .link_at(from_fd, follow, from, to_fd, to)
            .await;
        host.explain(result, PathUse::Write, &places)
    })?;
    wrap!(
        types,
        "symlink-at",
        |host, fd: Fd, target: String, path: String| {
            // Even a `..` that stays inside would lead out once the link is moved up.
            if !Path::new(&target)
                .components()
                .all(|step| matches!(step, Step::Normal(_) | Step::CurDir))
            {
                let denial = Denial::of(format!("make a symbolic link to {}", quoted(&target)));
                host.note(
                    DenialSeverity::Failure,
                    denial.because("other programs could follow it out of the granted folder"),
                );
                return Ok((Err(ErrorCode::NotPermitted),));
            }
            let place = host.place(&fd, &path);
            let result = host.filesystem().symlink_at(fd, target, path).await;
            host.explain(result, PathUse::Write, &[place])
        }
    )
}

/// The one slow file call runs on another thread, so that the disk can flush many files at once.
async fn sync(descriptor: Descriptor) -> Answer<()> {
    use rustix::fs::{Mode, OFlags, fsync, openat};
    let synced = tokio::task::spawn_blocking(move || match descriptor {
        Descriptor::File(file) => file.file.sync_all(),
        Descriptor::Dir(dir) => Ok(fsync(openat(
            &*dir.dir,
            ".",
            OFlags::RDONLY | OFlags::CLOEXEC,
            Mode::empty(),
        )?)?),
    });
    Ok((synced.await?.map_err(ErrorCode::from),))
}

impl Host {
    /// Returns the granted folders, and an empty `/` through which attempts on any other path reach
    /// the host.
    fn preopens(&mut self) -> Result<Vec<(Fd, String)>> {
        let granted = self.access.folders.granted();
        let mut preopens = Vec::new();
        for folder in [None].into_iter().chain((0..granted.len()).map(Some)) {
            let Some(dir) = self.mounts.dir(folder) else {
                continue;
            };
            let (permissions, mode) = if folder.is_some_and(|at| self.is_writable(at)) {
                (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE)
            } else {
                (FsPerms::ReadOnly, OpenMode::READ)
            };
            let fd = self.table.push(Descriptor::Dir(Dir::new(
                dir.try_clone()?.into_std_file(),
                permissions,
                mode,
                true,
            )))?;
            self.mounts.places.insert(
                fd.rep(),
                Place {
                    folder,
                    ..Place::default()
                },
            );
            let name = match folder {
                Some(at) => granted[at].name.to_string_lossy().into_owned(),
                None => "/".into(),
            };
            preopens.push((fd, name));
        }
        Ok(preopens)
    }

    fn is_writable(&self, folder: usize) -> bool {
        self.access.rights == Rights::Write
            && self.access.folders.granted()[folder].writable
            && self.mounts.exists(folder)
    }

    fn place(&self, fd: &Fd, path: &str) -> Place {
        let base = self.mounts.places.get(&fd.rep());
        base.map(|base| Place {
            folder: base.folder,
            path: base.path.join(path),
        })
        .unwrap_or_default()
    }

    /// Opening a pipe or a device can block the thread, where no deadline reaches.
    async fn refuses_special_file(
        &mut self,
        fd: &Fd,
        follow: PathFlags,
        path: &str,
        write: bool,
    ) -> bool {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};
        let found = self
            .filesystem()
            .stat_at(Resource::new_borrow(fd.rep()), follow, path.to_owned())
            .await;
        if !found.is_ok_and(|stat| !matches!(stat.type_, RegularFile | Directory | SymbolicLink)) {
            return false;
        }
        let Place { folder, path } = self.place(fd, path);
        let base = folder.map_or(Path::new(""), |at| &self.access.folders.granted()[at].name);
        let denial =
            Folders::attempt(&base.join(path), write).because("it is a pipe, a socket or a device");
        self.note(DenialSeverity::Warning, denial);
        true
    }

    /// Passes a result on, and notes why if the sandbox was the cause of its failure.
    fn explain<T>(&mut self, result: FsResult<T>, usage: PathUse, places: &[Place]) -> Answer<T> {
        let code = match result {
            Ok(value) => return Ok((Ok(value),)),
            Err(error) => error.downcast()?,
        };
        let refused =
            code == ErrorCode::NotPermitted || places.iter().any(|place| place.folder.is_none());
        if refused {
            for place in places {
                if let Some((severity, denial)) = self.denial_at(place, usage) {
                    self.note(severity, denial);
                    return Ok((Err(ErrorCode::NotPermitted),));
                }
            }
        }
        Ok((Err(code),))
    }

    fn denial_at(&self, place: &Place, usage: PathUse) -> Option<(DenialSeverity, Denial)> {
        let (folders, write) = (&self.access.folders, usage == PathUse::Write);
        let Some(folder) = place.folder else {
            let severity = match usage {
                PathUse::Look => DenialSeverity::Hint,
                PathUse::Read => DenialSeverity::Warning,
                PathUse::Write => DenialSeverity::Failure,
            };
            return Some((
                severity,
                folders.ungranted(&folders.guess_intended_path(&place.path), write),
            ));
        };
        let path = folders.granted()[folder].name.join(&place.path);
        let denial = match folders.locate(&path, write) {
            Err(denial) => denial,
            Ok(_) if write && self.access.rights != Rights::Write => while_reading(&path),
            Ok(_) if normalise(&place.path).starts_with("..") => {
                Folders::attempt(&path, write).because("`..` cannot lead out of a granted folder")
            }
            Ok(_) if self.mounts.escapes(folder, &place.path) => through_a_link(&path, write),
            Ok(_) => return None,
        };
        Some((DenialSeverity::Failure, denial))
    }
}

/// Returns a linker in which every function of `wasi:http` traps, if the component imports that.
/// JavaScript guests always import it, whether or not they use it.
pub(crate) fn with_stubs(
    linker: &Linker<Host>,
    component: &Component,
) -> Result<Option<Linker<Host>>> {
    let (engine, kind) = (component.engine(), component.component_type());
    let is_stubbed = |name: &str| name.starts_with("wasi:http/");
    if !kind.imports(engine).any(|(name, _)| is_stubbed(name)) {
        return Ok(None);
    }
    let (mut linker, mut resources) = (linker.clone(), Vec::new());
    for (name, import) in kind.imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else {
            continue;
        };
        for (item, export) in instance.exports(engine) {
            match export.ty {
                // A resource that is met again belongs to the interface that first named it.
                ComponentItem::Resource(resource) if !resources.contains(&resource) => {
                    resources.push(resource);
                    if is_stubbed(name) {
                        linker.instance(name)?.resource(
                            item,
                            ResourceType::host::<()>(),
                            |_, _| Ok(()),
                        )?;
                    }
                }
                ComponentItem::ComponentFunc(_) if is_stubbed(name) => {
                    linker
                        .instance(name)?
                        .func_new(item, |mut store, _, _, _| {
                            store
                                .data_mut()
                                .note(DenialSeverity::Failure, wrong_network("use `wasi:http`"));
                            wasmtime::bail!("it called `wasi:http`")
                        })?;
                }
                _ => {}
            }
        }
    }
    Ok(Some(linker))
}
