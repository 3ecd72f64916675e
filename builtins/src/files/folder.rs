//! A folder that no path or link can lead out of. Each `Err` is for the model.

use std::fmt;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use cap_tempfile::TempFile;

use crate::util::{about_folder, real_folder, shortened};

pub(super) const MAX_FILE_BYTES: u64 = 10_000_000;

pub(super) struct Folder {
    pub(super) dir: Dir,
    pub(super) real_path: PathBuf,
    /// As the program has named it, which may be through a link. The model may use either.
    given_path: PathBuf,
}

/// A path that the model has given, with the folder that it is to stay in.
pub(super) struct Location<'a> {
    pub(super) dir: &'a Dir,
    pub(super) path: &'a Path,
    pub(super) given: &'a str,
}

impl Folder {
    pub(super) fn open(tool: &str, root: &Path) -> io::Result<Self> {
        let real = real_folder(tool, root)?;
        let dir = Dir::open_ambient_dir(&real, cap_std::ambient_authority());
        Ok(Self {
            dir: dir.map_err(|error| about_folder(tool, root, error))?,
            real_path: real,
            given_path: std::path::absolute(root)?,
        })
    }

    pub(super) fn locate<'a>(&'a self, given: &'a str) -> Result<Location<'a>, String> {
        let inside =
            [&self.real_path, &self.given_path].into_iter().find_map(|name| Path::new(given).strip_prefix(name).ok());
        let path = inside.unwrap_or(Path::new(given));
        let location =
            Location { dir: &self.dir, path: if path == Path::new("") { Path::new(".") } else { path }, given };
        if path.has_root() {
            return Err(format!(
                "{location} is outside the project's folder; give a path relative to that, such as `.`"
            ));
        }
        Ok(location)
    }
}

impl Location<'_> {
    /// Of what a link leads to. `None` if nothing is there.
    pub(super) fn metadata(&self) -> Result<Option<Metadata>, String> {
        match self.dir.metadata(self.path) {
            Ok(metadata) => Ok(Some(metadata)),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(self.explain(error)),
            Err(_) if self.dir.symlink_metadata(self.path).is_ok() => {
                Err(format!("{self} is a link that leads nowhere"))
            }
            Err(_) => Ok(None),
        }
    }

    pub(super) fn open_file(&self) -> Result<File, String> {
        let mut options = OpenOptions::new();
        // Opening a named pipe would wait for ever.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
        let file = self.dir.open_with(self.path, options.read(true)).map_err(|error| self.explain(error))?;
        match file.metadata().map_err(|error| self.explain(error))? {
            metadata if metadata.is_file() => Ok(file),
            metadata if metadata.is_dir() => Err(format!("{self} is a folder; give the path of a file")),
            _ => Err(format!("{self} is a device or a pipe, and no ordinary file")),
        }
    }

    pub(super) fn read(&self) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        self.open_file()?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| self.explain(error))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(format!(
                "{self} is too large: it has {} bytes, and this tool takes {MAX_FILE_BYTES}; search in it instead",
                self.metadata()?.map_or(0, |metadata| metadata.len())
            ));
        }
        Ok(bytes)
    }

    pub(super) fn read_text(&self) -> Result<String, String> {
        match String::from_utf8(self.read()?) {
            Ok(text) if !text.contains('\0') => Ok(text),
            _ => Err(format!(
                "{self} is binary, or text in another encoding than UTF-8, so this tool does not change it"
            )),
        }
    }

    /// After a crash the file is the old or the new, whole. A link stays, and its file is written.
    pub(super) fn write(&self, text: &str) -> Result<(), String> {
        self.replace(text, self.metadata()?).map_err(|error| self.explain(error))
    }

    /// Returns whether the file exists.
    pub(super) fn check_writable(&self) -> Result<bool, String> {
        let climbs = self.path.components().any(|step| step == Component::ParentDir);
        match self.metadata()? {
            // Replacing the file would work even so, since that needs only the right to its folder.
            Some(old) if old.permissions().readonly() => Err(format!("{self} is read-only, so it was not changed")),
            Some(_) => Ok(true),
            None if self.given.ends_with('/') => Err(format!("{self} names a folder; create a file in it instead")),
            None if climbs && !self.dir.is_dir(parent_of(self.path)) => {
                Err(format!("{self} may lead outside the folder; write the path without `..`"))
            }
            None => Ok(false),
        }
    }

    pub(super) fn create_parent(&self) -> io::Result<()> {
        self.dir.create_dir_all(parent_of(self.path))
    }

    pub(super) fn explain(&self, error: io::Error) -> String {
        match (error.kind(), error.raw_os_error()) {
            (ErrorKind::NotFound, _) => format!("{self} does not exist; `view` its folder to see what is there"),
            (ErrorKind::PermissionDenied, None) => {
                format!("{self} leads outside the folder, or through a link with an absolute target; stay inside it")
            }
            _ => format!("{self} cannot be used: {error}"),
        }
    }

    fn replace(&self, text: &str, old: Option<Metadata>) -> io::Result<()> {
        let target = if old.is_some() { self.dir.canonicalize(self.path)? } else { self.path.to_owned() };
        let name = target.file_name().ok_or(ErrorKind::IsADirectory)?;
        self.create_parent()?;
        let parent = self.dir.open_dir(parent_of(&target))?;
        let mut new = TempFile::new(&parent)?;
        if let Some(old) = old {
            #[cfg(unix)]
            {
                use cap_std::fs::MetadataExt;
                // Only root may give a file away. Anyone else becomes its owner.
                let _ = std::os::unix::fs::fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
            }
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(text.as_bytes())?;
        new.as_file().sync_all()?;
        new.replace(name)
    }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", shortened(self.given, 200))
    }
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}
