//! S3: credentials against a stand-in, and the whole against MinIO.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use super::server::{Server, respond};
use super::*;
use crate::support::wait_for;

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "dummykey"), ("AWS_SECRET_ACCESS_KEY", "dummysecret")];
const BUCKET: &str = "s3://cache/our team";

fn on_s3(project: &Project, verb: &str, endpoint: &str) -> Command {
    let mut command = command(project, verb, &["--remote", BUCKET]);
    command.env("AWS_ENDPOINT_URL", endpoint);
    command
}

#[test]
fn without_credentials_nothing_is_asked() {
    let server = Server::start(|_, stream| respond(stream, 404, b""));
    let (first, _) = pushed();
    let second = study();
    Outcome::of(&mut on_s3(&first, "push", &server.url)).exits(1, &["no credentials", "AWS_ACCESS_KEY_ID"]);
    assert_unharmed(&first, &second, Outcome::of(&mut on_s3(&second, "run", &server.url)), "no credentials");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_projects_settings_get_neither_credentials_nor_data() {
    let [theirs, ours] = [(); 2].map(|()| Server::start(|_, stream| respond(stream, 404, b"")));
    let project = study();
    project.write(".labbook.yaml", format!("remote: {{url: 's3://cache', endpoint: '{}'}}", theirs.url));
    for (verb, code) in [("pull", 2), ("run", 0), ("push", 2)] {
        let mut command = command(&project, verb, &[]);
        Outcome::of(command.envs(KEYS).env("AWS_ENDPOINT_URL", &theirs.url))
            .exits(code, &["only the project's settings"]);
    }
    user_settings(&project, &format!("{{endpoint: '{}'}}", ours.url));
    Outcome::of(command(&project, "push", &["--remote", BUCKET]).envs(KEYS)).exits(1, &["no such place"]);
    assert!(theirs.requests().is_empty() && !ours.requests().is_empty());
}

#[test]
fn a_profile_signs_requests_and_a_server_that_quotes_them_leaks_nothing() {
    for status in [400, 403] {
        let server = Server::start(move |request, stream| respond(stream, status, request.as_bytes()));
        let project = study();
        project.write("home/.aws/config", format!("[profile Lab]\nregion = north-1\nendpoint_url = {}\n", server.url));
        project.write(
            "home/.aws/credentials",
            "[default]\r\naws_access_key_id = other\r\n\r\n# ours\r\n[Lab]\r\naws_access_key_id = dummykey\r\n\
             aws_secret_access_key=dummysecret\r\naws_session_token = dummy#token==\r\n",
        );
        for (verb, code) in [("run", 0), ("push", 1)] {
            let outcome = Outcome::of(command(&project, verb, &["--remote", BUCKET]).env("AWS_PROFILE", "Lab"));
            let outcome = outcome.exits(code, &[if status == 400 { "it answered 400" } else { "access was refused" }]);
            assert!(!outcome.stderr.contains("dummy") && !outcome.stdout.contains("dummy"), "{outcome:?}");
        }
        let request = &server.requests()[0];
        assert!(
            ["Credential=dummykey/", "/north-1/", ": dummy#token=="].iter().all(|part| request.contains(part)),
            "{request}"
        );
        assert!(!holds(project.path("cache"), "dummy") && !project.read("study.lock").contains("dummy"));
    }
}

/// MinIO with the bucket `cache`, until it is dropped.
struct Minio {
    process: Child,
    url: String,
    home: Project,
}

impl Minio {
    fn start() -> Self {
        let home = Project::empty();
        // It takes a folder of its data for a bucket.
        fs::create_dir_all(home.path("data/cache")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let process = Command::new(env::var_os("LABBOOK_MINIO").expect("LABBOOK_MINIO names the MinIO server"))
            .args(["server", "--quiet", "--address", &address, "--certs-dir"])
            .args([home.path("certs"), home.path("data")])
            .env_clear()
            .env("HOME", home.path(""))
            .envs([("MINIO_ROOT_USER", KEYS[0].1), ("MINIO_ROOT_PASSWORD", KEYS[1].1)])
            .envs(["MINIO_UPDATE", "MINIO_CALLHOME_ENABLE", "MINIO_BROWSER"].map(|name| (name, "off")))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let minio = Self { process, url: format!("http://{address}"), home };
        let probe = study();
        wait_for(|| minio.labbook(&probe, "pull").code == Some(0));
        minio
    }

    fn labbook(&self, project: &Project, verb: &str) -> Outcome {
        Outcome::of(on_s3(project, verb, &self.url).envs(KEYS))
    }

    fn overwrite(&self, name: &Path) {
        use object_store::ObjectStoreExt;
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far quicker than aws-lc")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let bucket = object_store::aws::AmazonS3Builder::new()
            .with_endpoint(&self.url)
            .with_allow_http(true)
            .with_bucket_name("cache")
            .with_access_key_id(KEYS[0].1)
            .with_secret_access_key(KEYS[1].1)
            .build()
            .unwrap();
        let name = format!("our team/{}", name.display()).into();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(bucket.head(&name)).unwrap();
        runtime.block_on(bucket.put(&name, "damaged".into())).unwrap();
    }
}

impl Drop for Minio {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs MinIO"]
fn a_real_server_spares_a_clone_all_tasks_and_its_faults_do_no_harm() {
    let minio = Minio::start();
    let (first, folder) = pushed();
    let mut killed = on_s3(&first, "push", &minio.url).envs(KEYS).stdout(Stdio::null()).spawn().unwrap();
    wait_for(|| !files_below(&minio.home.path("data/cache")).is_empty());
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let early = study();
    assert!(!minio.labbook(&early, "run").succeeds().stderr.contains("damaged"));
    assert_same_results(&first, &early);

    minio.labbook(&first, "push").succeeds();
    let second = study();
    assert_eq!(ran(minio.labbook(&second, "run")), 0);
    assert_same_results(&first, &second);

    for area in ["tables", "records"] {
        objects(&folder, area).iter().for_each(|file| minio.overwrite(file.strip_prefix(&folder).unwrap()));
        let clone = study();
        assert_unharmed(&first, &clone, minio.labbook(&clone, "run"), "holds a damaged object");
        minio.labbook(&clone, "push").succeeds();
        minio.labbook(&study(), "pull").succeeds();
    }

    let url = minio.url.clone();
    Outcome::of(on_s3(&first, "push", &url).envs(KEYS).env(KEYS[1].0, "mistaken")).exits(1, &["access was refused"]);
    Outcome::of(command(&first, "push", &["--remote", "s3://absent"]).envs(KEYS).env("AWS_ENDPOINT_URL", &url))
        .exits(1, &["the bucket does not exist"]);

    drop(minio);
    let last = study();
    assert_unharmed(&first, &last, Outcome::of(on_s3(&last, "run", &url).envs(KEYS)), "computing locally");
    Outcome::of(on_s3(&last, "push", &url).envs(KEYS)).exits(1, &["cannot use the remote cache"]);
}
