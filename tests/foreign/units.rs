//! Builds the FMUs in `units/`.

use std::{
    fs,
    io::{Cursor, Write},
    sync::LazyLock,
};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::support::*;

/// The files of an FMU, to be changed before they are packed.
pub(super) struct Unit(pub(super) Vec<(String, Vec<u8>)>);

fn compile(flags: &str) -> Vec<u8> {
    let (folder, source) = (Folder::new(), format!("{ROOT}/tests/foreign/units/unit.c"));
    folder.shell(&format!("cc -shared -fPIC {flags} '{source}' -o unit")).expect(0, &[]);
    fs::read(folder.path("unit")).unwrap()
}

impl Unit {
    /// `name` is a model and a version of FMI, as in `tank2`.
    pub(super) fn new(name: &str) -> Self {
        static FMI2: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-DFMI=2"));
        static FMI3: LazyLock<Vec<u8>> = LazyLock::new(|| compile("-DFMI=3"));
        use std::env::consts::{ARCH, DLL_SUFFIX, OS};
        let ((model, version), system) =
            (name.split_at(name.len() - 1), OS.replace("macos", "darwin"));
        let (platform, binary) = match version {
            "2" => (format!("{system}64"), FMI2.clone()),
            _ => (format!("{ARCH}-{system}"), FMI3.clone()),
        };
        let description = fs::read(format!("{ROOT}/tests/foreign/units/{name}.xml")).unwrap();
        Self(vec![
            ("modelDescription.xml".into(), description),
            (format!("binaries/{platform}/{model}{DLL_SUFFIX}"), binary),
            ("resources/drain.txt".into(), b"0.5".into()),
        ])
    }

    /// A tank that can be instantiated once only, and says so.
    pub(super) fn single() -> Self {
        let flag = "<CoSimulation canBeInstantiatedOnlyOncePerProcess=\"true\"";
        let mut unit = Self::new("tank2").described("<CoSimulation", flag);
        unit.0[1].1 = compile("-DFMI=2 -DSINGLE");
        unit
    }

    #[track_caller]
    pub(super) fn described(mut self, from: &str, to: &str) -> Self {
        let text = String::from_utf8(self.0[0].1.clone()).unwrap();
        assert!(text.contains(from));
        self.0[0].1 = text.replace(from, to).into();
        self
    }

    pub(super) fn with(mut self, name: &str, contents: &[u8]) -> Self {
        self.0.push((name.into(), contents.into()));
        self
    }

    pub(super) fn renamed(mut self, rename: impl Fn(&str) -> String) -> Self {
        self.0.iter_mut().for_each(|file| file.0 = rename(&file.0));
        self
    }

    pub(super) fn packed(&self) -> Vec<u8> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, contents) in &self.0 {
            archive.start_file(name, SimpleFileOptions::default()).unwrap();
            archive.write_all(contents).unwrap();
        }
        archive.finish().unwrap().into_inner()
    }

    /// A folder with this as `a.fmu`, and a scenario `a.ron` for it with some more fields.
    pub(super) fn scenario(&self, fields: &str) -> Folder {
        let scenario = format!(r#"(model: "fmu", fmu: "a.fmu", {fields})"#);
        Folder::new().with("a.fmu", self.packed()).with("a.ron", scenario)
    }
}
