//! An S3 client from the AWS variables and profile files.
//!
//! Left to itself, `object_store` asks the instance metadata service for credentials and sends requests to Amazon.
//! Here it is given both, or is not built.

use std::path::PathBuf;
use std::{env, fs};

use configparser::ini::Ini;
use object_store::aws::AmazonS3Builder;

use super::settings::{Credentials, Settings, parse_url};
use crate::base::Diagnostic;

pub fn builder(bucket: &str, settings: &Settings) -> Result<AmazonS3Builder, Diagnostic> {
    let profile = Profile::load(settings.profile.clone().or_else(|| variable("AWS_PROFILE")));
    let builder = match settings.credentials {
        // The variables tell a container's or a web identity's role from the machine's.
        Credentials::Instance => AmazonS3Builder::from_env(),
        Credentials::Anonymous => {
            AmazonS3Builder::new().with_access_key_id("").with_secret_access_key("").with_skip_signature(true)
        }
        Credentials::Keys => {
            let from_variables = settings.profile.is_none().then(|| with_keys(|name| variable(&name.to_uppercase())));
            from_variables.flatten().or_else(|| with_keys(|name| profile.get(name))).ok_or_else(|| {
                Diagnostic::failure(format!("there are no credentials, in the environment or in the AWS profile `{}`", profile.name))
                    .help("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `credentials: instance` or `anonymous` in your settings")
            })?
        }
    };
    let first = |names: &[&str], own: &Option<String>, in_profile| {
        names.iter().find_map(|name| variable(name)).or_else(|| own.clone()).or_else(|| profile.get(in_profile))
    };
    let region = first(&["AWS_REGION", "AWS_DEFAULT_REGION"], &settings.region, "region");
    let region = region.unwrap_or_else(|| "us-east-1".into());
    let endpoint =
        first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"], &settings.endpoint, "endpoint_url");
    let endpoint = endpoint.ok_or_else(|| {
        Diagnostic::failure("no endpoint is named").help(format!(
            "set AWS_ENDPOINT_URL, or `endpoint` in your settings; Amazon's is https://s3.{region}.amazonaws.com"
        ))
    })?;
    let endpoint = parse_url(&endpoint)?;
    if !matches!(endpoint.scheme(), "http" | "https") {
        return Err(Diagnostic::failure("its endpoint must start with `https://` or `http://`"));
    }
    let is_name = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if !is_name(&region) || !is_name(bucket) {
        return Err(Diagnostic::failure("its bucket and region may hold only letters, digits, `-`, `_` and `.`"));
    }
    Ok(builder.with_bucket_name(bucket).with_region(region).with_endpoint(endpoint))
}

/// A builder with the keys of one source, if that has both.
fn with_keys(source: impl Fn(&str) -> Option<String>) -> Option<AmazonS3Builder> {
    // They go into a header, which takes no control characters.
    let get = |name| source(name).filter(|value| !value.contains(char::is_control));
    let builder = AmazonS3Builder::new()
        .with_access_key_id(get("aws_access_key_id")?)
        .with_secret_access_key(get("aws_secret_access_key")?);
    Some(get("aws_session_token").into_iter().fold(builder, AmazonS3Builder::with_token))
}

fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

struct Profile {
    name: String,
    credentials: Ini,
    config: Ini,
}

impl Profile {
    fn load(name: Option<String>) -> Self {
        let read = |moved_by, file| {
            let path = variable(moved_by).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".aws").join(file)));
            let mut ini = Ini::new_cs();
            ini.set_inline_comment_symbols(Some(&[]));
            // A file that cannot be read has no profile, which is what the user is then told.
            _ = path.and_then(|path| fs::read_to_string(path).ok()).map(|text| ini.read(text));
            ini
        };
        Self {
            name: name.unwrap_or_else(|| "default".into()),
            credentials: read("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
            config: read("AWS_CONFIG_FILE", "config"),
        }
    }

    fn get(&self, key: &str) -> Option<String> {
        (self.credentials.get(&self.name, key))
            .or_else(|| self.config.get(&format!("profile {}", self.name), key))
            .or_else(|| self.config.get(&self.name, key))
            .filter(|value| !value.is_empty())
    }
}
