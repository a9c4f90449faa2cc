//! Blocking requests to an object store, each with a deadline.

use std::io::Write;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{error, fs, io, iter};

use futures_util::StreamExt;
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, Error, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::{Builder, Runtime};

use super::settings::{Choice, Location};
use super::{Purpose, s3};
use crate::base::Diagnostic;
use crate::table::escape_terminal;

/// A request is late once it has taken this long, plus the time that its bytes take at [`SLOWEST_RATE`].
const PROMPT: Duration = Duration::from_millis(500);
/// Bytes a second, for each of the requests that share a line.
const SLOWEST_RATE: f64 = 32_000.0;

/// Never dropped, because that would wait for a read of a mount that hangs.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build());

pub struct Client {
    objects: Box<dyn ObjectStore>,
    runtime: &'static Runtime,
    timeout: Duration,
    /// For how long some request has been late, and up to when that is counted. Only a run keeps this tally: it has
    /// something better to do than wait.
    lateness: Option<Mutex<(Duration, Instant)>>,
}

/// Why a request brought nothing.
pub enum Fault {
    Absent,
    /// The object is larger than any of its kind.
    TooLarge,
    Refused,
    /// Further requests would fare no better.
    Broken(String),
}

impl Client {
    pub fn connect(choice: &Choice, purpose: Purpose) -> Result<Self, Diagnostic> {
        let failure = |cause: &dyn error::Error| Diagnostic::failure(cause_of(cause));
        let timeout = choice.settings.timeout();
        let options = ClientOptions::new().with_timeout_disabled().with_connect_timeout(timeout).with_allow_http(true);
        let retry = RetryConfig { max_retries: 3, retry_timeout: timeout, ..RetryConfig::default() };
        // It fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far quicker than aws-lc")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let objects: Box<dyn ObjectStore> = match &choice.location {
            Location::Directory(path) => {
                if purpose == Purpose::Push {
                    fs::create_dir_all(path).map_err(|error| failure(&error))?;
                }
                Box::new(LocalFileSystem::new_with_prefix(path).map_err(|error| failure(&error))?)
            }
            Location::Http(url) => {
                let options = options.with_allow_http(url.scheme() == "http");
                let builder = HttpBuilder::new().with_url(url.as_str().trim_end_matches('/'));
                Box::new(
                    builder.with_client_options(options).with_retry(retry).build().map_err(|error| failure(&error))?,
                )
            }
            Location::S3(url) => {
                let builder = s3::builder(url.host_str().unwrap_or_default(), &choice.settings)?;
                let bucket =
                    builder.with_client_options(options).with_retry(retry).build().map_err(|error| failure(&error))?;
                Box::new(PrefixStore::new(bucket, Path::from_url_path(url.path()).map_err(|error| failure(&error))?))
            }
        };
        let runtime = RUNTIME.as_ref().map_err(|error| failure(error))?;
        let lateness = (purpose == Purpose::Run).then(|| Mutex::new((Duration::ZERO, Instant::now())));
        Ok(Self { objects, runtime, timeout, lateness })
    }

    /// Copies an object of at most `limit` bytes into `sink`.
    pub fn get(&self, name: &str, limit: u64, sink: &mut dyn Write) -> Result<(), Fault> {
        let start = Instant::now();
        let mut received = 0;
        let object = self.wait(due(start, 0), self.objects.get(&name.into()))?;
        if object.meta.size > limit {
            return Err(Fault::TooLarge);
        }
        let mut chunks = object.into_stream();
        // However much came before, a silence counts from when it began.
        while let Some(chunk) =
            self.wait(due(start, received).min(due(Instant::now(), 0)), async { chunks.next().await.transpose() })?
        {
            received += chunk.len() as u64;
            if received > limit {
                return Err(Fault::TooLarge);
            }
            sink.write_all(&chunk).map_err(|error| Fault::Broken(format!("cannot save a download: {error}")))?;
        }
        Ok(())
    }

    pub fn size(&self, name: &str) -> Result<u64, Fault> {
        Ok(self.wait(due(Instant::now(), 0), self.objects.head(&name.into()))?.size)
    }

    /// Replaces the object in one step.
    pub fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Fault> {
        self.wait(due(Instant::now(), bytes.len() as u64), self.objects.put(&name.into(), bytes.into())).map(drop)
    }

    fn wait<T>(&self, due: Instant, request: impl Future<Output = Result<T, Error>>) -> Result<T, Fault> {
        let tally = || self.lateness.as_ref().map(|tally| tally.lock().unwrap_or_else(PoisonError::into_inner));
        let patience = self.timeout.saturating_sub(tally().map_or(Duration::ZERO, |tally| tally.0));
        let answer = self.runtime.block_on(async { tokio::time::timeout_at((due + patience).into(), request).await });
        let now = Instant::now();
        if let Some(mut tally) = tally().filter(|_| now > due) {
            *tally = (tally.0 + now.saturating_duration_since(due.max(tally.1)), now.max(tally.1));
        }
        let slow = |_| Fault::Broken(format!("it is too slow (the timeout is {} s)", self.timeout.as_secs_f64()));
        answer.map_err(slow)?.map_err(|error| match error {
            Error::NotFound { .. } if error.to_string().contains("NoSuchBucket") => {
                Fault::Broken("the bucket does not exist".into())
            }
            Error::NotFound { .. } => Fault::Absent,
            Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => Fault::Refused,
            _ => Fault::Broken(cause_of(&error)),
        })
    }
}

fn due(start: Instant, bytes: u64) -> Instant {
    start + PROMPT + Duration::from_secs_f64(bytes as f64 / SLOWEST_RATE)
}

/// The innermost cause, without the body of the server's answer: S3 quotes the request's key and token there.
fn cause_of(error: &dyn error::Error) -> String {
    let text = iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string();
    match text.split_once("status code: ") {
        Some((_, status)) => format!("it answered {}", status.split(':').next().unwrap_or_default()),
        None if text.contains("error response") => "it answered with an error".into(),
        None => escape_terminal(&text).to_string(),
    }
}
