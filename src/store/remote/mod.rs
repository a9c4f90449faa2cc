//! The remote cache: a directory, an S3 bucket or a web server, laid out like the local one.
//!
//! Objects are named by content or by key and replaced whole, so nothing depends on create-only writes. Nothing that
//! comes down is trusted. After the first request that fails for want of a working remote, no more are made.

mod client;
mod s3;
mod settings;

use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Once, OnceLock};
use std::thread;

use super::{Record, record_name, table_name};
use crate::base::{Diagnostic, Digest};
use client::{Client, Fault};
use settings::{Choice, Location};

/// Requests in flight.
pub const CONCURRENCY: usize = 32;
const MAX_RECORD_BYTES: u64 = 32 << 20;
/// The most that S3 takes in one request.
pub(super) const MAX_TABLE_BYTES: u64 = 5_000_000_000;
/// Up to this size, fetching an object to compare it costs little more than asking whether it is there.
const COMPARED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// To spare some computing. Trouble is told, and is no error.
    Run,
    Pull,
    Push,
}

pub struct Remote {
    choice: Choice,
    purpose: Purpose,
    is_private: bool,
    tell: fn(&str),
    /// Made at the first request.
    client: OnceLock<Option<Client>>,
    failure: OnceLock<Diagnostic>,
    damaged: AtomicUsize,
    forbidden: Once,
}

impl Remote {
    /// The remote that `named` or else the settings give for the folder `project`. It is not yet contacted.
    pub fn configured(
        named: Option<&str>,
        project: &Path,
        purpose: Purpose,
        tell: fn(&str),
    ) -> Result<Option<Self>, Diagnostic> {
        Ok(Choice::load(named, project)?.map(|choice| Self {
            choice,
            purpose,
            is_private: false,
            tell,
            client: OnceLock::new(),
            failure: OnceLock::new(),
            damaged: 0.into(),
            forbidden: Once::new(),
        }))
    }

    /// Says whether the workflow reads private data.
    pub fn for_private_data(self, is_private: bool) -> Self {
        Self { is_private, ..self }
    }

    /// Fails if it cannot be used, or has been given up.
    pub fn check(&self) -> Result<(), Diagnostic> {
        self.client();
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// How many damaged objects have come down.
    pub fn damaged(&self) -> usize {
        self.damaged.load(Relaxed)
    }

    /// The record for `key`, if it is there, is whole, and `fits` its task.
    pub fn record(&self, key: &Digest, fits: impl Fn(&Record) -> bool) -> Option<Record> {
        let (name, mut bytes) = (record_name(key), Vec::new());
        self.download(&name, MAX_RECORD_BYTES, &mut bytes)?;
        let record = Record::decode(key, &bytes).filter(fits);
        record.is_none().then(|| self.found_damaged(&name));
        record
    }

    pub fn has_table(&self, digest: &Digest) -> bool {
        self.request(|client| client.size(&table_name(digest))).is_some()
    }

    pub(super) fn download(&self, name: &str, limit: u64, sink: &mut dyn Write) -> Option<()> {
        self.request(|client| match client.get(name, limit, sink) {
            Err(Fault::TooLarge) => {
                self.found_damaged(name);
                Err(Fault::Absent)
            }
            other => other,
        })
    }

    /// Whether the object is there, with these bytes or, if they are many, with as many.
    pub(super) fn holds(&self, name: &str, bytes: &[u8]) -> bool {
        let size = bytes.len() as u64;
        if size > COMPARED_BYTES {
            return self.request(|client| client.size(name)) == Some(size);
        }
        let mut found = Vec::new();
        self.request(|client| client.get(name, size, &mut found)).is_some() && found == bytes
    }

    pub(super) fn upload(&self, name: &str, bytes: Vec<u8>) -> Option<()> {
        self.request(|client| match client.put(name, bytes) {
            Err(Fault::Absent) => Err(Fault::Broken("it has no such place to write to".into())),
            other => other,
        })
    }

    pub(super) fn found_damaged(&self, name: &str) {
        if self.damaged.fetch_add(1, Relaxed) == 0 {
            (self.tell)(&format!("warning: the remote cache {self} holds a damaged object, which is ignored: {name}"));
        }
    }

    fn request<T>(&self, make: impl FnOnce(&Client) -> Result<T, Fault>) -> Option<T> {
        match make(self.client()?) {
            Ok(answer) => return Some(answer),
            Err(Fault::Absent | Fault::TooLarge) => {}
            // A public bucket that may not be listed answers so for what it lacks.
            Err(Fault::Refused) if matches!(self.choice.location, Location::Http(_)) => {
                self.forbidden.call_once(|| {
                    (self.tell)(&format!(
                        "warning: the remote cache {self} refused access to an object, which counts as absent"
                    ))
                })
            }
            Err(Fault::Refused) => self.give_up(
                Diagnostic::failure("access was refused")
                    .help("check the credentials, and that they may list the bucket"),
            ),
            Err(Fault::Broken(cause)) => self.give_up(Diagnostic::failure(cause)),
        }
        None
    }

    fn client(&self) -> Option<&Client> {
        let connect = || self.permit().and_then(|()| Client::connect(&self.choice, self.purpose));
        let client = self.client.get_or_init(|| connect().map_err(|error| self.give_up(error)).ok());
        client.as_ref().filter(|_| !self.has_failed())
    }

    /// A project's settings alone may have a directory or a web server read, and no more. Not even that for
    /// private data: the names asked for are its digests, against which guesses can be tested.
    fn permit(&self) -> Result<(), Diagnostic> {
        let (location, writes) = (&self.choice.location, self.purpose == Purpose::Push);
        if writes && matches!(location, Location::Http(_)) {
            return Err(
                Diagnostic::usage("a web server is read-only").help("push to the directory or bucket that it serves")
            );
        }
        if !self.choice.by_user && (writes || self.is_private || matches!(location, Location::S3(_))) {
            return Err(Diagnostic::usage(
                "only the project's settings name it, and they alone get neither your credentials nor your data",
            )
            .help("if you trust it, name it yourself: with `--remote`, in LABBOOK_REMOTE, or in your own settings"));
        }
        Ok(())
    }

    fn give_up(&self, cause: Diagnostic) {
        let error = cause.within(format!("cannot use the remote cache {self}"));
        if self.failure.set(error.clone()).is_ok() && self.purpose == Purpose::Run {
            let text = error.note("computing locally instead").render(false);
            (self.tell)(&text.replacen("error", "warning", 1));
        }
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.choice.location.fmt(f)
    }
}

/// Maps `items` on threads of their own, for work that mostly waits and so does not belong in rayon's pool.
pub fn concurrently<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let take_turns = || {
        while let index = next.fetch_add(1, Relaxed)
            && index < items.len()
        {
            _ = results[index].set(work(&items[index]));
        }
    };
    thread::scope(|scope| {
        // Threads that cannot be started leave more to the others.
        (1..items.len().min(CONCURRENCY)).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, take_turns));
        take_turns();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
