//! Builds the checker, its hooks and the stand-in for std, with the user's own compiler.
//!
//! Rust has no stable format for compiled libraries, so this binary carries their sources. The files
//! in `runtime/` are links to those of the workspace.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use include_dir::{Dir, DirEntry, include_dir};
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::linking;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime");

pub(super) fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

#[derive(Hash)]
pub(super) struct Compiler {
    version: String,
    pub(super) host: String,
}

impl Compiler {
    pub(super) fn find() -> Result<Self, Error> {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        let output = Command::new(rustc)
            .arg("-vV")
            .output()
            .map_err(|error| format!("cannot run rustc: {error}"))?;
        let version = String::from_utf8(output.stdout)?;
        let host = version
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default();
        if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&host) {
            return Err(format!(
                "the hooks need Linux with glibc, on x86-64 or AArch64, and this is `{host}`"
            )
            .into());
        }
        Ok(Self {
            host: host.to_owned(),
            version,
        })
    }
}

/// What has been built.
#[derive(Serialize, Deserialize)]
pub(super) struct Runtime {
    pub(super) folder: PathBuf,
    /// A hash of all that it was built from.
    version: u64,
    /// The libraries, each before those that it needs. The stand-in for std is not among them.
    pub(super) libraries: Vec<PathBuf>,
}

impl Runtime {
    /// Builds it in `folder`, unless that has it already.
    pub(super) fn build(
        folder: &Path,
        compiler: &Compiler,
        is_offline: bool,
    ) -> Result<Self, Error> {
        let mut hasher = DefaultHasher::new();
        (
            folder,
            compiler,
            linking::script(),
            linking::arguments(),
            files(&SOURCES),
        )
            .hash(&mut hasher);
        let version = hasher.finish();
        fs::create_dir_all(folder)
            .map_err(|error| format!("cannot make {}: {error}", folder.display()))?;
        let lock = File::create(folder.join("lock"))?;
        lock.lock()?;
        let record = folder.join("runtime.json");
        let built = fs::read(&record)
            .ok()
            .and_then(|it| serde_json::from_slice::<Self>(&it).ok());
        if let Some(built) = built.filter(|it| it.version == version) {
            return Ok(built);
        }
        let mut runtime = Self {
            folder: folder.to_owned(),
            version,
            libraries: Vec::new(),
        };
        // Cargo does not notice that its wrapper has changed.
        if runtime.build_folder().exists() {
            fs::remove_dir_all(runtime.build_folder())?;
        }
        fs::write(&record, "")?;
        runtime.compile(compiler, is_offline)?;
        fs::write(record, serde_json::to_vec(&runtime)?)?;
        Ok(runtime)
    }

    fn compile(&mut self, compiler: &Compiler, is_offline: bool) -> Result<(), Error> {
        anstream::eprintln!("    Building the checker for this compiler, which is done once");
        let sources = self.folder.join(linking::RUNTIME_FOLDER);
        unpack(&sources)?;
        // The metadata keeps these crates apart from the user's own copies of them.
        let flags = format!(
            "-Cmetadata=accumulus\x1f--remap-path-prefix=={}",
            sources.display()
        );
        let mut build = cargo();
        build.args([
            "build",
            "--release",
            "--package=accumulus-hooks",
            "--message-format=json-render-diagnostics",
        ]);
        build
            .args(["--target", &compiler.host])
            .args(is_offline.then_some("--offline"));
        build.arg("--manifest-path").arg(sources.join("Cargo.toml"));
        let is_profile = |name: &OsString| name.to_string_lossy().starts_with("CARGO_PROFILE_");
        env::vars_os()
            .filter(|it| is_profile(&it.0))
            .for_each(|(name, _)| _ = build.env_remove(name));
        for name in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
            build.env(name, sources.join("target"));
        }
        let output = build
            .env("CARGO_ENCODED_RUSTFLAGS", flags)
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            return Err("the checker does not build with this compiler".into());
        }
        let for_target = sources.join("target").join(&compiler.host);
        for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>() {
            let Message { target, filenames } = message?;
            let mut files = filenames
                .into_iter()
                .filter(|it| it.starts_with(&for_target));
            match files.find(|it| it.extension().is_some_and(|it| it == "rlib")) {
                Some(library) if target.name == "accumulus_std" => {
                    // Apart from the rest, since its statics are put back like the user's.
                    fs::copy(library, self.std())?;
                }
                library => self.libraries.extend(library),
            }
        }
        self.libraries.reverse();
        Ok(fs::write(self.linker_script(), linking::script())?)
    }

    pub(super) fn std(&self) -> PathBuf {
        self.folder.join("libaccumulus_std.rlib")
    }

    pub(super) fn linker_script(&self) -> PathBuf {
        self.folder.join("statics.ld")
    }

    pub(super) fn build_folder(&self) -> PathBuf {
        self.folder.join("build")
    }

    pub(super) fn library(&self, name: &str) -> Result<&Path, Error> {
        let is_it = |it: &&PathBuf| {
            it.file_name()
                .is_some_and(|it| it.to_string_lossy().starts_with(&format!("lib{name}")))
        };
        Ok(self
            .libraries
            .iter()
            .find(is_it)
            .ok_or_else(|| format!("the runtime lacks {name}"))?)
    }
}

/// A line of cargo's JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    target: Target,
    filenames: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
struct Target {
    name: String,
}

fn files(folder: &'static Dir<'static>) -> Vec<(&'static Path, &'static [u8])> {
    let of_entry = |entry: &'static DirEntry<'static>| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![(file.path(), file.contents())],
    };
    folder.entries().iter().flat_map(of_entry).collect()
}

/// Writes the sources into `folder`. Of what another version left there, only its builds stay.
fn unpack(folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true if entry.file_name() == "target" => {}
            true => fs::remove_dir_all(entry.path())?,
            false => fs::remove_file(entry.path())?,
        }
    }
    for (path, contents) in files(&SOURCES) {
        // Under their real names, cargo would take the manifests for packages of their own.
        let path = folder.join(path.to_string_lossy().trim_end_matches(".in"));
        fs::create_dir_all(path.parent().expect("it is in a folder"))?;
        fs::write(path, contents)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_leaves_no_old_source_file_and_keeps_the_builds() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["accumulus-checker/src/old.rs", "target/built", "Cargo.toml"];
        let paths = paths.map(|it| folder.path().join(it));
        for path in &paths[..2] {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        unpack(folder.path()).unwrap();
        assert_eq!(paths.map(|it| it.exists()), [false, true, true]);
    }
}
