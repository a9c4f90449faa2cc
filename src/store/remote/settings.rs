//! Which remote to use, and on whose word.

use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Url;
use serde::Deserialize;

use crate::base::yaml::Node;
use crate::base::{Diagnostic, folder_of, settings};

/// A remote and how to reach it.
pub struct Choice {
    pub location: Location,
    pub settings: Settings,
    /// False if only the project names it, whose author may be a stranger.
    pub by_user: bool,
}

pub enum Location {
    Directory(PathBuf),
    Http(Url),
    S3(Url),
}

/// The `remote` section of the settings.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    url: Option<String>,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    pub profile: Option<String>,
    pub credentials: Credentials,
    /// Seconds.
    timeout: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credentials {
    /// From the environment or a profile.
    #[default]
    Keys,
    Instance,
    Anonymous,
}

impl Choice {
    /// The remote for the workflows in the folder `project`. `named` is from the command line or the environment.
    ///
    /// The user's settings and the project's are never mixed, so a project cannot redirect a remote of the user's.
    pub fn load(named: Option<&str>, project: &Path) -> Result<Option<Self>, Diagnostic> {
        let section = settings::section("remote", project)?;
        let mut settings = Settings::parse(section.user.as_ref())?;
        let (url, file, by_user) = match (named.filter(|url| !url.is_empty()), settings.url.take()) {
            (Some(url), _) => (url.to_owned(), None, true),
            (None, Some(url)) => (url, settings::user_file(), true),
            (None, None) => {
                let Some(url) = Settings::parse(section.project.as_ref())?.url else { return Ok(None) };
                let project = project.canonicalize().unwrap_or_default();
                let mut files = project.ancestors().map(|folder| folder.join(settings::PROJECT_FILE));
                (url, files.find(|file| file.exists()), false)
            }
        };
        if url.is_empty() || url == "none" {
            return Ok(None);
        }
        let location = Location::parse(&url, file.as_deref().map_or(Path::new(""), folder_of))?;
        Ok(Some(Self { location, settings, by_user }))
    }
}

impl Settings {
    fn parse(section: Option<&Node>) -> Result<Self, Diagnostic> {
        let Some(section) = section else { return Ok(Self::default()) };
        // An error that pointed into the file would print the secret, so these come first and point nowhere.
        for (key, value) in section.entries()? {
            let name = key.key();
            if ["key", "secret", "token", "password"].iter().any(|word| name.to_lowercase().contains(word)) {
                return Err(Diagnostic::usage(format!("the `remote` settings take no `{name}`")).help(WHERE_SECRETS_GO));
            }
            value.text().filter(|text| text.contains("://")).map(parse_url).transpose()?;
        }
        section.parse()
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout.filter(|seconds| !seconds.is_nan()).unwrap_or(10.0).clamp(0.1, 3600.0))
    }
}

const WHERE_SECRETS_GO: &str = "credentials go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in an AWS profile";

/// A URL that is safe to print. Its errors do not repeat the text.
pub fn parse_url(text: &str) -> Result<Url, Diagnostic> {
    let url = Url::parse(text).map_err(|error| Diagnostic::usage(format!("the remote's URL is not valid: {error}")))?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
        return Err(Diagnostic::usage("the remote's URL may hold no user name, password, query or fragment")
            .help(WHERE_SECRETS_GO));
    }
    Ok(url)
}

impl Location {
    fn parse(text: &str, relative_to: &Path) -> Result<Self, Diagnostic> {
        if !text.contains("://") {
            let in_home = text.strip_prefix("~/").and_then(|rest| Some(env::home_dir()?.join(rest)));
            return Ok(Self::Directory(in_home.unwrap_or_else(|| relative_to.join(text))));
        }
        let url = parse_url(text)?;
        match url.scheme() {
            "http" | "https" => Ok(Self::Http(url)),
            "s3" if url.host_str().is_some() => Ok(Self::S3(url)),
            "file" if let Ok(path) = url.to_file_path() => Ok(Self::Directory(path)),
            _ => Err(Diagnostic::usage(format!("`{url}` is not a remote that labbook can use"))
                .help("give a directory, `s3://BUCKET/PREFIX` or `https://HOST/PATH`")),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Directory(path) => crate::table::escape_terminal(&path.to_string_lossy()).fmt(f),
            Self::Http(url) | Self::S3(url) => url.fmt(f),
        }
    }
}
