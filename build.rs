//! Names the build by its sources, so that a cache never serves another build's answers.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut files = vec![PathBuf::from("Cargo.toml")];
    files.extend(Some(PathBuf::from("Cargo.lock")).filter(|lock| lock.exists()));
    files.iter().for_each(|file| watch(file));
    watch(Path::new("src"));
    list_files(Path::new("src"), &mut files)?;
    files.sort();

    let mut hasher = blake3::Hasher::new();
    hasher.update(env::var("CARGO_PKG_VERSION").unwrap_or_default().as_bytes());
    for file in files {
        hasher.update(blake3::hash(&fs::read(file)?).as_bytes());
    }
    println!("cargo::rustc-env=LABBOOK_BUILD={}", &hasher.finalize().to_hex()[..16]);
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}

fn list_files(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list_files(&path, files)?;
        } else {
            files.push(path);
        }
    }
    Ok(())
}
