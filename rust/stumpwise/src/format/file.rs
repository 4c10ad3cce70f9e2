//! The versioned JSON file of a model.

use std::io::{Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::wire::least_version;
use crate::model::Ensemble;
use crate::predict::Model;
use crate::util::{Error, MAX_FILE_BYTES, Result, check_memory, ensure};

const FORMAT: &str = "stumpwise";
const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
struct File<M> {
    format: String,
    version: u64,
    model: M,
}

fn parse<'a, M: Deserialize<'a>>(json: &'a [u8]) -> Result<File<M>> {
    serde_json::from_slice(json).map_err(|cause| {
        let is_unclosed = json.starts_with(b"{") && !json.trim_ascii_end().ends_with(b"}");
        match cause.is_eof() || is_unclosed {
            true => Error::Format(format!("the file is cut off ({cause})")),
            false => Error::Format(cause.to_string()),
        }
    })
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_FILE_BYTES,
        Format,
        "{bytes} bytes is over the limit of {MAX_FILE_BYTES} for a model file; use fewer or smaller trees"
    );
    Ok(())
}

impl Model {
    /// The model in its file format.
    pub fn to_json(&self) -> String {
        let file = File { format: FORMAT.into(), version: least_version(self), model: &**self };
        serde_json::to_string(&file)
            .expect("a model has no map keys or other values that JSON lacks")
    }

    /// Reads and checks a model file's contents. Nothing in them is run.
    pub fn from_json(json: &[u8]) -> Result<Self> {
        check_size(json.len() as u64)?;
        check_memory(json.len().saturating_mul(4))?;
        let whole = parse::<Ensemble>(json);
        // Another format or version is the better explanation of a file that does not parse.
        let (format, version) = match &whole {
            Ok(file) => (file.format.clone(), file.version),
            Err(_) => {
                parse::<serde::de::IgnoredAny>(json).map(|file| (file.format, file.version))?
            }
        };
        ensure!(format == FORMAT, Format, "its format is {format:?}, not {FORMAT:?}");
        ensure!(
            version <= VERSION,
            Format,
            "its format version {version} is newer than the {VERSION} that this release reads; upgrade stumpwise"
        );
        ensure!(version >= 1, Format, "there is no format version {version}");
        Self::new(whole?.model)
    }

    /// Writes the model's file. If that fails, an earlier file at `path` is left whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        ensure!(
            self.is_native(),
            Unsupported,
            "this model has a custom base estimator, which a model file cannot hold; pickle it, or use the built-in trees"
        );
        let json = self.to_json();
        check_size(json.len() as u64)?;
        // Following a link replaces the file that it points to, as an ordinary write would.
        let path = path.as_ref().canonicalize().or_else(|_| std::path::absolute(path))?;
        let create = |temporary: &Path| std::fs::File::create_new(temporary);
        let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
        if let Ok(earlier) = path.metadata() {
            file.as_file().set_permissions(earlier.permissions())?;
        }
        file.write_all(json.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path).map_err(|failure| failure.error)?;
        Ok(())
    }

    /// Reads and checks a model's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = std::fs::File::open(path)?;
        check_size(file.metadata()?.len())?;
        let mut json = Vec::new();
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut json)?;
        Self::from_json(&json)
    }
}
